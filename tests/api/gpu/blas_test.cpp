// Products through rocBLAS or cuBLAS, in every layout, against the host.
#include <gpu/launches.hpp>
#include <gpu/streams.hpp>
#include <tensorops/blas.hpp>

namespace {

using std::int64_t;

struct library {
#ifdef __NVCC__
    cublasHandle_t handle = nullptr;
    library() { REQUIRE(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS); }
    ~library() { cublasDestroy(handle); }
#else
    rocblas_handle handle = nullptr;
    library() { REQUIRE(rocblas_create_handle(&handle) == rocblas_status_success); }
    ~library() { rocblas_destroy_handle(handle); }
#endif
    library(const library&) = delete;
    library& operator=(const library&) = delete;

    auto executor(to::gpu on = {}) const { return to::with_blas(on, handle, to::blas_options{.smallest_product = 0}); }
};

/// Four axes, at strides of the test's choice, over seeded data on both sides.
template <class T>
struct operand {
    using view = to::strided_view<T, dyn, dyn, dyn, dyn>;
    static constexpr int64_t middle = 4096;
    test::vector<T> host = test::random<test::vector<T>>({2 * middle}, sizeof(T));
    to::device_tensor<T, dyn> device = to::to_device(host);
    std::array<int64_t, 4> extents, strides;

    operand(std::array<int64_t, 4> sizes, std::array<int64_t, 4> steps) : extents(sizes), strides(steps) {}
    view on_host() { return {host.data() + middle, extents, strides}; }
    view on_device() { return {device.data() + middle, extents, strides}; }
};

/// `path` is what the plan must say, and `copies` counts the operands that are copied.
template <class Out, class F, class A, class B>
void check_product(const char* path, int copies, F f, A a, B b, double tolerance = 1e-5) {
    const library blas;
    const std::array extents{std::max(a.extents[0], b.extents[0]), std::max(a.extents[1], b.extents[1]), a.extents[2],
                             b.extents[3]};
    to::tensor<Out, dyn, dyn, dyn, dyn> expected(extents);
    to::run_into(to::host{}, f, expected, a.on_host(), b.on_host());
    to::device_tensor<Out, dyn, dyn, dyn, dyn> out(extents);
    const auto call = to::prepare(blas.executor(), f, out, a.on_device(), b.on_device());
    call();
    const std::string plan = (std::ostringstream() << call).str();
    CHECK_MESSAGE((test::launches(plan, path) == 1 && test::launches(plan, "operand copy") == copies), plan);
    test::check_near(to::to_host(out), test::elements(expected), tolerance);
}

constexpr auto product = [](value a, value b) { return matmul(a, b); };
constexpr auto activated = [](value a, value b) { return relu(matmul(a, b)) + 1; };

} // namespace

TEST_CASE("batches, transposes and padded rows go to the library as they lie, and other layouts are copied") {
    using floats = operand<float>;
    const floats a({2, 3, 17, 5}, {255, 85, 5, 1});
    const auto check = [](const char* path, int copies, const floats& x, const floats& y) {
        check_product<float>(path, copies, product, floats(x.extents, x.strides), floats(y.extents, y.strides));
    };
    check("6 product(s) of 17 x 5 x 18 in f32):", 0, a, {{2, 3, 5, 18}, {300, 100, 20, 1}});
    check("6 product(s)", 0, {{2, 3, 17, 5}, {300, 100, 1, 19}}, {{2, 3, 5, 18}, {270, 90, 1, 5}});
    check("6 product(s)", 0, {{1, 1, 17, 5}, {0, 0, 5, 1}}, {{2, 3, 5, 18}, {270, 90, 18, 1}});
    check("1 product(s) of 102 x 5 x 18", 0, a, {{1, 1, 5, 18}, {0, 0, 1, 5}});
    check("6 product(s)", 0, {{2, 3, 17, 5}, {300, 100, 5, 1}}, {{1, 1, 5, 18}, {0, 0, 18, 1}});
    check("6 product(s)", 1, a, {{2, 1, 5, 18}, {90, 0, 18, 1}});
    check("6 product(s)", 2, {{2, 3, 17, 5}, {600, 200, 2, 40}}, {{2, 3, 5, 18}, {270, 90, -18, 1}});
    check("1 product(s) of 102", 2, {{2, 3, 17, 5}, {-255, 85, 5, 1}}, {{1, 1, 5, 18}, {0, 0, 0, 1}});
    check("of 1 x 1 x 1", 0, {{1, 1, 1, 1}, {0, 0, 0, 0}}, {{1, 1, 1, 1}, {0, 0, 0, 0}});
    check("dot products", 0, {{1, 1, 2, 5}, {0, 0, 10, 2}}, {{1, 1, 5, 18}, {0, 0, 18, 1}});
    check("shared-memory tiles", 0, {{1, 1, 17, 0}, {0, 0, 5, 1}}, {{1, 1, 0, 18}, {0, 0, 18, 1}});
}

TEST_CASE("16-bit operands are summed in f32, and what follows runs on those sums") {
    const auto a = []<class T>(T) { return operand<T>({1, 2, 16, 40}, {0, 640, 40, 1}); };
    const auto b = []<class T>(T, int64_t columns) { return operand<T>({1, 2, 40, columns}, {0, 800, 1, 40}); };
    check_product<to::half>("in f16):", 0, product, a(to::half{}), b(to::half{}, 20), 2e-3);
    for (const int64_t columns : {20, 17})
        check_product<float>("in bf16; after the product", 0, activated, a(to::bfloat16{}), b(to::bfloat16{}, columns));
    constexpr auto scaled = [](value x, value w) { return matmul(x, to::convert<float>(w) * 0.5F); };
    check_product<double>("in f32; after the product", 1, scaled, a(0.0F), b(std::int8_t{}, 16));
}

TEST_CASE("a small product, or one with no room for its sums, stays with the fused kernel") {
    const library blas;
    const auto x = test::random<test::matrix<float>>({16, 16});
    const auto on_device = to::to_device(x);
    to::device_tensor<float, dyn, dyn> out({16, 16});
    const auto check = [&](const auto& executor, const char* path) {
        const auto call = to::prepare(executor, activated, out, on_device, on_device);
        const test::own_stream other;
        call(other.executor());
        CHECK(test::launches((std::ostringstream() << call).str(), path) == 1);
        test::check_near(to::to_host(out, other.executor()), test::elements(to::run(to::host{}, activated, x, x)),
                         1e-5);
        to::run_into(to::gpu{}, [](value v) { return v * 0; }, out, out);
        to::gpu{}.synchronize();
    };
    check(blas.executor(), "BLAS");
    check(to::with_blas(to::gpu{}, blas.handle), "shared-memory tiles");
    check(to::with_workspace(blas.executor(), nullptr, 0), "shared-memory tiles");
    CHECK_THROWS_WITH_AS(to::with_blas(to::gpu{}, nullptr), "with_blas: the handle is null", to::invalid_argument);
#ifdef TENSOROPS_EMULATED_WAVE
    CHECK((blas.handle->stream == nullptr && blas.handle->atomics == rocblas_atomics_allowed));
#endif
}
