// Runs a stage that starts with a kernel op: a loop nest makes tiles of the op's result in L1, and the stage's sweep
// applies what follows to each and stores it.
#pragma once

#include <tensorops/execute/tuned_op.hpp>
#include <tensorops/host/sweep/pointwise.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Room for `capacity` elements of each result of a kernel op that its stage reads. That is a multiple of 8.
template <class Stage>
struct result_block {
    void* memory;
    std::int64_t capacity;

    /// The bytes of one element of each result that comes before an operand.
    static constexpr std::int64_t bytes_before(int operand = Stage::operands::size) {
        std::int64_t bytes = 0;
        for (int i = 0; i < operand; ++i)
            if (Stage::operands::at[i].is == operand_data::tag::produced) bytes += size_of(Stage::operands::at[i].type);
        return bytes;
    }
    template <int Operand>
    TENSOROPS_INLINE auto* of() const {
        constexpr std::int64_t before = bytes_before(Operand);
        return reinterpret_cast<element_of<Stage::operands::at[Operand].type>*>(static_cast<char*>(memory) +
                                                                                before * capacity);
    }
    template <class... R>
    TENSOROPS_INLINE void put(std::int64_t i, R... results) const {
        for_each_produced<Stage>([&]<int I>() __attribute__((always_inline)) {
            constexpr operand_data operand = Stage::operands::at[I];
            of<I>()[i] = nth_of<element_of<operand.type>, operand.result>(results...);
        });
    }
};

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

    /// `emit` for an op that may have several results.
    void emit(const index& at, std::int64_t rows, std::int64_t columns, const result_block<Stage>& results,
              std::int64_t first, std::int64_t pitch) const {
        run_tiles_of<Stage>(b, at, rows, columns, [&](auto& t, std::int64_t r, std::int64_t c) {
            for_each_produced<Stage>([&]<int I>() {
                auto* elements = results.template of<I>() + first + r * pitch + c;
                t.at[I] = {reinterpret_cast<char*>(elements), pitch * std::int64_t{sizeof *elements}};
            });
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
        const int used = threads_for(executor.threads, saturating_multiply(this->size(), cost));
        const plane<type> direct = direct_store();
        const bool is_direct =
            direct.data != nullptr && (height == 1 || (direct.row_stride == width && width == extent(rank - 1)));
        detail::for_each_tile<Stage>(
            executor, b, used, {height, width}, [&](const index& at, std::int64_t rows, std::int64_t columns) {
                alignas(64) type elements[capacity];
                std::int64_t row = 0;
                for (int k = 0; k < rank - 1; ++k) row = row * extent(k) + at.at[k];
                fill(at, rows, columns, is_direct ? direct.data + row * direct.row_stride + at.at[rank - 1] : elements);
                if (!is_direct) emit(at, rows, columns, elements, columns);
            });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
