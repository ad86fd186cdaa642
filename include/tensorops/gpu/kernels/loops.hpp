// Positions in a stage's loops, and the fast division that finds them from a thread's number.
#pragma once

#include <tensorops/execute/stage_access.hpp>
#include <tensorops/gpu/runtime/runtime.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Divides numbers from 0 to 2^63 with a multiplication and a shift (Granlund and Montgomery). The host makes it.
struct divider {
    std::int64_t divisor = 1;
    std::uint64_t multiplier = 1;
    std::uint32_t short_multiplier = 1;
    std::uint32_t shift = 0;

    divider() = default;
    /// A divisor below 1 is taken as 1.
    explicit divider(std::int64_t by) : divisor(larger<std::int64_t>(by, 1)) {
        const auto d = static_cast<std::uint64_t>(divisor);
        shift = d == 1 ? 0 : static_cast<std::uint32_t>(64 - __builtin_clzll(d - 1));
        __extension__ const auto excess = static_cast<unsigned __int128>((std::uint64_t{1} << shift) - d) << 64;
        const auto fraction = static_cast<std::uint64_t>(excess / d);
        multiplier = fraction + 1;
        short_multiplier = static_cast<std::uint32_t>(fraction >> 32) + 1;
    }

    /// For a divisor that fits in 31 bits as well.
    TENSOROPS_DEVICE std::int32_t quotient(std::int32_t n) const {
        const auto word = static_cast<std::uint32_t>(n);
        return static_cast<std::int32_t>((__umulhi(word, short_multiplier) + word) >> shift);
    }
    TENSOROPS_DEVICE std::int64_t quotient(std::int64_t n) const {
        if ((n | divisor) >> 31 == 0) return quotient(static_cast<std::int32_t>(n));
        const auto word = static_cast<std::uint64_t>(n);
        return static_cast<std::int64_t>((__umul64hi(word, multiplier) + word) >> shift);
    }
};

/// For a user's kernel, where no host code has seen the extents, and most are constants.
struct plain_divider {
    std::int64_t divisor = 1;

    plain_divider() = default;
    constexpr explicit plain_divider(std::int64_t by) : divisor(larger<std::int64_t>(by, 1)) {}

    template <class Index>
    TENSOROPS_DEVICE Index quotient(Index n) const {
        if (sizeof(Index) == 4 || (n | divisor) >> 32 == 0)
            return static_cast<Index>(static_cast<std::uint32_t>(n) / static_cast<std::uint32_t>(divisor));
        return static_cast<Index>(static_cast<std::uint64_t>(n) / static_cast<std::uint64_t>(divisor));
    }
};

/// What is known of a call's packs.
enum class fit : std::uint8_t {
    aligned, // those of regular operands are contiguous and aligned, and the others are checked one by one
    proven,  // as `aligned`, but the others follow their lane patterns, and offsets fit in 32 bits: lane_proof.hpp
    skewed,  // they start where one operand's memory is aligned, so they may overhang a row; each is checked
    singly,  // nothing: their elements are moved one by one
};

/// How a thread takes elements: in packs of `width` neighbours along one loop.
struct packing {
    int along = 0;
    int width = 1;
    fit are = fit::aligned;

    /// The elements that one step of a point along the packed loop passes.
    constexpr int scale() const { return are == fit::skewed ? 1 : width; }
    /// How many packs cover a row, wherever it starts. Unless they are skewed, only whole ones count.
    constexpr std::int64_t packs_in(std::int64_t extent) const {
        if (are != fit::skewed || extent == 0) return extent / width;
        return extent / width + (extent % width + 2 * width - 2) / width;
    }
};

/// Where a pack is. The packed loop is counted in steps of `packing::scale`, so 32 bits reach 32 GiB. A point that is
/// not `valid` touches no memory.
template <class Index, int Rank>
struct point {
    using index = Index;
    Index at[Rank];
    bool valid;
    unsigned outside = 0; // a bit for each lane of a skewed pack that overhangs its row

    constexpr bool has(int lane) const { return (outside >> lane & 1) == 0; }
};

/// The loops from `First` up to `Last`, as one run of items.
template <int First, int Last, class Divider>
struct loop_span {
    std::int64_t items = 1;
    Divider inner[larger(Last - First - 1, 1)];

    loop_span() = default;
    TENSOROPS_INLINE constexpr loop_span(const std::int64_t* extents, packing packed) {
        TENSOROPS_UNROLL
        for (int k = First; k < Last; ++k) {
            const std::int64_t count = k == packed.along ? packed.packs_in(extents[k]) : extents[k];
            items = saturating_multiply(items, count);
            if (k > First) inner[k - First - 1] = Divider(count);
        }
    }

    /// `from`, moved to an item of these loops.
    template <class Index, int Rank>
    TENSOROPS_DEVICE point<Index, Rank> locate(point<Index, Rank> from, Index item) const {
        from.valid = from.valid && item < static_cast<Index>(items);
        TENSOROPS_UNROLL
        for (int k = Last - 1; k > First; --k) {
            const Index outer = inner[k - First - 1].quotient(item);
            from.at[k] = item - outer * static_cast<Index>(inner[k - First - 1].divisor);
            item = outer;
        }
        if constexpr (First < Last) from.at[First] = item;
        return from;
    }
};

/// Counts up to this leave room for the threads past the end, in 32 bits.
inline constexpr std::int64_t short_index_limit = INT32_MAX - (1 << 24);

/// A stage's extents, with those that are static as constants.
template <class Stage, int... Loop>
TENSOROPS_INLINE constexpr std::array<std::int64_t, Stage::rank> extents_of(const typename Stage::binding& b,
                                                                            std::integer_sequence<int, Loop...>) {
    return {loop_extent<Stage, Loop>(b)...};
}
template <class Stage>
TENSOROPS_INLINE constexpr std::array<std::int64_t, Stage::rank> extents_of(const typename Stage::binding& b) {
    return extents_of<Stage>(b, std::make_integer_sequence<int, Stage::rank>{});
}

/// What the types say about the number of elements in some of a stage's loops.
template <class Stage, int First, int Last>
inline constexpr dim span_bounds = [] {
    dim all = 1;
    for (int k = First; k < Last; ++k)
        all = {saturating_multiply(all.min, larger<std::int64_t>(Stage::dims::at[k].min, 0)),
               saturating_multiply(all.max, larger<std::int64_t>(Stage::dims::at[k].max, 0))};
    return all;
}();

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
