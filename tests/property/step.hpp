// One step of a generated program, and what its op is given: the same on the library's values and the reference's.
#pragma once

#include <property/limits.hpp>
#include <reference/functions.hpp>
#include <reference/movement.hpp>
#include <tensorops/op/ops.hpp>

namespace property {

/// The inputs of every program. Values 0 to 2 are tensors, and the rest are these.
inline constexpr int index_input = 3;  // a tensor of indices
inline constexpr int size_input = 4;   // a small `int`
inline constexpr int number_input = 5; // a C++ number of any type and size
inline constexpr int tensor_inputs = 4, input_count = 6;
/// Stands for a C++ number that is written in the function.
inline constexpr int literal_operand = -1;

struct verb;

/// Makes a value from the earlier ones numbered `first` and `second`.
struct step {
    const verb* does = nullptr;
    int first = 0, second = 0;
    bool is_swapped = false; // so that numbers come first too
    int axis = 0;
    unsigned axes = 0;
    int numbers[8]{};
    int salt = 0; // decides all that does not change the result's extents

    /// Choice number `k` of this step, from 0 up to `count`.
    constexpr int choice(int k, int count) const { return dice(salt * std::uint64_t{16} + k).below(count); }
    constexpr bool flag(int k) const { return choice(k, 2) == 1; }
};

/// An enumerator of either the library or the reference.
struct enumerator {
    int number = 0;

    template <class Enum>
        requires std::is_enum_v<Enum>
    constexpr operator Enum() const {
        return static_cast<Enum>(number);
    }
};

constexpr dtype type_of(const tensorops::value& x) { return x.dtype(); }
inline dtype type_of(const reference::array& x) { return x.type; }

/// A step with its inputs, and ways to make the further inputs that some ops need.
template <class V>
struct operands : step {
    static constexpr bool is_traced = std::is_same_v<V, tensorops::value>;
    using axis_list = std::conditional_t<is_traced, tensorops::axis_list, reference::index>;
    using extent_list = std::conditional_t<is_traced, tensorops::position, reference::index>;
    using extent = std::conditional_t<is_traced, tensorops::extent, std::int64_t>;

    const V &x, &y;
    const V &indices, &size, &number;

    /// `axis`, counted from either end.
    constexpr int any_axis() const { return flag(15) ? axis : axis - x.rank(); }
    constexpr axis_list listed_axes() const {
        axis_list all;
        for (int k = 0; k < x.rank(); ++k)
            if ((axes >> k & 1) != 0) all.push_back(k % 2 == 0 ? k : k - x.rank());
        return all;
    }
    /// The first `count` of `numbers`.
    constexpr axis_list listed_numbers(int count) const {
        axis_list all;
        for (int k = 0; k < count; ++k) all.push_back(numbers[k]);
        return all;
    }
    /// The extents of `x` from axis `first` on, with `instead` in place of that of axis `replaced`.
    constexpr extent_list extents(int first = 0, int replaced = -1, const extent_list& instead = {}) const {
        extent_list all;
        for (int k = first; k < x.rank(); ++k)
            for (const extent& each : k == replaced ? instead : extent_list{x.extent(k)}) all.push_back(each);
        return all;
    }

    constexpr dtype some_type() const { return static_cast<dtype>(choice(14, type_count)); }
    constexpr dtype some_integer_type() const {
        dice roll(salt);
        return any_integer_type(roll);
    }
    constexpr dtype some_floating_type() const {
        return dice(salt).among({dtype::f16, dtype::bf16, dtype::f32, dtype::f64});
    }
    /// `given`, converted if an op that takes only floats, or only integers, would refuse it.
    constexpr V floating(const V& given) const {
        if (is_floating(type_of(given))) return given;
        return convert(given, some_floating_type());
    }
    constexpr V integer(const V& given) const {
        if (is_integer(type_of(given))) return given;
        return convert(given, some_integer_type());
    }
    constexpr V bits(const V& given) const {
        if (type_of(given) == dtype::boolean) return given;
        return integer(given);
    }

    /// A C++ number, most likely near a limit of the type of `other`.
    static constexpr V literal_beside(const V& other, int salt) {
        dice roll(salt);
        const long double wanted = hard_number(roll, type_of(other));
        return with_type(any_number_type(roll), [&](auto zero) { return V(saturated<decltype(zero)>(wanted)); });
    }

    /// Irregular i64 numbers from 0 up to `count`, which vary with the size argument.
    constexpr V pattern(const extent_list& dims, const extent& count, int shift = 0) const {
        const V like = broadcast(V(0), dims);
        V sum = like + size + shift;
        for (int k = 0; k < like.rank(); ++k) sum = sum * 2 + iota(like, k) * (1 + choice(k, 3));
        return mod(sum, V(count));
    }
    /// Quarters from 1/4 to 7/4, of any floating type.
    constexpr V factors(const extent_list& dims, int shift = 0) const {
        return convert((pattern(dims, 7, shift) + 1) * 0.25, some_floating_type());
    }
    /// Indices into `count` places, which sometimes count from the end.
    constexpr V positions(const extent_list& dims, const extent& count) const {
        if (flag(13)) return pattern(dims, count * 2) - V(count);
        return convert(pattern(dims, count), flag(12) ? dtype::u32 : dtype::i32);
    }
};

} // namespace property
