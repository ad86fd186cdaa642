// A fused op for PyTorch, as a shared library that torch_op.py loads. It needs none of PyTorch's headers.
#include <tensorops/dlpack.hpp>
#include <tensorops/tensorops.hpp>

#include <string>

namespace to = tensorops;

namespace {

constexpr auto add_and_normalize = [](to::value x, to::value residual, to::value weight) {
    return rms_norm(x + residual, weight, {.epsilon = 1e-6});
};

DLManagedTensor* call(const to::any_view& x, const to::any_view& residual, const to::any_view& weight) {
    return to::dispatch<float, to::bfloat16>(x.dtype(), [&]<class T>() {
        using rows = to::strided_view<const T, to::dyn, to::dyn>;
        using row = to::view<const T, to::dyn>;
        auto y = to::run(to::host{}, add_and_normalize, x.with_rank(2).as<rows>(), residual.with_rank(2).as<rows>(),
                         weight.as<row>());
        return to::to_dlpack(std::move(y)).release();
    });
}

} // namespace

/// Returns a tensor that the caller owns, or else null and a message, since an exception cannot cross into C.
extern "C" DLManagedTensor* add_rms_norm(const DLManagedTensor* x, const DLManagedTensor* residual,
                                         const DLManagedTensor* weight, const char** message) {
    try {
        return call(to::from_dlpack(*x), to::from_dlpack(*residual), to::from_dlpack(*weight));
    } catch (const std::exception& failure) {
        thread_local std::string text;
        *message = (text = failure.what()).c_str();
        return nullptr;
    }
}
