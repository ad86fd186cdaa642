// A fused op for PyTorch and its derived backward, as a shared library that torch_op.py loads. It needs none of
// PyTorch's headers.
#include <tensorops/dlpack.hpp>
#include <tensorops/tensorops.hpp>

#include <string>

namespace to = tensorops;

namespace {

constexpr auto add_and_normalize = [](to::value x, to::value residual, to::value weight) {
    return rms_norm(x + residual, weight, {.epsilon = 1e-6});
};

template <class T>
using rows = to::strided_view<const T, to::dyn, to::dyn>;

/// Calls `f` on typed views of the first three arguments. An exception cannot cross into C, so it gives a message.
template <class F>
const char* with_views(const DLManagedTensor* const* in, F f) {
    try {
        const to::any_view x = to::from_dlpack(*in[0]);
        to::dispatch<float, double, to::bfloat16>(x.dtype(), [&]<class T>() {
            f(x.with_rank(2).as<rows<T>>(), to::from_dlpack(*in[1]).with_rank(2).as<rows<T>>(),
              to::from_dlpack(*in[2]).as<to::view<const T, to::dyn>>());
        });
        return nullptr;
    } catch (const std::exception& failure) {
        thread_local std::string text;
        return (text = failure.what()).c_str();
    }
}

} // namespace

/// Each of these gives tensors that the caller owns, or else returns a message.
extern "C" const char* forward(const DLManagedTensor* const* in, DLManagedTensor** out) {
    return with_views(in, [&](const auto&... all) {
        out[0] = to::to_dlpack(to::run(to::host{}, add_and_normalize, all...)).release();
    });
}

extern "C" const char* backward(const DLManagedTensor* const* in, DLManagedTensor** out) {
    return with_views(in, [&]<class Rows>(const Rows& x, const auto&... rest) {
        auto gradients = to::run(to::host{}, to::vjp(add_and_normalize), x, rest...,
                                 to::from_dlpack(*in[3]).with_rank(2).as<Rows>());
        std::apply([&](auto&... each) { ((*out++ = to::to_dlpack(std::move(each)).release()), ...); }, gradients);
    });
}
