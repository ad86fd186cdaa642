// The proof that lets a kernel skip its checks, on random index maps, against evaluating every lane.
#include <support/random_map.hpp>
#include <tensorops/gpu/kernels/lane_proof.hpp>

#include <doctest/doctest.h>

namespace {

using namespace tensorops::detail;
using device::lane_pattern;
using std::int64_t;

struct patterned_map : test::random_map {
    std::vector<lane_pattern> patterns{statements.size()};

    explicit patterned_map(unsigned seed) : random_map(seed) {
        const device::pattern_finder finder{statements.data(), patterns.data(), 1, lanes};
        for (std::size_t i = 0; i < statements.size(); ++i) patterns[i] = finder.find(statements[i]);
    }

    /// What a kernel relies on, in the pack that starts at `column`.
    bool is_as_proven(int64_t row, int64_t column, int alignment) const {
        const std::vector<int64_t> first = evaluate(row, column);
        bool all = (values[2] + row * values[3] + column + first.back()) % alignment == 0;
        for (int lane = 0; lane < lanes; ++lane) {
            const std::vector<int64_t> own = evaluate(row, column + lane);
            for (std::size_t i = 0; i < own.size(); ++i) {
                all = all && own[i] == static_cast<std::int32_t>(own[i]);
                if (patterns[i].is == lane_pattern::tag::fixed) all = all && own[i] == first[i] + patterns[i].at[lane];
                if (statements[i].is == term::quotient && patterns[i].is_natural)
                    all = all && own[statements[i].a.value] >= 0;
            }
        }
        return all;
    }
};

} // namespace

TEST_CASE("what is proven of an index map holds in every lane of every pack") {
    int proven = 0;
    int refused = 0;
    for (unsigned seed = 0; seed < 12000; ++seed) {
        patterned_map map(seed);
        const auto count = static_cast<int>(map.statements.size());
        const operand_data operand{.values = 2, .moves = 3, .statements = count, .offset = {true, count - 1}};
        const int alignment = 1 << map.pick(3);
        std::vector<device::known_integer> known(count);
        if (!device::lane_proof(map.statements.data(), map.patterns.data(), known.data(), map.values.data(), 2,
                                map.lanes)
                 .holds(operand, alignment, 0)) {
            ++refused;
            continue;
        }
        ++proven;
        bool holds = true;
        for (int64_t row = 0; row < map.values[0]; ++row)
            for (int64_t column = 0; column < map.values[1]; column += map.lanes)
                holds = holds && map.is_as_proven(row, column, alignment);
        REQUIRE_MESSAGE(holds, "seed ", seed);
    }
    CHECK(proven > 1000);
    CHECK(refused > 1000);
}
