// Wide packs through index maps and over rows of any alignment, against the host.
#include <gpu/launches.hpp>

namespace {

using test::launches;
using test::mirrored;

constexpr const char* fitted = ", packs of 8";
constexpr const char* skewed = "skewed packs of 8";

/// The function only moves and rounds, so both executors must give the same bits. The output starts `skew` elements in.
template <class F, class... Arguments>
void check_as_host(const char* path, std::int64_t skew, F f, const Arguments&... arguments) {
    const auto expected = to::run(to::host{}, f, arguments...);
    using owner = std::remove_const_t<decltype(expected)>;
    const to::device_tensor<typename owner::value_type, dyn> room({expected.size() + skew});
    const decltype(to::to_device(expected).view()) out(const_cast<typename owner::value_type*>(room.data()) +
                                                           skew, // NOLINT
                                                       expected.extents());
    const std::string plan = test::run_and_print(f, out, to::to_device(arguments)...);
    CHECK_MESSAGE(launches(plan, path) == 1, plan);
    CHECK(test::elements(to::to_host(out)) == test::elements(expected));
}

template <class T = to::half>
auto matrix(std::int64_t rows, std::int64_t columns) {
    return test::random<test::matrix<T>>({rows, columns}, rows + 3 * columns);
}

constexpr auto swap_halves = [](value x) {
    const to::extent half = x.extent(1) / 2;
    return to::concat({-slice(x, 1, half, 2 * half), slice(x, 1, 0, half)}, 1);
};
constexpr auto swap_neighbours = [](value x) {
    const value pairs = reshape(x, {x.extent(0), x.extent(1) / 2, 2});
    return reshape(to::concat({-slice(pairs, 2, 1, 2), slice(pairs, 2, 0, 1)}, 2), {x.extent(0), x.extent(1)}) * x;
};
constexpr auto mirror_rows = [](value x, value rows) { return to::concat({gather(reverse(x, 1), rows, 0), x}, 0); };
constexpr auto padded_maximum = [](value x) {
    const value wide = pad(x, {0, 8, 0, 16});
    return wide - reduce_max(wide, {1});
};
template <bool Interleaved>
constexpr auto turn_heads = [](value x, value cos, value sin, value ids) {
    return rotary_embedding(x, cos, sin, ids, {.interleaved = Interleaved, .rotary_embedding_dim = 16, .num_heads = 3});
};
template <bool Interleaved>
constexpr auto turn_rows =
    [](value x, value cos, value sin) { return rotary_embedding(x, cos, sin, {.interleaved = Interleaved}); };

} // namespace

TEST_CASE("an index map is read unchecked where its seams fall between packs") {
    check_as_host(fitted, 0, swap_halves, matrix(37, 48));
    check_as_host(skewed, 0, swap_halves, matrix(37, 40));
    check_as_host(skewed, 3, swap_halves, matrix(5, 64));
    check_as_host(fitted, 0, swap_neighbours, matrix(9, 40));
    check_as_host(skewed, 0, swap_neighbours, matrix(9, 42));
    const auto rows = test::vector_of<std::int32_t>({2, -1, 0});
    check_as_host(fitted, 0, mirror_rows, matrix(4, 32), rows);
    check_as_host(skewed, 0, mirror_rows, matrix(4, 35), rows);
    check_as_host(fitted, 0, padded_maximum, matrix(7, 520));
    check_as_host(skewed, 0, padded_maximum, matrix(7, 523));
}

TEST_CASE("both forms of rotary embedding move whole packs") {
    const auto ids = test::random<test::vector<std::int64_t>>({50}, 1, 0, 9);
    // Eighths, whose products and sums are exact with or without a fused multiply-add.
    const auto angles = [](std::int64_t rows, std::int64_t pairs) {
        return to::run(to::host{}, [](value x) { return round(x * 8) / 8; }, matrix<float>(rows, pairs));
    };
    check_as_host(fitted, 0, turn_heads<false>, matrix(50, 96), angles(9, 8), angles(10, 8), ids);
    check_as_host(skewed, 0, turn_heads<false>, matrix(50, 54), angles(9, 8), angles(10, 8), ids);
    check_as_host("rotary pairs", 0, turn_heads<true>, matrix(50, 96), angles(9, 8), angles(10, 8), ids);
    check_as_host("element by element", 0, turn_heads<true>, matrix(50, 54), angles(9, 8), angles(10, 8), ids);
    check_as_host(fitted, 0, turn_rows<false>, matrix(3, 48), angles(3, 24), angles(3, 24));
    check_as_host("rotary pairs", 0, turn_rows<true>, matrix(3, 40), angles(3, 20), angles(3, 20));
    check_as_host("element by element", 1, turn_rows<true>, matrix(3, 40), angles(3, 20), angles(3, 20));
}

TEST_CASE("skewed packs touch nothing beside their rows, and count positions from a row's start") {
    constexpr auto shift = [](value x, value bias) { return std::tuple{x + bias - reduce_max(x, {1}), argmax(x, 1)}; };
    for (std::int64_t before = 0; before < 8; ++before) {
        CAPTURE(before);
        mirrored<to::half> x(9, 31 + before, before, 2);
        mirrored<to::half> y(9, 31 + before, 7 - before, 1);
        mirrored<float> bias(1, 31 + before);
        to::device_tensor<std::int64_t, dyn, 1> where({9, 1});
        const std::string plan =
            test::run_and_print(shift, std::tuple{y.strided(), where.view()}, x.strided(), bias.dense());
        CHECK_MESSAGE(launches(plan, skewed) == 2, plan);
        to::tensor<std::int64_t, dyn, 1> expected({9, 1});
        const to::view<const float, dyn, dyn> host_bias(bias.host.data(), {1, bias.columns});
        to::run_into(to::host{}, shift, std::tuple{y.on_host(), expected.view()}, x.on_host(), host_bias);
        CHECK(test::elements(to::to_host(where)) == test::elements(expected));
        CHECK(test::elements(to::to_host(y.device)) == test::elements(y.host));
    }
}
