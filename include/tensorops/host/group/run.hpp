// Runs a group of stages block by block, so that what passes between them stays in one thread's cache.
#pragma once

#include <tensorops/host/group/plan.hpp>
#include <tensorops/host/group/sums.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Group `Group` of a schedule. By blocks, its scratch holds the members' hoisted values, the sums of each run of
/// blocks, and then for each thread the block's buffers, what the members keep, and their own scratch.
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
        std::int64_t hoisted = 0, sums = 0, kept = 0, scratch = 0, scratch_ahead = 0;
    };

public:
    static bool runs_by_blocks(const call_type& c) { return cut(c, false).grid.blocks != 1; }

    static __attribute__((noinline)) std::int64_t scratch_bytes(const Host& executor, const call_type& c, bool hoists) {
        const blocking cuts = cut(c, hoists);
        const sharing shares = share(executor, c, cuts);
        return saturating_add(
            shared_bytes(cuts, shares),
            larger(shares.scratch_ahead, saturating_multiply(shares.threads, thread_bytes(cuts, shares))));
    }

    static __attribute__((noinline)) void run(const Host& executor, const call_type& c, const frame& outer,
                                              void* scratch, bool hoists) {
        const blocking cuts = cut(c, hoists);
        const sharing shares = share(executor, c, cuts);
        void* after_hoisted = past(scratch, shared_bytes(cuts, shares));
        auto* sums = static_cast<double*>(past(scratch, shares.hoisted));
        frame in = outer;
        in.of_detour = scratch;
        if (cuts.grid.blocks != 1)
            for_each_part(cuts, in, [&]<class Stage, bool IsLast>(const group_member&, const frame& own) {
                if constexpr (!IsLast) Stage::run(executor, c, own, after_hoisted);
            });
        share_out(executor, shares.threads, cuts.grid.runs(), [&](int thread, std::int64_t first, std::int64_t last) {
            frame own = in;
            own.of_block = past(after_hoisted, thread * thread_bytes(cuts, shares));
            for (std::int64_t i = first * cuts.grid.run; i < smaller(last * cuts.grid.run, cuts.grid.blocks); ++i)
                run_block(c, cuts, shares, own, sums, i, i == first * cuts.grid.run);
        });
        if constexpr (plan.summed_bytes != 0)
            for_each_part(cuts, in, [&]<class Stage, bool>(const group_member& m, const frame& own) {
                if constexpr (Stage::sums_rows)
                    if (m.kept_bytes != 0) {
                        block_sums<typename Stage::stage>::finish(Stage::bind(c, own), sums, cuts.grid.runs(),
                                                                  shares.sums);
                        sums += m.kept_bytes / 8;
                    }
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
    static std::int64_t shared_bytes(const blocking& cuts, const sharing& shares) {
        return saturating_add(shares.hoisted, saturating_multiply(cuts.grid.runs(), shares.sums * 8));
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
            if constexpr (planned::sums_rows)
                m.sums = block_sums<typename planned::stage>::elements(planned::bind(c, {}));
        });
        const auto [own_bytes, summed_bytes] = c.template evaluate<Scheduled, plan.bytes, plan.summed_bytes>();
        plan_blocks(cuts.grid, larger(own_bytes, summed_bytes), cuts.members, count);
        cuts.bytes = c.template evaluate<Scheduled, plan.bytes>(block_of(cuts, 0).entries)[0];
        return cuts;
    }

    template <class Stage>
    static Host executor_for(const blocking& cuts, const Host& each, const group_member& m) {
        bool is_last = true;
        for (const group_member* later = &m + 1; later != cuts.members + count; ++later)
            is_last = is_last && later->sums != 0;
        if constexpr (Stage::stage::loops.has_kernel_op() || Stage::sums_rows)
            return each;
        else
            return with_share_of_caches(each, cuts.grid.blocks, is_last);
    }

    static __attribute__((noinline)) sharing share(const Host& executor, const call_type& c, const blocking& cuts) {
        const bool is_whole = cuts.grid.blocks == 1;
        sharing shares{.each = executor,
                       .threads = is_whole ? 1 : threads_for_blocks(executor.threads, cuts.grid.runs(), cuts.bytes)};
        if (shares.threads != 1) shares.each.threads = 1;
        for (const group_member& m : cuts.members) {
            shares.hoisted = saturating_add(shares.hoisted, m.taken.bytes);
            shares.kept = saturating_add(shares.kept, m.kept_bytes);
            if (m.sums != 0) shares.sums += m.kept_bytes / 8;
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
                                                    frame in, double* sums, std::int64_t number, bool is_first) {
        const row_block block = block_of(cuts, number);
        in.block = block.entries;
        void* kept = past(in.of_block, cuts.bytes);
        void* scratch = past(kept, shares.kept);
        sums += number / cuts.grid.run * shares.sums;
        for_each_part(cuts, in, [&]<class Stage, bool IsLast>(const group_member& m, const frame& own) {
            if (cuts.grid.blocks != 1 && (!IsLast || (m.rows == 1 && !is_first))) return;
            if constexpr (Stage::sums_rows) {
                if (m.kept_bytes != 0) {
                    using summed = block_sums<typename Stage::stage>;
                    auto b = Stage::bind(c, own);
                    summed::redirect(b, kept);
                    Stage::code::template run<typename Stage::stage>(shares.each, b, scratch,
                                                                     static_cast<void*>(nullptr));
                    summed::add(b, sums, number % cuts.grid.run == 0);
                    sums += m.kept_bytes / 8;
                    kept = past(kept, m.kept_bytes);
                    return;
                }
            }
            if (is_first && m.kept_bytes != 0) __builtin_memset(kept, 0, tuning::cache_line);
            Stage::run(executor_for<Stage>(cuts, shares.each, m), c, own, scratch, m.kept_bytes != 0 ? kept : nullptr);
            kept = past(kept, m.kept_bytes);
        });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
