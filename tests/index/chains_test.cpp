// Deep chains of movements at huge extents. Their index maps are interpreted at a few elements, so no memory is needed.
#include <index/chain.hpp>
#include <tensorops/execute/program.hpp>
#include <tensorops/execute/ramp.hpp>

#include <doctest/doctest.h>

#include <memory>

namespace {

using namespace tensorops::detail;
using chains::origin;
using numbers = chains::index;

/// The one stage of a chain, which only moves elements.
class sampler {
public:
    explicit sampler(const chains::chain& made)
        : g_(view_of(made.graph, made.graph.boxes.boxes, made.graph.symbols.added, made.graph.symbols.buckets)),
          scheduled_(g_, table<output, output{}>::all(), {}), s_(scheduled_.result().as<viewed>()),
          stage_(stage_lowering(g_, s_, s_.order[0]).freeze<capacity>()) {
        REQUIRE(s_.stages.size == 1);
        REQUIRE(stage_.needs() <= capacity);
        const numbers statements = evaluate(stage_.statements, made.facts, {});
        for (const tensorops::detail::reference& r : list_view<tensorops::detail::reference>(stage_.results))
            values_.push_back(number(r, statements));
        const auto expressions = evaluate_all(g_.expressions, made.facts.data());
        for (const guard& each : g_.guards) REQUIRE_MESSAGE(expressions[index_of(each.holds)] != 0, each.format);
    }

    numbers loops() const { return {values_.begin(), values_.begin() + stage_.loops.kept}; }
    std::int64_t stored_at(const numbers& at) const { return locate(stage_.operands.size - 1, at).offset; }

    /// Follows the steps on origins in place of elements. Operands are located element by element, as on a GPU.
    origin loaded_at(const numbers& at) const {
        std::vector<origin> found;
        for (const step_data& step : list_view<step_data>(stage_.steps)) {
            const auto input = [&](int k) { return found[stage_.inputs.items[step.first_input + k]]; };
            found.push_back(step.does == action::constant ? origin{}
                            : step.does == action::load   ? locate(static_cast<int>(step.with), at)
                            : step.does == action::select ? input(input(0).offset != 0 ? 1 : 2)
                                                          : input(0));
        }
        return found.back();
    }

    /// Whether the runs of columns that the host would take from `at` end at the right elements.
    bool runs_end_right(const numbers& at) const {
        bool right = true;
        for (int operand = 0; operand < stage_.operands.size; ++operand) {
            numbers end = at;
            const origin last = end_of_run(stage_.operands.items[operand], end);
            right = right && last == locate(operand, end);
        }
        return right;
    }

private:
    static constexpr int capacity = 1024;

    /// Moves `at` to the end of its run.
    origin end_of_run(const operand_data& operand, numbers& at) const {
        const std::size_t column = at.size() - 1;
        ramp_arithmetic<longest_run> along{{values_[column] - at[column]}};
        std::vector<ramp> found;
        const auto get = [&](const tensorops::detail::reference& r) {
            return r.is_statement ? found[r.value] : ramp(r.value);
        };
        for (const statement& l : statements_of(operand)) {
            ramp next(l.is == term::axis        ? at[l.a.value]
                      : l.is == term::parameter ? values_[l.a.value]
                                                : 0,
                      l.is == term::axis && l.a.value == static_cast<int>(column) ? 1 : 0);
            for_each_index<int(term::select) - int(term::wrapping_sum) + 1>([&]<int I>() {
                constexpr auto is = static_cast<term>(int(term::wrapping_sum) + I);
                if (l.is == is) next = along.apply<is>(get(l.a), get(l.b), get(l.c));
            });
            found.push_back(next);
        }
        const std::int64_t steps = get(operand.choice).step != 0 ? 0 : along.columns - 1;
        at[column] += steps;
        const ramp rest = get(operand.offset);
        return origin_in(operand, get(operand.choice).value, wrapping_multiply_add(rest.step, steps, rest.value), at);
    }

    static std::int64_t number(const tensorops::detail::reference& r, const numbers& statements) {
        return r.is_statement ? statements[r.value] : r.value;
    }
    static numbers evaluate(list_view<statement> statements, const numbers& given, const numbers& at) {
        numbers found;
        for (const statement& l : statements) {
            if (l.is == term::fact || l.is == term::parameter || l.is == term::axis)
                found.push_back((l.is == term::axis ? at : given)[l.a.value]);
            else
                found.push_back(evaluate_term(l.is, number(l.a, found), number(l.b, found), number(l.c, found)));
        }
        return found;
    }
    list_view<statement> statements_of(const operand_data& operand) const {
        return list_view<statement>(stage_.index_statements)[range{operand.first_statement, operand.statements}];
    }

    origin locate(int which, const numbers& at) const {
        const operand_data& operand = stage_.operands.items[which];
        const numbers statements = evaluate(statements_of(operand), values_, at);
        return origin_in(operand, number(operand.choice, statements), number(operand.offset, statements), at);
    }
    origin origin_in(const operand_data& operand, std::int64_t choice, std::int64_t offset, const numbers& at) const {
        if (choice < 0) return {};
        offset = wrapping_multiply_add(values_[operand.values], 1, offset);
        for (std::size_t k = 0; k < at.size(); ++k)
            offset = wrapping_multiply_add(at[k], values_[operand.values + 1 + k], offset);
        if (operand.ports == 0) return {-1, offset};
        return {s_.buffers[stage_.buffers.items[operand.first_port + choice]].index, offset};
    }

    graph_view g_;
    scheduler scheduled_;
    schedule_view s_;
    lowered_lists<frozen<capacity>::list> stage_;
    numbers values_;
};

/// How many of a chain's sampled elements came from its tensor, or -1 if one was wrong.
int check_chain(std::uint64_t seed) {
    const chains::chain made(seed, 1 + static_cast<int>(seed % 16));
    REQUIRE_MESSAGE(made.graph.failure.size == 0, "seed ", seed, ": ", made.graph.failure.view());
    const auto stage = std::make_unique<sampler>(made);
    property::dice roll(seed);
    int from_tensor = 0;
    for (int sample = 0; sample < 8; ++sample) {
        numbers at = stage->loops();
        for (std::int64_t& i : at) {
            const std::int64_t any = (std::int64_t{roll.below(1 << 30)} << 30 | roll.below(1 << 30)) % i;
            i = roll.among<std::int64_t>({any, any, any, any / 1000, 0, i - 1});
        }
        const origin wanted = made.origin_of(chains::position_of(stage->stored_at(at), made.extents));
        if (stage->loaded_at(at) != wanted || !stage->runs_end_right(at)) return -1;
        from_tensor += wanted.argument == 0 ? 1 : 0;
    }
    return from_tensor;
}

} // namespace

TEST_CASE("chains of up to 16 movements find the right elements, at extents up to 2^31") {
    constexpr int chain_count = 800;
    int from_tensor = 0;
    for (int seed = 0; seed < chain_count; ++seed) {
        const int found = check_chain(seed);
        CHECK_MESSAGE(found >= 0, "seed ", seed);
        from_tensor += found;
    }
    CHECK(from_tensor > 4 * chain_count);
}
