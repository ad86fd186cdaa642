// Reads a binding: the addresses of ports, whole inputs as views, and the index statements of operands.
#pragma once

#include <tensorops/core/view.hpp>
#include <tensorops/program/constant.hpp>
#include <tensorops/program/stage.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class T, std::int64_t... Words>
TENSOROPS_HOST_DEVICE const T* literal_elements(table<std::int64_t, Words...> /*words*/) {
    alignas(16) static constexpr T elements[sizeof...(Words) + 1] = {from_word<T>(Words)..., T{}};
    return elements;
}

/// The first element of a port. For a number it points into the binding.
template <class Stage, int Port>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE auto* elements_of([[maybe_unused]] const typename Stage::binding& b) {
    constexpr port_data port = Stage::ports::at[Port];
    using T = element_of<port.type>;
    // Ports that are only read are never written through this pointer.
    // NOLINTBEGIN(cppcoreguidelines-pro-type-const-cast)
    if constexpr (port.is == port_data::tag::literal)
        return const_cast<T*>(
            literal_elements<T>(part_of<std::int64_t, typename Stage::words, port.first_word, port.words>{}));
    else if constexpr (port.is == port_data::tag::number)
        return const_cast<T*>(reinterpret_cast<const T*>(b.ports[Port].bytes));
    else
        return static_cast<T*>(b.ports[Port].pointer);
    // NOLINTEND(cppcoreguidelines-pro-type-const-cast)
}

/// Any byte but 0 is true.
template <class T>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE T read_element(const T* from) {
    if constexpr (std::is_same_v<T, bool>)
        return *reinterpret_cast<const unsigned char*>(from) != 0;
    else
        return *from;
}

/// An element of a port. A number is read without taking its address, which would copy a GPU's binding to the stack.
template <class Stage, int Port>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE auto read_port(const typename Stage::binding& b,
                                                      [[maybe_unused]] std::int64_t offset) {
    constexpr port_data port = Stage::ports::at[Port];
    if constexpr (port.is == port_data::tag::number) {
        element_of<port.type> number;
        __builtin_memcpy(&number, b.ports[Port].bytes, sizeof number);
        return number;
    } else {
        return read_element(elements_of<Stage, Port>(b) + offset);
    }
}

/// The extent of a loop: a constant wherever it is static.
template <class Stage, int Loop>
TENSOROPS_INLINE constexpr std::int64_t loop_extent([[maybe_unused]] const typename Stage::binding& b) {
    constexpr dim bounds = Stage::dims::at[Loop];
    return bounds.is_static() ? bounds.min : b.values[Loop];
}

/// The product of the extents of loops `First` up to `Last`.
template <class Stage, int First, int Last>
TENSOROPS_INLINE constexpr std::int64_t loop_product([[maybe_unused]] const typename Stage::binding& b) {
    if constexpr (First >= Last)
        return 1;
    else
        return saturating_multiply(loop_extent<Stage, First>(b), loop_product<Stage, First + 1, Last>(b));
}

/// The elements that an input program makes: see input_program.hpp.
template <class Program, class T, dim... E>
class computed_view;

/// The dims go through plain integers, so that nvcc can spell the type where a user names it too.
template <class T, class Min, class Max>
struct bounded_view;
template <class T, std::int64_t... Min, std::int64_t... Max>
struct bounded_view<T, std::integer_sequence<std::int64_t, Min...>, std::integer_sequence<std::int64_t, Max...>> {
    using type = strided_view<T, dim{Min, Max}...>;
    template <class Program>
    using computed = computed_view<Program, T, dim{Min, Max}...>;
};

template <class Stage, int View, int... Axis>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE auto make_view(const typename Stage::binding& b,
                                                      std::integer_sequence<int, Axis...> /*axes*/) {
    constexpr view_data v = Stage::views::at[View];
    using T = element_of<Stage::ports::at[v.port].type>;
    const std::int64_t* values = b.values + v.values;
    using lowest = std::integer_sequence<std::int64_t, Stage::dims::at[v.first_dim + Axis].min...>;
    using highest = std::integer_sequence<std::int64_t, Stage::dims::at[v.first_dim + Axis].max...>;
    using bounded = bounded_view<const T, lowest, highest>;
    const std::int64_t offset = ((values[1 + Axis] == 0) || ...) ? 0 : values[0];
    const integers<v.rank> extents{values[1 + Axis]...};
    const integers<v.rank> strides{((v.unit >> Axis & 1) != 0 ? 1 : values[1 + v.rank + Axis])...};
    if constexpr (v.program == no_program) {
        return typename bounded::type(unchecked{}, elements_of<Stage, v.port>(b) + offset, extents, strides);
    } else {
        using program = type_at<v.program, typename Stage::programs>;
        const program_binding<v.program, program>& own = b;
        return typename bounded::template computed<program>(own.of_program, offset, extents, strides);
    }
}

/// A whole input of a kernel or a lookup.
template <class Stage, int View>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE auto view_of(const typename Stage::binding& b) {
    return make_view<Stage, View>(b, std::make_integer_sequence<int, Stage::views::at[View].rank>{});
}

template <class Stage>
inline constexpr int op_input_count = [] {
    int count = 0;
    for (const view_data& v : Stage::views::all()) count += v.of_kernel_op ? 1 : 0;
    return count;
}();

/// The bound type of the stage's kernel op.
template <class Stage>
using kernel_op = type_at<Stage::loops.kernel_op, typename Stage::ops>;

/// The first operand with a tag.
template <class Stage, operand_data::tag Is>
inline constexpr operand_id first_operand = [] {
    for (int i = 0; i < Stage::operands::size; ++i)
        if (Stage::operands::at[i].is == Is) return static_cast<operand_id>(i);
    return no_operand;
}();

/// A regular operand of a kernel's stage, as a view.
template <class Stage, int Operand>
TENSOROPS_HOST_DEVICE TENSOROPS_INLINE auto operand_view(const typename Stage::binding& b) {
    constexpr operand_data operand = Stage::operands::at[Operand];
    integers<Stage::rank> extents;
    integers<Stage::rank> strides;
    for (int k = 0; k < Stage::rank; ++k) {
        extents.at[k] = b.values[k];
        strides.at[k] = b.values[operand.values + 1 + k];
    }
    return dynamic_view<element_of<operand.type>, Stage::rank>(
        unchecked{}, elements_of<Stage, operand.first_port>(b) + b.values[operand.values], extents, strides);
}

/// Whether the copy that an updating kernel starts from would move nothing, because the output is its first input.
template <class Stage>
TENSOROPS_HOST_DEVICE bool updates_in_place([[maybe_unused]] const typename Stage::binding& b) {
    constexpr operand_data from = Stage::operands::at[0];
    if constexpr (Stage::steps::size == 2 && Stage::operands::size == 2 && from.is == operand_data::tag::load &&
                  from.statements == 0 && from.type == Stage::operands::at[1].type) {
        const auto in = operand_view<Stage, 0>(b);
        const auto out = operand_view<Stage, 1>(b);
        bool same = in.data() == out.data();
        for (int k = 0; k < Stage::rank; ++k) same = same && (in.extent(k) == 1 || in.stride(k) == out.stride(k));
        return same;
    } else {
        return false;
    }
}

/// An index at full width. One past the range of i64 stays out of every range.
template <class T>
constexpr std::int64_t as_index(T element) {
    return std::is_unsigned_v<T> && static_cast<std::int64_t>(element) < 0 ? INT64_MAX
                                                                           : static_cast<std::int64_t>(element);
}

/// The statements of an operand that is not a linear function of the loops.
template <class Stage, int Operand>
using statements_of = part_of<statement, typename Stage::statements, Stage::operands::at[Operand].first_statement,
                              Stage::operands::at[Operand].statements>;

} // namespace tensorops::detail::inline TENSOROPS_ABI
