// What a call's arguments and outputs must be, beyond their shapes: in the executor's memory, and with data where it is
// read.
#pragma once

#include <tensorops/execute/program.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class X>
struct memory_of {
    static constexpr memory value = X::lives_in;
};
template <element X>
struct memory_of<X> {
    static constexpr memory value = memory::any;
};

constexpr message check_memory(const graph_view& g, const schedule_view& s, memory needed, const list<memory>& inputs,
                               std::initializer_list<memory> outputs) {
    const char* elsewhere = needed == memory::host
                                ? " is a device tensor, but the executor is the host; copy it with to_host"
                                : " is a host tensor, but the executor is the GPU; copy it with to_device";
    message m;
    int number = 0;
    for (const memory each : inputs) {
        const bool is_read = s.reads[number].happens();
        const bool decides_shape = g.arguments[number].decides_shape;
        if (is_read && each == memory::none)
            return m << "@outline: argument " << number << " has no data, but the function reads its elements";
        if (decides_shape && each == memory::device)
            return m << "argument " << number << " decides a shape, so it must be in host memory";
        const bool only_for_shapes = !is_read && (decides_shape || each == memory::none);
        if (!only_for_shapes && each != memory::any && each != needed) return m << "argument " << number << elsewhere;
        ++number;
    }
    number = 0;
    for (const memory each : outputs) {
        if (each != memory::any && each != needed) return m << "output " << number << elsewhere;
        ++number;
    }
    return m;
}

template <memory Needed, class Traced, class Outputs, class... Arguments>
struct call_check;

/// All that can be found wrong with a call at compile time. With no outputs, `run` makes them.
template <memory Needed, class Traced, class... Outputs, class... Arguments>
struct call_check<Needed, Traced, types<Outputs...>, Arguments...> {
    using trace_type = Traced;
    using earlier = std::conditional_t<sizeof...(Outputs) == 0, Traced, output_check<Traced, Outputs...>>;

    static constexpr auto find_program() {
        if constexpr (earlier::failure.size != 0)
            return;
        else if constexpr (sizeof...(Outputs) == 0)
            return program<Traced, own_outputs<Traced>, Needed>{};
        else
            return program<Traced, outputs_of<Traced, Outputs...>, Needed>{};
    }
    using program_type = decltype(find_program());

    static constexpr message find_failure() {
        if constexpr (earlier::failure.size != 0)
            return earlier::failure;
        else
            return check_memory(Traced::graph, program_type::scheduled::schedule, Needed,
                                leaves_of<memory, memory_of, Arguments...>(), {Outputs::lives_in...});
    }
    static constexpr message failure = find_failure();
};

template <class Out>
concept tuple_like =
    requires { std::tuple_size<std::remove_cvref_t<Out>>::value; } && !sequence<std::remove_cvref_t<Out>>;

/// Output number `I` of a tuple of outputs, or the one output.
template <std::size_t I, class Out>
constexpr auto& output_at(Out& out) {
    if constexpr (tuple_like<Out>)
        return std::get<I>(out);
    else
        return out;
}

template <class Out>
constexpr std::size_t output_count() {
    if constexpr (tuple_like<Out>)
        return std::tuple_size_v<std::remove_cvref_t<Out>>;
    else
        return 1;
}

template <class Out, std::size_t... I>
auto find_output_types(std::index_sequence<I...>)
    -> types<tensor_type<decltype(output_at<I>(std::declval<Out&>()))>...>;

template <class Out>
using output_types = decltype(find_output_types<Out>(std::make_index_sequence<output_count<Out>()>{}));

template <memory Needed, class F, class Outputs, class... Arguments>
using check_of = call_check<Needed, trace_of<F, Arguments...>, Outputs, std::remove_cvref_t<Arguments>...>;

} // namespace tensorops::detail::inline TENSOROPS_ABI
