// Turns a benchmark's arguments into those of a call: outlines and sweeps become random tensors.
#pragma once

#include <tensorops/bench/meter.hpp>
#include <tensorops/bench/random.hpp>
#include <tensorops/core/tensor.hpp>
#include <tensorops/execute/arguments.hpp>

#include <string>
#include <tuple>
#include <vector>

namespace tensorops {

namespace bench {

/// An outline with several shapes, each of which gets a benchmark: `sweep<float, dyn, dyn>{{64, 128}, {512, 1024}}`.
/// The sweeps among one benchmark's arguments advance together.
template <class T, dim... E>
struct sweep {
    std::vector<outline<T, E...>> outlines;

    sweep(std::initializer_list<detail::integers<sizeof...(E)>> shapes) : outlines(shapes.begin(), shapes.end()) {}
};

} // namespace bench

namespace detail::inline TENSOROPS_ABI {

/// How an argument takes part in a benchmark. This is one that is used as it is: a number, a view or a tensor.
template <class X>
struct bench_argument {
    static constexpr bool is_generated = false;

    /// A benchmark runs long after it is registered, so it owns a copy.
    static X keep(const X& x) {
        if constexpr (requires { x.clone(); })
            return x.clone();
        else
            return x;
    }
    /// How many shapes it has, or -1 where it is no sweep.
    static int points(const X& /*x*/) { return -1; }
    /// The argument at one point of the sweep, not yet filled.
    static auto at(const X& x, int /*point*/) {
        if constexpr (requires { x.view(); })
            return x.view();
        else
            return keep(x);
    }
};

template <class T, dim... E>
struct bench_argument<outline<T, E...>> {
    static constexpr bool is_generated = true;

    static outline<T, E...> keep(const outline<T, E...>& x) { return x; }
    static int points(const outline<T, E...>& /*x*/) { return -1; }
    static auto at(const outline<T, E...>& x, int /*point*/) {
        return tensor<std::remove_const_t<T>, E...>(uninitialized{}, x.extents());
    }
};

template <class T, dim... E>
struct bench_argument<bench::sweep<T, E...>> {
    static constexpr bool is_generated = true;

    static bench::sweep<T, E...> keep(const bench::sweep<T, E...>& x) { return x; }
    static int points(const bench::sweep<T, E...>& x) { return static_cast<int>(x.outlines.size()); }
    static auto at(const bench::sweep<T, E...>& x, int point) {
        return bench_argument<outline<T, E...>>::at(x.outlines[point], 0);
    }
};

/// An array or a tuple of what `f` gives for each item, in order.
template <class Items, class F>
auto map_items(Items& all, const F& f) {
    if constexpr (requires { all.begin(); })
        return std::apply([&](auto&... each) { return std::array<decltype(f(all[0])), sizeof...(each)>{f(each)...}; },
                          all);
    else
        return std::apply([&](auto&... each) { return std::tuple<decltype(f(each))...>{f(each)...}; }, all);
}

/// The number of shapes that two arguments agree on.
inline int common_points(int a, int b) {
    if (a >= 0 && b >= 0 && a != b)
        refuse("sweep", "one has {} shape(s) and another {}, but they advance together", a, b);
    return larger(a, b);
}

template <class Items, class... Item>
struct bench_items {
    static constexpr bool is_generated = (bench_argument<Item>::is_generated || ...);
    static_assert(((bench_argument<Item>::is_generated == is_generated || element<Item>) && ...),
                  "tensorops: a tuple's tensors must all be outlines, or none of them");

    static auto keep(const Items& all) {
        return map_items(all, []<class X>(const X& x) { return bench_argument<X>::keep(x); });
    }
    static int points(const Items& all) {
        int count = -1;
        map_items(all, [&]<class X>(const X& x) { return count = common_points(count, bench_argument<X>::points(x)); });
        return count;
    }
    static auto at(const Items& all, int point) {
        return map_items(all, [&]<class X>(const X& x) { return bench_argument<X>::at(x, point); });
    }
};

template <class X, std::size_t Count>
    requires(!element<X>)
struct bench_argument<std::array<X, Count>> : bench_items<std::array<X, Count>, X> {};
template <class... X>
struct bench_argument<std::tuple<X...>> : bench_items<std::tuple<X...>, std::remove_cvref_t<X>...> {};

/// Appends an argument's shape to a benchmark's name, as "/f32[2,3]". Numbers add nothing.
template <class X>
void append_shape(std::string& name, const X& x, int point) {
    if constexpr (requires { x.outlines; }) {
        append_shape(name, x.outlines[point], 0);
    } else if constexpr (requires { x.shape(); }) {
        name.append("/").append(name_of(dtype_of<typename X::value_type>)).append("[");
        for (int k = 0; k < X::rank(); ++k) name.append(k == 0 ? "" : ",").append(std::to_string(x.extent(k)));
        name += "]";
    } else if constexpr (requires { x.begin(); }) {
        for (const auto& each : x) append_shape(name, each, point);
    } else if constexpr (!element<X>) {
        std::apply([&](const auto&... each) { (append_shape(name, each, point), ...); }, x);
    }
}

/// Fills and places the tensors that were made for an argument, the first of which is the function's `number`.
template <class Executor, class X>
auto fill_and_place(const Executor& executor, const random_filler& filler, int number, X& x) {
    if constexpr (tensor_like<X>) {
        filler.fill(number, x.data(), x.size(), X::rank() == 0 ? 1 : x.extent(-1));
        return meter<Executor>::place(executor, std::move(x));
    } else if constexpr (element<X>) {
        return x;
    } else {
        return map_items(x, [&]<class Item>(Item& each) {
            return fill_and_place(executor, filler, std::exchange(number, number + parameter_of<Item>::count), each);
        });
    }
}

/// The type of an argument in a call, for checking: its own where it was given, and otherwise that of the placed
/// tensor.
template <class Executor, class Given, class Made>
auto find_checked() {
    if constexpr (bench_argument<Given>::is_generated)
        return std::type_identity<decltype(fill_and_place(std::declval<Executor>(), std::declval<random_filler>(), 0,
                                                          std::declval<Made&>()))>{};
    else
        return std::type_identity<Given>{};
}

/// Whether a generated argument decides a shape. Each argument stands for `counts` of the function's.
constexpr bool any_decides_shape(const graph_view& g, std::initializer_list<bool> generated,
                                 std::initializer_list<int> counts) {
    int number = 0;
    for (std::size_t i = 0; i < counts.size(); ++i)
        for (int k = 0; k < counts.begin()[i]; ++k)
            if (g.arguments[number++].decides_shape && generated.begin()[i]) return true;
    return false;
}

/// The arguments of `F` at one point of a sweep, as a tuple. It refers to the tensors among `given`.
template <class F, class Executor, class... Given>
auto make_inputs(const Executor& executor, const random_settings& settings, [[maybe_unused]] int point,
                 const Given&... given) {
    const auto finish = [&]<class... Made>(Made... made) {
        using traced = trace_of<F, Made...>;
        // An owner is checked as it was given, since its view no longer says which memory it is in.
        using check = check_of<backend<Executor>::lives_in, F, types<>,
                               typename decltype(find_checked<Executor, Given, Made>())::type...>;
        if constexpr (check::failure.size != 0) {
            return decltype(error_of<check>()){};
        } else {
            static_assert(
                !any_decides_shape(traced::graph, {bench_argument<Given>::is_generated...},
                                   {parameter_of<Made>::count...}),
                "tensorops: an argument that decides a shape cannot be random; pass a number, a view or a tensor");
            call<traced> c{};
            c.set_inputs(made...);
            infer_or_throw(c);
            const random_filler filler(traced::graph, c.facts, settings);
            int next = 0;
            [[maybe_unused]] const auto ready = [&]<class X, bool Generated>(X& x, std::bool_constant<Generated>) {
                [[maybe_unused]] const int number = std::exchange(next, next + parameter_of<X>::count);
                if constexpr (Generated)
                    return fill_and_place(executor, filler, number, x);
                else
                    return std::move(x);
            };
            return std::tuple{ready(made, std::bool_constant<bench_argument<Given>::is_generated>{})...};
        }
    };
    return finish(bench_argument<Given>::at(given, point)...);
}

} // namespace detail::inline TENSOROPS_ABI

namespace bench {

/// The arguments that a benchmark of `f` runs on, as a tuple. Each outline becomes a tensor of seeded random elements
/// in the executor's memory, each tensor becomes a view of itself, and the rest are copied.
template <class Executor, class F, class... Arguments>
auto random_inputs(const Executor& executor, F /*f*/, std::uint64_t seed, const Arguments&... arguments) {
    return detail::make_inputs<F>(executor, {.seed = seed}, 0, arguments...);
}

} // namespace bench
} // namespace tensorops
