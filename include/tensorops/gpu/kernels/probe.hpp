// Catches a user's op that cannot run on the device. nvcc would compile its kernel to nothing, and say nothing.
#pragma once

#include <tensorops/execute/instructions.hpp>
#include <tensorops/op/reduce.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

template <class Self, int Inputs, gives Result>
std::true_type is_library_op(const pointwise_op<Self, Inputs, Result>*);
template <class Self>
std::true_type is_library_op(const reduction_op<Self>*);
std::false_type is_library_op(const void*);

template <class Bound, class... In>
constexpr bool evaluate_op(int halves) {
    if constexpr (Bound::type::kind == kind::reduction) {
        using one = reducer<Bound, In...>;
        static_cast<void>(
            one::finish(one::combine(one::identity(), one::lift(static_cast<In>(0.5 * halves)..., 0)), 1));
    } else {
        static_cast<void>(compute_lanes(Bound{}, static_cast<In>(0.5 * halves)...));
    }
    return true;
}

/// What a constant expression can call, a kernel can. One of two arguments will do, since NaN is not a constant.
template <class Bound, class... In>
concept evaluates_as_constant = requires { typename std::bool_constant<evaluate_op<Bound, In...>(1)>; } ||
                                requires { typename std::bool_constant<evaluate_op<Bound, In...>(4)>; };

template <class Bound, class... In>
constexpr void probe_op() {
    if constexpr (!decltype(is_library_op(std::declval<const typename Bound::type*>()))::value)
        static_assert(
            evaluates_as_constant<Bound, In...>,
            "tensorops: this op calls a function that is not constexpr, so nvcc could drop it from the "
            "kernel; use to::exp and the like in place of std::exp, and call intrinsics in compute_on_device");
}

template <class Stage, int Step, int... Input>
constexpr void probe_step(std::integer_sequence<int, Input...> /*inputs*/) {
    constexpr step_data step = Stage::steps::at[Step];
    if constexpr (step.does == action::apply || step.does == action::reduce)
        probe_op<type_at<static_cast<int>(step.with), typename Stage::ops>,
                 element_of<Stage::steps::at[Stage::inputs::at[step.first_input + Input]].type>...>();
}

template <class Stage, int... Step>
constexpr void probe_steps(std::integer_sequence<int, Step...> /*steps*/) {
    [[maybe_unused]] const int in_order[] = {
        (probe_step<Stage, Step>(std::make_integer_sequence<int, Stage::steps::at[Step].inputs>{}), 0)...};
}

/// Fails to compile under nvcc if one of the stage's ops reaches a host function. clang says so by itself.
template <class Stage>
constexpr void probe_ops() {
#ifdef __NVCC__
    probe_steps<Stage>(std::make_integer_sequence<int, Stage::steps::size>{});
    []<class... Programs>(types<Programs...>) { (probe_ops<Programs>(), ...); }(typename Stage::programs{});
#endif
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
