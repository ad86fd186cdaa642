// The forms that some ops take in a kernel: with no branch for rare arguments, and rough where nothing can tell.
#pragma once

#include <tensorops/gpu/runtime/runtime.hpp>
#include <tensorops/lanes/lanes.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device::form {

struct pointwise {
    static constexpr auto kind = tensorops::kind::pointwise;
};

/// Within a relative 2^-17. Squaring a root gives the subnormal results that the hardware would flush.
struct rough_exp : pointwise {
    static TENSOROPS_DEVICE float compute(float x) {
        return square(rough_exp2(multiply(x, static_cast<float>(0.5 / log_of_two))));
    }
};

/// Within a relative 2^-17.
struct rough_sigmoid : pointwise {
    static TENSOROPS_DEVICE float compute(float x) {
        const float small = rough_exp::compute(-tensorops::abs(x));
        const float upper = rough_reciprocal(add(small, 1.0F));
        const float lower = multiply(small, upper);
        return x < 0 ? lower : upper;
    }
};

/// The host's formula. Far below 0, both sides of its fraction are scaled down, so that neither overflows.
struct sigmoid : pointwise {
    static TENSOROPS_DEVICE float compute(float x) {
        const float one = x < -40 ? 0x1p-64F : 1.0F;
        const auto parts = reduce_for_exp<0>(tensorops::min(tensorops::max(-x, -20.0F), 105.0F));
        const auto scale = reinterpret_lanes<float>(add(parts.exponent_field(), to_words(one)));
        return divide(one, multiply_add(scale, accurate_reduced_exp(parts.rest), one));
    }
};

/// A power of two that brings a divisor to where its reciprocal, and that one's rounding error, are normal numbers.
/// Scaling a dividend by it overflows or underflows only if the quotient does.
TENSOROPS_DEVICE float scale_for(float divisor) {
    const float size = tensorops::abs(divisor);
    return size > 0x1p60F ? 0x1p-60F : size < 0x1p-60F ? 0x1p60F : 1.0F;
}

// Division by parts (op/divide.hpp), of scaled numbers.

struct reciprocal_high : pointwise {
    static TENSOROPS_DEVICE float compute(float b) {
        return multiply(divide(1.0F, multiply(b, scale_for(b))), 1 - 0x1p-23F);
    }
};

struct reciprocal_low : pointwise {
    static TENSOROPS_DEVICE float compute(float b, float high) {
        const float low = multiply(__builtin_fmaf(-high, multiply(b, scale_for(b)), 1.0F), high);
        return is_nan(low) ? high : low; // b is 0 or infinite
    }
};

struct divide_by_parts : pointwise {
    static TENSOROPS_DEVICE float compute(float a, float b, float high, float low) {
        const float scaled = multiply(a, scale_for(b));
        return __builtin_fmaf(scaled, high, multiply(scaled, low));
    }
};

/// Within a relative 2^-21.
struct rough_divide_by_parts : pointwise {
    static TENSOROPS_DEVICE float compute(float a, float b, float high, float /*low*/) {
        return multiply(multiply(a, scale_for(b)), high);
    }
};

/// A division that is rounded to an integer, by a divisor that neighbours share. One correction makes the product with
/// its reciprocal IEEE's quotient (Markstein), but for those so near 0 that they give the same integer.
struct divide_for_integer : pointwise {
    static TENSOROPS_DEVICE float compute(float a, float b) {
        const float divisor = multiply(b, scale_for(b));
        const float dividend = multiply(a, scale_for(b));
        const float reciprocal = divide(1.0F, divisor);
        const float guess = multiply(dividend, reciprocal);
        const float rest = __builtin_fmaf(-divisor, guess, dividend);
        return tensorops::abs(rest) < lane_infinity<float> ? __builtin_fmaf(rest, reciprocal, guess) : guess;
    }
};

/// The sum of exp(x - the largest x), in the same sweep that finds the largest. Terms are measured from a reference
/// that moves only when one is well above it, so that a rising row does not pile up the errors of rescaling.
template <bool IsRough>
struct sum_of_exponentials {
    static constexpr auto kind = tensorops::kind::reduction;
    static constexpr bool fuses_step = true;

    template <class V>
    struct total {
        V largest, reference, sum;
    };

    template <class V>
    static constexpr total<V> identity() {
        return {-lane_infinity<V>, std::numeric_limits<V>::lowest(), 0};
    }
    template <class V>
    static TENSOROPS_DEVICE total<V> step(total<V> a, V x) {
        const V above = subtract(x, a.reference);
        const bool moves = above > 1;
        const V term = exp(moves ? -above : above);
        return {tensorops::max(a.largest, x), moves ? x : a.reference,
                multiply_add(a.sum, moves ? term : V(1), moves ? V(1) : term)};
    }
    template <class V>
    static TENSOROPS_DEVICE total<V> combine(total<V> a, total<V> b) {
        const bool is_first = a.reference > b.reference;
        const V shrink = exp(-tensorops::abs(subtract(a.reference, b.reference)));
        return {tensorops::max(a.largest, b.largest), is_first ? a.reference : b.reference,
                multiply_add(is_first ? b.sum : a.sum, shrink, is_first ? a.sum : b.sum)};
    }
    template <class V>
    static TENSOROPS_DEVICE V finish(total<V> a, std::int64_t count) {
        const V sum = multiply(a.sum, tensorops::exp(subtract(a.reference, a.largest)));
        return is_inf(a.largest) ? V(count != 0) : sum;
    }

private:
    template <class V>
    static TENSOROPS_DEVICE V exp(V x) {
        if constexpr (IsRough)
            return rough_exp::compute(x);
        else
            return tensorops::exp(x);
    }
};

/// The sum of exp(x - shift), from that of exp(x - largest).
struct shift_sum : pointwise {
    template <class V>
    static TENSOROPS_DEVICE V compute(V sum, V largest, V shift) {
        const V shifted = multiply(sum, tensorops::exp(subtract(largest, shift)));
        return sum == 0 ? sum : shifted;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device::form
