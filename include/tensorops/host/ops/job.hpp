// Runs a stage that starts with a kernel op: a loop nest makes tiles of the op's result in L1, and the stage's sweep
// applies what follows to each and stores it.
#pragma once

#include <tensorops/host/sweep/pointwise.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// The most elements in a tile of `kernel_job::for_each_tile`.
inline constexpr std::int64_t kernel_tile_elements = 2048;

/// What a kernel op's loop nest works with. The stage's loops are the axes of the op's result, none of them empty.
template <class Stage>
struct kernel_job {
    using stage = Stage;
    using layout = host_layout<Stage>;
    using index = loop_index<Stage>;
    static constexpr int produced = first_operand<Stage, operand_data::tag::produced>;
    /// The type that the result is computed in.
    using type = element_of<Stage::operands::at[produced].type>;
    static constexpr int rank = Stage::rank;

    const typename Stage::binding& b;
    int threads;
    void* scratch;

    std::int64_t extent(int axis) const { return b.values[axis]; }

    /// Finishes a block of the result, which starts at `at` and spans its last two axes. `pitch` is in elements.
    void emit(const index& at, std::int64_t rows, std::int64_t columns, const type* elements,
              std::int64_t pitch) const {
        const bool staged = stages_operands<Stage>(b);
        const std::int64_t width = staged ? smaller<std::int64_t>(columns, layout::capacity) : columns;
        const std::int64_t height = staged ? smaller<std::int64_t>(layout::capacity / width, max_tile_rows) : rows;
        for (std::int64_t r = 0; r < rows; r += height) {
            for (std::int64_t c = 0; c < columns; c += width) {
                index part = at;
                part.at[larger(rank - 2, 0)] += r, part.at[rank - 1] += c;
                tile<layout::entries> t(smaller(height, rows - r), smaller(width, columns - c));
                // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the sweep only reads it.
                t.at[produced] = {reinterpret_cast<char*>(const_cast<type*>(elements + r * pitch + c)),
                                  pitch * std::int64_t{sizeof(type)}};
                tile_runner<Stage, 0>::run(b, part, t);
            }
        }
    }

    /// Has `fill(at, rows, columns, elements)` write each tile of the result, row-major, and emits it. `cost` is the
    /// work per element, in loads.
    template <class Fill>
    void for_each_tile(std::int64_t cost, const Fill& fill) const {
        constexpr std::int64_t capacity = kernel_tile_elements;
        const std::int64_t width = smaller(extent(rank - 1), capacity);
        const std::int64_t height =
            larger<std::int64_t>(smaller(capacity, 4 * elements_per_thread / larger<std::int64_t>(cost, 1)) / width, 1);
        const int used = threads_for(threads, saturating_multiply(loop_product<Stage, 0, rank>(b), cost));
        detail::for_each_tile<Stage>(b, used, {height, width},
                                     [&](const index& at, std::int64_t rows, std::int64_t columns) {
                                         alignas(64) type elements[capacity];
                                         fill(at, rows, columns, elements);
                                         emit(at, rows, columns, elements, columns);
                                     });
    }
};

/// Calls the op's `compute` for each element.
template <class Op>
struct element_nest {
    static constexpr const char* name = "element by element";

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

/// The loop nest of a kernel op. A tuned one specialises this. It may have `needs_scratch<Stage>` with
/// `scratch_bytes<Bound>(threads, inputs...)`, and `name_for<Stage>(inputs...)` in place of `name`.
template <class Op>
struct host_nest : element_nest<Op> {};

} // namespace tensorops::detail::inline TENSOROPS_ABI
