// The loop nests of convolution and pooling: they state the problem, and hand its results to the stage.
#pragma once

#include <tensorops/host/ops/matmul.hpp>
#include <tensorops/host/window/tasks.hpp>
#include <tensorops/op/conv.hpp>
#include <tensorops/op/pool.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// `Self` gives `problem_of(op, inputs...)`, but for the spatial extents, and says which types it `is_tuned` for.
template <class Self, class Op, window_terms_are Terms>
struct window_nest {
    template <class Stage>
    static constexpr bool needs_scratch = Self::template is_tuned<typename op_job<Stage>::type>;

    template <class Stage, class... Inputs>
    static const char* method(const Inputs&... /*inputs*/) {
        return needs_scratch<Stage> ? "taps over a padded band" : by_element<Op>::template method<Stage>();
    }

    template <class Bound, class Job, class X, class... Rest>
    static std::int64_t scratch_bytes(const Job& job, const host& executor, const X& x, const Rest&... rest) {
        return window_scratch_bytes<Terms, typename Job::type>(problem_for(Bound::get(), job.b.values, x, rest...),
                                                               executor.threads);
    }

    template <class Bound, class Job, class X, class... Rest>
    static void run(const Job& job, const X& x, const Rest&... rest) {
        if constexpr (needs_scratch<typename Job::stage>)
            run_windows<Terms>(problem_for(Bound::get(), job.b.values, x, rest...), job.executor,
                               static_cast<typename Job::type*>(job.scratch), x.data(), Self::weights_of(x, rest...),
                               sink_of(job));
        else
            by_element<Op>::template run<Bound>(job, x, rest...);
    }

    template <class X, class... Rest>
    static window_problem problem_for(const Op& op, const std::int64_t* result, const X& x, const Rest&... rest) {
        window_problem p = Self::problem_of(op, x, rest...);
        p.images = result[0];
        p.image_step = x.stride(0);
        p.channel_step = x.stride(1);
        for (int k = spatial_axes + 2 - X::rank(); k < spatial_axes; ++k) {
            p.axes[k].count = result[k + X::rank() - spatial_axes];
            p.axes[k].extent = spatial_extent(x, k);
            p.axes[k].step = spatial_stride(x, k);
        }
        return p;
    }

private:
    template <class Job>
    static window_sink<typename Job::type> sink_of(const Job& job) {
        const auto out = operand_view<typename Job::stage, Job::store>(job.b);
        constexpr std::int64_t size = sizeof(*out.data());
        if (out.stride(-1) != 1 || out.size() <= tuning::prefetched_result_bytes(tuning::l2(job.executor)) / size)
            return {finish<Job>, &job};
        return {finish<Job>,
                &job,
                out.data(),
                {out.stride(0) * size, out.stride(1) * size, spatial_stride(out, 0) * size,
                 spatial_stride(out, 1) * size, size}};
    }

    template <class Job>
    static void finish(const void* erased, const window_results<typename Job::type>& r) {
        const Job& job = *static_cast<const Job*>(erased);
        typename Job::index at;
        for (int k = 0; k < Job::rank; ++k) at.at[k] = r.at[k < 2 ? k : k + 2 + spatial_axes - Job::rank];
        if constexpr (Job::rank == 3)
            job.emit(at, r.features, r.columns, r.elements, r.feature_pitch);
        else
            for (std::int64_t f = 0; f < r.features; ++f, ++at.at[1])
                job.emit(at, r.rows, r.columns, r.elements + f * r.feature_pitch, r.row_pitch);
    }
};

template <bool Transposed>
struct tuned_op<host, convolution<Transposed>>
    : window_nest<tuned_op<host, convolution<Transposed>>, convolution<Transposed>, window_terms_are::weighted> {
    template <class T>
    static constexpr bool is_tuned = has_tiles<T>;

    template <class X, class W, class... Like>
    static auto weights_of(const X& /*x*/, const W& w, const Like&... /*like*/) {
        return w.data();
    }

    template <class X, class W, class... Like>
    static window_problem problem_of(const convolution<Transposed>& op, const X& x, const W& w, const Like&... like) {
        const auto terms = op.terms(x, w, like...);
        window_problem p{.axes = {{terms.axes[0]}, {terms.axes[1]}, {terms.axes[2]}},
                         .images = 0,
                         .groups = op.group,
                         .channels = terms.channels,
                         .features = terms.features,
                         .is_transposed = Transposed,
                         .group_weights = terms.first_weight(terms.features),
                         .feature_weights = terms.feature_stride(),
                         .channel_weights = terms.weight(1, 0, 0, 0)};
        for (int k = 0; k < spatial_axes; ++k) p.axes[k].weight_step = spatial_stride(w, k);
        return p;
    }
};

template <pooled What>
    requires(What == pooled::maximum || What == pooled::mean)
struct tuned_op<host, pooling<What>>
    : window_nest<tuned_op<host, pooling<What>>, pooling<What>,
                  What == pooled::mean ? window_terms_are::summed : window_terms_are::compared> {
    template <class T>
    static constexpr bool is_tuned = !std::is_same_v<T, bool>;

    template <class X>
    static auto weights_of(const X& x) {
        return x.data();
    }

    template <class X>
    static window_problem problem_of(const pooling<What>& op, const X& x) {
        return {.axes = {{op.axis_of(x, 0)}, {op.axis_of(x, 1)}, {op.axis_of(x, 2)}},
                .images = 0,
                .groups = x.extent(1),
                .channels = 1,
                .features = 1,
                .counts_pads = op.count_include_pad};
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
