// Runs a kernel op that the host has no code of its own for, from the op's definition.
#pragma once

#include <tensorops/host/ops/lines.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Calls the op's `compute` for each element.
template <class Op>
struct by_element {
    template <class Stage, class... Inputs>
    static const char* method(const Inputs&... /*inputs*/) {
        return "element by element";
    }

    template <class Bound, class Job, class... Inputs>
    static void run(const Job& job, const Inputs&... inputs) {
        using stage = typename Job::stage;
        constexpr int cost = 8;
        const auto for_each_element = [&](const typename Job::index& first, std::int64_t rows, std::int64_t columns,
                                          auto take) {
            constexpr Op op = Bound::get();
            axis_list at;
            for (const std::int64_t i : first.at) at.push_back(i);
            for (std::int64_t r = 0; r < rows; ++r) {
                if constexpr (Job::rank > 1) at[Job::rank - 2] = first.at[Job::rank - 2] + r;
                for (std::int64_t c = 0; c < columns; ++c) {
                    at[Job::rank - 1] = first.at[Job::rank - 1] + c;
                    take(r * columns + c, op.compute(at, inputs...));
                }
            }
        };
        if constexpr (has_results<Op>) {
            constexpr std::int64_t capacity = tuning::op_tile_elements / 4;
            const std::int64_t width = smaller(job.extent(Job::rank - 1), capacity);
            for_each_tile<stage>(
                job.executor, job.b, threads_for(job.executor.threads, saturating_multiply(job.size(), cost)),
                {capacity / width, width}, [&](const typename Job::index& at, std::int64_t rows, std::int64_t columns) {
                    alignas(64) char memory[capacity * result_block<stage>::bytes_before()];
                    const result_block<stage> results{memory, capacity};
                    for_each_element(at, rows, columns, [&](std::int64_t i, const auto& all) {
                        std::apply([&](auto... each) { results.put(i, each...); }, all);
                    });
                    job.emit(at, rows, columns, results, 0, columns);
                });
        } else {
            using T = typename Job::type;
            job.for_each_tile(
                cost, [&](const typename Job::index& at, std::int64_t rows, std::int64_t columns, T* out) {
                    for_each_element(at, rows, columns, [&](std::int64_t i, auto x) { out[i] = lane_cast<T>(+x); });
                });
        }
    }
};

/// Calls the op's `compute_line` for each line.
template <class Op>
struct by_line {
    template <class Stage>
    static constexpr bool needs_scratch = true;

    template <class Stage, class... Inputs>
    static const char* method(const Inputs&... /*inputs*/) {
        return "line by line";
    }

    template <class Bound, class Job, class... Inputs>
    static std::int64_t scratch_bytes(const Job& job, const host& executor, const Inputs&... /*inputs*/) {
        return nest_of<Bound>(job, executor).scratch_bytes();
    }

    template <class Bound, class Job, class... Inputs>
    static void run(const Job& job, const Inputs&... inputs) {
        nest_of<Bound>(job, job.executor).run(job, [&](const axis_list& at, const auto& put, void* /*room*/) {
            constexpr Op op = Bound::get();
            op.compute_line(at, put, inputs...);
        });
    }

private:
    template <class Bound, class Stage>
    static auto nest_of(const op_job<Stage>& job, const host& executor) {
        constexpr int along = Bound::get().line_axis(Stage::rank);
        return line_nest<Stage, along>(job, executor, 8 * job.extent(along), 0);
    }
};

/// On the host, `method<Stage>(inputs...)` names what `run` would do, for printing. An op that has a
/// `repeated_input` gives it by `repeated<Stage>(inputs...)`.
template <class Op>
struct tuned_op<host, Op> : std::conditional_t<makes_lines<Op>, by_line<Op>, by_element<Op>> {};

} // namespace tensorops::detail::inline TENSOROPS_ABI
