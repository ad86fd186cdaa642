// An input program, one element at a time: the view that a kernel op gets in place of a strided one, and a walk along
// either kind.
#pragma once

#include <tensorops/execute/instructions.hpp>
#include <tensorops/execute/stage_access.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A position in a program's loops. Its elements are numbered through those in row-major order.
template <class Program>
struct program_index {
    std::int64_t at[Program::rank]{};

    /// Only the first index of a negative number is negative.
    static TENSOROPS_INLINE constexpr program_index of(const typename Program::binding& b, std::int64_t number) {
        program_index found;
        for_each_index<Program::rank - 1>([&]<int I>() __attribute__((always_inline)) {
            constexpr int k = Program::rank - 1 - I;
            const std::int64_t extent = larger<std::int64_t>(loop_extent<Program, k>(b), 1);
            const std::int64_t quotient = number / extent - (number % extent < 0 ? 1 : 0);
            found.at[k] = number - quotient * extent;
            number = quotient;
        });
        found.at[0] = number;
        return found;
    }

    TENSOROPS_INLINE constexpr void advance(const typename Program::binding& b, const program_index& step) {
        std::int64_t carry = 0;
        for_each_index<Program::rank - 1>([&]<int I>() __attribute__((always_inline)) {
            constexpr int k = Program::rank - 1 - I;
            at[k] += step.at[k] + carry;
            carry = at[k] >= loop_extent<Program, k>(b) ? 1 : 0;
            at[k] -= carry != 0 ? loop_extent<Program, k>(b) : 0;
        });
        at[0] += step.at[0] + carry;
    }
};

/// Runs a program at one position.
template <class Program>
struct element_machine : machine_base {
    using type = element_of<Program::operands::at[first_operand<Program, operand_data::tag::store>].type>;

    const typename Program::binding& b;
    const program_index<Program>& index;
    type stored{};

    TENSOROPS_INLINE constexpr type run() {
        using code = sweep<swept<Program, sweep_policy{}>, 0>;
        typename code::template registers<float, 1> r{};
        code::template level<each_column>::template run<1>(r, *this);
        return stored;
    }

    template <int Operand, int, class V>
    TENSOROPS_INLINE constexpr void load(V* out) const {
        constexpr int ports = Program::operands::at[Operand].ports;
        *out = static_cast<V>(
            read_operand<Operand>(statements_of<Program, Operand>{}, std::make_integer_sequence<int, ports>{}));
    }
    template <int, class V>
    TENSOROPS_INLINE constexpr void store(const V (&x)[1]) {
        stored = stored_as<type>(x[0]);
    }

private:
    template <statement S>
    TENSOROPS_INLINE constexpr std::int64_t evaluate([[maybe_unused]] const std::int64_t* found) const {
        if constexpr (S.is == term::axis) {
            return index.at[S.a.value];
        } else if constexpr (S.is == term::parameter) {
            return b.values[S.a.value];
        } else if constexpr (S.is == term::element) {
            constexpr view_data v = Program::views::at[S.a.value];
            return read<S.c>(found) == 0
                       ? 0
                       : as_index(read_port<Program, v.port>(b, b.values[v.values] + read<S.b>(found)));
        } else {
            return evaluate_term(S.is, read<S.a>(found), read<S.b>(found), read<S.c>(found));
        }
    }

    template <int Operand, statement... Statements, int... Port>
    TENSOROPS_INLINE constexpr auto read_operand(table<statement, Statements...> /*statements*/,
                                                 std::integer_sequence<int, Port...> /*ports*/) const {
        constexpr operand_data operand = Program::operands::at[Operand];
        std::int64_t found[sizeof...(Statements) + 1]{};
        [[maybe_unused]] int n = 0;
        [[maybe_unused]] const std::int64_t in_order[] = {0, (found[n++] = evaluate<Statements>(found))...};
        std::int64_t offset = wrapping_multiply_add(b.values[operand.values], 1, read<operand.offset>(found));
        for (int k = 0; k < Program::rank; ++k)
            if ((operand.moves >> k & 1) != 0)
                offset = wrapping_multiply_add(
                    index.at[k], (operand.unit >> k & 1) != 0 ? 1 : b.values[operand.values + 1 + k], offset);
        element_of<operand.type> x{};
        if constexpr (operand.is == operand_data::tag::number) x = static_cast<decltype(x)>(offset);
        ((read<operand.choice>(found) == Port ? void(x = read_port<Program, operand.first_port + Port>(b, offset))
                                              : void()),
         ...);
        return x;
    }
};

/// It has a strided view's extents, strides and access by index, but no `data()`. The strides count the program's
/// elements.
template <class Program, class T, dim... E>
class computed_view : public extents_base<T, E...> {
    using base = extents_base<T, E...>;

public:
    using program = Program;
    using typename base::extents_type, typename base::value_type;

    constexpr computed_view(const typename Program::binding& bound, std::int64_t first, const extents_type& all,
                            const extents_type& steps)
        : base(unchecked{}, all), binding_(&bound), first_(first), strides_(steps) {}

    constexpr std::int64_t stride(int axis) const { return strides_.at[this->checked_axis(axis)]; }
    template <class... I>
        requires(sizeof...(I) == sizeof...(E) && (integer_like<I> && ...))
    constexpr value_type operator()(I... index) const {
        std::int64_t offset = 0;
        [[maybe_unused]] int axis = 0;
        ((offset += static_cast<std::int64_t>(index) * stride(axis++)), ...);
        return element(locate(offset));
    }
    constexpr value_type at(const axis_list& index) const {
        std::int64_t offset = 0;
        for (int axis = 0; axis < base::rank(); ++axis) offset += index[axis] * stride(axis);
        return element(locate(offset));
    }

    constexpr const typename Program::binding& binding() const { return *binding_; }
    constexpr std::int64_t first() const { return first_; }
    constexpr program_index<Program> locate(std::int64_t offset) const {
        return program_index<Program>::of(*binding_, first_ + offset);
    }
    TENSOROPS_INLINE constexpr value_type element(const program_index<Program>& index) const {
        return element_machine<Program>{{}, *binding_, index}.run();
    }

private:
    const typename Program::binding* binding_;
    std::int64_t first_;
    extents_type strides_;
};

template <class View>
concept is_computed = requires { typename View::program; };

/// Reads a view at offsets that grow by a fixed step, with no division on the way.
template <class View>
struct walker {
    using position = std::int64_t;
    const typename View::value_type* data;
    position step;

    constexpr walker(const View& x, std::int64_t stride) : data(x.data()), step(stride) {}
    constexpr position start(std::int64_t offset) const { return offset; }
    constexpr void advance(position& p) const { p += step; }
    TENSOROPS_INLINE constexpr auto read(position p) const {
        return std::is_constant_evaluated() ? data[p] : read_element(data + p);
    }
};

template <is_computed View>
struct walker<View> {
    using position = program_index<typename View::program>;
    View x;
    position step;

    constexpr walker(const View& view, std::int64_t stride) : x(view), step(position::of(view.binding(), stride)) {}
    constexpr position start(std::int64_t offset) const { return x.locate(offset); }
    constexpr void advance(position& p) const { p.advance(x.binding(), step); }
    TENSOROPS_INLINE constexpr auto read(const position& p) const { return x.element(p); }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
