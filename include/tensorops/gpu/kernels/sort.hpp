// A stable radix sort of 32-bit keys, each with the number of the item that it came from. It is small, since the
// vendors' sorts would add a tenth to the compile of every file.
#pragma once

#include <tensorops/gpu/kernels/launch.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

struct keyed_item {
    std::uint32_t key, item;
};

/// Orders the items by one digit. Each block takes a range of whole tiles, and each thread a run of a tile.
struct sort_pass {
    static constexpr int digit_bits = 5;
    static constexpr int digits = 1 << digit_bits;
    static constexpr int run = 8;
    static constexpr int tile = run * block_threads;
    static constexpr int most_blocks = 512;
    static constexpr std::int64_t bytes_of_counts = std::int64_t{4} * digits * most_blocks;

    keyed_item *from, *to;
    std::uint32_t* counts; // by block, then by digit
    std::uint32_t items, range;
    int shift;

    TENSOROPS_DEVICE unsigned digit_of(keyed_item x) const { return x.key >> shift & (digits - 1); }
    TENSOROPS_DEVICE std::uint32_t first() const { return blockIdx.x * range; }
    TENSOROPS_DEVICE std::uint32_t last() const { return smaller(first() + range, items); }
};

template <class Pass>
__global__ void __launch_bounds__(block_threads) count_digits(const Pass pass) {
    __shared__ unsigned found[Pass::digits];
    if (threadIdx.x < Pass::digits) found[threadIdx.x] = 0;
    __syncthreads();
    for (std::uint32_t i = pass.first() + threadIdx.x; i < pass.last(); i += block_threads)
        atomicAdd(&found[pass.digit_of(pass.from[i])], 1U);
    __syncthreads();
    if (threadIdx.x < Pass::digits) pass.counts[blockIdx.x * Pass::digits + threadIdx.x] = found[threadIdx.x];
}

template <class Pass>
__global__ void __launch_bounds__(block_threads) place_by_digit(const Pass pass) {
    constexpr unsigned digits = Pass::digits;
    constexpr unsigned sharing = block_threads / digits; // threads that add up the counts of one digit
    using scan = block_scan<unsigned, block_threads>;
    const auto plus = [](unsigned a, unsigned b) { return a + b; };
    const unsigned own_digit = threadIdx.x / sharing;
    __shared__ unsigned next[digits]; // where this block's next item of each digit goes
    __shared__ unsigned starts[digits + 1];
    // By digit, then by thread. The gaps keep the threads that add these up on different banks.
    __shared__ std::uint16_t ranks[block_threads][digits + 2];
    const auto rank_of = [&](unsigned digit) -> std::uint16_t& {
        return ranks[digit * sharing + threadIdx.x / digits][threadIdx.x % digits];
    };

    unsigned all = 0;
    unsigned earlier = 0;
    for (unsigned block = threadIdx.x % sharing; block < gridDim.x; block += sharing) {
        const unsigned count = pass.counts[block * digits + own_digit];
        all += count;
        earlier += block < blockIdx.x ? count : 0;
    }
    unsigned total = 0;
    const unsigned lower = scan::exclusive(all, 0, total, plus);
    earlier = lane_group<sharing>::reduce(earlier, plus);
    if (threadIdx.x % sharing == 0) next[own_digit] = lower + earlier;

    for (std::uint32_t first = pass.first(); first < pass.last(); first += Pass::tile) {
        const std::uint32_t own = first + threadIdx.x * Pass::run;
        for (unsigned digit = 0; digit < digits; ++digit) rank_of(digit) = 0;
        keyed_item held[Pass::run]{};
        TENSOROPS_UNROLL
        for (unsigned i = 0; i < Pass::run; ++i)
            if (own + i < pass.last()) ++rank_of(pass.digit_of(held[i] = pass.from[own + i]));
        __syncthreads();
        unsigned sum = 0;
        for (unsigned i = 0; i < digits; ++i) sum += ranks[threadIdx.x][i];
        sum = scan::exclusive(sum, 0, total, plus);
        if (threadIdx.x % sharing == 0) starts[own_digit] = sum;
        if (threadIdx.x == 0) starts[digits] = total;
        for (unsigned i = 0; i < digits; ++i) {
            const unsigned count = ranks[threadIdx.x][i];
            ranks[threadIdx.x][i] = static_cast<std::uint16_t>(sum);
            sum += count;
        }
        __syncthreads();
        TENSOROPS_UNROLL
        for (unsigned i = 0; i < Pass::run; ++i) {
            const unsigned digit = pass.digit_of(held[i]);
            if (own + i < pass.last()) pass.to[next[digit] - starts[digit] + rank_of(digit)++] = held[i];
        }
        __syncthreads();
        if (threadIdx.x < digits) next[threadIdx.x] += starts[threadIdx.x + 1] - starts[threadIdx.x];
    }
}

/// Sorts `pass.from` by its low `bits`, with `pass.to` as room of the same size, and returns the one that has the
/// result. There are fewer than 2^31 items.
template <class Stage, class Pass>
const keyed_item* sort_items(const dispatch<Stage>& to, Pass pass, int bits) {
    pass.range = divide_up<std::uint32_t>(pass.items, Pass::tile * Pass::most_blocks) * Pass::tile;
    const unsigned blocks = divide_up(pass.items, pass.range);
    for (pass.shift = 0; pass.shift < bits; pass.shift += Pass::digit_bits) {
        to.start("count digits", count_digits<Pass>, pass, blocks);
        to.start("place by digit", place_by_digit<Pass>, pass, blocks);
        std::swap(pass.from, pass.to);
    }
    return pass.from;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
