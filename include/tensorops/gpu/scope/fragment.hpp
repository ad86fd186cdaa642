// A row that is spread over the registers of a scope's threads.
#pragma once

#include <tensorops/gpu/scope/scope.hpp>

namespace tensorops {
inline namespace TENSOROPS_ABI {

/// A row of `Length` elements, dealt out to the threads of `Scope` in turn, `Run` neighbours at a time. To a function
/// it is a 1-D tensor. It starts as zeros, and stays in registers as long as it is indexed by constants.
template <class T, detail::kernel_scope Scope, int Length, int Run = 1>
class fragment : public detail::extents_base<T, Length> {
    static_assert(Length > 1, "tensorops: a fragment has at least 2 elements; use a plain number for one");
    static_assert(Run > 0 && (Run & (Run - 1)) == 0 && Length % Run == 0,
                  "tensorops: a fragment's run is a power of two that divides its length");

public:
    using scope = Scope;
    static constexpr memory lives_in = memory::any;
    static constexpr bool is_strided = false;
    static constexpr int run = Run;
    /// How many elements each thread has room for.
    static constexpr int items = detail::divide_up(Length / Run, Scope::size()) * Run;

    /// Which element of the row the calling thread's item `i` is.
    static TENSOROPS_DEVICE int column(int i) { return (i / Run * Scope::size() + Scope::rank()) * Run + i % Run; }
    /// False for the spare items of a row that does not divide evenly. Functions neither read nor write those.
    static TENSOROPS_DEVICE bool holds(int i) { return items * Scope::size() == Length || column(i) < Length; }

    /// The calling thread's item `i`. The index is not checked.
    constexpr T& operator[](int i) { return items_[i]; }
    constexpr const T& operator[](int i) const { return items_[i]; }
    /// The calling thread's items.
    constexpr T* data() { return items_; }
    constexpr const T* data() const { return items_; }
    static constexpr std::int64_t stride(int /*axis*/) { return 1; }

private:
    T items_[items]{};
};

} // namespace TENSOROPS_ABI
} // namespace tensorops
