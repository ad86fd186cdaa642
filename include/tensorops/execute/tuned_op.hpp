// How an executor runs a kernel op by code of its own, in place of calling the op's `compute` for each element.
#pragma once

#include <tensorops/execute/input_program.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Each executor specialises this for any op, element by element, and then for each op that it has tuned. It has:
///
/// - `run<Bound>(job, inputs...)`, which makes the op's result and hands it to the job's `emit`. That applies the rest
///   of the stage and stores it. The inputs are strided views, or computed ones where the op allows programs. For
///   a GPU only their extents, strides and alignment may be used here, on the host;
/// - optionally `needs_scratch<Stage>`, and where that is true `scratch_bytes<Bound>(job, executor, inputs...)`,
///   where the job is an `op_job`.
template <class Executor, class Op>
struct tuned_op;

template <class Executor, class Stage>
using tuned_op_of = tuned_op<Executor, typename kernel_op<Stage>::type>;

/// What every executor's job has. The stage's loops are the axes of the op's result, none of them empty.
template <class Stage>
struct op_job {
    using stage = Stage;
    static constexpr int rank = Stage::rank;
    static constexpr int produced = first_operand<Stage, operand_data::tag::produced>;
    /// The type that the result is computed in.
    using type = element_of<Stage::operands::at[produced].type>;

    const typename Stage::binding& b;
    void* scratch;

    std::int64_t extent(int axis) const { return b.values[axis]; }
    std::int64_t size() const { return loop_product<Stage, 0, rank>(b); }
};

/// An input that a kernel op reads whole for every block of a group, and whether it prepares that in the same way.
struct repeated_input {
    std::int64_t bytes = 0;
    bool is_prepared = false;
};

/// Whether a kernel op makes a line of its result at a time.
template <class Op>
concept makes_lines = requires(const Op& op) { op.line_axis(1); };

/// Result number `Result`, as `T`.
template <class T, int Result, class First, class... Rest>
TENSOROPS_INLINE constexpr T nth_of([[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
    if constexpr (Result == 0)
        return lane_cast<T>(+first);
    else
        return nth_of<T, Result - 1>(rest...);
}

/// Result number `Result` of a kernel op at one position, from the op's own definition.
template <class T, int Result, class Op, class... Inputs>
TENSOROPS_INLINE constexpr T result_at_position(const Op& op, axis_list at, const Inputs&... inputs) {
    if constexpr (!makes_lines<Op> && has_results<Op>) {
        return lane_cast<T>(+std::get<Result>(op.compute(at, inputs...)));
    } else if constexpr (!makes_lines<Op>) {
        return lane_cast<T>(+op.compute(at, inputs...));
    } else {
        T found{};
        const std::int64_t wanted = std::exchange(at[op.line_axis(at.size())], 0);
        op.compute_line(
            at,
            [&](std::int64_t i, auto... results) {
                if (i == wanted) found = nth_of<T, Result>(results...);
            },
            inputs...);
        return found;
    }
}

/// Calls `f<Operand>()` on each operand that the stage's kernel op produces.
template <class Stage, class F>
TENSOROPS_INLINE constexpr void for_each_produced(F f) {
    for_each_index<Stage::operands::size>([&]<int I>() __attribute__((always_inline)) {
        if constexpr (Stage::operands::at[I].is == operand_data::tag::produced) f.template operator()<I>();
    });
}

/// Calls `f`, on the host, with the whole inputs of the stage's kernel op.
template <class Stage, class F>
TENSOROPS_INLINE auto with_op_inputs(const typename Stage::binding& b, F f) {
    return [&]<int... View>(std::integer_sequence<int, View...>) __attribute__((always_inline)) {
        return f(view_of<Stage, View>(b)...);
    }(std::make_integer_sequence<int, op_input_count<Stage>>{});
}

template <class Executor, class Stage>
constexpr bool op_needs_scratch() {
    if constexpr (Stage::loops.has_kernel_op())
        return requires { requires tuned_op_of<Executor, Stage>::template needs_scratch<Stage>; };
    else
        return false;
}

template <class Stage, class Executor>
TENSOROPS_INLINE std::int64_t op_scratch_bytes(const Executor& executor, const typename Stage::binding& b) {
    if (loop_product<Stage, 0, Stage::rank>(b) == 0) return 0;
    return with_op_inputs<Stage>(b, [&](const auto&... inputs) -> std::int64_t {
        return tuned_op_of<Executor, Stage>::template scratch_bytes<kernel_op<Stage>>(op_job<Stage>{b, nullptr},
                                                                                      executor, inputs...);
    });
}

template <class Executor, class Job>
TENSOROPS_INLINE void run_op(const Job& job) {
    using stage = typename Job::stage;
    with_op_inputs<stage>(job.b, [&](const auto&... inputs) {
        tuned_op_of<Executor, stage>::template run<kernel_op<stage>>(job, inputs...);
    });
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
