// The loop nest of kernel ops that make a whole line of their results at a time.
#pragma once

#include <tensorops/host/ops/job.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Neighbouring lines along axis `Along` are made in a thread's scratch, and emitted together.
template <class Stage, int Along>
class line_nest {
    static constexpr int rank = Stage::rank;
    static constexpr bool is_last = Along == rank - 1;
    static constexpr int across = is_last ? rank - 2 : rank - 1; // the axis of neighbouring lines, or -1

public:
    /// A line takes as long as `cost` loads, and `room` bytes to work in.
    line_nest(const op_job<Stage>& job, const host& executor, std::int64_t cost, std::int64_t room)
        : length_(job.extent(Along)), lines_(across < 0 ? 1 : job.extent(larger(across, 0))),
          threads_(threads_for(executor.threads, saturating_multiply(job.size() / length_, cost))) {
        const std::int64_t most = larger<std::int64_t>(tuning::op_tile_elements / length_, is_last ? 1 : simd_lanes);
        width_ = smaller(smaller(lines_, most), divide_up<std::int64_t>(job.size() / length_, threads_));
        groups_ = job.size() / length_ / lines_ * divide_up(lines_, width_);
        threads_ = static_cast<int>(smaller<std::int64_t>(threads_, groups_));
        capacity_ = divide_up<std::int64_t>(width_ * length_, 64) * 64;
        room_ = divide_up<std::int64_t>(room, 64) * 64;
    }

    std::int64_t scratch_bytes() const { return saturating_multiply(threads_, thread_bytes()); }

    /// Calls `make(at, put, room)` for the line that starts at each `at`. It calls `put(i, results...)` for each `i`.
    template <class Make>
    void run(const host_job<Stage>& job, const Make& make) const {
        share_out(job.executor, threads_, groups_, [&](int share, std::int64_t first, std::int64_t last) {
            char* const room = static_cast<char*>(job.scratch) + share * thread_bytes();
            const result_block<Stage> results{room + room_, capacity_};
            for (std::int64_t group = first; group < last; ++group) {
                loop_index<Stage> at = start_of(job, group);
                const std::int64_t count = across < 0 ? 1 : smaller(width_, lines_ - at.at[larger(across, 0)]);
                for (std::int64_t line = 0; line < count; ++line) {
                    axis_list start;
                    for (int k = 0; k < rank; ++k) start.push_back(at.at[k] + (k == across ? line : 0));
                    const auto put = [results, base = is_last ? line * length_ : line, count](std::int64_t i,
                                                                                              auto... all) {
                        results.put(base + (is_last ? i : i * count), all...);
                    };
                    make(start, put, static_cast<void*>(room));
                }
                // A block that is emitted spans the last two axes, so along any earlier one it is a single step.
                const std::int64_t steps = Along < rank - 2 ? 1 : length_;
                for (; at.at[Along] < length_; at.at[Along] += steps)
                    job.emit(at, is_last ? count : steps, is_last ? steps : count, results, at.at[Along] * count,
                             is_last ? steps : count);
            }
        });
    }

private:
    std::int64_t thread_bytes() const {
        return saturating_add(room_, saturating_multiply(capacity_, result_block<Stage>::bytes_before()));
    }

    loop_index<Stage> start_of(const op_job<Stage>& job, std::int64_t group) const {
        loop_index<Stage> at;
        for (int k = rank - 1; k >= 0; --k) {
            if (k == Along) continue;
            const std::int64_t count = k == across ? divide_up(lines_, width_) : job.extent(k);
            at.at[k] = group % count * (k == across ? width_ : 1);
            group /= count;
        }
        return at;
    }

    std::int64_t length_, lines_;
    int threads_;
    std::int64_t width_ = 1, groups_ = 0, capacity_ = 0, room_ = 0;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
