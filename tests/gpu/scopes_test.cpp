// Functions inside users' kernels: the scopes, fragments, and their faults.
#include <reference/reference.hpp>
#include <support/tensors.hpp>
#include <tensorops/gpu.hpp>

namespace {

constexpr auto row_softmax = [](value x) { return softmax(x, -1); };
constexpr auto leak = [](value x, value slope) { return where(x > 0, x, x * slope); };
constexpr auto centre = [](value x) {
    const value mean = reduce_mean(x, {-1});
    return std::tuple{x - mean, mean};
};
constexpr auto biased_softmax = [](value x, value bias, value scale) { return softmax(x * scale + bias, -1); };
constexpr auto total = [](value x) { return reduce_sum(x, {-1}); };
constexpr auto column_total = [](value x) { return reduce_sum(x, {0}); };
constexpr auto pick = [](value x, value indices) { return gather(x, indices, 0) * 2; };
constexpr auto scatter_add = [](value x, value indices, value updates) {
    return scatter_elements(x, indices, updates, 0, {.reduction = to::scatter::add});
};
constexpr auto doubled_bags = [](value table, value indices) { return embedding_bag(table, indices, {}) * 2; };
constexpr auto softmax_plus = [](value x, value y) { return softmax(x, -1) + y; };
constexpr auto scaled_product = [](value x, value w, value scale) { return matmul(x, w * scale); };

constexpr auto best_two = [](value x) {
    const auto [best, where] = top_k(x, 2);
    return best + where;
};
constexpr auto self_attention = [](const auto& both) {
    return attention(std::get<0>(both), std::get<0>(both), std::get<1>(both), {.causal = true});
};

using rows_out = to::view<float, dyn, dyn>;
using rows_in = to::view<const float, dyn, dyn>;

/// The number of the caller's scope in a grid of 1-D blocks.
template <class Scope>
__device__ int scope_number() {
    return static_cast<int>((blockIdx.x * blockDim.x + threadIdx.x) / Scope::size());
}

template <class Scope, class Out, class In>
__global__ void softmax_each(Out out, In in) {
    if (const int i = scope_number<Scope>(); i < in.extent(0)) to::run_into(Scope{}, row_softmax, out[i], in[i]);
}

/// The block's threads fill a tile in one order and empty it in another, with no barrier of their own.
__global__ void centre_tile(to::view<float, 6, 40> out, to::view<float, 6, 1> means, to::view<const float, 6, 40> in) {
    __shared__ float tile[240];
    const int thread = to::block<96>::rank();
    for (int i = 239 - thread; i >= 0; i -= 96) tile[i] = in.data()[i];
    const to::view<float, 6, 40> shared(tile);
    to::run_into(to::block<96>{}, centre, std::tie(shared, means), shared);
    for (int i = 239 - thread; i >= 0; i -= 96) out.data()[i] = tile[i];
}

__global__ void in_registers(to::view<float, dyn, 5> out, to::view<const float, dyn, 5> in) {
    float row[5];
    for (int i = 0; i < 5; ++i) row[i] = to::run(to::thread{}, leak, in(threadIdx.x, i), 0.25F);
    const to::view<float, 5> own(row);
    to::run_into(to::thread{}, row_softmax, own, own);
    for (int i = 0; i < 5; ++i) out(threadIdx.x, i) = row[i];
}

/// Each thread also writes the row's sum, as it received it.
template <class Scope, int Length, int Run>
__global__ void on_fragments(rows_out out, to::view<float, dyn> sums, rows_in in, const float* bias) {
    const int number = scope_number<Scope>() % static_cast<int>(in.extent(0));
    to::fragment<float, Scope, Length, Run> row;
    for (int i = 0; i < row.items; ++i) row[i] = row.holds(i) ? in(number, row.column(i)) : 1e30F;
    sums(blockIdx.x * blockDim.x + threadIdx.x) = to::run(Scope{}, total, row);
    to::run_into(Scope{}, biased_softmax, row, row, to::view<const float, Length>(bias), 0.5F);
    for (int i = 0; i < row.items; ++i)
        if (row.holds(i)) out(number, row.column(i)) = row[i];
}

__global__ void through_fragment(to::view<float, 100> out, to::view<const float, 100> in) {
    const auto row = to::run(to::wave{}, leak, in, 3.0F);
    to::run_into(to::wave{}, row_softmax, out, row);
}

__global__ void decode_in_block(rows_out best, rows_out mixed, rows_in x) {
    to::run_into(to::block<64>{}, best_two, best, x);
    to::run_into(to::block<64>{}, self_attention, mixed, std::make_tuple(x, x));
}

__global__ void add_columns(to::view<float, 1, dyn> out, rows_in in) {
    to::run_into(to::block<64>{}, column_total, out, in);
}

__global__ void pick_rows(to::fault_log log, rows_out out, rows_in in, to::view<const std::int32_t, dyn> indices) {
    to::run_into(to::block<64>{log}, pick, out, in, indices);
}

__global__ void scatter_then_bag(rows_out out, rows_out table, to::view<const std::int32_t, dyn, dyn> indices,
                                 rows_in updates) {
    to::run_into(to::block<64>{}, scatter_add, table, table, indices, updates);
    to::run_into(to::block<64>{}, doubled_bags, out, table, indices);
}

__global__ void multiply_by_scaled(rows_out y, rows_in x, rows_in w, float scale) {
    to::run_into(to::block<64>{}, scaled_product, y, x, w, scale);
}

__global__ void add_to_softmax(to::fault_log log, rows_out out, rows_in x, rows_in y) {
    to::run_into(to::block<64>{log}, softmax_plus, out, x, y);
}

template <class Scope, to::dim Length = dyn>
void check_softmax_each(int threads, std::int64_t length, std::int64_t skew = 0) {
    CAPTURE(length);
    constexpr int rows = 5;
    const auto x = test::random<test::vector<float>>({rows * length + skew});
    const auto dx = to::to_device(x);
    to::device_tensor<float, dyn, Length> dy({rows, length});
    using in = to::view<const float, dyn, Length>;
    using out = to::view<float, dyn, Length>;
    softmax_each<Scope, out, in><<<rows, threads, 0, nullptr>>>(dy.view(), in(dx.data() + skew, {rows, length}));
    CHECK(reference::difference(to::to_host(dy), softmax(reference::from(in(x.data() + skew, {rows, length})), -1)) ==
          "");
}

template <class Scope, int Length, int Run>
void check_fragments(int threads, int skew) {
    constexpr int rows = 3;
    const auto x = test::random<test::matrix<float>>({rows, Length});
    const auto bias = test::random<test::vector<float>>({Length + skew}, 2);
    const auto dx = to::to_device(x);
    const auto device_bias = to::to_device(bias);
    to::device_tensor<float, dyn, dyn> dy({rows, Length});
    to::device_tensor<float, dyn> sums({rows * threads});
    const float* first = device_bias.data() + skew;
    on_fragments<Scope, Length, Run><<<rows, threads, 0, nullptr>>>(dy.view(), sums.view(), dx.view(), first);
    const auto wanted = to::run(to::host{}, biased_softmax, x, bias.subview(0, skew, skew + Length), 0.5F);
    test::check_near(to::to_host(dy), test::elements(wanted), 1e-7);

    const auto received = to::to_host(sums);
    const auto exact = reduce_sum(reference::from(x), {-1});
    // The host does not know the wave size, but every thread must have the sum of one of the rows.
    int wrong = 0;
    for (const float sum : received) {
        bool found = false;
        for (const auto& each : exact.elements) found = found || std::abs(sum - each.value) < 1e-3;
        wrong += found ? 0 : 1;
    }
    CHECK(wrong == 0);
}

} // namespace

TEST_CASE("a wave or a block takes a row of any length and alignment") {
    for (const std::int64_t length : {1, 3, 32, 64, 65, 128, 1000, 4099}) {
        check_softmax_each<to::wave>(128, length);
        check_softmax_each<to::block<320>>(320, length);
    }
    check_softmax_each<to::wave>(128, 256, 1);
    for (const int skew : {0, 1}) check_softmax_each<to::block<64>, 256>(64, 256, skew);
}

TEST_CASE("a block works in place on a shared tile, between its own barriers") {
    const auto x = test::random<to::tensor<float, 6, 40>>({6, 40});
    const auto dx = to::to_device(x);
    to::device_tensor<float, 6, 40> dy;
    to::device_tensor<float, 6, 1> means;
    centre_tile<<<1, dim3(8, 4, 3), 0, nullptr>>>(dy.view(), means.view(), dx.view());
    const auto mean = reduce_mean(reference::from(x), {-1});
    CHECK(reference::difference(to::to_host(means), mean) == "");
    CHECK(reference::difference(to::to_host(dy), reference::from(x) - mean) == "");
}

TEST_CASE("a thread runs functions on plain numbers and on its own array") {
    auto x = test::random<to::tensor<float, dyn, 5>>({7, 5});
    const auto dx = to::to_device(x);
    to::device_tensor<float, dyn, 5> dy({7, 5});
    in_registers<<<1, 7, 0, nullptr>>>(dy.view(), dx.view());
    for (float& each : x) each = each > 0 ? each : each * 0.25F;
    CHECK(reference::difference(to::to_host(dy), softmax(reference::from(x), -1)) == "");
}

TEST_CASE("fragments are inputs and outputs, and every thread receives a scalar result") {
    check_fragments<to::wave, 200, 1>(64, 0);
    for (const int skew : {0, 1}) {
        check_fragments<to::subwave<4>, 16, 2>(64, skew);
        check_fragments<to::block<128>, 1000, 4>(128, skew);
    }
}

TEST_CASE("run returns a row as a fragment") {
    auto x = test::random<to::tensor<float, 100>>({100});
    const auto dx = to::to_device(x);
    to::device_tensor<float, 100> dy;
    through_fragment<<<1, 64, 0, nullptr>>>(dy.view(), dx.view());
    for (float& each : x) each = each > 0 ? each : each * 3;
    CHECK(reference::difference(to::to_host(dy), softmax(reference::from(x), -1)) == "");
}

TEST_CASE("a block reduces columns") {
    for (const std::int64_t columns : {3, 400}) {
        const auto x = test::random<test::matrix<float>>({37, columns});
        const auto dx = to::to_device(x);
        to::device_tensor<float, 1, dyn> dy({1, columns});
        add_columns<<<1, 64, 0, nullptr>>>(dy.view(), dx.view());
        CHECK(reference::difference(to::to_host(dy), reduce_sum(reference::from(x), {0})) == "");
    }
}

TEST_CASE("a scope reports its faults at the next synchronisation") {
    const to::gpu gpu;
    auto table = to::to_device(test::filled<test::matrix<float>>({3, 2}, {1, 2, 3, 4, 5, 6}));
    to::device_tensor<float, dyn, dyn> dy({2, 2});
    auto launch = [&](int threads, rows_out out, std::initializer_list<std::int32_t> indices) {
        const auto chosen = to::to_device(test::vector_of<std::int32_t>(indices));
        pick_rows<<<1, threads, 0, nullptr>>>(gpu.faults(), out, table.view(), chosen.view());
        gpu.synchronize();
    };
    CHECK_THROWS_WITH_AS(launch(64, dy, {1, 3}), "gather: index 3 at position 1 is outside -3 to 2",
                         to::invalid_argument);
    CHECK_THROWS_WITH_AS(launch(64, dy, {0, 1, 2}), doctest::Contains("an output's extents"), to::invalid_argument);
    CHECK_THROWS_WITH_AS(launch(32, dy, {0, 1}), doctest::Contains("number of threads"), to::invalid_argument);
    CHECK_THROWS_WITH_AS(launch(64, rows_out(table.data() + 2, {2, 2}), {0, 1}), doctest::Contains("overlaps"),
                         to::unimplemented);
    launch(64, dy, {-1, 0});
    test::check_near(to::to_host(dy), {10, 12, 2, 4});
}

TEST_CASE("a block runs kernel ops, and each call sees the one before") {
    auto table = to::to_device(test::filled<test::matrix<float>>({3, 2}, {1, 2, 3, 4, 5, 6}));
    const auto indices = to::to_device(test::filled<test::matrix<std::int32_t>>({2, 2}, {0, 2, 0, 1}));
    const auto updates = to::to_device(test::filled<test::matrix<float>>({2, 2}, {10, 20, 30, 40}));
    to::device_tensor<float, dyn, dyn> dy({2, 2});
    scatter_then_bag<<<1, 64, 0, nullptr>>>(dy.view(), table.view(), indices.view(), updates.view());
    test::check_near(to::to_host(table), {41, 2, 3, 44, 5, 26});
    test::check_near(to::to_host(dy), {92, 56, 88, 92});
}

TEST_CASE("a block runs a product whose operand is an input program") {
    const auto x = to::to_device(test::filled<test::matrix<float>>({2, 2}, {1, 2, 3, 4}));
    to::device_tensor<float, dyn, dyn> dy({2, 2});
    multiply_by_scaled<<<1, 64, 0, nullptr>>>(dy.view(), x.view(), x.view(), 0.5F);
    test::check_near(to::to_host(dy), {3.5, 5, 7.5, 11});
}

TEST_CASE("a scope reports extents that do not fit, or that would need another stage") {
    const to::gpu gpu;
    const to::device_tensor<float, dyn, dyn> y({2, 4});
    to::device_tensor<float, dyn, dyn> dy({2, 4});
    auto launch = [&](std::int64_t columns) {
        const to::device_tensor<float, dyn, dyn> x({2, columns});
        add_to_softmax<<<1, 64, 0, nullptr>>>(gpu.faults(), dy.view(), x.view(), y.view());
        gpu.synchronize();
    };
    CHECK_THROWS_WITH_AS(launch(3), doctest::Contains("do not suit the function"), to::invalid_argument);
    CHECK_THROWS_WITH_AS(launch(1), doctest::Contains("several stages"), to::unimplemented);
    test::check_near(to::to_host(dy), std::vector<double>(8, 0));
    launch(4);
    test::check_near(to::to_host(dy), std::vector<double>(8, 0.25));
}

// nvcc refuses these spellings if the library has written the same types first in a way that it cannot print.
TEST_CASE("host code can name the types of the views and copies that it is given") {
    const to::tensor<std::int16_t, dyn, 3> x({2, 3});
    const auto copy = to::to_device(x);
    const auto row = copy[1];
    CHECK(to::view<const std::int16_t, dyn, 3>(copy).data() + 3 == to::view<const std::int16_t, 3>(row).data());
    CHECK(to::device_tensor<std::int16_t, dyn, 3>(copy.clone()).size() == 6);
}

TEST_CASE("a block runs top_k and attention, and takes a tuple") {
    const auto x = test::filled<test::matrix<float>>({2, 3}, {1, 9, 4, 30, 10, 20});
    const auto in = to::to_device(x);
    to::device_tensor<float, dyn, dyn> best({2, 2});
    to::device_tensor<float, dyn, dyn> mixed({2, 3});
    decode_in_block<<<1, 64>>>(best.view(), mixed.view(), in.view());
    test::check_near(to::to_host(best), {10, 6, 30, 22});
    test::check_near(to::to_host(mixed), test::elements(x), 1e-6);
}
