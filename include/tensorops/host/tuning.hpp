// Every threshold of the host executor, each derived from the cache that it stands for. They were measured on Zen 3.
//
// A threshold that orders a sum or sizes a buffer on the stack comes from `reference`, and so is fixed for a build.
// The others are functions of the call's caches.
#pragma once

#include <tensorops/core/list.hpp>
#include <tensorops/host/host.hpp>
#include <tensorops/lanes/registers.hpp>

#include <unistd.h>

namespace tensorops::detail::inline TENSOROPS_ABI::tuning {

inline constexpr cache_sizes reference{.l1 = 32 << 10, .l2 = 512 << 10, .l3 = 32 << 20};
inline constexpr int cache_line = 64;
/// Addresses this far apart fall in the same set of L1.
inline constexpr int set_span = 4096;

/// The C library gives 0 for a cache that it does not know, as on most Arm machines. For L3 it gives the sum over a
/// socket, which a core shares or cannot reach.
inline __attribute__((noinline)) const cache_sizes& machine_caches() {
    static const cache_sizes found = [] {
        const auto size = [](int name, std::int64_t otherwise) {
            const std::int64_t bytes = ::sysconf(name);
            return bytes > 0 ? bytes : otherwise;
        };
        return cache_sizes{.l1 = size(_SC_LEVEL1_DCACHE_SIZE, reference.l1),
                           .l2 = size(_SC_LEVEL2_CACHE_SIZE, reference.l2),
                           .l3 = smaller(size(_SC_LEVEL3_CACHE_SIZE, reference.l3), reference.l3)};
    }();
    return found;
}

inline constexpr std::int64_t largest_cache = std::int64_t{1} << 40;

inline std::int64_t l1(const host& on) { return on.caches.l1 != 0 ? on.caches.l1 : machine_caches().l1; }
inline std::int64_t l2(const host& on) { return on.caches.l2 != 0 ? on.caches.l2 : machine_caches().l2; }
inline std::int64_t l3(const host& on) { return on.caches.l3 != 0 ? on.caches.l3 : machine_caches().l3; }

// Threads

/// Waking a thread costs about as much as a few loads and cheap ops on this many elements. It stands for no cache.
inline constexpr std::int64_t elements_per_thread = 16384;
/// So many terms of a product cost as much as one of those elements.
inline constexpr std::int64_t terms_per_element = 12;

// Traffic, by the bytes that a stage reads and writes. Code for it is left out where the types keep a stage below the
// reference's threshold.

/// Well past L2, inputs are prefetched.
constexpr std::int64_t prefetch_bytes(std::int64_t l2) { return 8 * l2; }
/// Near the size of L3, stores bypass the caches.
constexpr std::int64_t stream_bytes(std::int64_t l3) { return l3 / 4 * 3; }
/// How far ahead a single sweep prefetches.
inline constexpr std::int64_t prefetch_distance = reference.l1 / 16;
/// Gathered rows that span more than this are prefetched.
inline constexpr std::size_t scattered_bytes = reference.l2 / 2;
/// The start of a gathered row that is prefetched. The hardware follows on from there.
inline constexpr std::size_t gathered_prefetch_bytes = 4 * cache_line;
/// Elements that are streamed at once: few enough that memory takes them while the next are computed.
inline constexpr std::int64_t streamed_piece = reference.l1 / 64;
/// Short rows are streamed from a buffer of this size.
inline constexpr std::int64_t stream_buffer_bytes = reference.l1 / 4;

// Loop bodies, by their instructions. These stand for registers and for the size of code, not for a cache.

/// How many vectors a body takes at once: short ones are unrolled, for independent dependency chains and fewer
/// branches.
constexpr int unrolled_vectors(int instructions) { return instructions > 48 ? 1 : instructions > 16 ? 2 : 4; }
/// Up to here, calling a body would be much of the work on a small tile, so it is inlined.
inline constexpr int inlined_body = 10;
/// Up to here, it is copied for each register of a small product.
inline constexpr int body_in_registers = 12;
/// Past here, it is compiled once, for whole and partial vectors alike.
inline constexpr int huge_body = 128;
/// A value is spilled if recomputing it costs more: two loads, as in a sum of two tensors, but not one load and one op.
inline constexpr int recomputed_cost = 3;

// Tiles

/// A tile that stages operands has up to this many elements, whose buffers take up to so many bytes.
inline constexpr int staged_elements = reference.l1 / 8;
inline constexpr int staging_bytes = reference.l1 * 3 / 2;
/// The most rows in a tile that has an irregular operand, or whose rows are reduced.
inline constexpr int max_tile_rows = 128;
/// Short rows that are read as patches are run as one, so a tile may have more of them.
inline constexpr int max_patched_rows = 1024;
/// An index map is read as patches where it would take so many runs, of fewer bytes than this. Each evaluation for a
/// patch costs as much as a few runs.
inline constexpr std::int64_t runs_worth_patches = 96, longest_patched_run = 1024, runs_per_patch = 6;
/// Their values, and the recursion through them, are on the stack.
inline constexpr int most_patched_statements = 1024;
/// A stage that only moves elements is done in bands of this size, which its patches each pass over.
inline constexpr std::int64_t patched_band_bytes = reference.l2 / 4;
/// The most elements in a tile of a kernel op's result: a quarter of L1, in f32.
inline constexpr std::int64_t op_tile_elements = reference.l1 / 16;
/// The most lines that a scan advances side by side.
inline constexpr std::int64_t scanned_lines = op_tile_elements / 4;
/// Fewer rows are reduced together where each has more than so many bytes of totals in a lane.
constexpr int reduced_rows(std::int64_t lane_bytes) { return lane_bytes <= 20 ? max_tile_rows : 16; }
/// The repeated copies of what many short rows share, and how many rows it takes to pay for them.
inline constexpr std::int64_t repeated_bytes = reference.l1 / 2;
inline constexpr std::int64_t rows_worth_lengthening = 128;

/// The columns of a tile that is read down its rows. Each keeps a cache line in L1 until the rows have used it up.
constexpr std::int64_t transposed_columns(std::int64_t rows, std::int64_t columns, bool streams) {
    constexpr std::int64_t usual = reference.l1 / 8 / cache_line;
    return rows <= usual / 2 ? 2 * usual : streams && columns > 32 * usual ? 4 * usual : usual;
}
/// Up to here, such a tile takes whole rows. Those can be streamed however they are aligned.
constexpr std::int64_t whole_transposed_rows(std::int64_t capacity, bool streams_unaligned) {
    return streams_unaligned ? capacity / 8 : reference.l1 / 4 / cache_line;
}

// Reductions

/// The elements in a block of rows. One that is swept again stays in half of L1, in f32. From memory, smaller blocks
/// keep reading and arithmetic going at once.
constexpr std::int64_t row_block(std::int64_t l1, bool rereads, bool prefetches, std::int64_t element_bytes) {
    return !rereads ? l1 / 2 : prefetches ? smaller(l1 / 2 / element_bytes, l1 / 8) : l1 / 8;
}
/// Rows that are shorter than this are reduced with a lane for each.
inline constexpr std::int64_t shortest_folded_row = 7;
/// A reduction with no rounding takes pieces this many times as long.
inline constexpr std::int64_t exact_piece_factor = 16;
/// A lane adds at most this many elements of a row into one total, which keeps a sum accurate.
inline constexpr std::int64_t terms_per_lane = 1024;
/// The elements in a block of columns: a quarter of L2, in f32. Its pieces have so many rows, whatever its width.
inline constexpr std::int64_t column_block = reference.l2 / 16;
inline constexpr dim column_piece_rows{512, 2048};
inline constexpr std::int64_t staged_columns = 128;
/// The rows in a strip of a column reduction, from memory and where they spread over the sets of a cache.
inline constexpr std::int64_t strip_rows = 8, spread_strip_rows = 12;
/// A block's totals are on the stack, and so are its spills up to a size.
inline constexpr std::int64_t totals_bytes = reference.l1 / 2;
inline constexpr std::int64_t stack_spill_bytes = reference.l1;

// Groups. A block's rows may decide how a sum in it is ordered.

/// What passes between the stages of a block leaves most of L2 to their other inputs.
inline constexpr std::int64_t group_block_bytes = reference.l2 / 4;
/// Threads may share the stages of a block that has so much for each.
inline constexpr std::int64_t shared_block_bytes = reference.l2 / 2;
/// With fewer blocks than this, the stages run whole.
inline constexpr std::int64_t least_blocks = 4;
/// A product reads all of `b` for each block, so a larger `b` takes more rows to pay for that. With the most, packing
/// it for each block costs under 1%, and it is not kept.
inline constexpr dim product_block_rows{72, 516};
/// Where rows are summed, adding up a block's sums costs about a row, and each run of blocks holds sums of its own.
inline constexpr std::int64_t least_summed_rows = 16, summed_runs = 64;
/// Rows come in multiples that suit the tiles of a product and the folding of reductions.
constexpr std::int64_t block_row_unit(std::int64_t rows) { return rows >= 48 ? 24 : rows >= 8 ? 8 : 1; }

// Bags

/// The rows of a larger table are prefetched, by a loop that sums narrow ones in another order.
inline constexpr std::int64_t prefetched_table_bytes = 4 * reference.l2;
/// Long rows are read this many at a time.
inline constexpr std::int64_t long_bag_rows = 8;
/// How many rows ahead: far enough to cover the latency of memory, and near enough to stay in L1.
constexpr std::int64_t bag_prefetch_rows(std::int64_t row_bytes) {
    return row_bytes <= reference.l1 / 64 ? 24 : long_bag_rows;
}
/// The hardware follows a row of half a page or more once it has been started on.
inline constexpr std::size_t followed_row_bytes = 2048;

// Sorting

/// Up to so many items are placed by counting those before each. More are sorted by their digits.
inline constexpr std::int64_t counted_items = 20 * simd_lanes;
/// `top_k` gathers at least so many further items before it sorts them, and lowers its threshold.
inline constexpr std::int64_t least_candidates = 64;

// Attention

/// The keys whose scores are made at once, and the queries that share one reading of them.
inline constexpr std::int64_t attended_keys = 96, attending_rows = 128;
/// Up to so many queries of one key head are multiplied by dot products, in place of taking a lane each.
inline constexpr std::int64_t narrow_attending_rows = simd_lanes;
/// They take so many keys at a time, whose values arrive meanwhile.
inline constexpr std::int64_t streamed_keys = 32;
/// A cache is cut into pieces of at least so many keys, until there are so many tasks or partial results.
inline constexpr std::int64_t cache_piece = 512, attention_tasks = 64, partial_rows = 2048;

// Windows: convolution and pooling. Only the sizes of a band and of a block of terms affect how a sum is rounded.

/// The results of a block in each channel: enough to pay for reading the weights, or with `thin` windows, which have
/// few features to share their input, as many as stay in L1 beside it.
constexpr std::int64_t window_block(bool thin) { return thin ? reference.l1 / 16 : reference.l1 / 64; }
inline constexpr std::int64_t least_window_block = 64, thin_features = 3;
/// A band of input stays in L2 while the weights pass by, and the weights of so many terms stay in L1.
inline constexpr std::int64_t band_bytes = reference.l2 / 2, window_terms = 384;
/// The most features in a task, and the most results that a transposed one interleaves before it finishes them.
inline constexpr std::int64_t window_features = 96, interleaved_results = reference.l2 / 8;
/// Shorter rows of results are closed up, so that the rest of the stage can take them as one.
inline constexpr std::int64_t closed_up_row = 4 * simd_lanes;

// Resizing

/// The columns of a tile, and the resampled rows of the input that are kept for its next rows.
inline constexpr std::int64_t resized_columns = 1024, kept_rows = 16;

// Products, in elements of `T`. Only the depth of a block affects how a sum is rounded.

/// A larger result is not in a near cache already, so its lines are fetched while their sums are made.
constexpr std::int64_t prefetched_result_bytes(std::int64_t l2) { return l2 / 2; }
/// The next rows of `a` are prefetched where a block is deeper than this.
inline constexpr std::int64_t prefetched_depth = 64;
/// Static extents up to this are multiplied in registers, with no packing.
inline constexpr std::int64_t small_product_extent = 32;

/// A result of at most so many rows and columns is too little for threads to share, so its depth is cut into pieces of
/// at least so many terms. All their sums take no more than so many elements.
inline constexpr std::int64_t unshared_side = 256, depth_piece = 4096, piece_sums = reference.l2 / 4, most_pieces = 64;

/// The most elements that an input program makes at once: half of L1, in f32.
inline constexpr std::int64_t made_elements = reference.l1 / 8;

template <class T, int TileRows, int TileColumns, std::int64_t Depth>
struct product_limits {
    /// A panel of `b` and a tile's rows of `a` fit in L1.
    static constexpr std::int64_t depth = Depth;
    /// With few rows, fetching `b` is much of the work, and that goes faster with fewer of its rows at a time.
    static constexpr std::int64_t few_rows = 64, shallow = depth / 2;
    /// With fewer still, it is fetched in blocks so small that the next can arrive while one is in use.
    static constexpr std::int64_t streamed_rows = 32, streamed_depth = 32;
    static constexpr std::int64_t streamed_columns = reference.l2 / 8 / streamed_depth / sizeof(T);
    /// Packing `b` again after this many rows costs under 1%.
    static constexpr std::int64_t rows = 86 * TileRows;
    /// A packed block of `b` fills half of L2.
    static constexpr std::int64_t columns(std::int64_t l2, std::int64_t whole_depth) {
        const std::int64_t most = l2 / 2 / std::int64_t{sizeof(T)} / (whole_depth <= shallow ? shallow : depth);
        return larger<std::int64_t>(most / TileColumns, 1) * TileColumns;
    }
    /// A block of `b` that spans no more than this stays in a near cache as it is.
    static constexpr std::int64_t resident = reference.l1 / sizeof(T);
    /// A strip's sums are still in L1 when they are finished.
    static constexpr std::int64_t strip_sums = reference.l1 * 3 / 8 / sizeof(T);
    /// A strip of `a` that must be copied has enough rows to be transposed in registers.
    static constexpr std::int64_t copied_strip = 4 * TileRows;
    /// The most vectors in a product by dots, and its blocks. Each lane has its own sum, so they can be deeper.
    static constexpr std::int64_t dot_rows = 12, dot_depth = reference.l1 / 16, dot_columns = 256;
    static constexpr std::int64_t scaled_columns = reference.l1 / 16;
    /// Past a packed panel go so many rows of `a`, and so many of its elements: a third of L2.
    static constexpr std::int64_t panel_rows = 24 * TileRows, passing = panel_rows * depth;
    /// Their sums fill a quarter of it.
    static constexpr std::int64_t panel_sums(std::int64_t l2) { return l2 / 4 / std::int64_t{sizeof(T)}; }
    static constexpr std::int64_t panel_columns(std::int64_t l2, std::int64_t height) {
        return larger<std::int64_t>(smaller<std::int64_t>(panel_sums(l2) / height, 512) / TileColumns, 1) * TileColumns;
    }
    /// With more rows, a panel of a narrow type is widened once, in place of by each tile.
    static constexpr std::int64_t rows_worth_widening = 3 * TileRows;
    /// Up to so many rows are multiplied by what a program makes while that is in registers.
    static constexpr std::int64_t fused_rows = 16, fused_scaled_rows = 8;
    /// A matrix that a program makes is taken 8 lines at a time. A block's width may be rounded up to whole tiles.
    static constexpr std::int64_t dot_block(bool is_made) { return is_made ? made_elements / 8 : dot_depth; }
    static constexpr std::int64_t scaled_block(bool is_made) {
        return is_made ? made_elements / 8 / TileColumns * TileColumns : scaled_columns;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::tuning
