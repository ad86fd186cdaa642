// Runs a stage with reductions.
//
// The groups are cut into blocks, small enough that a block's elements stay in cache from one sweep to the next. The
// reduced loops are cut into pieces, whose totals are combined pairwise. The pieces depend only on the extents, so the
// result is the same whether threads share the blocks or the pieces.
#pragma once

#include <tensorops/host/sweep/reduced_order.hpp>
#include <tensorops/host/sweep/tile.hpp>
#include <tensorops/host/threads.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Given>
class reduction_nest {
    using order = reduced_order<Given>;
    using Stage = typename order::stage; // NOLINT(readability-identifier-naming): as in the other nests
    using layout = host_layout<Stage>;
    using swept = typename layout::swept;
    using binding = typename Stage::binding;
    using tile_type = tile<layout::entries>;
    static constexpr bool by_rows = layout::reduces_rows;
    static constexpr int group_loop = Stage::loops.kept - 1;
    static constexpr int last_loop = Stage::rank - 1;
    static constexpr int reductions = swept::reductions::size;

    template <int R>
    using reducer_at = reducer_of<swept, R, simd<float>>;

    static constexpr std::int64_t bytes_of_spills(bool per_element) {
        std::int64_t bytes = 0;
        for (const spill_data& c : swept::spills::all()) bytes += c.per_element == per_element ? size_of(c.type) : 0;
        return bytes;
    }
    static constexpr std::int64_t kept_bytes = bytes_of_spills(true);
    static constexpr bool rereads = layout::rereads;
    static constexpr std::int64_t lane_bytes = []<int... R>(std::integer_sequence<int, R...>) {
        return larger<std::int64_t>(
            (sizeof(typename reducer_at<R>::accumulator) + ... + 0) / simd_lanes + bytes_of_spills(false) / 2, 4);
    }(std::make_integer_sequence<int, reductions>{});
    /// A block's totals are on the stack, so wide accumulators make for narrow blocks.
    static constexpr int max_groups =
        smaller(by_rows ? tuning::reduced_rows(lane_bytes)
                        : larger(static_cast<int>(tuning::totals_bytes / lane_bytes) / 64 * 64, 64),
                layout::capacity);
    /// Kept values up to this size are on the stack.
    static constexpr std::int64_t stack_bytes = kept_bytes == 0 ? 64 : tuning::stack_spill_bytes;
    static constexpr int max_parts = 32;

    template <int R>
    struct total {
        // Until they are folded, each row has a whole vector.
        typename reducer_at<R>::accumulator at[by_rows ? max_groups : max_groups / simd_lanes];
    };
    template <class Numbers>
    struct all_totals;
    template <int... R>
    struct all_totals<std::integer_sequence<int, R...>> : total<R>... {};
    using totals = all_totals<std::make_integer_sequence<int, reductions>>;

    /// How a call is cut up.
    struct cuts {
        std::int64_t groups, elements; // along the last kept loop, and in all the reduced ones
        std::int64_t block, blocks_along, blocks;
        std::int64_t piece, pieces_along, pieces;
        std::int64_t kept_size; // of one block, in bytes
        int threads;
        bool shares_pieces;
        traffic use;

        __attribute__((noinline)) cuts(const host& executor, const binding& b)
            : groups(loop_extent<Stage, group_loop>(b)),
              elements(loop_product<Stage, Stage::loops.kept, Stage::rank>(b)),
              use(layout::traffic_of(executor, loop_product<Stage, 0, Stage::rank>(b))) {
            const std::int64_t length = larger<std::int64_t>(loop_extent<Stage, last_loop>(b), 1);
            const std::int64_t all = larger<std::int64_t>(elements, 1);
            const bool staged = stages_operands<Stage>(b);
            if constexpr (by_rows) {
                constexpr std::int64_t longest =
                    tuning::terms_per_lane * simd_lanes *
                    (layout::is_narrow || layout::finds_extreme ? tuning::exact_piece_factor : 1);
                piece = smaller<std::int64_t>(length, staged ? layout::capacity : longest);
                block = tuning::row_block(tuning::l1(executor), rereads, use.prefetches, layout::element_bytes) / all;
                if (staged) block = smaller(block, layout::capacity / piece);
                if (block > 8) block -= block % 8;
            } else {
                block = rereads ? larger<std::int64_t>(tuning::column_block / all / 64 * 64, 64) : max_groups;
                if (staged) block = smaller<std::int64_t>(block, tuning::staged_columns);
            }
            block = larger<std::int64_t>(smaller(smaller<std::int64_t>(block, max_groups), groups), 1);
            if constexpr (!by_rows)
                piece = staged ? smaller<std::int64_t>(layout::capacity / block, tuning::max_tile_rows)
                               : larger(smaller(tuning::column_block / block, tuning::column_piece_rows.max),
                                        tuning::column_piece_rows.min);
            blocks_along = divide_up(groups, block);
            blocks = blocks_along * loop_product<Stage, 0, group_loop>(b);
            pieces_along = length <= piece ? 1 : divide_up(length, piece);
            pieces = elements == 0 ? 0 : pieces_along * loop_product<Stage, Stage::loops.kept, last_loop>(b);
            kept_size = saturating_add(saturating_multiply(saturating_multiply(block, kept_length()), kept_bytes),
                                       64 * swept::spills::size + 63) /
                        64 * 64;
            threads = threads_for(executor.threads, layout::work_of(loop_product<Stage, 0, Stage::rank>(b), staged));
            shares_pieces = threads > 1 && blocks % threads != 0 && blocks < 4 * threads && pieces >= 2 * threads;
        }

        /// Kept rows start on whole vectors.
        std::int64_t kept_length() const {
            return by_rows ? saturating_add(elements, simd_lanes - 1) / simd_lanes * simd_lanes : elements;
        }

        /// How many subtrees of pieces the threads share: one each, or where that is no power of two, enough to even
        /// out.
        int parts() const {
            const int wanted = (threads & (threads - 1)) == 0 ? threads : 8 * threads;
            const auto most = static_cast<unsigned>(smaller<std::int64_t>(pieces, smaller(wanted, max_parts)));
            return 1 << (31 - __builtin_clz(most));
        }
    };

    struct block_state {
        const host& executor;
        const binding& b;
        const cuts& cut;
        loop_index<Stage> index;
        std::int64_t count; // of groups
        tile_entry spills[swept::spills::size + 1];
    };

    template <int Number, class F>
    static TENSOROPS_INLINE void for_each_total(F f) {
        for_each_index<reductions>([&]<int R>() __attribute__((always_inline)) {
            if constexpr (swept::reductions::at[R].phase == swept::sweeps::at[Number].phase) f.template operator()<R>();
        });
    }

    /// Runs a sweep on one piece of a block, or on its groups.
    template <int Number>
    static TENSOROPS_INLINE void run_tile(const block_state& s, [[maybe_unused]] std::int64_t piece,
                                          [[maybe_unused]] totals* results) {
        constexpr bool over_elements = swept::sweeps::at[Number].over_elements;
        loop_index<Stage> index = s.index;
        tile_type t(1, s.count, {}, s.cut.elements);
        if constexpr (over_elements) {
            const std::int64_t length = loop_extent<Stage, last_loop>(s.b);
            const std::int64_t outer = Stage::loops.reduced == 1 ? 0 : piece / s.cut.pieces_along;
            index.template unflatten<Stage::loops.kept, last_loop>(s.b, outer);
            index.at[last_loop] = (piece - outer * s.cut.pieces_along) * s.cut.piece;
            const std::int64_t size = smaller(s.cut.piece, length - index.at[last_loop]);
            t.rows = by_rows ? s.count : size;
            t.columns = by_rows ? size : s.count;
            t.first_index = outer * length + index.at[last_loop];
            t.use = s.cut.use;
            t.block_rows = t.rows;
        }
        for_each_index<swept::spills::size>([&]<int C>() __attribute__((always_inline)) {
            constexpr spill_data c = swept::spills::at[C];
            tile_entry& entry = t.at[layout::first_spill + C] = s.spills[C];
            if constexpr (c.per_element && over_elements)
                entry.data += t.first_index * (by_rows ? size_of(c.type) : entry.pitch);
        });
        for_each_total<Number>([&]<int R>() __attribute__((always_inline)) {
            t.at[layout::first_total + R].data = reinterpret_cast<char*>(static_cast<total<R>&>(*results).at);
        });
        tile_runner<Stage, Number>::run(s.b, index, t);
    }

    template <int Number>
    static TENSOROPS_INLINE void combine(std::int64_t count, totals& into, const totals& later) {
        for_each_total<Number>([&]<int R>() __attribute__((always_inline)) {
            auto* a = static_cast<total<R>&>(into).at;
            for (std::int64_t i = 0; i * simd_lanes < count; ++i)
                a[i] = reducer_at<R>::combine(a[i], static_cast<const total<R>&>(later).at[i]);
        });
    }

    /// The totals of at least one piece.
    template <int Number>
    static __attribute__((noinline)) void sweep_pieces(const block_state& s, std::int64_t first, std::int64_t last,
                                                       totals& results) {
        if constexpr (swept::sweeps::at[Number].phase == 0) {
            for (; first < last; ++first) run_tile<Number>(s, first, nullptr);
        } else if (last - first == 1) {
            run_tile<Number>(s, first, &results);
        } else {
            totals later;
            const std::int64_t middle = first + (last - first) / 2;
            sweep_pieces<Number>(s, first, middle, results);
            sweep_pieces<Number>(s, middle, last, later);
            combine<Number>(s.count, results, later);
        }
    }

    using sweep_function = void (*)(const block_state&, std::int64_t, std::int64_t, totals&);
    using combine_function = void (*)(std::int64_t, totals&, const totals&);

    /// `sweep_pieces`, with the subtrees below a power-of-two depth given to threads.
    static __attribute__((noinline)) void share_pieces(const block_state& s, totals& results, totals* others,
                                                       sweep_function sweep, combine_function join) {
        const int parts = s.cut.parts();
        auto part = [&](std::int64_t i) -> totals& { return i == 0 ? results : others[i - 1]; };
        share_out(s.executor, s.cut.threads, parts,
                  [&](int /*share*/, std::int64_t first_part, std::int64_t last_part) {
                      for (std::int64_t i = first_part; i < last_part; ++i) {
                          std::int64_t first = 0;
                          std::int64_t last = s.cut.pieces;
                          for (int bit = parts / 2; bit != 0; bit /= 2)
                              ((i & bit) != 0 ? first : last) = first + (last - first) / 2;
                          sweep(s, first, last, part(i));
                      }
                      if (s.cut.use.streams) stream_fence();
                  });
        for (int step = 1; step < parts; step *= 2)
            for (int i = 0; i < parts; i += 2 * step) join(s.count, part(i), part(i + step));
    }

    static TENSOROPS_INLINE void run_block(const block_state& s, [[maybe_unused]] totals* spare) {
        totals results;
        for_each_index<swept::sweeps::size>([&]<int Number>() __attribute__((always_inline)) {
            if constexpr (!swept::sweeps::at[Number].over_elements) {
                run_tile<Number>(s, 0, &results);
            } else if (s.cut.pieces == 0) {
                for_each_total<Number>([&]<int R>() {
                    for (std::int64_t i = 0; i * simd_lanes < s.count; ++i)
                        static_cast<total<R>&>(results).at[i] = reducer_at<R>::identity();
                });
            } else if (s.cut.shares_pieces) {
                share_pieces(s, results, spare, &sweep_pieces<Number>, &combine<Number>);
            } else {
                sweep_pieces<Number>(s, 0, s.cut.pieces, results);
            }
        });
    }

    static __attribute__((noinline)) void run_blocks(const host& executor, const binding& b, const cuts& cut,
                                                     std::int64_t first, std::int64_t last, char* scratch) {
        alignas(64) char on_stack[stack_bytes];
        alignas(64) char of_groups[max_groups * bytes_of_spills(false) + 1];
        char* next[] = {of_groups, cut.kept_size <= stack_bytes ? on_stack : scratch};
        block_state s{executor, b, cut, {}, 0, {}};
        for_each_index<swept::spills::size>([&]<int C>() {
            constexpr spill_data c = swept::spills::at[C];
            constexpr std::int64_t size = size_of(c.type);
            s.spills[C] = {next[c.per_element], c.per_element ? size * (by_rows ? cut.kept_length() : cut.block)
                                                : by_rows     ? size
                                                              : 0};
            next[c.per_element] +=
                c.per_element ? (size * cut.kept_length() * cut.block + 63) / 64 * 64 : size * max_groups;
        });
        auto* spare = reinterpret_cast<totals*>(cut.shares_pieces ? scratch + heap_bytes(cut) : nullptr);
        for (std::int64_t i = first; i < last; ++i) {
            const std::int64_t outer = group_loop == 0 ? 0 : i / cut.blocks_along;
            s.index.template unflatten<0, group_loop>(b, outer);
            s.index.at[group_loop] = (i - outer * cut.blocks_along) * cut.block;
            s.count = smaller(cut.block, cut.groups - s.index.at[group_loop]);
            run_block(s, spare);
        }
        if (cut.use.streams) stream_fence();
    }

    static std::int64_t heap_bytes(const cuts& cut) {
        return kept_bytes == 0 || cut.kept_size <= stack_bytes ? 0 : cut.kept_size;
    }

public:
    static __attribute__((noinline)) std::int64_t scratch_bytes(const host& executor, const binding& b) {
        const cuts cut(executor, order::arranged(b));
        if (cut.shares_pieces) return saturating_add(heap_bytes(cut), (cut.parts() - 1) * std::int64_t{sizeof(totals)});
        return saturating_multiply(heap_bytes(cut), smaller<std::int64_t>(cut.threads, cut.blocks));
    }

    static __attribute__((noinline)) void run(const host& executor, const binding& given, void* scratch) {
        const binding& b = order::arranged(given);
        const cuts cut(executor, b);
        share_out(executor, cut.shares_pieces ? 1 : cut.threads, cut.blocks,
                  [&](int share, std::int64_t first, std::int64_t last) {
                      run_blocks(executor, b, cut, first, last, static_cast<char*>(scratch) + share * heap_bytes(cut));
                  });
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
