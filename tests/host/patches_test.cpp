// Cutting index maps into patches, and copying strided blocks, on seeded cases against evaluating every element.
#include <support/random_map.hpp>
#include <support/tensors.hpp>

namespace {

using std::int64_t;
namespace detail = to::detail;

/// What the patches say of each element of a map.
struct coverage {
    int64_t columns;
    mutable std::vector<int64_t> offsets;
    mutable std::vector<int> visits;

    static void visit(const void* erased, const detail::patch& where, const detail::affine& offset,
                      int64_t /*choice*/) {
        const auto& self = *static_cast<const coverage*>(erased);
        int64_t size = 1;
        for (int k = 0; k < where.rank; ++k) size *= where.axes[k].count;
        for (int64_t i = 0; i < size; ++i) {
            int64_t at[] = {where.start[0], where.start[1]};
            int64_t value = offset.value;
            for (int64_t k = 0, rest = i; k < where.rank; rest /= where.axes[k++].count) {
                at[where.axes[k].loop] += rest % where.axes[k].count * where.axes[k].step;
                value = detail::wrapping_multiply_add(rest % where.axes[k].count, offset.per[k], value);
            }
            self.offsets.at(at[0] * self.columns + at[1]) = value;
            ++self.visits.at(at[0] * self.columns + at[1]);
        }
    }
};

template <class Bits>
bool copies_random_block(unsigned seed) {
    std::mt19937 random(seed);
    const auto pick = [&](int below) { return static_cast<int64_t>(random() % below); };
    const auto rank = static_cast<int>(1 + pick(3));
    std::vector<detail::copy_axis> axes(rank + 1, {1, 0, 0});
    int64_t size = 1;
    int64_t spaced = 1;
    for (int k = rank - 1; k >= 0; --k) {
        const int64_t count = 1 + pick(pick(2) == 0 && size < 100 ? 70 : 4);
        const int64_t choices[] = {1, 1, -1, 2 + pick(3), 0, size, -size, size + 1};
        axes[k] = {count, spaced, choices[pick(8)]};
        size *= count;
        spaced = spaced * count + (pick(4) == 0 ? 3 : 0);
    }
    // Exactly as much as is read, so that the sanitizers see anything more.
    int64_t low = 0;
    int64_t high = 0;
    for (const detail::copy_axis axis : axes) (axis.from < 0 ? low : high) += axis.from * (axis.count - 1);
    std::vector<Bits> from(high - low + 1);
    for (Bits& x : from) x = static_cast<Bits>(random() | 1);
    std::vector<Bits> wanted(spaced);
    for (int64_t i = 0; i < size; ++i) {
        int64_t in = -low;
        int64_t out = 0;
        for (int64_t k = 0, rest = i; k < rank; rest /= axes[k++].count) {
            in += rest % axes[k].count * axes[k].from;
            out += rest % axes[k].count * axes[k].to;
        }
        wanted[out] = from[in];
    }
    std::vector<Bits> got(spaced);
    detail::copy_block(got.data(), from.data() - low, axes.data(), rank);
    return got == wanted;
}

} // namespace

TEST_CASE("patches cover an index map once, each element at its own offset") {
    for (unsigned seed = 0; seed < 4000; ++seed) {
        test::random_map map(seed);
        const int64_t rows = map.values[0] = 1 + map.pick(9);
        const int64_t columns = map.values[1] = 1 + map.pick(40);
        const auto count = static_cast<int>(map.statements.size());
        const detail::operand_data operand{.values = 2, .statements = count, .offset = {true, count - 1}};
        std::vector<detail::patch_finder::result> found(count);
        const coverage seen{columns, std::vector<int64_t>(rows * columns), std::vector<int>(rows * columns)};
        bool right =
            detail::patch_finder(operand, map.statements.data(), map.values.data(), 2, found.data(),
                                 4 * rows * columns + 8)
                .cover({.rank = 2, .axes = {{0, 1, rows}, {1, 1, columns}}, .start = {}}, coverage::visit, &seen);
        for (int64_t i = 0; i < rows * columns; ++i) {
            const int64_t linear = map.values[2] + i / columns * map.values[3] + i % columns;
            right = right && seen.visits[i] == 1 &&
                    seen.offsets[i] ==
                        detail::wrapping_multiply_add(map.evaluate(i / columns, i % columns).back(), 1, linear);
        }
        REQUIRE_MESSAGE(right, "seed ", seed);
    }
}

TEST_CASE("a strided block is copied whole, and nothing beside it is touched") {
    for (unsigned seed = 0; seed < 1500; ++seed)
        REQUIRE_MESSAGE((copies_random_block<std::uint8_t>(seed) && copies_random_block<std::uint32_t>(seed)), "seed ",
                        seed);
}
