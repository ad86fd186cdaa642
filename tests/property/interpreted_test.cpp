// Many generated programs, whose stages are interpreted instead of compiled.
#include <property/interpreter.hpp>
#include <property/slopes.hpp>

#include <doctest/doctest.h>

namespace {

property::mechanisms interpret(const property::request& wanted, int trials, double budget, property::tally& counts) {
    property::interpreter program(make_recipe(wanted), wanted.seed % 4 != 0);
    run_trials(wanted, trials, budget, std::ref(program), counts);
    return program.reached;
}

/// The interpreter lacks the kernels in the gradients of the ops on images.
bool can_differentiate(const property::recipe& r) {
    for (int i = 0; i < r.step_count; ++i)
        for (const property::verb& each : property::image_verbs)
            if (r.steps[i].does == &each) return false;
    return is_smooth(r);
}

property::mechanisms differentiate(const property::request& wanted, int trials, double budget,
                                   property::slope_tally& counts, bool twice = false) {
    const auto made = try_recipe(wanted);
    if (!made || !can_differentiate(*made)) return {};
    using tensorops::value;
    property::interpreter program(*made, wanted.seed % 4 != 0, [&](const value* inputs) {
        const auto all = gradients_of(*made, inputs, twice ? property::loss_of_gradients : property::loss_of<value>);
        return std::vector(all.begin(), all.end());
    });
    std::optional<property::interpreter> first;
    if (twice) first.emplace(*made, true, [&](value* inputs) { return std::vector{loss_of_gradients(*made, inputs)}; });
    compare_slopes(wanted, trials, budget, std::ref(program), counts, first ? std::ref(*first) : property::runner());
    return program.reached;
}

} // namespace

TEST_CASE("tracing, scheduling and lowering keep the meaning of 1,000 generated programs") {
    property::tally counts;
    property::mechanisms reached;
    for (std::uint64_t seed = 0; seed < 1000 && counts.failure.empty(); ++seed)
        reached += interpret({.seed = seed}, 3, 90, counts);
    CHECK(counts.failure == "");
    // The generator must keep reaching each outcome.
    CHECK(counts.right > 1600);
    CHECK(counts.right_in_place > 200);
    CHECK(counts.refused_overlaps > 40);
    CHECK(counts.refused_calls > 20);
    CHECK(reached.hoists > 50);
    CHECK(reached.general_detours > 5);
}

TEST_CASE("groups, hoisting and input programs keep the meaning of 600 programs of products, bags and reductions") {
    property::tally counts;
    property::mechanisms reached;
    for (std::uint64_t seed = 0; seed < 600 && counts.failure.empty(); ++seed)
        if (const property::request wanted = property::fusing_request(seed); try_recipe(wanted))
            reached += interpret(wanted, 4, 200, counts);
    CHECK(counts.failure == "");
    CHECK(reached.groups > 200);
    CHECK(reached.hoists > 20);
    CHECK(reached.programs > 100);
}

TEST_CASE("every op agrees with the reference on every element type") {
    std::uint64_t seed = 0;
    for (const property::family& each : property::families) {
        for (const property::verb& row : each.verbs) {
            for (int number = 0; number < property::type_count; ++number) {
                const auto type = static_cast<tensorops::dtype>(number);
                // A trial shows nothing if it is empty or refused, so they go on until one has checked the op.
                property::tally counts;
                for (int tries = 0; tries < 30 && counts.checked[row.name] == 0 && counts.failure.empty(); ++tries)
                    interpret({.seed = ++seed, .type = type, .verbs = {row.name}}, 2, 40, counts);
                CHECK(counts.failure == "");
                CHECK_MESSAGE(counts.checked[row.name] > 0, std::string(row.name), " of ", std::string(name_of(type)));
            }
        }
    }
}

TEST_CASE("the comparison catches one wrong element in most trials") {
    int caught = 0;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        property::interpreter program(property::make_recipe({.seed = seed}), true);
        const auto spoiled = [&](const property::trial& t) {
            program(t);
            if (t.outputs.empty() || reference::product(t.outputs[0].extents) == 0) return;
            const property::buffer& out = t.outputs[0];
            const reference::number right = property::read_element(out.type, out.data());
            // An integer is wrong in its lowest bit only, which a comparison of doubles would miss at 64 bits.
            property::write_element(out.type, out.data(),
                                    is_floating(out.type) ? right.value * 1.1L + 0.01
                                                          : static_cast<long double>(whole_of(right) ^ 1));
        };
        property::tally counts;
        run_trials({.seed = seed}, 2, 90, spoiled, counts);
        caught += !counts.failure.empty();
    }
    CHECK(caught > 160);
}

TEST_CASE("the comparison tells neighbouring 64-bit integers apart") {
    const auto exact = reference::literal<std::uint64_t>({1}, {UINT64_MAX});
    CHECK(difference(reference::literal<std::uint64_t>({1}, {UINT64_MAX - 1}), exact) != "");
    CHECK(difference(reference::literal<std::uint64_t>({1}, {UINT64_MAX - 1}) + 1, exact) == "");
}

TEST_CASE("the gradients of 1,500 generated programs match finite differences") {
    property::slope_tally counts;
    property::mechanisms reached;
    for (std::uint64_t seed = 0; seed < 1500 && counts.failure.empty(); ++seed) {
        property::request wanted = seed % 3 == 0 ? property::fusing_request(seed) : property::request{.seed = seed};
        wanted.type = tensorops::dtype::f64;
        reached += differentiate(wanted, 3, 90, counts);
    }
    CHECK(counts.failure == "");
    CHECK(counts.right > 1000);
    CHECK(reached.general_detours > 15);
    CHECK(reached.summed_blocks > 15);
}

TEST_CASE("every op's first and second derivatives match finite differences") {
    std::uint64_t seed = 0;
    std::string flat;
    for (const property::family& each : property::families) {
        for (const property::verb& row : each.verbs) {
            property::slope_tally counts;
            for (int tries = 0; tries < 20 && counts.failure.empty(); ++tries)
                differentiate({.seed = ++seed, .type = tensorops::dtype::f64, .verbs = {row.name}}, 2, 40, counts,
                              tries % 4 == 3);
            CHECK(counts.failure == "");
            if (counts.right == 0 && each.verbs.data() != property::exact_verbs &&
                each.verbs.data() != property::image_verbs)
                flat.append(row.name).append("; ");
        }
    }
    CHECK(flat == "convert; convert_like; reduce_any; reduce_all; argmax; argmin; one_hot; literal as the values of "
                  "one_hot; unpack_4bit; quantize_linear; dequantize_linear; ");
}
