// Running a function inside a kernel: `run` and `run_into` on a scope.
#pragma once

#include <tensorops/execute/call.hpp>
#include <tensorops/gpu/kernels/probe.hpp>
#include <tensorops/gpu/scope/tile_stage.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// For device code, where nvcc objects to naming a message.
template <class Check>
inline constexpr bool has_failed = Check::failure.size != 0;

/// The first of a call's checks that fails, or else its plan.
template <class Scope, class F, class Outputs, class... Arguments>
constexpr auto find_scope_plan() {
    using check = check_of<memory::device, F, Outputs, Arguments...>;
    using layout = typename placements<Scope, Outputs, Arguments...>::layout;
    if constexpr (check::failure.size != 0)
        return std::type_identity<check>{};
    else if constexpr (std::is_void_v<layout>)
        return std::type_identity<scope_plan<Scope, typename check::program_type, Outputs, Arguments...>>{};
    else
        return std::type_identity<
            checked_tile_plan<tile_plan<layout, typename check::program_type, Outputs, Arguments...>>>{};
}

/// A call with its plan, on a scope. Every check is on values that the threads share, so they all take the same turn.
template <class Scope, class Plan>
class scope_call {
    using scheduled = typename Plan::scheduled;
    using traced = typename scheduled::traced;
    using call_type = call<traced>;
    static constexpr symbol assumption = scheduled::schedule.assumption;

    template <int Port>
    static constexpr residence residence_in = Plan::of_port(Port).lives;

public:
    template <int... Result, class... Outputs, class... Arguments>
    static TENSOROPS_DEVICE void run(const Scope& scope, std::integer_sequence<int, Result...> /*results*/,
                                     const std::tuple<Outputs...>& outputs, const Arguments&... arguments) {
        call_type c{};
        c.set_inputs(arguments...);
        // Before any branch, or the compiler loses track of which kind of memory the outputs are in.
        const bool suits = c.infer();
        bool fits = true;
        ((fits &= c.template set_output<Result>(std::get<Result>(outputs))), ...);
        fault found = fault::none;
        if (Scope::is_block && threads_in_block() != Scope::size())
            found = fault::block_size;
        else if (!suits)
            found = fault::shapes;
        else if (!fits)
            found = fault::output_shape;
        else if (c.template evaluate<scheduled, assumption>()[0] == 0)
            found = fault::broadcast;
        else if ((clashes<Result, std::remove_cvref_t<Outputs>>(
                      c, std::make_integer_sequence<int, call_type::input_count>{}) ||
                  ...))
            found = fault::overlap;
        if (found != fault::none)
            report(scope.faults, found);
        else if constexpr (std::is_void_v<typename Plan::layout>)
            run_stage(c, scope.faults, std::make_integer_sequence<int, Plan::stage::ports::size>{});
        else
            run_tile_stages<Scope, Plan>(c, scope.faults, std::make_integer_sequence<int, scheduled::stage_count>{});
    }

private:
    template <int... Port>
    static TENSOROPS_DEVICE void run_stage(const call_type& c, fault_log faults,
                                           std::integer_sequence<int, Port...> /*ports*/) {
        using context = scoped<typename Plan::stage, residence_in<Port>...>;
        probe_ops<typename Plan::stage>();
        scope_runner<Scope, context, Plan::run>::run(context{c.template bind<typename Plan::lowered>({})}, faults);
    }
    template <int Result, class Output, int... Input>
    static TENSOROPS_DEVICE bool clashes([[maybe_unused]] const call_type& c, std::integer_sequence<int, Input...>) {
        return (clashes_with<Result, Output, Input>(c) || ...);
    }

    /// Whether an output overlaps an input other than by being it, element for element. It makes only the comparisons
    /// that are cheap: of the ranges of row-major views, and otherwise of where the two start.
    template <int Result, class Output, int Input>
    static TENSOROPS_DEVICE bool clashes_with([[maybe_unused]] const call_type& c) {
        constexpr argument a = traced::graph.arguments[Input];
        constexpr access read = scheduled::schedule.reads[Input];
        if constexpr (a.is == layout::number || !read.happens() ||
                      Plan::of_argument(Input).lives != residence::memory ||
                      Plan::of_output(Result).lives != residence::memory) {
            return false;
        } else {
            constexpr int first = result_facts(traced::graph, Result);
            constexpr int strides = result_strides(traced::graph, Result);
            constexpr bool in_step = scheduled::stage_count == 1 && read.coordinates != no_box &&
                                     read.coordinates == scheduled::schedule.writes[Result].coordinates &&
                                     a.rank == Output::rank() && size_of(a.type) == sizeof(typename Output::value_type);
            std::int64_t in_size = 1;
            std::int64_t out_size = 1;
            bool same = in_step;
            TENSOROPS_UNROLL
            for (int k = a.rank - 1; k >= 0; --k) {
                const std::int64_t extent = c.facts[a.facts + k];
                if constexpr (in_step)
                    same = same && extent == c.facts[first + k] &&
                           (extent == 1 || c.facts[strides + k] ==
                                               (a.is == layout::strided ? c.facts[a.first_stride() + k] : in_size));
                in_size *= extent;
            }
            TENSOROPS_UNROLL
            for (int k = 0; k < Output::rank(); ++k) out_size *= c.facts[first + k];
            if (in_size == 0 || out_size == 0) return false;
            if (c.inputs[Input].pointer == c.outputs[Result]) return !same;
            // A thread's views may be of its registers, which have no addresses to compare.
            if constexpr (Scope::size() == 1 || a.is == layout::strided || Output::is_strided) {
                return false;
            } else {
                const auto in = reinterpret_cast<std::uintptr_t>(c.inputs[Input].pointer);
                const auto out = reinterpret_cast<std::uintptr_t>(c.outputs[Result]);
                return out - in < static_cast<std::uintptr_t>(in_size * size_of(a.type)) ||
                       in - out < static_cast<std::uintptr_t>(out_size) * sizeof(typename Output::value_type);
            }
        }
    }
};

template <class T, int... Axis>
TENSOROPS_DEVICE auto scalar_as_output(T& x, std::integer_sequence<int, Axis...> /*axes*/) {
    return scalar_output<T, (0 * Axis + 1)...>(&x);
}

/// An output as a tensor: itself, or a view of a plain number.
template <class Traced, int Result, class Out>
TENSOROPS_DEVICE decltype(auto) as_output(Out& out) {
    if constexpr (!element<Out> || has_failed<Traced>)
        return as_tensor<memory::device>(out);
    else if constexpr (Result >= Traced::graph.results.size)
        return scalar_as_output(out, std::integer_sequence<int>{});
    else
        return scalar_as_output(out, std::make_integer_sequence<int, result_rank(Traced::graph, Result)>{});
}

/// A 2-D fragment is copied, since an early stage may replace what a later one reads.
template <class X>
TENSOROPS_DEVICE std::conditional_t<std::is_void_v<layout_of<X>>, const X&, X> as_input(const X& x) {
    return x; // NOLINT(bugprone-return-const-ref-from-parameter): it lives as long as the call
}
template <class... X>
TENSOROPS_DEVICE auto as_input(const std::tuple<X...>& all) {
    return std::apply([](const auto&... x) { return std::tuple<decltype(as_input(x))...>(as_input(x)...); }, all);
}

template <class F, class Scope, class Out, int... Result, class... Arguments>
TENSOROPS_DEVICE void run_in_scope(const Scope& scope, Out& out, std::integer_sequence<int, Result...> results,
                                   const Arguments&... arguments) {
    using traced = trace_of<F, Arguments...>;
    using outputs = types<std::remove_reference_t<decltype(as_output<traced, Result>(output_at<Result>(out)))>...>;
    using plan =
        typename decltype(find_scope_plan<Scope, F, outputs, tensor_type<Arguments, memory::device>...>())::type;
    if constexpr (has_failed<plan>)
        decltype(error_of<plan>()){};
    else
        scope_call<Scope, plan>::run(scope, results,
                                     std::tuple<decltype(as_output<traced, Result>(output_at<Result>(out)))...>(
                                         as_output<traced, Result>(output_at<Result>(out))...),
                                     as_input(arguments)...);
}

/// What `run` returns a result in: a number for one element, and otherwise a fragment.
template <class Scope, class Traced, int Result, int Run, class Layout>
constexpr auto find_register_result() {
    using T = element_of<Traced::graph.nodes[Traced::graph.results[Result]].type>;
    constexpr int rank = result_rank(Traced::graph, Result);
    constexpr bool is_single = [] {
        bool all = true;
        for (int k = 0; k < rank; ++k) all = all && result_bounds(Traced::graph, Result, k) == dim{1};
        return all;
    }();
    constexpr dim length = rank == 1 ? result_bounds(Traced::graph, Result, 0) : dyn;
    constexpr dim height = rank == 2 ? result_bounds(Traced::graph, Result, 0) : dyn;
    constexpr dim width = rank == 2 ? result_bounds(Traced::graph, Result, 1) : dyn;
    constexpr bool is_matrix = !std::is_void_v<Layout> && height.is_static() && width.is_static();
    static_assert(is_single || is_matrix || length.is_static(),
                  "tensorops: inside a kernel, run returns a number or one row of static length; use run_into");
    if constexpr (is_matrix && !is_single)
        return std::type_identity<fragment_2d<T, Layout, static_cast<int>(height.min), static_cast<int>(width.min)>>{};
    else if constexpr (is_single || !length.is_static())
        return std::type_identity<T>{};
    else
        return std::type_identity<fragment<T, Scope, static_cast<int>(length.min), Run>>{};
}

template <class F, class Scope, int... Result, class... Arguments>
TENSOROPS_DEVICE auto run_to_registers(const Scope& scope, std::integer_sequence<int, Result...> results,
                                       const Arguments&... arguments) {
    using traced = trace_of<F, Arguments...>;
    constexpr int run = largest({1, placement_of<Scope, Arguments>.run...});
    std::tuple<typename decltype(find_register_result<Scope, traced, Result, run, layout_of<Arguments...>>())::type...>
        made{};
    run_in_scope<F>(scope, made, results, arguments...);
    if constexpr (traced::returns_one)
        return std::get<0>(made);
    else
        return made;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device

namespace tensorops {

/// Runs a function with the threads of a scope. Arguments are views, fragments and numbers. `out` is a view, a
/// fragment, a number that every thread receives, or a tuple of those. Without 2-D fragments, the function must be one
/// stage.
template <detail::kernel_scope Scope, class F, class Out, class... Arguments>
TENSOROPS_DEVICE void run_into(const Scope& scope, F /*f*/, Out&& out, const Arguments&... arguments) {
    detail::device::run_in_scope<F>(scope, out, std::make_integer_sequence<int, detail::output_count<Out>()>{},
                                    arguments...);
}

/// The same, returning a number for a result of one element, a fragment for a 1-D one of static length, and a
/// 2-D fragment for a matrix if an argument is one.
template <detail::kernel_scope Scope, class F, class... Arguments>
TENSOROPS_DEVICE auto run(const Scope& scope, F /*f*/, const Arguments&... arguments) {
    using traced = detail::trace_of<F, Arguments...>;
    if constexpr (detail::device::has_failed<traced>)
        return decltype(detail::error_of<traced>()){};
    else
        return detail::device::run_to_registers<F>(scope, std::make_integer_sequence<int, traced::graph.results.size>{},
                                                   arguments...);
}

} // namespace tensorops
