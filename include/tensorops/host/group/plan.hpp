// Chooses how a stage group runs in one call: its blocks, what its members keep, and how threads share it.
#pragma once

#include <tensorops/execute/course.hpp>
#include <tensorops/execute/tuned_op.hpp>
#include <tensorops/host/threads.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A group's rows, cut into blocks. Each has one index of the axes before `axis`, and all of those after it.
struct block_grid {
    int rank = 0;
    std::int64_t extents[max_rank]{};
    int axis = 0;
    std::int64_t length = 0; // of a block along that axis
    std::int64_t along = 1;  // the blocks along it
    std::int64_t rows = 0;   // in a block
    std::int64_t blocks = 1;
    std::int64_t run = 1; // the blocks that one thread takes in turn

    std::int64_t runs() const { return divide_up(blocks, run); }

    void cut(std::int64_t wanted_rows) {
        std::int64_t inner = 1;
        for (axis = rank - 1; axis > 0 && extents[axis] <= wanted_rows / inner; --axis) inner *= extents[axis];
        // Equal parts, so that the last is not a sliver.
        length = divide_up(extents[axis], larger<std::int64_t>(extents[axis] / divide_up(wanted_rows, inner), 1));
        if (inner == 1) length = divide_up(length, tuning::block_row_unit(length)) * tuning::block_row_unit(length);
        length = smaller(length, extents[axis]);
        blocks = along = divide_up(extents[axis], length);
        for (int k = 0; k < axis; ++k) blocks *= extents[k];
        rows = length * inner;
    }

    __attribute__((noinline)) row_block operator[](std::int64_t number) const {
        row_block block;
        std::int64_t* count = block.entries + row_block::count_entry;
        block.entries[row_block::room_entry] = rows;
        block.entries[axis] = number % along * length;
        count[axis] = smaller(length, extents[axis] - block.entries[axis]);
        for (int k = axis + 1; k < rank; ++k) count[k] = extents[k];
        number /= along;
        for (int k = axis - 1; k >= 0; number /= extents[k--]) {
            block.entries[k] = number % extents[k];
            count[k] = 1;
        }
        return block;
    }
};

/// What a stage of a group is like in one call.
struct group_member {
    course taken{};
    std::int64_t rows = 0;        // along the group's axes
    std::int64_t result_rows = 0; // of its kernel op
    repeated_input repeated{};
    bool may_run_once = false;
    std::int64_t kept_bytes = 0;
    std::int64_t sums = 0; // the elements of its results, if it sums the rows

    template <class Stage>
    __attribute__((noinline)) void measure_op(const typename Stage::binding& b) {
        result_rows = loop_product<Stage, 0, Stage::rank - 1>(b);
        with_op_inputs<Stage>(b, [&](const auto&... inputs) {
            using op = tuned_op_of<host, Stage>;
            if constexpr (requires { op::template repeated<Stage>(inputs...); })
                repeated = op::template repeated<Stage>(inputs...);
        });
    }

    /// Whether it can run by the blocks of a group of so many rows. Fewer of its own are broadcast.
    bool suits(std::int64_t group_rows) const {
        return taken.detour != detour_kind::general && (rows == group_rows || (may_run_once && rows == 1));
    }
};

/// Cuts a group into blocks, or leaves it as one. This depends on the extents alone, and so the results do too.
__attribute__((noinline)) inline void plan_blocks(block_grid& grid, std::int64_t whole_bytes, group_member* members,
                                                  int count) {
    std::int64_t rows = 1;
    for (int k = 0; k < grid.rank; ++k) rows = saturating_multiply(rows, grid.extents[k]);
    if (rows == 0 || rows == INT64_MAX || whole_bytes < tuning::least_blocks * tuning::group_block_bytes) return;
    const std::int64_t row_bytes = larger<std::int64_t>(whole_bytes / rows, 1);
    std::int64_t wanted = larger<std::int64_t>(tuning::group_block_bytes / row_bytes, 1);
    for (const group_member& m : list_view<group_member>{members, count}) {
        if (!m.suits(rows)) return;
        if (m.sums != 0) wanted = larger(wanted, tuning::least_summed_rows);
        if (m.repeated.bytes == 0 || m.rows != rows || m.result_rows < rows) continue;
        const std::int64_t each = m.result_rows / rows;
        const std::int64_t least = saturating_multiply(m.repeated.bytes / row_bytes, each);
        wanted = larger(
            wanted,
            divide_up(larger(smaller(least, tuning::product_block_rows.max), tuning::product_block_rows.min), each));
    }
    grid.cut(wanted);
    if (grid.blocks < tuning::least_blocks) grid.blocks = 1;
    for (int i = 0; i < count && grid.blocks != 1; ++i) {
        if (members[i].sums == 0) continue;
        members[i].kept_bytes = divide_up<std::int64_t>(members[i].sums, 8) * 64;
        grid.run = divide_up(grid.blocks, tuning::summed_runs);
    }
    for (int i = 0; i < count && grid.blocks != 1 && grid.along > 1; ++i) {
        group_member& m = members[i];
        if (m.repeated.is_prepared && m.rows == rows && m.result_rows >= rows &&
            m.result_rows / rows * grid.rows < tuning::product_block_rows.max)
            m.kept_bytes = m.repeated.bytes;
    }
}

/// How many threads share the blocks. With one, they share each stage of each block instead.
inline int threads_for_blocks(int available, std::int64_t blocks, std::int64_t block_bytes) {
    const std::int64_t rounds = divide_up<std::int64_t>(blocks, available);
    // Sharing a stage loses about a tenth to waiting and to moving data between caches, and more if it is small.
    const std::int64_t per_stage = smaller<std::int64_t>(available, block_bytes / tuning::shared_block_bytes);
    const bool shares_stages = 10 * per_stage * rounds > 11 * blocks;
    return shares_stages ? 1 : static_cast<int>(smaller<std::int64_t>(available, blocks));
}

/// A stage judges by its own size whether its data is in cache, so it is given a block's share of each cache. Only the
/// last of a group may stream, since the others' results are read at once.
__attribute__((noinline)) inline host with_share_of_caches(host each, std::int64_t blocks, bool is_last) {
    each.caches.l2 = larger<std::int64_t>(tuning::l2(each) / blocks, 1);
    if (is_last) each.caches.l3 = larger<std::int64_t>(tuning::l3(each) / blocks, 1);
    return each;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
