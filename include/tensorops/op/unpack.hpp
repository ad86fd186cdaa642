// Integers of 4 bits, which are stored two to a byte.
#pragma once

#include <tensorops/op/repeat.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// For each of `length` places, the bit of its byte that its nibble starts at.
struct nibble_places {
    static constexpr auto kind = tensorops::kind::movement;
    extent length;

    static constexpr std::string_view name() { return "nibble_places"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.length, "length"));
    }
    constexpr shape compute_shape(shapes /*in*/) const { return shape(dtype::i32, {length}); }
    template <class Position>
    static constexpr source compute(const Position& at, shapes /*in*/) {
        return source{}.number(at[0] % 2 * 4);
    }
};

/// The 4 bits of a byte that start at a given bit.
template <class T>
struct nibble {
    static constexpr auto kind = tensorops::kind::pointwise;
    static constexpr bool cheap = true;

    static constexpr std::string_view name() { return "nibble"; }
    static constexpr shape compute_shape(shapes in) { return in[0].with_dtype(dtype_of<T>); }
    static constexpr dtype operand_type(shapes /*in*/, int input) { return input == 0 ? dtype_of<T> : dtype::i32; }
    /// Where the place is a constant, the high half takes one instruction.
    template <class Byte, class V>
    static constexpr lanes_like<T, V> compute(Byte byte, V place) {
        const V word = lane_cast<std::int32_t>(byte);
        if constexpr (!is_simd<V>) {
            return static_cast<T>(std::is_signed_v<T> ? ((word >> place & 15) ^ 8) - 8 : word >> place & 15);
        } else if constexpr (std::is_signed_v<T>) {
            const V up = shift_right_by<31>(place - 4) & 28;
            const auto raised = operate<lane_operation::shift_left>(reinterpret_lanes<std::uint32_t>(word),
                                                                    reinterpret_lanes<std::uint32_t>(up));
            return cast_in_range<T>(operate<lane_operation::shift_right>(to_words(raised), up | place));
        } else {
            return cast_in_range<T>(operate<lane_operation::shift_right>(word, place) &
                                    (shift_right_by<31>(0 - place) | 15));
        }
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

template <class T>
struct unpack_4bit {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "unpack_4bit"; }
    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        check.has(1)
            .require(in[0].dtype() == dtype::u8, "the input must hold u8")
            .require(in[0].rank() > 0, "the input must have at least one axis");
        return check.ok() ? in[0].with_extent(in[0].rank() - 1, 2 * in[0][-1]).with_dtype(dtype_of<T>) : shape{};
    }
    constexpr value compute(values in, const shape& result) const {
        using repeat = detail::deferred<detail::repeat_in_blocks, T>;
        using places = detail::deferred<detail::nibble_places, T>;
        return tensorops::apply(detail::nibble<T>{}, tensorops::apply(repeat{result.rank() - 1, 2, result[-1]}, in[0]),
                                tensorops::apply(places{result[-1]}));
    }
};

} // namespace op::inline TENSOROPS_ABI

/// u8 [.., K / 2] as [.., K] integers, from -8 to 7 for `std::int8_t` and from 0 to 15 for `std::uint8_t`. The low half
/// of each byte comes first, as in ONNX.
template <class T>
    requires(std::is_same_v<T, std::int8_t> || std::is_same_v<T, std::uint8_t>)
constexpr value unpack_4bit(const value& bytes) {
    return tensorops::apply(op::unpack_4bit<T>{}, bytes);
}

} // namespace tensorops
