// Answers arithmetic on tensors with one short error, in place of a list of the operators that do not fit.
#pragma once

#include <type_traits>

// For a deleted function clang would list the others, and for this attribute g++ would give its error twice.
#if defined(__clang__) && !defined(__NVCC__)
#define TENSOROPS_ONLY_IN_FUNCTIONS                                                                                    \
    __attribute__((unavailable("tensors have no arithmetic; write it in a function of to::value, and call to::run")))
#else
#define TENSOROPS_ONLY_IN_FUNCTIONS = delete
#endif

namespace tensorops::detail {

/// A base of tensors and views. Both operands need a conversion, so that an operator of the user's own fits better.
/// g++ shows its name.
struct tensors_have_no_arithmetic_outside_to_run {
    struct operand {
        template <class X>
            requires std::is_arithmetic_v<X> || std::is_base_of_v<tensors_have_no_arithmetic_outside_to_run, X>
        operand(const X&);
    };
    friend int operator+(operand, operand) TENSOROPS_ONLY_IN_FUNCTIONS;
    friend int operator-(operand, operand) TENSOROPS_ONLY_IN_FUNCTIONS;
    friend int operator*(operand, operand) TENSOROPS_ONLY_IN_FUNCTIONS;
    friend int operator/(operand, operand) TENSOROPS_ONLY_IN_FUNCTIONS;
    friend int operator+=(operand, operand) TENSOROPS_ONLY_IN_FUNCTIONS;
    friend int operator-=(operand, operand) TENSOROPS_ONLY_IN_FUNCTIONS;
    friend int operator*=(operand, operand) TENSOROPS_ONLY_IN_FUNCTIONS;
    friend int operator/=(operand, operand) TENSOROPS_ONLY_IN_FUNCTIONS;
    friend int operator-(operand) TENSOROPS_ONLY_IN_FUNCTIONS;
};

} // namespace tensorops::detail

#undef TENSOROPS_ONLY_IN_FUNCTIONS
