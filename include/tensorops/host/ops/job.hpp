// Runs a stage that starts with a kernel op: a loop nest makes tiles of the op's result in L1, and the stage's sweep
// applies what follows to each and stores it.
#pragma once

#include <tensorops/execute/tuned_op.hpp>
#include <tensorops/host/sweep/pointwise.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// What a kernel op's loop nest works with.
template <class Stage>
struct host_job : op_job<Stage> {
    using op_job<Stage>::b, op_job<Stage>::extent, op_job<Stage>::produced, op_job<Stage>::rank;
    using typename op_job<Stage>::type;
    using index = loop_index<Stage>;

    const host& executor;
    /// In a group: memory of this thread's that lasts from block to block. Its first cache line starts as zeros.
    void* kept = nullptr;

    /// Finishes a block of the result, which starts at `at` and spans its last two axes. `pitch` is in elements.
    void emit(const index& at, std::int64_t rows, std::int64_t columns, const type* elements,
              std::int64_t pitch) const {
        run_tiles_of<Stage>(b, at, rows, columns, [&](auto& t, std::int64_t r, std::int64_t c) {
            // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the sweep only reads it.
            t.at[produced] = {reinterpret_cast<char*>(const_cast<type*>(elements + r * pitch + c)),
                              pitch * std::int64_t{sizeof(type)}};
        });
    }

    static constexpr int store = first_operand<Stage, operand_data::tag::store>;
    /// Whether nothing follows the op, and its result is stored in its own type.
    static constexpr bool only_stores = Stage::steps::size == 2 && Stage::operands::at[store].type == dtype_of<type>;

    /// `emit` for such a stage, with rows that step along any axis.
    void store_plane(const index& at, int axis, std::int64_t rows, std::int64_t columns, const type* elements,
                     std::int64_t pitch) const {
        const auto out = operand_view<Stage, store>(b);
        type* first = out.data();
        for (int k = 0; k < rank; ++k) first += at.at[k] * out.stride(k);
        copy_axis axes[] = {{rows, out.stride(axis), pitch}, {columns, out.stride(-1), 1}};
        copy_block(reinterpret_cast<bits_of<type>*>(first), reinterpret_cast<const bits_of<type>*>(elements), axes, 2);
    }

    /// Where the result can be written as it is made: the stage's store, if nothing follows the op and that has rows of
    /// its type, contiguous and evenly spaced through all the leading axes. Otherwise it is null.
    plane<type> direct_store() const {
        if constexpr (only_stores) {
            const auto out = operand_view<Stage, store>(b);
            const std::int64_t pitch = out.stride(larger(rank - 2, 0));
            bool is_even = out.stride(-1) == 1;
            std::int64_t rows = 1;
            for (int k = rank - 2; k >= 0; rows *= extent(k--))
                is_even = is_even && (extent(k) == 1 || out.stride(k) == rows * pitch);
            if (is_even) return {out.data(), pitch, 1};
        }
        return {};
    }

    /// Has `fill(at, rows, columns, elements)` write each tile of the result, row-major, and emits it. `cost` is the
    /// work per element, in loads.
    template <class Fill>
    void for_each_tile(std::int64_t cost, const Fill& fill) const {
        constexpr std::int64_t capacity = tuning::op_tile_elements;
        const std::int64_t width = smaller(extent(rank - 1), capacity);
        const std::int64_t height = larger<std::int64_t>(
            smaller(capacity, 4 * tuning::elements_per_thread / larger<std::int64_t>(cost, 1)) / width, 1);
        const int used = threads_for(executor.threads, saturating_multiply(loop_product<Stage, 0, rank>(b), cost));
        const plane<type> direct = direct_store();
        const bool is_direct =
            direct.data != nullptr && (height == 1 || (direct.row_stride == width && width == extent(rank - 1)));
        detail::for_each_tile<Stage>(
            b, used, {height, width}, [&](const index& at, std::int64_t rows, std::int64_t columns) {
                alignas(64) type elements[capacity];
                std::int64_t row = 0;
                for (int k = 0; k < rank - 1; ++k) row = row * extent(k) + at.at[k];
                fill(at, rows, columns, is_direct ? direct.data + row * direct.row_stride + at.at[rank - 1] : elements);
                if (!is_direct) emit(at, rows, columns, elements, columns);
            });
    }
};

/// Calls the op's `compute` for each element.
template <class Op>
struct by_element {
    template <class Stage, class... Inputs>
    static const char* method(const Inputs&... /*inputs*/) {
        return "element by element";
    }

    template <class Bound, class Job, class... Inputs>
    static void run(const Job& job, const Inputs&... inputs) {
        job.for_each_tile(
            8, [&](const typename Job::index& first, std::int64_t rows, std::int64_t columns, typename Job::type* out) {
                constexpr Op op = Bound::get();
                axis_list at;
                for (const std::int64_t i : first.at) at.push_back(i);
                for (std::int64_t r = 0; r < rows; ++r) {
                    if constexpr (Job::rank > 1) at[Job::rank - 2] = first.at[Job::rank - 2] + r;
                    for (std::int64_t c = 0; c < columns; ++c) {
                        at[Job::rank - 1] = first.at[Job::rank - 1] + c;
                        *out++ = lane_cast<typename Job::type>(+op.compute(at, inputs...));
                    }
                }
            });
    }
};

/// On the host, `method<Stage>(inputs...)` names what `run` would do, for printing. An op that prepares an input in
/// the same way for every block of a group says how much that is, with `repeated_bytes<Stage>(inputs...)`.
template <class Op>
struct tuned_op<host, Op> : by_element<Op> {};

} // namespace tensorops::detail::inline TENSOROPS_ABI
