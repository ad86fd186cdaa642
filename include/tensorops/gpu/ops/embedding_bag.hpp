// The kernel for embedding_bag: a thread sums one pack of columns over a bag's rows, several rows in flight at a time.
#pragma once

#include <tensorops/gpu/kernels/reduce.hpp>
#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/op/embedding_bag.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

template <class Bound, int Width>
struct bag_body {
    static constexpr int most_threads = block_threads;

    loop_span<0, 2, divider> packs; // of the result
    int across_bits;                // the other threads of a block share the rows of long bags

    template <class Emitter, class Table, class... Rest>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Table& table, const Rest&... rest) const {
        using T = typename Emitter::type;
        constexpr op::embedding_bag op = Bound::get();
        const column_team team(across_bits);
        const auto p = packs.locate(point<std::int64_t, 2>{{}, true}, (block << across_bits) + team.column);
        T totals[Width];
        TENSOROPS_UNROLL
        for (T& total : totals) total = op.template identity<T>();
        std::int64_t taken = 0;
        if (p.valid) taken = include_rows(totals, table, p.at[1] * Width, members_of(p.at[0], rest...), team);

        taken = team.reduce<counting>(taken);
        TENSOROPS_UNROLL
        for (T& total : totals) total = op.finish(team.reduce<merging>(total), taken);
        if (p.valid && team.rank == 0) out.emit({p.at[0], p.at[1] * Width}, totals);
    }

private:
    static constexpr int batch = 8;

    struct counting {
        static constexpr std::int64_t combine(std::int64_t a, std::int64_t b) { return a + b; }
    };
    struct merging {
        template <class T>
        static constexpr T combine(T a, T b) {
            constexpr op::embedding_bag op = Bound::get();
            return op.combine(a, b);
        }
    };

    /// Returns how many rows took part.
    template <class T, class Table, class Members>
    static TENSOROPS_DEVICE std::int64_t include_rows(T (&totals)[Width], const Table& table, std::int64_t column,
                                                      const Members& members, const column_team& team) {
        constexpr op::embedding_bag op = Bound::get();
        std::int64_t taken = 0;
        // Refused offsets can be anything.
        std::int64_t first = smaller(members.first, members.last) + team.rank;
        while (first < members.last) {
            T block[Width];
            TENSOROPS_UNROLL
            for (T& each : block) each = op.template identity<T>();
            TENSOROPS_KEEP_LOOP
            for (int done = 0; done < bag_block && first < members.last; done += batch, first += batch * team.size) {
                std::int64_t rows[batch];
                pack<typename Table::value_type, Width> loaded[batch]{};
                // Reading the last index again, in place of a branch, lets all these loads overlap.
                TENSOROPS_UNROLL
                for (int k = 0; k < batch; ++k) rows[k] = members.row(smaller(first + k * team.size, members.last - 1));
                // Waiting for an index after a row's load has begun would wait for that row too.
                TENSOROPS_UNROLL
                for (std::int64_t& row : rows) row = pinned(row);
                bool takes[batch];
                TENSOROPS_UNROLL
                for (int k = 0; k < batch; ++k)
                    takes[k] = op.takes(rows[k], table.extent(0)) & (first + k * team.size < members.last);
                TENSOROPS_UNROLL
                for (int k = 0; k < batch; ++k)
                    if (takes[k]) loaded[k].load(&table(rows[k], column));
                TENSOROPS_UNROLL
                for (int k = 0; k < batch; ++k) {
                    if (!takes[k]) continue;
                    ++taken;
                    TENSOROPS_UNROLL
                    for (int i = 0; i < Width; ++i)
                        block[i] =
                            op.include(block[i], static_cast<T>(loaded[k].get(i)), members, first + k * team.size);
                }
            }
            TENSOROPS_UNROLL
            for (int i = 0; i < Width; ++i) totals[i] = op.combine(totals[i], block[i]);
        }
        return taken;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device

namespace tensorops::detail::inline TENSOROPS_ABI {

template <>
struct tuned_op<gpu, op::embedding_bag> {
    template <class Bound, class Job, class Table, class Indices, class... Rest>
    static void run(const Job& job, const Table& table, const Indices& indices, const Rest&... /*rest*/) {
        constexpr int width = 16 / sizeof(typename Table::value_type);
        const std::int64_t length = indices.size() / job.extent(0);
        if constexpr (!Table::bounds(1).is_static() || Table::bounds(1).min % width == 0)
            if (device::has_whole_packs<width>(table)) return launch<Bound, width>(job, length);
        launch<Bound, 1>(job, length);
    }

private:
    template <class Bound, int Width, class Job>
    static void launch(const Job& job, std::int64_t mean_length) {
        const std::int64_t extents[] = {job.extent(0), job.extent(1)};
        device::bag_body<Bound, Width> body{{extents, {1, Width}}, 0};
        const int across = device::block_threads / device::column_team_size(body.packs.items, mean_length / 4);
        body.across_bits = std::countr_zero(static_cast<unsigned>(across));
        job.launch("bags", Width, body, divide_up<std::int64_t>(body.packs.items, across));
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
