// Many generated programs, whose stages are interpreted instead of compiled.
#include <property/interpreter.hpp>

#include <doctest/doctest.h>

TEST_CASE("tracing, scheduling and lowering keep the meaning of 1,000 generated programs") {
    property::tally counts;
    for (int seed = 0; seed < 1000 && counts.failure.empty(); ++seed) {
        property::interpreter program(property::make_recipe(seed), seed % 4 != 0);
        run_trials(seed, 3, 90, std::ref(program), counts);
    }
    CHECK(counts.failure == "");
    // The generator must keep reaching each outcome.
    CHECK(counts.right > 1600);
    CHECK(counts.right_in_place > 200);
    CHECK(counts.refused_overlaps > 40);
    CHECK(counts.refused_shapes > 20);
}

TEST_CASE("the comparison catches one wrong element in most trials") {
    int caught = 0;
    for (int seed = 0; seed < 200; ++seed) {
        property::interpreter program(property::make_recipe(seed), true);
        const auto spoiled = [&](const property::trial& t) {
            program(t);
            const property::buffer& out = t.outputs.at(0);
            if (reference::product(out.extents) == 0) return;
            const double right = property::read_element(out.type, out.data());
            property::write_element(out.type, out.data(), is_floating(out.type) ? right * 1.1 + 0.01 : right == 0);
        };
        property::tally counts;
        run_trials(seed, 2, 90, [&](const property::trial& t) { t.outputs.empty() ? program(t) : spoiled(t); }, counts);
        caught += !counts.failure.empty();
    }
    CHECK(caught > 160);
}
