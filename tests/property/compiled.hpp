// A generated program as a user would compile it.
#pragma once

#include <property/trial.hpp>
#include <support/executor.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace property {

template <std::uint64_t Seed>
class compiled {
    static constexpr recipe made = make_recipe(Seed);

    template <bool Output, int I, std::size_t... Axis>
    static auto view_of(const buffer& x, std::index_sequence<Axis...> /*axes*/) {
        constexpr tensor_type t = Output ? made.outputs[I % 3] : made.inputs[I];
        using T = tensorops::element_of<t.type>;
        auto* first = reinterpret_cast<T*>(x.data());
        if constexpr (t.is_strided)
            return tensorops::strided_view<T, t.dims[Axis]...>(first, {x.extents[Axis]...}, {x.strides[Axis]...});
        else
            return tensorops::view<T, t.dims[Axis]...>(first, {x.extents[Axis]...});
    }
    template <int I>
    static auto input(const trial& t) {
        return view_of<false, I>(t.inputs[I], std::make_index_sequence<made.inputs[I].rank>{});
    }
    template <int... I>
    static auto outputs(const trial& t, std::integer_sequence<int, I...> /*results*/) {
        return std::tuple{view_of<true, I>(t.outputs[I], std::make_index_sequence<made.outputs[I].rank>{})...};
    }

public:
    using value = tensorops::value;

    constexpr auto operator()(value a, value b, value c, value indices, value number) const {
        value all[input_count + max_steps] = {a, b, c, indices, number};
        follow(made, all);
        std::array<value, made.result_count> results;
        for (int i = 0; i < made.result_count; ++i) results[i] = all[made.results[i]];
        return results;
    }

    static void run(const trial& t) {
#ifdef _OPENMP
        omp_set_num_threads(t.threads);
#endif
        using traced = tensorops::detail::trace_of<compiled, decltype(input<0>(t)), decltype(input<1>(t)),
                                                   decltype(input<2>(t)), decltype(input<3>(t)), int>;
        if constexpr (traced::failure.size != 0)
            throw tensorops::error(traced::failure.text);
        else if (t.outputs.empty())
            tensorops::output_shapes(compiled{}, input<0>(t), input<1>(t), input<2>(t), input<3>(t), t.number);
        else
            test::run_into(compiled{}, outputs(t, std::make_integer_sequence<int, made.result_count>{}), input<0>(t),
                           input<1>(t), input<2>(t), input<3>(t), t.number);
    }
};

} // namespace property
