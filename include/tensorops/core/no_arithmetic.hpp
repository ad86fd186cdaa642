// Answers arithmetic on tensors with one short error, in place of a list of the operators that do not fit.
#pragma once

#include <type_traits>

// For a deleted function clang would list the others, and for this attribute g++ would give its error twice.
#if defined(__clang__) && !defined(__NVCC__)
#define TENSOROPS_REFUSED                                                                                              \
    __attribute__((unavailable("tensors have no arithmetic; write it in a function of to::value, and call to::run")))
#else
#define TENSOROPS_REFUSED = delete
#endif

namespace tensorops::detail {

class no_arithmetic;

/// g++ shows this name. Each operand needs a conversion to it, so that an operator of the user's own fits better.
struct use_to_run_for_arithmetic {
    template <class X>
        requires std::is_arithmetic_v<X> || std::is_base_of_v<no_arithmetic, X>
    use_to_run_for_arithmetic(const X&);
};

/// A base of tensors and views.
class no_arithmetic {
    friend int operator+(use_to_run_for_arithmetic, use_to_run_for_arithmetic) TENSOROPS_REFUSED;
    friend int operator-(use_to_run_for_arithmetic, use_to_run_for_arithmetic) TENSOROPS_REFUSED;
    friend int operator*(use_to_run_for_arithmetic, use_to_run_for_arithmetic) TENSOROPS_REFUSED;
    friend int operator/(use_to_run_for_arithmetic, use_to_run_for_arithmetic) TENSOROPS_REFUSED;
    friend int operator+=(use_to_run_for_arithmetic, use_to_run_for_arithmetic) TENSOROPS_REFUSED;
    friend int operator-=(use_to_run_for_arithmetic, use_to_run_for_arithmetic) TENSOROPS_REFUSED;
    friend int operator*=(use_to_run_for_arithmetic, use_to_run_for_arithmetic) TENSOROPS_REFUSED;
    friend int operator/=(use_to_run_for_arithmetic, use_to_run_for_arithmetic) TENSOROPS_REFUSED;
    friend int operator-(use_to_run_for_arithmetic) TENSOROPS_REFUSED;
};

} // namespace tensorops::detail

#undef TENSOROPS_REFUSED
