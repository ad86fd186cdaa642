// The tuned loop nest of embedding_bag: a bag is accumulated in registers while later rows are prefetched.
#pragma once

#include <tensorops/host/kernel.hpp>
#include <tensorops/op/embedding_bag.hpp>

namespace tensorops::detail {
inline namespace TENSOROPS_ABI {

template <>
struct host_nest<op::embedding_bag> {
    static constexpr const char* name = "bags in registers";

    template <class Bound, class Job, class Table, class Indices, class... Rest>
    static void run(const Job& job, const Table& table, const Indices& indices, const Rest&... rest) {
        job.for_each_tile(1 + indices.size() / job.extent(0), [&](const typename Job::index& at, std::int64_t rows,
                                                                  std::int64_t columns, typename Job::type* out) {
            for (std::int64_t r = 0; r < rows; ++r, out += columns) {
                const auto members = members_of(at.at[0] + r, indices, rest...);
                constexpr int wide = 8 * simd_lanes * 4 / sizeof(typename Job::type);
                std::int64_t c = 0;
                if (table.stride(1) == 1) {
                    for (; c + wide <= columns; c += wide)
                        reduce_bag<Bound, wide / simd_lanes>(out + c, table, at.at[1] + c, members, simd_lanes);
                    for (; c + 2 * simd_lanes <= columns; c += 2 * simd_lanes)
                        reduce_bag<Bound, 2>(out + c, table, at.at[1] + c, members, simd_lanes);
                }
                for (const std::int64_t step = table.stride(1) == 1 ? simd_lanes : 1; c < columns; c += step)
                    reduce_bag<Bound, 1>(out + c, table, at.at[1] + c, members,
                                         static_cast<int>(smaller(step, columns - c)));
            }
        });
    }

private:
    /// How many indices ahead rows are prefetched.
    static constexpr std::int64_t distance = 24;

    /// `Width` vectors of one bag from `column` on. A single vector may have only `count` lanes.
    template <class Bound, int Width, class T, class Table, class Members>
    static TENSOROPS_INLINE void reduce_bag(T* out, const Table& table, std::int64_t column, const Members& members,
                                            int count) {
        using S = typename Table::value_type;
        constexpr op::embedding_bag op = Bound::get();
        const std::int64_t rows = table.extent(0);
        const std::int64_t pitch = table.stride(0);
        const S* elements = rows == 0 ? nullptr : &table(0, column);
        std::int64_t taken = 0;
        std::int64_t i = members.first;
        do {
            const bool is_first = i == members.first;
            simd<T> block[Width];
            for (simd<T>& each : block) each = op.identity<simd<T>>();
            for (const std::int64_t end = smaller(i + bag_block, members.last); i < end; ++i) {
                if (i + distance < members.readable)
                    for (std::size_t byte = 0; byte < Width * simd_lanes * sizeof(S); byte += 64)
                        __builtin_prefetch(reinterpret_cast<const char*>(elements + members.row(i + distance) * pitch) +
                                           byte);
                if (op.padding_index && !op.takes(members.row(i), rows)) continue;
                const S* row = elements + members.row(i) * pitch;
#pragma GCC unroll 8
                for (int u = 0; u < Width; ++u)
                    block[u] = op.include(
                        block[u], Width == 1 && count != simd_lanes ? load(row, count) : load(row + u * simd_lanes),
                        members, i);
                ++taken;
            }
#pragma GCC unroll 8
            for (int u = 0; u < Width; ++u) {
                const bool partial = Width == 1 && count != simd_lanes;
                if (!is_first) block[u] = op.combine(partial ? load(out, count) : load(out + u * simd_lanes), block[u]);
                if (i >= members.last) block[u] = op.finish(block[u], taken);
                partial ? store(out, block[u], count) : store(out + u * simd_lanes, block[u]);
            }
        } while (i < members.last);
    }
};

} // namespace TENSOROPS_ABI
} // namespace tensorops::detail
