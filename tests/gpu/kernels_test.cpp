// Each of the launched kernels and their variants, against the reference, with a check that the call took that path.
#include <gpu/launches.hpp>

namespace {

using reference::difference;
using reference::from;
using test::launches;
using test::mirrored;
using test::run_and_print;

struct row_case {
    std::int64_t rows, length, skew;
    const char* path;
    int kernels = 1;
};

constexpr auto normalise = [](value x) { return softmax(x, -1); };
constexpr auto centre = [](value x, value old_mean) {
    const value mean = reduce_mean(x, {-1});
    return std::tuple{x - mean - old_mean, mean};
};
constexpr auto row_totals = [](value x) { return std::tuple{reduce_sum(x, {-1}), argmax(x, -1)}; };
constexpr auto column_totals = [](value x) { return std::tuple{reduce_sum(x, {0}), argmax(x, 0)}; };
constexpr auto multiply_add = [](value a, value b) { return a * b + a; };
constexpr auto turn = [](value x) { return transpose(x, {1, 0}); };
constexpr auto join = [](value a, value b, value rows) { return gather(to::concat({a, b}, 1), rows, 0); };
constexpr auto flatten_all = [](value x) { return reshape(x, {-1}); };
constexpr auto mean_bags = [](value table, value indices, value offsets) {
    return embedding_bag(table, indices, offsets, {.mode = to::bag::mean}) * 2;
};

template <class T>
void check_softmax(const row_case& c) {
    CAPTURE(c.rows);
    CAPTURE(c.length);
    mirrored<T> x(c.rows, c.length, c.skew);
    const std::string plan = run_and_print(normalise, x.dense(), x.dense());
    CHECK_MESSAGE(launches(plan, c.path) == c.kernels, plan);
    CHECK(difference(x.after(), softmax(x.before(), -1)) == "");
}

template <class T>
void check_transpose(std::int64_t rows, std::int64_t columns, const char* path) {
    CAPTURE(rows);
    mirrored<T> x(rows, columns);
    mirrored<T> y(columns, rows);
    const std::string plan = run_and_print(turn, y.dense(), x.dense());
    CHECK_MESSAGE(launches(plan, path) == 1, plan);
    CHECK(difference(y.after(), x.before(true)) == "");
}

template <class Index>
__global__ void divide_each(to::view<Index, dyn> numbers, to::detail::device::divider by) {
    numbers(threadIdx.x) = by.quotient(numbers(threadIdx.x));
}

} // namespace

TEST_CASE("rows of any length are normalised in place, in registers where they fit") {
    const char* held = "row reduction in registers, packs of 4";
    const char* skewed = "row reduction in registers, skewed packs";
    for (const std::int64_t length : {4, 8, 12, 32, 36, 64, 128, 260, 1000, 1024, 4100, 32768})
        check_softmax<float>({length > 2000 ? 2 : 37, length, 0, held});
    for (const std::int64_t length : {1, 2, 3, 31, 33, 63, 65, 127, 255, 1023, 16381})
        check_softmax<float>({length > 1000 ? 2 : 11, length, 0, skewed});
    check_softmax<float>({3, 256, 1, skewed});
    check_softmax<float>({2, 32772, 0, "row reduction, packs of 4"});
    check_softmax<float>({1, 100000, 0, "row reduction, packs of 4"});
    check_softmax<float>({1, 16385, 0, "row reduction, skewed packs of 4"});
    check_softmax<to::bfloat16>({3, 50257, 0, "row reduction, skewed packs of 8"});
    check_softmax<float>({1, 139999, 0, "row reduction, skewed packs of 4", 2});
    for (const std::int64_t length : {8, 520, 32768})
        check_softmax<to::half>({2, length, 0, "row reduction in registers, packs of 8"});
    check_softmax<to::half>({2, 1001, 0, skewed});
}

TEST_CASE("a value per row may be replaced while its row still reads it") {
    for (const row_case c : {row_case{9, 24, 0, "in registers"}, row_case{2, 2048, 0, "in registers"},
                             row_case{1, 140001, 0, "row reduction, skewed packs of 4", 3}}) {
        CAPTURE(c.length);
        mirrored<float> x(c.rows, c.length);
        mirrored<float> means(c.rows, 1);
        const to::view<float, dyn, 1> column = means.dense();
        const std::string plan = run_and_print(centre, std::tuple{x.dense(), column}, x.dense(), column);
        CHECK_MESSAGE(launches(plan, c.path) == c.kernels, plan);
        const auto mean = reduce_mean(x.before(), {-1});
        CHECK(difference(means.after(), mean) == "");
        CHECK(difference(x.after(), x.before() - mean - means.before()) == "");
    }
}

TEST_CASE("a few long rows are shared between blocks, in two kernels") {
    for (const row_case c : {row_case{300, 20, 0, "packs of 4"}, row_case{7, 777, 0, "skewed packs of 4"},
                             row_case{2, 100000, 0, "packs of 4", 2}, row_case{3, 40001, 2, "skewed packs of 4", 2}}) {
        CAPTURE(c.length);
        mirrored<float> x(c.rows, c.length);
        to::device_tensor<float, dyn, 1> sums({c.rows, 1});
        to::device_tensor<std::int64_t, dyn, 1> where({c.rows, 1});
        const std::string plan = run_and_print(row_totals, std::tie(sums, where), x.dense());
        CHECK_MESSAGE(launches(plan, c.path) == c.kernels, plan);
        CHECK(difference(to::to_host(sums), reduce_sum(x.before(), {-1})) == "");
        CHECK(difference(to::to_host(where), argmax(x.before(), -1)) == "");
    }
}

TEST_CASE("columns are reduced side by side, and long ones are shared between blocks") {
    for (const row_case c :
         {row_case{1, 1, 0, "packs of 1"}, row_case{3, 2052, 0, "packs of 4"}, row_case{100, 72, 0, "packs of 4"},
          row_case{101, 33, 0, "packs of 1"}, row_case{20, 64, 3, "packs of 1"}, row_case{1100, 68, 0, "packs of 4", 2},
          row_case{20001, 3, 0, "packs of 1", 2}}) {
        CAPTURE(c.rows);
        mirrored<float> x(c.rows, c.length, c.skew);
        to::device_tensor<float, 1, dyn> sums({1, c.length});
        to::device_tensor<std::int64_t, 1, dyn> where({1, c.length});
        const std::string plan = run_and_print(column_totals, std::tie(sums, where), x.dense());
        CHECK_MESSAGE(launches(plan, std::string("column reduction, ").append(c.path)) == c.kernels, plan);
        CHECK(difference(to::to_host(sums), reduce_sum(x.before(), {0})) == "");
        CHECK(difference(to::to_host(where), argmax(x.before(), 0)) == "");
    }
}

TEST_CASE("pointwise work takes whole packs wherever this call's buffers allow") {
    struct layout {
        std::int64_t rows, columns, skew, gap, other_rows, other_columns;
        const char* path;
    };
    for (const layout c : {layout{33, 31, 0, 0, 33, 31, "pointwise, skewed packs of 4"}, // one loop, of odd length
                           layout{300, 7, 0, 1, 1, 7, "pointwise, packs of 1"},          // short rows
                           layout{50, 48, 0, 0, 50, 1, "pointwise, packs of 4"},         // broadcast at run time
                           layout{50, 48, 0, 0, 1, 1, "pointwise, packs of 4"},
                           layout{9, 33, 0, 0, 1, 33, "pointwise, skewed packs of 4"},
                           layout{1, 4099, 1, 0, 1, 4099, "pointwise, skewed packs of 4"}}) {
        CAPTURE(c.columns);
        mirrored<float> a(c.rows, c.columns, c.skew, c.gap);
        mirrored<float> b(c.other_rows, c.other_columns);
        const std::string plan = run_and_print(multiply_add, a.strided(), a.strided(), b.strided());
        CHECK_MESSAGE(launches(plan, c.path) == 1, plan);
        CHECK(difference(a.after(), a.before() * b.before() + a.before()) == "");
        const auto all = to::to_host(a.device);
        if (c.gap != 0) CHECK(all(c.columns) == a.host(c.columns));
    }
}

TEST_CASE("transposed inputs and outputs go through shared tiles") {
    check_transpose<float>(132, 72, "tiled transpose, packs of 4");
    check_transpose<float>(65, 35, "tiled transpose, packs of 1");
    check_transpose<float>(100, 3, "pointwise, skewed packs of 4");
    check_transpose<to::bfloat16>(72, 136, "tiled transpose, packs of 8");

    mirrored<float> a(45, 70, 0, 3);
    mirrored<float> b(70, 45);
    const std::string plan = run_and_print(multiply_add, a.strided(true), a.strided(true), b.strided());
    CHECK_MESSAGE(launches(plan, "tiled transpose") == 1, plan);
    CHECK(difference(a.after(true), a.before(true) * b.before() + a.before(true)) == "");
}

TEST_CASE("packs that straddle a seam of an index map are read element by element") {
    const auto rows = test::vector_of<std::int32_t>({4, -1, 0, 0, 2});
    const auto device_rows = to::to_device(rows);
    for (const std::int64_t left : {0, 1, 6, 8, 23}) {
        CAPTURE(left);
        mirrored<float> a(5, left);
        mirrored<float> b(5, 24 - left);
        mirrored<float> y(5, 24);
        const std::string plan = run_and_print(join, y.dense(), a.dense(), b.dense(), device_rows);
        CHECK_MESSAGE(launches(plan, left % 4 == 0 ? ", packs of 4" : "skewed packs of 4") == 1, plan);
        CHECK(difference(y.after(), gather(reference::concat({a.before(), b.before()}, 1), from(rows), 0)) == "");
    }
    for (const std::int64_t columns : {1, 2, 7, 12}) {
        mirrored<float> x(9, columns, 0, 4);
        CHECK(difference(to::to_host(to::run(to::gpu{}, flatten_all, x.strided())),
                         reshape(x.before(), {9 * columns})) == "");
    }
}

TEST_CASE_TEMPLATE("a product's tiles load whole packs, whichever way its operands lie", T, float, to::half) {
    constexpr auto product = [](value a, value b) { return matmul(a, b); };
    for (const bool turned : {false, true}) {
        for (const std::int64_t depth : {40, 39}) {
            CAPTURE(turned);
            mirrored<T> a(turned ? depth : 72, turned ? 72 : depth);
            mirrored<T> b(turned ? 88 : depth, turned ? depth : 88, depth == 39 ? 1 : 0);
            mirrored<float> y(72, 88);
            const std::string plan = run_and_print(product, y.dense(), a.strided(turned), b.strided(turned));
            CHECK_MESSAGE(launches(plan, "tiles, packs of 1,") == (depth == 39 && !turned ? 1 : 0), plan);
            test::matrix<float> expected({72, 88});
            to::run_into(to::host{}, product, expected, a.on_host(turned), b.on_host(turned));
            test::check_near(to::to_host(y.dense()), test::elements(expected), 1e-5);
        }
    }
}

TEST_CASE("fast division is exact at the ends of both index widths") {
    for (const std::int64_t divisor :
         {std::int64_t{1}, std::int64_t{2}, std::int64_t{7}, std::int64_t{641}, std::int64_t{INT32_MAX},
          std::int64_t{1} << 31, (std::int64_t{1} << 40) + 1, INT64_MAX}) {
        const auto numbers =
            test::vector_of<std::int64_t>({0, divisor - 1, divisor, INT32_MAX / divisor * divisor, INT32_MAX,
                                           std::int64_t{1} << 32, INT64_MAX / divisor * divisor - 1, INT64_MAX});
        auto device_numbers = to::to_device(numbers);
        divide_each<std::int64_t><<<1, 8, 0, nullptr>>>(device_numbers.view(), to::detail::device::divider(divisor));
        const auto quotients = to::to_host(device_numbers);
        for (int i = 0; i < 8; ++i) CHECK(quotients(i) == numbers(i) / divisor);
    }
}

TEST_CASE("a stride past 32 bits takes the 64-bit kernel") {
    mirrored<float> a(1, 64);
    const to::strided_view<float, dyn, dyn> far(a.device.data(), {1, 64}, {std::int64_t{1} << 33, 1});
    const std::string plan = run_and_print(multiply_add, far, far, far);
    CHECK_MESSAGE(launches(plan, "pointwise, skewed packs of 4") == 1, plan);
    CHECK(difference(a.after(), a.before() * a.before() + a.before()) == "");
}

TEST_CASE("bags of any length and width are reduced, and what follows is fused") {
    const auto indices = test::random<test::vector<std::int32_t>>({3000}, 5, 0, 50);
    const auto device_indices = to::to_device(indices);
    auto many = test::vector<std::int32_t>({300});
    for (int i = 1; i < 300; ++i) many(i) = many(i - 1) + i % 17;
    const auto few = test::vector_of<std::int32_t>({0, 0, 1, 700});
    for (const row_case c : {row_case{50, 24, 0, "bags, packs of 4"}, row_case{50, 24, 1, "bags, packs of 1"},
                             row_case{50, 5, 0, "bags, packs of 1"}}) {
        for (const auto* offsets : {&std::as_const(many), &few}) {
            mirrored<float> table(c.rows, c.length, c.skew);
            mirrored<float> y(offsets->size(), c.length, c.skew);
            const auto device_offsets = to::to_device(*offsets);
            const std::string plan = run_and_print(mean_bags, y.dense(), table.dense(), device_indices, device_offsets);
            CHECK_MESSAGE(launches(plan, c.path) == 1, plan);
            const to::view<float, dyn, dyn> on_host(table.host.data() + c.skew, {c.rows, c.length});
            test::check_near(to::to_host(y.dense()),
                             test::elements(to::run(to::host{}, mean_bags, on_host, indices, *offsets)), 1e-5);
        }
    }
}

TEST_CASE("a bad index is reported once, and names the first of several") {
    auto indices = test::vector<std::int32_t>({70000});
    const auto offsets = to::to_device(test::vector_of<std::int32_t>({0, 35000}));
    auto run_bags = [&](std::int64_t columns) {
        mirrored<float> table(3, columns);
        mirrored<float> y(2, columns);
        const auto device_indices = to::to_device(indices);
        run_and_print(mean_bags, y.dense(), table.dense(), device_indices, offsets);
    };
    indices(69999) = INT32_MIN;
    CHECK_THROWS_WITH_AS(run_bags(4), "embedding_bag: index -2147483648 at position 69999 is outside 0 to 2",
                         to::invalid_argument);
    indices(300) = indices(1024) = 3;
    for (const std::int64_t columns : {4, 0})
        CHECK_THROWS_WITH_AS(run_bags(columns), "embedding_bag: index 3 at position 300 is outside 0 to 2",
                             to::invalid_argument);
    CHECK_NOTHROW(to::gpu{}.synchronize());
}

#ifdef TENSOROPS_EMULATED_WAVE
TEST_CASE("prepared calls with scratch or index checks neither allocate nor wait") {
    mirrored<float> x(1, 139999);
    mirrored<float> table(3, 4);
    mirrored<float> y(1, 4);
    const to::device_tensor<std::int32_t, dyn> zero({1});
    const auto shared_row = to::prepare(to::gpu{}, normalise, x.dense(), x.dense());
    const auto checked = to::prepare(to::gpu{}, mean_bags, y.dense(), table.dense(), zero, zero);
    CHECK(shared_row.workspace_bytes() > 0);
    const emulator::call_counts before = emulator::counts();
    shared_row();
    checked();
    CHECK(emulator::counts().launches == before.launches + 3);
    CHECK(emulator::counts().allocations == before.allocations);
    CHECK(emulator::counts().synchronizations == before.synchronizations);
}
#endif
