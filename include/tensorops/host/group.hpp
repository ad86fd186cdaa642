// Runs a group of stages block by block, so that what passes between them stays in one thread's cache.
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
    std::int64_t rows = 0;           // along the group's axes
    std::int64_t result_rows = 0;    // of its kernel op
    std::int64_t repeated_bytes = 0; // that its kernel op prepares in the same way for every block
    bool may_run_once = false;
    std::int64_t kept_bytes = 0;

    template <class Stage>
    __attribute__((noinline)) void measure_op(const typename Stage::binding& b) {
        result_rows = loop_product<Stage, 0, Stage::rank - 1>(b);
        with_op_inputs<Stage>(b, [&](const auto&... inputs) {
            using op = tuned_op_of<host, Stage>;
            if constexpr (requires { op::template repeated_bytes<Stage>(inputs...); })
                repeated_bytes = op::template repeated_bytes<Stage>(inputs...);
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
        if (m.repeated_bytes == 0 || m.rows != rows || m.result_rows < rows) continue;
        const std::int64_t each = m.result_rows / rows;
        const std::int64_t least = saturating_multiply(m.repeated_bytes / row_bytes, each);
        wanted = larger(
            wanted,
            divide_up(larger(smaller(least, tuning::product_block_rows.max), tuning::product_block_rows.min), each));
    }
    grid.cut(wanted);
    if (grid.blocks < tuning::least_blocks) grid.blocks = 1;
    for (int i = 0; i < count && grid.blocks != 1 && grid.along > 1; ++i) {
        group_member& m = members[i];
        if (m.rows == rows && m.result_rows >= rows &&
            m.result_rows / rows * grid.rows < tuning::product_block_rows.max)
            m.kept_bytes = m.repeated_bytes;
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

/// Group `Group` of a schedule. By blocks, its scratch holds the members' hoisted values, and then for each thread the
/// block's buffers, what the members keep, and their own scratch.
template <class Host, class Scheduled, group_id Group>
class stage_group {
    using call_type = call<typename Scheduled::traced>;
    static constexpr group_plan plan = Scheduled::schedule.groups[Group];
    static constexpr int count = plan.stages.count;
    template <int I>
    using member = routed_stage<Host, Scheduled, plan.stages.first + I>;

    struct blocking {
        block_grid grid;
        group_member members[count];
        std::int64_t bytes; // of the block's buffers
    };

    struct sharing {
        Host each;
        int threads = 1;
        std::int64_t hoisted = 0, kept = 0, scratch = 0, scratch_ahead = 0;
    };

public:
    static bool runs_by_blocks(const call_type& c) { return cut(c, false).grid.blocks != 1; }

    static __attribute__((noinline)) std::int64_t scratch_bytes(const Host& executor, const call_type& c, bool hoists) {
        const blocking cuts = cut(c, hoists);
        const sharing shares = share(executor, c, cuts);
        return saturating_add(shares.hoisted, larger(shares.scratch_ahead,
                                                     saturating_multiply(shares.threads, thread_bytes(cuts, shares))));
    }

    static __attribute__((noinline)) void run(const Host& executor, const call_type& c, const frame& outer,
                                              void* scratch, bool hoists) {
        const blocking cuts = cut(c, hoists);
        const sharing shares = share(executor, c, cuts);
        void* after_hoisted = past(scratch, shares.hoisted);
        frame in = outer;
        in.of_detour = scratch;
        if (cuts.grid.blocks != 1)
            for_each_part(cuts, in, [&]<class Stage, bool IsLast>(const group_member&, const frame& own) {
                if constexpr (!IsLast) Stage::run(executor, c, own, after_hoisted);
            });
        share_out(shares.threads, cuts.grid.blocks, [&](int thread, std::int64_t first, std::int64_t last) {
            frame own = in;
            own.of_block = past(after_hoisted, thread * thread_bytes(cuts, shares));
            for (std::int64_t i = first; i < last; ++i) run_block(c, cuts, shares, own, i, i == first);
        });
    }

    static void describe(const Host& executor, const call_type& c, const frame& /*outer*/, bool hoists,
                         call_notes& notes) {
        const blocking cuts = cut(c, hoists);
        const sharing shares = share(executor, c, cuts);
        const row_block block = block_of(cuts, 0);
        for_each_index<count>(
            [&]<int I>() { member<I>::describe(shares.each, c, {.block = block.entries}, hoists, notes); });
        std::string& text = notes.groups[Group];
        if (cuts.grid.blocks == 1) return void(text += "as one block");
        append_number(text, cuts.grid.blocks);
        append_number(text += " blocks of ", cuts.grid.rows);
        append_number(text += " rows, threads up to ", shares.threads);
    }

private:
    static row_block block_of(const blocking& cuts, std::int64_t number) {
        return cuts.grid.blocks == 1 ? row_block{} : cuts.grid[number];
    }
    static std::int64_t thread_bytes(const blocking& cuts, const sharing& shares) {
        return saturating_add(saturating_add(cuts.bytes, shares.kept), shares.scratch);
    }

    /// Calls `f<Stage, IsLast>(member, frame)` on each stage of each member's course.
    template <class F>
    static TENSOROPS_INLINE void for_each_part(const blocking& cuts, frame in, F f) {
        for_each_index<count>([&]<int I>() __attribute__((always_inline)) {
            member<I>::follow(cuts.members[I].taken, [&]<class Part, int Number, bool IsLast>() {
                f.template operator()<single_stage<Host, Part, Number>, IsLast>(cuts.members[I], in);
            });
            in.of_detour = past(in.of_detour, cuts.members[I].taken.bytes);
        });
    }

    static __attribute__((noinline)) blocking cut(const call_type& c, bool hoists) {
        blocking cuts{};
        [&]<int... Axis, int... I>(std::integer_sequence<int, Axis...>, std::integer_sequence<int, I...>) {
            const auto found = c.template evaluate<Scheduled, Scheduled::schedule.boxes[plan.extents].at[Axis]...,
                                                   Scheduled::schedule.stage_at(plan.stages.first + I).rows...>();
            cuts.grid = {.rank = sizeof...(Axis), .extents = {found[Axis]...}};
            for (int i = 0; i < count; ++i) cuts.members[i].rows = found[sizeof...(Axis) + static_cast<std::size_t>(i)];
        }(std::make_integer_sequence<int, Scheduled::schedule.boxes[plan.extents].rank>{},
          std::make_integer_sequence<int, count>{});
        for_each_index<count>([&]<int I>() {
            using planned = single_stage<Host, Scheduled, plan.stages.first + I>;
            constexpr bool may_run_once = Scheduled::schedule.stage_at(plan.stages.first + I).may_run_once;
            group_member& m = cuts.members[I];
            m.taken = member<I>::choose(c, hoists);
            m.may_run_once = may_run_once;
            if constexpr (planned::stage::loops.has_kernel_op())
                m.measure_op<typename planned::stage>(planned::bind(c, {}));
        });
        plan_blocks(cuts.grid, c.template evaluate<Scheduled, plan.bytes>()[0], cuts.members, count);
        cuts.bytes = c.template evaluate<Scheduled, plan.bytes>(block_of(cuts, 0).entries)[0];
        return cuts;
    }

    template <class Stage>
    static Host executor_for(const blocking& cuts, const Host& each, const group_member& m) {
        if constexpr (Stage::stage::loops.has_kernel_op())
            return each;
        else
            return with_share_of_caches(each, cuts.grid.blocks, &m == cuts.members + count - 1);
    }

    static __attribute__((noinline)) sharing share(const Host& executor, const call_type& c, const blocking& cuts) {
        const bool is_whole = cuts.grid.blocks == 1;
        sharing shares{.each = executor,
                       .threads = is_whole ? 1 : threads_for_blocks(executor.threads, cuts.grid.blocks, cuts.bytes)};
        if (shares.threads != 1) shares.each.threads = 1;
        for (const group_member& m : cuts.members) {
            shares.hoisted = saturating_add(shares.hoisted, m.taken.bytes);
            shares.kept = saturating_add(shares.kept, m.kept_bytes);
        }
        // A shorter last block may be run by another method, which needs more.
        for (int end = 0; end < (is_whole ? 1 : 2); ++end) {
            const row_block block = block_of(cuts, end * (cuts.grid.blocks - 1));
            for_each_part(
                cuts, {.block = block.entries}, [&]<class Stage, bool IsLast>(const group_member& m, const frame& in) {
                    const bool is_ahead = !IsLast && !is_whole;
                    std::int64_t& most = is_ahead ? shares.scratch_ahead : shares.scratch;
                    most = larger(most, Stage::scratch_bytes(
                                            is_ahead ? executor : executor_for<Stage>(cuts, shares.each, m), c, in));
                });
        }
        shares.scratch = saturating_add(shares.scratch, 63) / 64 * 64;
        return shares;
    }

    static __attribute__((noinline)) void run_block(const call_type& c, const blocking& cuts, const sharing& shares,
                                                    frame in, std::int64_t number, bool is_first) {
        const row_block block = block_of(cuts, number);
        in.block = block.entries;
        void* kept = past(in.of_block, cuts.bytes);
        void* scratch = past(kept, shares.kept);
        for_each_part(cuts, in, [&]<class Stage, bool IsLast>(const group_member& m, const frame& own) {
            if (cuts.grid.blocks != 1 && (!IsLast || (m.rows == 1 && !is_first))) return;
            if (is_first && m.kept_bytes != 0) __builtin_memset(kept, 0, tuning::cache_line);
            Stage::run(executor_for<Stage>(cuts, shares.each, m), c, own, scratch, m.kept_bytes != 0 ? kept : nullptr);
            kept = past(kept, m.kept_bytes);
        });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
