// A sweep as code. Arithmetic is the same on every executor; each supplies a machine for the instructions that touch
// memory or accumulate.
#pragma once

#include <tensorops/core/reflect.hpp>
#include <tensorops/lanes/accumulator.hpp>
#include <tensorops/program/constant.hpp>
#include <tensorops/program/sweeps.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A reduction op on lanes `V`, with the members that an op may leave out filled in.
template <class Bound, class V>
struct reducer {
    using accumulator = decltype(Bound::get().template identity<V>());
    using index = lanes_like<std::int64_t, V>;

    static TENSOROPS_INLINE constexpr accumulator identity() {
        constexpr auto op = Bound::get();
        return op.template identity<V>();
    }
    static TENSOROPS_INLINE constexpr accumulator lift(V x, [[maybe_unused]] index at) {
        [[maybe_unused]] constexpr auto op = Bound::get();
        if constexpr (requires { op.lift(x, at); })
            return op.lift(x, at);
        else
            return x;
    }
    static TENSOROPS_INLINE constexpr accumulator combine(accumulator a, accumulator b) {
        constexpr auto op = Bound::get();
        return op.combine(a, b);
    }
    /// `combine(total, lift(x, at))`, which an op may do in one step.
    static TENSOROPS_INLINE constexpr accumulator include(accumulator total, V x, index at) {
        [[maybe_unused]] constexpr auto op = Bound::get();
        if constexpr (requires { Bound::type::fuses_step; })
            return op.step(total, x);
        else
            return combine(total, lift(x, at));
    }
    static TENSOROPS_INLINE constexpr auto finish(accumulator total, [[maybe_unused]] std::int64_t count) {
        [[maybe_unused]] constexpr auto op = Bound::get();
        if constexpr (requires { op.finish(total, count); })
            return op.finish(total, count);
        else
            return total;
    }
};

/// The reducer of reduction number `R`, on lanes like `Like`.
template <class Swept, int R, class Like>
using reducer_of = reducer<type_at<Swept::reductions::at[R].op, typename Swept::stage::ops>,
                           lanes_like<element_of<Swept::reductions::at[R].operand>, Like>>;

/// One register of a sweep that is unrolled `Width` times, on lanes like `Like`.
template <register_data R, class Like, int Width>
struct register_of {
    lanes_like<element_of<R.type>, Like> at[R.is_hoisted ? 1 : Width];
};

template <class Like, int Width, register_data... R>
struct register_file : register_of<R, Like, Width>... {
    using like = Like;

    template <register_data Which>
    TENSOROPS_INLINE constexpr auto& all() {
        return static_cast<register_of<Which, Like, Width>&>(*this).at;
    }
    template <register_data Which>
    TENSOROPS_INLINE constexpr lanes_like<element_of<Which.type>, Like> get([[maybe_unused]] int u) {
        if constexpr (Which.is_constant) {
            constexpr auto number = from_word<element_of<Which.type>>(Which.number);
            return number;
        } else {
            return static_cast<register_of<Which, Like, Width>&>(*this).at[Which.is_hoisted ? 0 : u];
        }
    }
};

/// The base of machines. Arithmetic takes it in place of the machine, so that stages share those instantiations.
struct machine_base {};

template <int Op>
struct internal_op {};

template <class Bound, class... V>
TENSOROPS_INLINE constexpr auto compute_lanes(Bound /*op*/, V... in) {
    if constexpr (Bound::type::kind == kind::reduction) {
        using one = reducer<Bound, V...>;
        return one::finish(one::lift(in..., 0), 1);
    } else {
        constexpr auto op = Bound::get();
#ifdef TENSOROPS_DEVICE_PASS
        // A form for other types, which these would convert to, is passed over.
        if constexpr (requires {
                          requires std::is_same_v<decltype(op.compute_on_device(in...)), decltype(op.compute(in...))>;
                      }) {
            if (!__builtin_is_constant_evaluated()) return op.compute_on_device(in...);
        }
#endif
        return op.compute(in...);
    }
}
template <class V>
TENSOROPS_INLINE constexpr V compute_lanes(internal_op<cast_op> /*op*/, V x) {
    return x;
}
template <class Mask, class V>
TENSOROPS_INLINE constexpr V compute_lanes(internal_op<select_op> /*op*/, Mask condition, V yes, V no) {
    return select(condition, yes, no);
}

template <class Op, register_data Result, register_data... In>
struct compute_instruction {
    template <class Registers, int... U>
    static TENSOROPS_INLINE constexpr void run(Registers& r, const machine_base& /*m*/,
                                               std::integer_sequence<int, U...> /*copies*/) {
        (run_copy(r, U), ...);
    }
    template <class Registers>
    static TENSOROPS_INLINE constexpr void run_copy(Registers& r, int u) {
        r.template all<Result>()[u] = lane_cast<element_of<Result.type>>(compute_lanes(Op{}, r.template get<In>(u)...));
    }
};

template <operation_code Does, int With, register_data Result, register_data... In>
struct machine_instruction {
    template <class Registers, class Machine, int... U>
    static TENSOROPS_INLINE constexpr void run(Registers& r, Machine& m, std::integer_sequence<int, U...> /*copies*/) {
        using enum operation_code;
        if constexpr (Does == load) {
            m.template load<With, sizeof...(U)>(r.template all<Result>());
        } else if constexpr (Does == restore) {
            m.template restore<With, sizeof...(U)>(r.template all<Result>());
        } else if constexpr (Does == finish) {
            ((r.template all<Result>()[U] = lane_cast<element_of<Result.type>>(m.template finish<With>(U))), ...);
        } else {
            constexpr register_data input[] = {In...};
            const lanes_like<element_of<input[0].type>, typename Registers::like> x[] = {
                r.template get<input[0]>(U)...};
            if constexpr (Does == store)
                m.template store<With>(x);
            else if constexpr (Does == save)
                m.template save<With>(x);
            else
                m.template accumulate<With>(x);
        }
    }
};

template <int Op, class Ops>
struct find_op {
    using type = type_at<Op, Ops>;
};
template <int Op, class Ops>
    requires(Op < 0)
struct find_op<Op, Ops> {
    using type = internal_op<Op>;
};

template <bool Computes>
struct find_instruction {
    template <class Ops, operation_code Does, int With, register_data... R>
    using type = machine_instruction<Does, With, R...>;
};
template <>
struct find_instruction<true> {
    template <class Ops, operation_code Does, int With, register_data... R>
    using type = compute_instruction<typename find_op<With, Ops>::type, R...>;
};

template <class... Instructions>
struct code {
    /// Runs each instruction on `Width` sets of registers before the next, which interleaves their dependency chains.
    template <int Width, class Registers, class Machine>
    static TENSOROPS_INLINE constexpr void run([[maybe_unused]] Registers& r, [[maybe_unused]] Machine& m) {
        [[maybe_unused]] constexpr std::make_integer_sequence<int, Width> copies;
        (Instructions::run(r, m, copies), ...);
    }
};

template <class Part, int Width, class Registers, class Machine>
__attribute__((noinline, flatten)) void run_apart(Registers& r, Machine& m) {
    Part::template run<Width>(r, m);
}

/// Long code. On the host each part is a function, since optimising one takes time in the square of its length.
template <class... Parts>
struct long_code {
    template <int Width, class Registers, class Machine>
    static TENSOROPS_INLINE constexpr void run(Registers& r, Machine& m) {
        if constexpr (is_simd<typename Registers::like> && sizeof...(Parts) > 2)
            (run_apart<Parts, Width>(r, m), ...);
        else
            (Parts::template run<Width>(r, m), ...);
    }
};

/// Sweep number `Number` of a swept stage.
///
/// A machine derives from `machine_base` and has these members, where each array holds one entry per unrolled copy:
/// `load<Operand, Width>(array)`, `restore<Spill, Width>(array)`, `store<Operand>(array)`, `save<Spill>(array)`,
/// `accumulate<Reduction>(array)` and `finish<Reduction>(copy)`.
template <class Swept, int Number>
struct sweep {
    static constexpr sweep_data data = Swept::sweeps::at[Number];
    static constexpr const auto& lists = Swept::holder::value;

    struct by_level {
        int count[3]{};
        int at[3][data.instructions + 1]{};
    };
    static constexpr by_level order = [] {
        by_level all;
        for (int i = data.first_instruction; i < data.first_instruction + data.instructions; ++i)
            all.at[lists.instructions.items[i].level][all.count[lists.instructions.items[i].level]++] = i;
        return all;
    }();

    template <int I, int... K>
    static auto instruction(std::integer_sequence<int, K...>) ->
        typename find_instruction<lists.instructions.items[I].does == operation_code::compute>::template type<
            typename Swept::stage::ops, lists.instructions.items[I].does, lists.instructions.items[I].with,
            lists.instructions.items[I].result, lists.inputs.items[lists.instructions.items[I].first_input + K]...>;
    template <int Level, int First, int... I>
    static auto find_code(std::integer_sequence<int, I...>) -> code<decltype(instruction<order.at[Level][First + I]>(
        std::make_integer_sequence<int, lists.instructions.items[order.at[Level][First + I]].inputs>{}))...>;
    template <int Level, int Part>
    using part = decltype(find_code<Level, Part * longest_pack>(
        std::make_integer_sequence<int, smaller(order.count[Level] - Part * longest_pack, longest_pack)>{}));
    template <int Level, int... Part>
    static auto find_parts(std::integer_sequence<int, Part...>)
        -> std::conditional_t<(sizeof...(Part) > 1), long_code<part<Level, Part>...>, part<Level, 0>>;
    template <class Like, int Width, int... I>
    static auto find_registers(std::integer_sequence<int, I...>)
        -> register_file<Like, Width, lists.registers.items[data.first_register + I]...>;

    /// `each_column` is the body. The hoisted levels are run with width 1.
    template <loop_level Level>
    using level =
        decltype(find_parts<Level>(std::make_integer_sequence<int, divide_up(order.count[Level], longest_pack)>{}));
    template <class Like, int Width>
    using registers = decltype(find_registers<Like, Width>(std::make_integer_sequence<int, data.registers>{}));
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
