// The kernels of cumsum. A block scans a line whose elements are close together, and a thread any other line.
//
// Where the lines are too few to fill the device they are cut into segments, and a first launch sums each segment.
#pragma once

#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/op/scan.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

inline constexpr int scan_block_threads = 128;
inline constexpr int scan_items_per_thread = 4; // where a block has the line
inline constexpr int scan_thread_batch = 8;     // where a thread has it

/// How the lines are cut. A batch is what a block, or a thread, takes at once.
struct scan_cut {
    std::int64_t lines;
    std::int64_t segments; // of each line
    std::int64_t length;   // of a segment, in batches
    std::int64_t batches;  // of each line
};

/// The work of one launch. Its parameters are plain numbers, because nvcc misspells aliases in a kernel's type.
template <int Along, bool Exclusive, bool Reverse>
struct scan_work : scan_cut {
    static constexpr int along = Along;

    void* scratch; // the totals: by segment, then by line
    bool only_totals;

    /// Sets `at` to the start of a line, and returns its address.
    template <int Rank, class Input>
    static TENSOROPS_DEVICE auto* locate(std::int64_t (&at)[Rank], std::int64_t line, const Input& x) {
        const auto* start = x.data();
        TENSOROPS_UNROLL
        for (int k = Rank - 1; k >= 0; --k) {
            at[k] = k == along ? 0 : k == (along == 0 ? 1 : 0) ? line : line % x.extent(k);
            if (k != along) {
                start += at[k] * x.stride(k);
                line /= x.extent(k);
            }
        }
        return start;
    }
    /// Which of `count` items in memory comes `i`-th in the sum.
    template <class I>
    static constexpr I ordered(I i, I count) {
        return Reverse ? count - 1 - i : i;
    }

    /// Replaces a thread's elements by their running sums, and returns their total.
    template <class T, int Items>
    static TENSOROPS_DEVICE T scan_items(T (&items)[Items]) {
        T total = 0;
        TENSOROPS_UNROLL
        for (int i = 0; i < Items; ++i) {
            const T next = add(total, items[ordered(i, Items)]);
            items[ordered(i, Items)] = Exclusive ? total : next;
            total = next;
        }
        return total;
    }
};

template <class Work>
struct block_scan_body : Work {
    static constexpr int most_threads = scan_block_threads;
    static constexpr int items = scan_items_per_thread;
    static constexpr int batch = most_threads * items;

    template <class Emitter, class Input>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Input& x) const {
        using T = typename Emitter::type;
        using running = running_type<T>;
        auto* totals = static_cast<running*>(this->scratch);
        const std::int64_t segment = this->segments == 1 ? 0 : block / this->lines;
        const std::int64_t line = block - segment * this->lines;
        const int thread = static_cast<int>(threadIdx.x);
        std::int64_t at[Emitter::rank];
        const auto* start = Work::locate(at, line, x);

        running carried = 0;
        if (segment != 0 && !this->only_totals) {
            running part = 0;
            for (std::int64_t s = thread; s < segment; s += most_threads)
                part = add(part, totals[s * this->lines + line]);
            scan_threads(part, carried);
        }
        const std::int64_t end = smaller((segment + 1) * this->length, this->batches);
        TENSOROPS_KEEP_LOOP
        for (std::int64_t b = segment * this->length; b < end; ++b) {
            const std::int64_t first =
                Work::ordered(b, this->batches) * batch + Work::ordered(thread, +most_threads) * items;
            const int count =
                static_cast<int>(smaller<std::int64_t>(larger<std::int64_t>(x.extent(Work::along) - first, 0), items));
            T sums[items];
            fetch(sums, start, first, x.stride(Work::along), count);
            T total = 0;
            const T before = scan_threads(Work::scan_items(sums), total);
            TENSOROPS_UNROLL
            for (T& sum : sums) sum = add(static_cast<T>(carried), add(before, sum));
            carried = add<running>(carried, total);
            if (this->only_totals) continue;
            at[Work::along] = first;
            if constexpr (Work::along == Emitter::rank - 1) {
                out.emit(at, sums, count);
            } else {
                TENSOROPS_UNROLL
                for (int i = 0; i < items; ++i, ++at[Work::along])
                    if (const T one[] = {sums[i]}; i < count) out.emit(at, one);
            }
        }
        if (this->only_totals && thread == 0) totals[block] = carried;
    }

private:
    /// The sum over the threads before this one.
    template <class T>
    static TENSOROPS_DEVICE T scan_threads(T x, T& total) {
        using word = held_lane<T>;
        word all = 0;
        const word before =
            block_scan<word, most_threads>::exclusive(x, 0, all, [](word a, word b) { return add(a, b); });
        total = static_cast<T>(all);
        return static_cast<T>(before);
    }

    /// `count` elements of a line from `first` on, then zeros.
    template <class T, class S>
    static TENSOROPS_DEVICE void fetch(T (&to)[items], const S* line, std::int64_t first, std::int64_t stride,
                                       int count) {
        if (count == items && stride == 1 && pack<S, items>::is_aligned(line + first)) {
            pack<S, items> loaded{};
            loaded.load(line + first);
            TENSOROPS_UNROLL
            for (int i = 0; i < items; ++i) to[i] = static_cast<T>(loaded.get(i));
        } else {
            TENSOROPS_UNROLL
            for (int i = 0; i < items; ++i) to[i] = i < count ? static_cast<T>(line[(first + i) * stride]) : T(0);
        }
    }
};

template <class Work>
struct thread_scan_body : Work {
    static constexpr int most_threads = block_threads;
    static constexpr int batch = scan_thread_batch;

    template <class Emitter, class Input>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Input& x) const {
        using T = typename Emitter::type;
        using running = running_type<T>;
        auto* totals = static_cast<running*>(this->scratch);
        const std::int64_t item = block * most_threads + threadIdx.x;
        if (item >= this->lines * this->segments) return;
        const std::int64_t segment = this->segments == 1 ? 0 : item / this->lines;
        const std::int64_t line = item - segment * this->lines;
        const std::int64_t n = x.extent(Work::along);
        std::int64_t at[Emitter::rank];
        const auto* start = Work::locate(at, line, x);

        running carried = 0;
        for (std::int64_t s = 0; s < segment && !this->only_totals; ++s)
            carried = add(carried, totals[s * this->lines + line]);
        const std::int64_t end = smaller((segment + 1) * this->length, this->batches);
        TENSOROPS_KEEP_LOOP
        for (std::int64_t b = segment * this->length; b < end; ++b) {
            const std::int64_t first = Work::ordered(b, this->batches) * batch;
            T sums[batch];
            TENSOROPS_UNROLL
            for (int i = 0; i < batch; ++i)
                sums[i] = first + i < n ? static_cast<T>(start[(first + i) * x.stride(Work::along)]) : T(0);
            const T total = Work::scan_items(sums);
            TENSOROPS_UNROLL
            for (int i = 0; i < batch; ++i) {
                const T one[] = {add(static_cast<T>(carried), sums[i])};
                at[Work::along] = first + i;
                if (first + i < n && !this->only_totals) out.emit(at, one);
            }
            carried = add<running>(carried, total);
        }
        if (this->only_totals) totals[item] = carried;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device

namespace tensorops::detail::inline TENSOROPS_ABI {

template <>
struct tuned_op<gpu, op::cumsum> {
    template <class Stage>
    static constexpr bool needs_scratch = true;

    template <class Bound, class Job, class Input>
    static std::int64_t scratch_bytes(const Job& /*job*/, const gpu& /*executor*/, const Input& x) {
        const device::scan_cut cut = divide(x, Bound::get().axis_in(Input::rank()));
        return cut.segments == 1 ? 0 : cut.segments * cut.lines * std::int64_t{sizeof(double)};
    }

    template <class Bound, class Job, class Input>
    static void run(const Job& job, const Input& x) {
        constexpr op::cumsum op = Bound::get();
        launch<op.axis_in(Input::rank()), op.exclusive, op.reverse>(job, x);
    }

private:
    template <int Along, bool Exclusive, bool Reverse, class Job, class Input>
    static void launch(const Job& job, const Input& x) {
        const device::scan_cut cut = divide(x, Along);
        for (int launch_number = cut.segments == 1 ? 1 : 0; launch_number < 2; ++launch_number) {
            const device::scan_work<Along, Exclusive, Reverse> work{cut, job.scratch, launch_number == 0};
            const std::int64_t items = cut.lines * (cut.segments - (launch_number == 0 ? 1 : 0));
            if (by_blocks(x, Along))
                job.launch(launch_number == 0 ? "segment totals" : "a line per block", device::scan_items_per_thread,
                           device::block_scan_body<device::scan_work<Along, Exclusive, Reverse>>{work}, items);
            else
                job.launch(launch_number == 0 ? "segment totals" : "a line per thread", 1,
                           device::thread_scan_body<device::scan_work<Along, Exclusive, Reverse>>{work},
                           divide_up<std::int64_t>(items, device::block_threads));
        }
    }

    template <class Input>
    static bool by_blocks(const Input& x, int along) {
        std::int64_t neighbours = 1;
        for (int k = along + 1; k < Input::rank(); ++k) neighbours *= x.extent(k);
        return x.extent(along) >= 64 && neighbours < 8;
    }

    /// The cut depends only on the extents, so that results are the same on every device.
    template <class Input>
    static device::scan_cut divide(const Input& x, int along) {
        const bool blocks = by_blocks(x, along);
        const std::int64_t lines = x.size() / x.extent(along);
        const std::int64_t batches =
            divide_up<std::int64_t>(x.extent(along), blocks ? device::scan_block_threads * device::scan_items_per_thread
                                                            : device::scan_thread_batch);
        // A cut reads the input twice, which pays only while most of the device would be idle.
        const std::int64_t filling = blocks ? 2048 : 131072;
        const std::int64_t wanted =
            8 * lines > filling ? 1 : smaller<std::int64_t>(filling / lines, blocks ? 2048 : 512);
        const std::int64_t length = larger<std::int64_t>(divide_up(batches, wanted), 16);
        return {.lines = lines, .segments = divide_up(batches, length), .length = length, .batches = batches};
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
