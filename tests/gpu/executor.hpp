// `test::run` and `test::run_into` on the GPU. They take host data as the host's do, and wait for the result.
#pragma once

#include <gpu/mirror.hpp>

#include <tuple>

namespace test {

inline constexpr bool on_host = false;

namespace detail {

using tensorops::detail::tensor_like;

/// Moves the arguments of one call to the device. Numbers, outlines and what decides shapes stay on the host.
class transfer : public mirror {
public:
    explicit transfer(const tensorops::detail::graph_view& traced) : arguments_(traced.arguments) {}

    template <class X>
    void include_input(const X& x) {
        if constexpr (tensor_like<X>) {
            if (!arguments_[included_].decides_shape) include(x, false);
        }
        ++included_;
    }
    template <class X, std::size_t Count>
    void include_input(const std::array<X, Count>& all) {
        for (const X& each : all) include_input(each);
    }
    template <class... X>
    void include_input(const std::tuple<X...>& all) {
        std::apply([&](const auto&... each) { (include_input(each), ...); }, all);
    }

    /// Must be called for the arguments in order.
    template <class X>
    auto input(const X& x) {
        [[maybe_unused]] const bool stays = arguments_[found_++].decides_shape;
        if constexpr (tensor_like<X>) {
            const auto on_device = find<const typename X::value_type>(x, x);
            return stays ? decltype(on_device)(x) : on_device;
        } else {
            return x;
        }
    }
    template <class X, std::size_t Count>
    auto input(const std::array<X, Count>& all) {
        return [&]<std::size_t... I>(std::index_sequence<I...>) {
            return std::array{input(all[I])...};
        }(std::make_index_sequence<Count>{});
    }
    template <class... X>
    auto input(const std::tuple<X...>& all) {
        return std::apply([&](const auto&... each) { return std::tuple<decltype(input(each))...>{input(each)...}; },
                          all);
    }

    template <class X>
    auto output(const X& x) {
        return find<typename X::value_type>(x, x);
    }

private:
    tensorops::detail::list_view<tensorops::detail::argument> arguments_;
    int included_ = 0;
    int found_ = 0;
};

template <class Result>
auto to_host(const Result& result) {
    if constexpr (tensorops::detail::tuple_like<Result>)
        return std::apply([](const auto&... each) { return std::tuple{tensorops::to_host(each)...}; }, result);
    else
        return tensorops::to_host(result);
}

} // namespace detail

template <class F, class... Arguments>
auto run(F f, const Arguments&... arguments) {
    detail::transfer memory(tensorops::detail::trace_of<F, Arguments...>::graph);
    (memory.include_input(arguments), ...);
    memory.upload();
    // A braced list is evaluated in order.
    const std::tuple<decltype(memory.input(arguments))...> inputs{memory.input(arguments)...};
    const auto result =
        std::apply([&](const auto&... each) { return tensorops::run(tensorops::gpu{}, f, each...); }, inputs);
    tensorops::gpu{}.synchronize();
    memory.download();
    return detail::to_host(result);
}

template <class F, class Out, class... Arguments>
void run_into(F f, Out&& out, const Arguments&... arguments) {
    if constexpr (!tensorops::detail::tuple_like<Out>) {
        test::run_into(f, std::tie(out), arguments...);
    } else {
        detail::transfer memory(tensorops::detail::trace_of<F, Arguments...>::graph);
        (memory.include_input(arguments), ...);
        std::apply([&](const auto&... each) { (memory.include(each, true), ...); }, out);
        memory.upload();
        const std::tuple<decltype(memory.input(arguments))...> inputs{memory.input(arguments)...};
        auto outputs = std::apply([&](const auto&... each) { return std::tuple{memory.output(each)...}; }, out);
        try {
            std::apply([&](const auto&... each) { tensorops::run_into(tensorops::gpu{}, f, outputs, each...); },
                       inputs);
            tensorops::gpu{}.synchronize();
        } catch (const tensorops::error&) {
            // Tests look at what a refused call has left in its outputs.
            memory.download();
            throw;
        }
        memory.download();
    }
}

} // namespace test
