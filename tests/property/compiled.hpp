// A generated program as a user would compile it.
#pragma once

#include <property/slopes.hpp>
#include <support/executor.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace property {

/// With `Gradients`, its results are those of `gradients_of`.
template <const request& Wanted, bool Gradients = false>
class compiled {
    static constexpr recipe made = make_recipe(Wanted);

    template <int I>
    struct input_type {
        static constexpr tensor_type value = made.inputs[I];
    };
    template <class Traced, int I>
    struct output_type {
        static constexpr dtype own = Traced::graph.nodes[Traced::graph.results[I]].type;
        static constexpr result wanted = Gradients ? result{.rank = result_rank(Traced::graph, I)} : made.results[I];
        static constexpr tensor_type value{
            .type = wanted.stored_as.value_or(own), .is_strided = wanted.is_strided, .rank = wanted.rank};
    };

    template <class Type, std::size_t... Axis>
    static auto view_of(const buffer& x, std::index_sequence<Axis...> /*axes*/) {
        constexpr tensor_type t = Type::value;
        using T = tensorops::element_of<t.type>;
        if (x.type != t.type) throw tensorops::error("a result has another type");
        auto* first = reinterpret_cast<T*>(x.data());
        if constexpr (t.is_strided)
            return tensorops::strided_view<T, t.dims[Axis]...>(first, {x.extents[Axis]...}, {x.strides[Axis]...});
        else
            return tensorops::view<T, t.dims[Axis]...>(first, {x.extents[Axis]...});
    }
    template <class Type>
    static auto view_of(const buffer& x) {
        return view_of<Type>(x, std::make_index_sequence<Type::value.rank>{});
    }
    template <int I>
    static auto input(const trial& t) {
        if constexpr (I < tensor_inputs)
            return view_of<input_type<I>>(t.inputs[I]);
        else
            return *view_of<input_type<I>>(t.inputs[I]).data();
    }

    template <int... Output, class... Arguments>
    static void call(const trial& t, std::integer_sequence<int, Output...> /*results*/, const Arguments&... arguments) {
        using traced = tensorops::detail::trace_of<compiled, Arguments...>;
        if constexpr (traced::failure.size != 0)
            throw tensorops::error(traced::failure.text);
        else if (t.outputs.empty())
            tensorops::output_shapes(compiled{}, arguments...);
        else
            test::run_into(compiled{}, std::tuple{view_of<output_type<traced, Output>>(t.outputs[Output])...},
                           arguments...);
    }

public:
    using value = tensorops::value;

    constexpr auto operator()(value a, value b, value c, value indices, value size, value number) const {
        value all[input_count + max_steps] = {a, b, c, indices, size, number};
        if constexpr (Gradients) {
            return gradients_of(made, all, loss_of<value>);
        } else {
            follow(made, all);
            std::array<value, made.result_count> results;
            for (int i = 0; i < made.result_count; ++i) results[i] = all[made.results[i].value];
            return results;
        }
    }

    static void run(const trial& t) {
#ifdef _OPENMP
        omp_set_num_threads(t.threads);
#endif
        call(t, std::make_integer_sequence<int, Gradients ? index_input : made.result_count>{}, input<0>(t),
             input<1>(t), input<2>(t), input<index_input>(t), input<size_input>(t), input<number_input>(t));
    }
};

} // namespace property
