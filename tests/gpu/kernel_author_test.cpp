// What kernel authors bring: the vendors' narrow floats, and extents that are template parameters.
#include <support/tensors.hpp>
#include <tensorops/gpu.hpp>

#include <cstring>

#ifdef __NVCC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
using vendor_bfloat16 = __nv_bfloat16;
#else
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
using vendor_bfloat16 = hip_bfloat16;
#endif

namespace {

// nvcc needs the braces round an extent that is a parameter of a kernel's template.
template <class T, int H>
__global__ void scale_rows(to::view<T, to::dyn, to::dim{H}> rows, T factor) {
    to::fragment<T, to::block<64>, H, 2> kept;
    to::run_into(to::block<64>{}, [](value x, value f) { return x * f; }, kept, rows[blockIdx.x], factor);
    to::run_into(to::block<64>{}, [](value x) { return x - reduce_max(x, {0}); }, rows[blockIdx.x], kept);
}

template <class Vendor, class Own>
void check_vendor_type() {
    static_assert(to::dtype_of<Vendor> == to::dtype_of<Own>);
    const auto x = test::random<test::matrix<Own>>({3, 256});
    auto data = to::to_device(x);
    const to::view<Vendor, to::dyn, 256> rows(reinterpret_cast<Vendor*>(data.data()), {3, 256});
    Vendor two;
    const Own own_two = 2;
    std::memcpy(static_cast<void*>(&two), &own_two, sizeof two);
    scale_rows<Vendor, 256><<<3, 64>>>(rows, two);
    to::run_into(to::gpu{}, [](value v, value f) { return to::convert<Vendor>(v * f); }, rows, rows, two);
    const auto expected = to::run(to::host{}, [](value v) { return (v - reduce_max(v, {1})) * 4; }, x);
    CHECK(test::elements(to::to_host(data)) == test::elements(expected));
}

} // namespace

TEST_CASE("the vendors' half and bfloat16 are element types of views, fragments and numbers") {
    check_vendor_type<__half, to::half>();
    check_vendor_type<vendor_bfloat16, to::bfloat16>();
}
