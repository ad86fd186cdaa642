// A member of a group that sums over the rows. It runs on each block, and its results are added up in f64: block after
// block within a run of them, and then run after run. Only the extents decide the runs.
#pragma once

#include <tensorops/execute/stage_access.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Stage>
struct block_sums {
    using binding = typename Stage::binding;

    /// Of all its stores together.
    static std::int64_t elements(binding b) {
        std::int64_t count = 0;
        for_each_store(b, [&]<class T>(void*&, std::int64_t first, std::int64_t size) { count = first + size; });
        return count;
    }

    /// Has the stage store to `room`, which has 8 bytes for each element.
    static void redirect(binding& b, void* room) {
        for_each_store(
            b, [&]<class T>(void*& to, std::int64_t first, std::int64_t) { to = static_cast<double*>(room) + first; });
    }

    static void add(binding& b, double* totals, bool starts) {
        for_each_store(b, [&]<class T>(void*& from, std::int64_t first, std::int64_t size) {
            add_run(totals + first, static_cast<const T*>(from), size, starts);
        });
    }

    static void finish(binding b, double* totals, std::int64_t runs, std::int64_t stride) {
        for_each_store(b, [&]<class T>(void*& to, std::int64_t first, std::int64_t size) {
            for (std::int64_t run = 1; run < runs; ++run)
                add_run(totals + first, totals + run * stride + first, size, false);
            for (std::int64_t i = 0; i < size; ++i) static_cast<T*>(to)[i] = static_cast<T>(totals[first + i]);
        });
    }

private:
    template <class T>
    static void add_run(double* __restrict totals, const T* __restrict terms, std::int64_t size, bool starts) {
        constexpr int unit = 8; // a constant count, which every compiler vectorises
        if (starts) __builtin_memset(totals, 0, static_cast<std::size_t>(size) * sizeof(double));
        const std::int64_t whole = size / unit * unit;
        for (std::int64_t i = 0; i < whole; i += unit)
            for (int k = 0; k < unit; ++k) totals[i + k] += terms[i + k];
        for (int k = 0; k < size % unit; ++k) totals[whole + k] += terms[whole + k];
    }

    template <class F>
    static void for_each_store(binding& b, F f) {
        const std::int64_t size = loop_product<Stage, 0, Stage::loops.kept>(b);
        std::int64_t first = 0;
        for_each_index<Stage::operands::size>([&]<int I>() {
            constexpr operand_data operand = Stage::operands::at[I];
            if constexpr (operand.is == operand_data::tag::store) {
                f.template operator()<element_of<operand.type>>(b.ports[operand.first_port].pointer, first, size);
                first += size;
            }
        });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
