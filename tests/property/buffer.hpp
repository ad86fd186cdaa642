// Test memory whose element type, extents and layout are chosen at run time.
#pragma once

#include <property/limits.hpp>
#include <reference/reference.hpp>

#include <cstring>
#include <memory>

namespace property {

using reference::index;

inline reference::number read_element(dtype type, const void* address) {
    return with_type(type, [&](auto x) {
        std::memcpy(&x, address, sizeof x);
        return reference::number_of(x);
    });
}

/// A number outside the range of the type saturates.
inline void write_element(dtype type, void* address, long double number) {
    with_type(type, [&](auto x) {
        x = saturated<decltype(x)>(number);
        std::memcpy(address, &x, sizeof x);
    });
}

/// The elements end where the memory does, so that a sanitizer sees any read past them.
struct buffer {
    dtype type = dtype::f32;
    index extents, strides;
    std::shared_ptr<std::vector<unsigned char>> memory;
    std::int64_t first = 0; // in elements

    unsigned char* data() const { return memory->data() + first * size_of(type); }
    unsigned char* address(const index& at) const {
        std::int64_t offset = 0;
        for (std::size_t k = 0; k < at.size(); ++k) offset += at[k] * strides[k];
        return data() + offset * size_of(type);
    }
    reference::array contents() const {
        return {type, extents, [&](const index& at) { return read_element(type, address(at)); }};
    }
    bool is_dense() const {
        std::int64_t step = 1;
        for (std::size_t k = extents.size(); k-- > 0; step *= extents[k])
            if (strides[k] != step) return false;
        return true;
    }
};

enum class arrangement : std::uint8_t { dense, distinct, any };

/// Unaligned, and unless dense perhaps permuted, reversed and spaced out. Only `any` allows strides of zero.
inline buffer make_buffer(dice& roll, dtype type, const index& extents, arrangement allowed) {
    const int rank = static_cast<int>(extents.size());
    const bool varies = allowed != arrangement::dense && !roll.one_in(5);
    const bool permuted = varies && roll.one_in(2);
    std::vector<int> order;
    for (int k = 0; k < rank; ++k) order.insert(order.begin() + (permuted ? roll.below(k + 1) : 0), k);

    buffer made{type, extents, index(rank), {}, roll.below(9)};
    std::int64_t step = 1;
    std::int64_t last = 0;
    for (const int k : order) {
        if (varies && roll.one_in(5)) step = roll.one_in(2) ? 2 * step : step + roll.between(1, 3);
        if (varies && allowed == arrangement::any && roll.one_in(8)) continue;
        made.strides[k] = varies && roll.one_in(5) ? -step : step;
        (made.strides[k] < 0 ? made.first : last) += step * std::max<std::int64_t>(extents[k] - 1, 0);
        step *= extents[k];
    }
    const std::int64_t count = made.first + last + (reference::product(extents) == 0 ? 0 : 1);
    made.memory = std::make_shared<std::vector<unsigned char>>(count * size_of(type), 1);
    return made;
}

inline void fill(const buffer& x, reference::callback<long double()> next) {
    reference::for_each_index(x.extents, [&](const index& at) { write_element(x.type, x.address(at), next()); });
}

/// A small number that every type holds exactly.
inline double small_number(dice& roll, dtype type) {
    if (type == dtype::boolean) return roll.below(2);
    return is_floating(type) ? roll.between(-8, 8) / 4.0 : roll.between(is_unsigned(type) ? 0 : -9, 9);
}

inline void fill(const buffer& x, dice& roll) {
    fill(x, [&] { return small_number(roll, x.type); });
}

} // namespace property
