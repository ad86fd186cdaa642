// The kernels of sort and top_k. Blocks sort tiles of a line, and further launches merge those in pairs. Each run keeps
// only its first k items. In a short line, a thread places an element by counting those that come before it.
#pragma once

#include <tensorops/execute/call.hpp>
#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/op/sort.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

inline constexpr std::int64_t longest_counted_line = 256;
inline constexpr int sorted_per_thread = 8;
inline constexpr std::int64_t sorted_tile = sorted_per_thread * block_threads;

/// The sorted runs that each line is in, at one step.
struct sorted_runs {
    std::int64_t length, k; // of a line and of its result
    std::int64_t span;      // the elements of the line that a run stands for
    void* items;

    constexpr std::int64_t count() const { return divide_up(length, span); }
    constexpr std::int64_t capacity() const { return smaller(span, k); }
    constexpr std::int64_t size_of_run(std::int64_t run) const {
        return larger<std::int64_t>(smaller(capacity(), length - run * span), 0);
    }
    /// Only the last run is short, so the runs of a line lie side by side.
    constexpr std::int64_t per_line() const { return (count() - 1) * capacity() + size_of_run(count() - 1); }
};

template <int Along, bool Descending>
struct ordering_work {
    static constexpr int most_threads = block_threads;
    sorted_runs made;
    std::int64_t lines;

    template <class S>
    struct item {
        order_key<S> key;
        std::int32_t index;
    };

    template <class Emitter, class Input>
    static TENSOROPS_DEVICE auto* start_of(const Emitter& out, std::int64_t line, std::int64_t (&at)[Emitter::rank],
                                           const Input& x) {
        locate_line(out, Along, line, at);
        const auto* start = x.data();
        TENSOROPS_UNROLL
        for (int k = 0; k < Emitter::rank; ++k) start += at[k] * x.stride(k);
        return start;
    }

    /// Puts an item at its rank in a run. The only run of a line is the result.
    template <class Emitter, class Input, class S>
    TENSOROPS_DEVICE void place(const Emitter& out, const Input& x, std::int64_t line, std::int64_t run,
                                std::int64_t rank, item<S> found) const {
        if (rank >= made.size_of_run(run)) return;
        if (made.span < made.length) {
            static_cast<item<S>*>(made.items)[line * made.per_line() + run * made.capacity() + rank] = found;
            return;
        }
        std::int64_t at[Emitter::rank];
        const S element = read_element(start_of(out, line, at, x) + found.index * x.stride(Along));
        at[Along] = rank;
        out.emit_results(at, element, found.index);
    }
};

template <int Along, bool Descending>
struct counting_body : ordering_work<Along, Descending> {
    template <class Emitter, class Input, class... Count>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Input& x, const Count&... /*k*/) const {
        using item = typename counting_body::template item<typename Input::value_type>;
        const std::int64_t number = block * block_threads + threadIdx.x;
        const auto length = static_cast<int>(this->made.length);
        const std::int64_t line = number / length;
        if (line >= this->lines) return;
        std::int64_t at[Emitter::rank];
        const auto* start = this->start_of(out, line, at, x);
        const auto index = static_cast<int>(number - line * length);
        const auto key = key_of_element<Descending>(read_element(start + index * x.stride(Along)));
        int rank = 0;
        for (int i = 0; i < length; ++i) {
            const auto other = key_of_element<Descending>(read_element(start + i * x.stride(Along)));
            rank += other < key || (other == key && i < index) ? 1 : 0;
        }
        this->place(out, x, line, 0, rank, item{key, index});
    }
};

template <int Along, bool Descending>
struct tile_sort_body : ordering_work<Along, Descending> {
    template <class Emitter, class Input, class... Count>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Input& x, const Count&... /*k*/) const {
        using S = typename Input::value_type;
        using item = typename tile_sort_body::template item<S>;
        const std::int64_t line = block / this->made.count();
        const std::int64_t tile = block - line * this->made.count();
        std::int64_t at[Emitter::rank];
        const S* start = this->start_of(out, line, at, x);
        order_key<S> keys[sorted_per_thread];
        std::int32_t indices[sorted_per_thread];
        TENSOROPS_UNROLL
        for (int i = 0; i < sorted_per_thread; ++i) {
            const std::int64_t index = tile * sorted_tile + std::int64_t{threadIdx.x} * sorted_per_thread + i;
            indices[i] = static_cast<std::int32_t>(index);
            keys[i] = index < this->made.length
                          ? key_of_element<Descending>(read_element(start + index * x.stride(Along)))
                          : std::numeric_limits<order_key<S>>::max();
        }
        block_sort<block_threads>(keys, indices);
        TENSOROPS_KEEP_LOOP
        for (int i = 0; i < sorted_per_thread; ++i) {
            // Selecting, where indexing would put the items in memory.
            item found{keys[0], indices[0]};
            TENSOROPS_UNROLL
            for (int other = 1; other < sorted_per_thread; ++other)
                if (other == i) found = {keys[other], indices[other]};
            this->place(out, x, line, tile, std::int64_t{i} * block_threads + threadIdx.x, found);
        }
    }
};

/// A thread takes an item, and searches the other run of the pair for how many of its items come first.
template <int Along, bool Descending>
struct merge_body : ordering_work<Along, Descending> {
    sorted_runs given;

    template <class Emitter, class Input, class... Count>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Input& x, const Count&... /*k*/) const {
        using item = typename merge_body::template item<typename Input::value_type>;
        const std::int64_t number = block * block_threads + threadIdx.x;
        const std::int64_t line = number / given.per_line();
        if (line >= this->lines) return;
        const item* items = static_cast<const item*>(given.items) + line * given.per_line();
        const std::int64_t within = number - line * given.per_line();
        const std::int64_t run = within / given.capacity();
        const item own = items[within];
        std::int64_t low = 0;
        for (std::int64_t high = given.size_of_run(run ^ 1); low < high;) {
            const std::int64_t middle = (low + high) / 2;
            const auto key = items[(run ^ 1) * given.capacity() + middle].key;
            if (key < own.key || (key == own.key && run % 2 == 1))
                low = middle + 1;
            else
                high = middle;
        }
        this->place(out, x, line, run / 2, within - run * given.capacity() + low, own);
    }
};

struct gpu_ordering {
    template <class Stage>
    static constexpr bool needs_scratch = true;

    template <class Bound, class Job, class Input, class... Count>
    static std::int64_t scratch_bytes(const Job& job, const gpu& /*executor*/, const Input& x, const Count&... /*k*/) {
        constexpr int along = Bound::get().axis_of(Job::rank);
        const sorted_runs tiles{x.extent(along), job.extent(along), sorted_tile, nullptr};
        const std::int64_t arrays = smaller<std::int64_t>(tiles.count() - 1, 2);
        return arrays * job.size() / tiles.k * tiles.per_line() * item_bytes<Input>;
    }

    template <class Bound, class Job, class Input, class... Count>
    static void run(const Job& job, const Input& x, const Count&... /*k*/) {
        launch<Bound::get().axis_of(Job::rank), Bound::get().descending>(job, x);
    }

private:
    template <class Input>
    static constexpr std::int64_t item_bytes = 2 * sizeof(order_key<typename Input::value_type>);

    template <int Along, bool Descending, class Job, class Input>
    static void launch(const Job& job, const Input& x) {
        const auto blocks_for = [](std::int64_t threads) { return divide_up<std::int64_t>(threads, block_threads); };
        sorted_runs runs{x.extent(Along), job.extent(Along), sorted_tile, job.scratch};
        const std::int64_t lines = job.size() / runs.k;
        if (runs.length <= longest_counted_line)
            return job.launch("rank by counting", 1, counting_body<Along, Descending>{{runs, lines}},
                              blocks_for(x.size()));
        job.launch("sort tiles", 1, tile_sort_body<Along, Descending>{{runs, lines}}, lines * runs.count());
        void* spare = runs.count() > 2 ? past(job.scratch, lines * runs.per_line() * item_bytes<Input>) : nullptr;
        while (runs.count() > 1) {
            const sorted_runs given = runs;
            runs.span *= 2;
            std::swap(runs.items, spare);
            job.launch("merge runs", 1, merge_body<Along, Descending>{{runs, lines}, given},
                       blocks_for(lines * given.per_line()));
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device

namespace tensorops::detail::inline TENSOROPS_ABI {

template <>
struct tuned_op<gpu, op::sort> : device::gpu_ordering {};
template <>
struct tuned_op<gpu, op::top_k> : device::gpu_ordering {};

} // namespace tensorops::detail::inline TENSOROPS_ABI
