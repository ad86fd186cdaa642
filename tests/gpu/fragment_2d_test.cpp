// 2-D fragments: their layouts against the vendors' tables, and functions on them against the host.
#include <support/tensors.hpp>
#include <tensorops/gpu.hpp>

namespace {

constexpr int height = 32;
constexpr int width = 64;
constexpr int depth = 32;

template <class Layout>
constexpr int lanes_of = Layout::rows.lanes * Layout::columns.lanes;
/// Layouts of 32 lanes run on half of a wider wave, so that either size tests them.
template <class Layout>
using scope_of = std::conditional_t<lanes_of<Layout> == 32, to::subwave<32>, to::wave>;

/// Runs a kernel on one wave, and says whether the device's waves suit the layout.
template <class Layout, class... Parameters, class... Arguments>
bool run_on_wave(void (*kernel)(to::fault_log, Parameters...), Arguments&... arguments) {
    constexpr int lanes = lanes_of<Layout>;
    kernel<<<1, lanes>>>(to::gpu{}.faults(), arguments.view()...);
    try {
        to::gpu{}.synchronize();
    } catch (const to::invalid_argument& refusal) {
        CHECK(std::string(refusal.what()).find("wave") != std::string::npos);
        CHECK(lanes_of<Layout> == 64);
        return false;
    }
    return true;
}

constexpr auto same = [](value x) { return x; };

template <class Layout>
__global__ void mark_registers(to::fault_log log, to::view<int, height, width> marks) {
    to::fragment_2d<int, Layout, height, width> x;
    constexpr int down = height / Layout::rows.tile;
    constexpr int across = width / Layout::columns.tile;
    constexpr int registers = x.own_rows * x.own_columns / (down * across);
    for (int i = 0; i < down * across * registers; ++i)
        x.in_tile(i / registers / across, i / registers % across, i % registers) =
            static_cast<int>(threadIdx.x) * 100 + i % registers;
    to::run_into(scope_of<Layout>{log}, same, marks, x);
}

/// `place(lane, k)` is the row and column of an instruction's register `k`.
template <class Layout, class Place>
void check_layout(int registers, Place place) {
    to::device_tensor<int, height, width> marks;
    if (!run_on_wave<Layout>(mark_registers<Layout>, marks)) return;
    const auto found = to::to_host(marks);
    int right = 0;
    for (int i = 0; i < lanes_of<Layout> * registers; ++i) {
        const auto [row, column] = place(i / registers, i % registers);
        const int mark = i / registers * 100 + i % registers;
        right += found(row, column) == mark &&
                 found(height - Layout::rows.tile + row, width - Layout::columns.tile + column) == mark;
    }
    CHECK(right == Layout::rows.tile * Layout::columns.tile);
}

constexpr auto attention_step = [](value scores, value out, value most, value total, value shift) {
    const value masked = where(iota(scores, 1) <= iota(scores, 0) + shift, scores, -INFINITY);
    const value new_most = max(most, reduce_max(masked, {1}));
    const value weights = exp(masked - new_most);
    const value shrink = exp(most - new_most);
    return std::tuple{weights, out * shrink, new_most, total * shrink + reduce_sum(weights, {1})};
};
constexpr auto summarise = [](value weights, value bias) {
    return std::tuple{reduce_sum(weights, {0}) + bias, argmax(weights, 1), reduce_max(weights * bias, {0, 1})};
};

template <class Layout>
__global__ void step_in_place(to::fault_log log, to::view<float, height, width> scores,
                              to::view<float, height, depth> out, to::view<float, height, 1> totals,
                              to::view<float, 1, width> sums, to::view<std::int64_t, height, 1> best) {
    const scope_of<Layout> scope{log};
    to::fragment_2d<float, Layout, height, width> s;
    to::fragment_2d<float, Layout, height, depth> o;
    to::fragment_2d<float, Layout, height, 1> most;
    for (int i = 0; i < s.own_rows; ++i)
        for (int j = 0; j < s.own_columns; ++j) s(i, j) = scores(s.row(i), s.column(j));
    to::run_into(scope, same, o, out);
    auto total = to::run(scope, [](value zeros, value x) { return zeros + x; }, most, totals);
    to::run_into(scope, attention_step, std::tie(s, o, most, total), s, o, most, total, 9);
    to::run_into(scope, same, out, o);
    to::run_into(scope, same, totals, total);
    float largest = 0;
    to::fragment_2d<float, Layout, 1, width> column_sums;
    to::run_into(scope, summarise, std::tie(column_sums, best, largest), s, sums);
    to::run_into(scope, same, sums, column_sums);
    to::run_into(scope, [](value x, value y) { return x + y; }, scores, s, largest);
}

template <class Layout>
void check_step() {
    const auto scores = test::random<to::tensor<float, height, width>>({height, width}, 1);
    const auto out = test::random<to::tensor<float, height, depth>>({height, depth}, 2);
    const auto totals = test::random<to::tensor<float, height, 1>>({height, 1}, 3);
    const auto bias = test::random<to::tensor<float, 1, width>>({1, width}, 4);
    auto on_device = std::tuple{to::to_device(scores), to::to_device(out), to::to_device(totals), to::to_device(bias),
                                to::device_tensor<std::int64_t, height, 1>()};
    if (!std::apply([](auto&... all) { return run_on_wave<Layout>(step_in_place<Layout>, all...); }, on_device)) return;

    const auto [weights, shrunk, most, total] =
        to::run(to::host{}, attention_step, scores, out, to::tensor<float, height, 1>(), totals, 9);
    const auto [sums, best, largest] = to::run(to::host{}, summarise, weights, bias);
    auto raised = test::elements(weights);
    for (double& x : raised) x += largest(0, 0);
    test::check_near(to::to_host(std::get<0>(on_device)), raised, 1e-5);
    test::check_near(to::to_host(std::get<1>(on_device)), test::elements(shrunk), 1e-5);
    test::check_near(to::to_host(std::get<2>(on_device)), test::elements(total), 1e-5);
    test::check_near(to::to_host(std::get<3>(on_device)), test::elements(sums), 1e-5);
    CHECK(test::elements(to::to_host(std::get<4>(on_device))) == test::elements(best));
}

} // namespace

TEST_CASE("each layout puts an instruction's registers where its vendor's table does") {
    using place = std::pair<int, int>;
    check_layout<to::mma_16x8>(4, [](int lane, int k) { return place{lane / 4 + k / 2 * 8, lane % 4 * 2 + k % 2}; });
    check_layout<to::mfma_16x16>(4, [](int lane, int k) { return place{lane / 16 * 4 + k, lane % 16}; });
    check_layout<to::mfma_32x32>(16,
                                 [](int lane, int k) { return place{k / 4 * 8 + lane / 32 * 4 + k % 4, lane % 32}; });
    check_layout<to::wmma_gfx11>(8, [](int lane, int k) { return place{2 * k + lane / 16, lane % 16}; });
    check_layout<to::wmma_gfx12>(8, [](int lane, int k) { return place{lane / 16 * 8 + k, lane % 16}; });
    check_layout<to::transposed_layout<to::mma_16x8>>(
        4, [](int lane, int k) { return place{lane % 4 * 2 + k % 2, lane / 4 + k / 2 * 8}; });
}

TEST_CASE("one call makes a step of attention in place, and others reduce columns and the whole") {
    check_step<to::mma_16x8>();
    check_step<to::mfma_16x16>();
}
