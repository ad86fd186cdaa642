// Finds, at compile time, after how many elements an input program reads its operands in the same way again: a chunk.
// Each vector of a chunk is then made by plain loads at constant offsets, with no index map left to evaluate.
#pragma once

#include <tensorops/execute/stage_access.hpp>
#include <tensorops/lanes/registers.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

inline constexpr int shortest_chunk = larger(32, 4 * simd_lanes), longest_chunk = 256;

/// What a call must check of one of the binding's values.
struct chunk_assumption {
    int value = 0;
    dim range{};
    std::int64_t multiple = 1;
};

/// An integer over the elements of a chunk: `at[element]`, plus `step` for each chunk before, plus a rest that is the
/// same throughout a row of chunks.
struct chunk_integer {
    bool is_known = true;
    bool is_natural = true;       // no part of it is negative
    bool is_parameter = false;    // it is nothing but one of the binding's parameters
    std::int64_t step = 0;        // or `unknown_stride`
    std::int64_t multiple = 0;    // the rest is a multiple of this,
    std::uint64_t parameters = 0; // plus multiples of these
    std::int64_t at[longest_chunk]{};

    constexpr bool has_rest() const { return multiple != 0 || parameters != 0; }
    constexpr bool is_table() const { return step == 0 && !has_rest(); }
    constexpr bool is_level(int size) const {
        for (int e = 1; e < size; ++e)
            if (at[e] != at[0]) return false;
        return true;
    }
};

enum class chunk_access : std::uint8_t {
    same,  // a vector's lanes are one element
    run,   // or neighbours
    lanes, // or anything
    loose, // `run`, or if the call's stride is 0, copies of one element that are staged
};

struct chunk_operand {
    chunk_access by = chunk_access::same;
    bool is_constant = false; // a number that is `first` plus its offsets
    std::int64_t first = 0, step = 0;
    /// By lane of each vector in turn, from the chunk's first element. Where it does not exist, the lane is 0.
    std::int32_t offset[longest_chunk]{};
    bool exists[longest_chunk]{};
};

/// A chunk covers the loops after `loop` whole, which have `inner` elements.
template <class Program>
struct chunk_pattern {
    int size = 0; // 0 if there is none
    int loop = 0, inner = 1;
    /// So many vectors are dealt their elements in turn. With 2, both halves of each byte are then in the same lane.
    int ways = 1;
    bool needs_alignment = false; // a run must start where a chunk does
    small_list<chunk_assumption, 16> assumptions;
    chunk_operand operands[Program::operands::size];

    /// The element of a chunk that lane `i` has, counted through its vectors.
    constexpr int element_in(int i) const {
        return i / (ways * simd_lanes) * ways * simd_lanes + i % simd_lanes * ways + i / simd_lanes % ways;
    }
};

template <class Program>
class chunk_finder {
    static constexpr int rank = Program::rank;

public:
    static constexpr chunk_pattern<Program> find() {
        for (int size = shortest_chunk; size <= longest_chunk; size += shortest_chunk)
            if (chunk_finder trial(size); trial.succeeds()) return trial.found_;
        return {};
    }

private:
    constexpr explicit chunk_finder(int size) : size_(size) {
        found_.size = size;
        for (found_.loop = rank - 1; found_.loop > 0; --found_.loop) {
            const dim extent = Program::dims::at[found_.loop];
            if (!extent.is_static() || extent.min == 0 || size / found_.inner % extent.min != 0) break;
            found_.inner *= static_cast<int>(extent.min);
        }
        found_.needs_alignment = found_.inner != 1;
    }

    constexpr bool succeeds() {
        constexpr int count = Program::operands::size;
        list<chunk_integer> offsets(count), choices(count);
        for (int i = 0; i < count; ++i)
            if (Program::operands::at[i].is != operand_data::tag::store && !follow(i, offsets[i], choices[i]))
                return false;
        constexpr dtype made = Program::operands::at[first_operand<Program, operand_data::tag::store>].type;
        int best = 1;
        int least = arrange(1, offsets, choices);
        for (int ways = 2; size_of(made) <= 4 && ways <= 4 && size_ % (ways * simd_lanes) == 0; ways *= 2) {
            const int cost = arrange(ways, offsets, choices);
            if (cost < std::exchange(least, smaller(least, cost))) best = ways;
        }
        arrange(best, offsets, choices);
        for (int i = 0; i < count; ++i)
            if (is_loose_[i])
                found_.assumptions.push_back({Program::operands::at[i].values + rank, {0, best == 1 ? 1 : 0}});
        return !found_.assumptions.overflowed();
    }

    /// Fills in the operands, and says about how long their loads take.
    constexpr int arrange(int ways, const list<chunk_integer>& offsets, const list<chunk_integer>& choices) {
        found_.ways = ways;
        int cost = 0;
        for (int i = 0; i < Program::operands::size; ++i) {
            chunk_operand& operand = found_.operands[i];
            bool is_same = true;
            bool is_run = true;
            for (int lane = 0; lane < size_; ++lane) {
                const int e = found_.element_in(lane);
                const int first = lane - lane % simd_lanes;
                operand.offset[lane] = static_cast<std::int32_t>(offsets[i].at[e] - offsets[i].at[0]);
                operand.exists[lane] = choices[i].at[e] >= 0;
                const bool agrees = operand.exists[lane] == operand.exists[first];
                const int apart = operand.offset[lane] - operand.offset[first];
                is_same = is_same && agrees && (!operand.exists[lane] || apart == 0);
                is_run = is_run && agrees && (!operand.exists[lane] || apart == lane - first);
            }
            operand.by = is_same ? chunk_access::same : is_run ? chunk_access::run : chunk_access::lanes;
            operand.step = offsets[i].step;
            if (is_loose_[i] && ways == 1) {
                operand.by = chunk_access::loose;
                operand.step = unknown_stride;
                for (int lane = 0; lane < size_; ++lane) operand.offset[lane] = lane;
            }
            if (Program::operands::at[i].is == operand_data::tag::load)
                cost += operand.by == chunk_access::lanes ? simd_lanes : is_same && !is_loose_[i] ? 0 : 1;
        }
        return cost;
    }

    constexpr bool follow(int number, chunk_integer& offset, chunk_integer& choice) {
        const operand_data operand = Program::operands::at[number];
        list<chunk_integer> all(operand.statements);
        const auto read = [&](reference r) {
            return r.is_statement ? all[static_cast<int>(r.value)] : constant(r.value);
        };
        for (int i = 0; i < operand.statements; ++i) {
            const statement s = Program::statements::at[operand.first_statement + i];
            all[i] = s.is == term::axis        ? axis(static_cast<int>(s.a.value))
                     : s.is == term::parameter ? parameter(static_cast<int>(s.a.value))
                                               : combine(s.is, read(s.a), read(s.b), read(s.c));
        }
        offset = read(operand.offset);
        choice = read(operand.choice);
        found_.needs_alignment = found_.needs_alignment || operand.irregular >> found_.loop != 0;

        const auto known = [&](int k) { return Program::words::at[number * (rank + 1) + 1 + k]; };
        bool has_rest = offset.has_rest() || known(-1) == unknown_stride;
        for (int k = 0; k < rank; ++k) {
            std::int64_t stride = known(k);
            has_rest = has_rest || (k < found_.loop && stride != 0);
            if (k < found_.loop || stride == 0) continue;
            if (stride == unknown_stride && k == found_.loop && found_.inner == size_) {
                offset.step = unknown_stride;
            } else if (stride == unknown_stride && k == rank - 1 && found_.inner == 1 && offset.step == 0 &&
                       offset.is_level(size_) && choice.is_level(size_) && operand.is == operand_data::tag::load) {
                is_loose_[number] = true;
            } else {
                if (stride == unknown_stride && k != rank - 1) return false;
                if (stride == unknown_stride) found_.assumptions.push_back({operand.values + 1 + k, {1, 1}});
                offset = sum(axis(k), stride == unknown_stride ? 1 : stride, offset);
            }
        }
        found_.operands[number].is_constant = !has_rest && offset.step == 0;
        found_.operands[number].first = has_rest ? 0 : known(-1) + offset.at[0];
        bool is_near = true;
        for (int e = 0; e < size_; ++e) is_near = is_near && is_modest(offset.at[e]);
        return offset.is_known && is_near && choice.is_known && choice.is_table() && operand.ports <= 1;
    }

    static constexpr bool is_modest(std::int64_t n) { return -(1 << 24) < n && n < 1 << 24; }
    static constexpr std::int64_t common_factor(std::int64_t a, std::int64_t b) {
        return b == 0 ? larger(a, -a) : common_factor(b, a % b);
    }

    constexpr chunk_integer constant(std::int64_t n) const {
        chunk_integer made{.is_natural = n >= 0};
        for (int e = 0; e < size_; ++e) made.at[e] = n;
        return made;
    }
    constexpr chunk_integer axis(int k) const {
        if (k < found_.loop) return {.multiple = 1};
        std::int64_t below = 1;
        for (int inner = k + 1; inner < rank; ++inner) below *= Program::dims::at[inner].min;
        chunk_integer made{.step = k == found_.loop ? size_ / found_.inner : 0};
        for (int e = 0; e < size_; ++e)
            made.at[e] = k == found_.loop ? e / below : e / below % Program::dims::at[k].min;
        return made;
    }
    static constexpr chunk_integer parameter(int value) {
        const int bit = value - Program::loops.first_parameter;
        return bit < 64 ? chunk_integer{.is_parameter = true, .parameters = std::uint64_t{1} << bit} : anything;
    }
    static constexpr chunk_integer anything{.is_natural = false, .multiple = 1}, unknown{.is_known = false};

    constexpr void assume(std::uint64_t parameters, dim range, std::int64_t multiple) {
        for (; parameters != 0; parameters &= parameters - 1)
            found_.assumptions.push_back(
                {Program::loops.first_parameter + std::countr_zero(parameters), range, multiple});
    }

    /// a * factor + b
    constexpr chunk_integer sum(const chunk_integer& a, std::int64_t factor, chunk_integer b) const {
        bool fits =
            a.is_known && is_modest(factor) && is_modest(a.multiple) && (a.step == unknown_stride || is_modest(a.step));
        for (int e = 0; e < size_; ++e) fits = fits && is_modest(a.at[e]) && is_modest(b.at[e] >> 24);
        if (!fits) return unknown;
        b.step = a.step == unknown_stride || b.step == unknown_stride ? unknown_stride : a.step * factor + b.step;
        b.multiple = common_factor(a.multiple * factor, b.multiple);
        b.parameters |= a.parameters;
        b.is_parameter = false;
        b.is_natural = a.is_natural && b.is_natural && factor >= 0;
        for (int e = 0; e < size_; ++e) b.at[e] += a.at[e] * factor;
        return b;
    }

    constexpr chunk_integer combine(term is, const chunk_integer& a, const chunk_integer& b, const chunk_integer& c) {
        if (!a.is_known || !b.is_known || !c.is_known) return unknown;
        const bool is_product = is == term::product || is == term::wrapping_product;
        if (is != term::element && a.is_table() && b.is_table() && c.is_table()) {
            chunk_integer made;
            for (int e = 0; e < size_; ++e) {
                made.at[e] = evaluate_term(is, a.at[e], b.at[e], c.at[e]);
                made.is_natural = made.is_natural && made.at[e] >= 0;
            }
            return made;
        }
        if (is == term::sum || is == term::wrapping_sum) return sum(a, c.at[0], b);
        const auto stays = [&](const chunk_integer& x) { return x.step == 0 && x.is_level(size_); };
        if (is_product && stays(a) && stays(b)) {
            // It is a multiple of either factor, and is natural if the parameters of both are.
            const bool by_a = a.multiple == 0 && a.at[0] == 0;
            const chunk_integer &factor = by_a ? a : b, &other = by_a ? b : a;
            if (factor.multiple != 0 || factor.at[0] != 0 || other.parameters != 0) return anything;
            return {.is_natural = a.is_natural && b.is_natural, .parameters = factor.parameters};
        }
        if (is_product && (stays(a) || stays(b))) return scaled(stays(a) ? b : a, stays(a) ? a : b);
        if (stays(a) && stays(b) && stays(c)) return anything;
        if (is != term::quotient || !b.is_table() || !b.is_level(size_) || b.at[0] <= 0) return unknown;

        const std::int64_t divisor = b.at[0];
        if (!a.is_natural || a.step == unknown_stride || a.step % divisor != 0 || a.multiple % divisor != 0)
            return unknown;
        assume(a.parameters, {0, INT64_MAX}, divisor);
        chunk_integer made{.step = a.step / divisor, .multiple = a.parameters != 0 ? 1 : a.multiple / divisor};
        for (int e = 0; e < size_; ++e) made.at[e] = a.at[e] / divisor;
        return made;
    }

    /// A stride that only the call knows. Within a chunk it is taken to be 1.
    constexpr chunk_integer scaled(const chunk_integer& x, const chunk_integer& stride) {
        if (x.is_level(size_)) return {.is_natural = false, .step = unknown_stride, .multiple = 1};
        if (!stride.is_parameter) return unknown;
        assume(stride.parameters, {1, 1}, 1);
        return x;
    }

    int size_;
    bool is_loose_[Program::operands::size]{};
    chunk_pattern<Program> found_;
};

template <class Program>
inline constexpr chunk_pattern<Program> chunks_of = chunk_finder<Program>::find();

} // namespace tensorops::detail::inline TENSOROPS_ABI
