// The tuned loop nest of embedding_bag: a bag is accumulated in registers while later rows are prefetched.
#pragma once

#include <tensorops/host/ops/job.hpp>
#include <tensorops/op/embedding_bag.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Some columns of a table whose elements are stored as `S` and accumulated as `T`.
template <class Bound, class T, class S>
struct bag_rows {
    const S* elements;
    std::int64_t rows, pitch, step, columns;
    bool prefetches;

    template <class Members>
    TENSOROPS_INLINE void reduce(T* out, const Members& members) const {
        constexpr op::embedding_bag op = Bound::get();
        std::int64_t count = members.last - members.first;
        for (std::int64_t i = members.first; op.padding_index && i < members.last; ++i)
            count -= op.takes(members.row(i), rows) ? 0 : 1;
        const bool finishes = op.mode == bag::mean || count == 0;
        // A bag of one block is finished as it is written, so that dividing overlaps with the next loads.
        const bool is_short = members.last - members.first <= bag_block;
        alignas(64) T later[tuning::op_tile_elements];
        std::int64_t i = members.first;
        do {
            reduce_block(i == members.first ? out : later, members, i, smaller(i + bag_block, members.last),
                         finishes && is_short ? count : unfinished);
            if (i != members.first)
                map(out, [&](simd<T> x, std::int64_t c, int lanes) { return op.combine(x, read(later + c, lanes)); });
        } while ((i += bag_block) < members.last);
        if (finishes && !is_short)
            map(out, [&](simd<T> x, std::int64_t /*c*/, int /*lanes*/) { return op.finish(x, count); });
    }

private:
    /// As many accumulators as leave registers for the rest.
    static constexpr int widest = 32 / sizeof(T);
    /// In place of the count of rows that totals are finished with.
    static constexpr std::int64_t unfinished = -1;
    static constexpr std::int64_t long_rows = tuning::long_bag_rows;

    template <class Element>
    static TENSOROPS_INLINE simd<T> read(const Element* from, int lanes) {
        return lanes == simd_lanes ? load(from) : load(from, lanes);
    }
    static TENSOROPS_INLINE void write(T* to, simd<T> x, int lanes) {
        lanes == simd_lanes ? store(to, x) : store(to, x, lanes);
    }

    template <class F>
    TENSOROPS_INLINE void map(T* out, F f) const {
        for (std::int64_t c = 0; c < columns; c += simd_lanes) {
            const int lanes = static_cast<int>(smaller<std::int64_t>(columns - c, simd_lanes));
            write(out + c, f(read(out + c, lanes), c, lanes), lanes);
        }
    }

    template <class Members>
    TENSOROPS_INLINE void reduce_block(T* out, const Members& members, std::int64_t first, std::int64_t last,
                                       std::int64_t count) const {
        if (step != 1 || columns < simd_lanes) {
            const int lanes = step == 1 ? static_cast<int>(columns) : 1;
            for (std::int64_t c = 0; c < columns; c += lanes)
                accumulate<1>(out + c, c * step, members, first, last, count, false, lanes);
        } else if (columns > 4 * widest * simd_lanes) {
            // Long rows are read from end to end, a few at a time, which is the order that memory is quickest in.
            const std::int64_t whole = columns - columns % (widest * simd_lanes);
            for (std::int64_t i = first; i == first || i < last; i += long_rows)
                for (std::int64_t c = 0; c < whole; c += widest * simd_lanes)
                    accumulate<widest>(out + c, c, members, i, smaller(i + long_rows, last),
                                       i + long_rows < last ? unfinished : count, i != first);
            cover<widest>(out, whole, members, first, last, count);
        } else {
            cover<widest>(out, 0, members, first, last, count);
        }
    }

    /// The columns from `c` on, in as few trips as possible: a last one that would be short overlaps the one before.
    template <int Width, class Members>
    TENSOROPS_INLINE void cover(T* out, std::int64_t c, const Members& members, std::int64_t first, std::int64_t last,
                                std::int64_t count) const {
        constexpr std::int64_t size = Width * simd_lanes;
        for (; columns >= size && columns - c > (Width == 1 ? 0 : size / 2); c += size)
            accumulate<Width>(out + smaller(c, columns - size), smaller(c, columns - size), members, first, last, count,
                              false);
        if constexpr (Width > 1)
            if (c < columns) cover<Width / 2>(out, c, members, first, last, count);
    }

    /// `Width` vectors at `offset` of each member's row. A single vector may have fewer lanes.
    template <int Width, class Members>
    TENSOROPS_INLINE void accumulate(T* out, std::int64_t offset, const Members& members, std::int64_t first,
                                     std::int64_t last, std::int64_t count, bool resumes,
                                     int lanes = simd_lanes) const {
        constexpr op::embedding_bag op = Bound::get();
        simd<T> total[Width];
#pragma GCC unroll 8
        for (int u = 0; u < Width; ++u) total[u] = resumes ? load(out + u * simd_lanes) : op.identity<simd<T>>();
        auto include = [&](simd<T>* into, std::int64_t i) __attribute__((always_inline)) {
            if (op.padding_index && !op.takes(members.row(i), rows)) return;
            const S* row = elements + offset + members.row(i) * pitch;
#pragma GCC unroll 8
            for (int u = 0; u < Width; ++u)
                into[u] = op.include(into[u], read(row + u * simd_lanes, lanes), members, i);
        };
        const std::int64_t distance = tuning::bag_prefetch_rows(columns * std::int64_t{sizeof(S)});
        const bool fetches = prefetches && (offset == 0 || columns * sizeof(S) < tuning::followed_row_bytes);
        std::int64_t i = first;
        for (const std::int64_t end = fetches ? smaller(last, members.readable - distance) : 0; i < end; ++i) {
            const auto ahead = reinterpret_cast<std::uintptr_t>(elements + offset + members.row(i + distance) * pitch);
            for (std::size_t byte = 0; byte < Width * simd_lanes * sizeof(S); byte += 64) prefetch_line(ahead + byte);
            if (pitch * sizeof(S) % 64 != 0) prefetch_line(ahead + Width * simd_lanes * sizeof(S) - 1);
            include(total, i);
        }
        if constexpr (Width <= widest / 4) {
            // Too few sums to hide the latency of an addition, so alternate members have their own.
            simd<T> other[Width];
            for (simd<T>& each : other) each = op.identity<simd<T>>();
#pragma GCC unroll 2
            for (; i + 1 < last; i += 2) {
                include(total, i);
                include(other, i + 1);
            }
            for (int u = 0; u < Width; ++u) total[u] = op.combine(total[u], other[u]);
            if (i < last) include(total, i);
        } else {
#pragma GCC unroll 2
            for (; i < last; ++i) include(total, i);
        }
        if (count != unfinished) {
#pragma GCC unroll 8
            for (int u = 0; u < Width; ++u) total[u] = op.finish(total[u], count);
        }
#pragma GCC unroll 8
        for (int u = 0; u < Width; ++u) write(out + u * simd_lanes, total[u], lanes);
    }
};

template <>
struct tuned_op<host, op::embedding_bag> {
    template <class Stage, class... Inputs>
    static const char* method(const Inputs&... /*inputs*/) {
        return "bags in registers";
    }

    template <class Bound, class Job, class Table, class Indices, class... Rest>
    static void run(const Job& job, const Table& table, const Indices& indices, const Rest&... rest) {
        using T = typename Job::type;
        const bool prefetches = table.size() * std::int64_t{sizeof *table.data()} > tuning::prefetched_table_bytes;
        const std::int64_t members = Indices::rank() == 2 ? indices.size()
                                                          : members_of(job.extent(0) - 1, indices, rest...).last -
                                                                members_of(0, indices, rest...).first;
        job.for_each_tile(1 + members / job.extent(0), [&](const typename Job::index& at, std::int64_t bags,
                                                           std::int64_t columns, T* out) {
            const auto* first = table.data() + (table.extent(0) == 0 ? 0 : at.at[1] * table.stride(1));
            const bag_rows<Bound, T, typename Table::value_type> rows{.elements = first,
                                                                      .rows = table.extent(0),
                                                                      .pitch = table.stride(0),
                                                                      .step = table.stride(1),
                                                                      .columns = columns,
                                                                      .prefetches = prefetches};
            for (std::int64_t r = 0; r < bags; ++r)
                rows.reduce(out + r * columns, members_of(at.at[0] + r, indices, rest...));
        });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
