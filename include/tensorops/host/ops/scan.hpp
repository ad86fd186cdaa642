// The loop nest of cumsum. Each line is summed in order, so a SIMD lane is a line, and lines along the last axis are
// transposed on their way in and out.
#pragma once

#include <tensorops/host/ops/job.hpp>
#include <tensorops/op/scan.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

template <>
struct tuned_op<host, op::cumsum> {
    template <class Stage, class... Inputs>
    static const char* method(const Inputs&... /*inputs*/) {
        return "a line per lane";
    }

    template <class Bound, class Job, class Input>
    static void run(const Job& job, const Input& x) {
        constexpr int rank = Job::rank;
        constexpr int along = Bound::get().axis_in(rank);
        constexpr int across = along == rank - 1 ? rank - 2 : rank - 1; // the axis of neighbouring lines, or -1
        const std::int64_t lines = across < 0 ? 1 : job.extent(larger(across, 0));
        const std::int64_t widest =
            along == rank - 1 ? larger<std::int64_t>(capacity / job.extent(along) / simd_lanes, 1) * simd_lanes : lines;
        const std::int64_t width = smaller(widest, max_lines);
        const std::int64_t groups = divide_up(lines, width);

        share_out(job.executor, threads_for(job.executor.threads, x.size()),
                  x.size() / job.extent(along) / lines * groups,
                  [&](int /*share*/, std::int64_t first, std::int64_t last) {
                      for (std::int64_t item = first; item < last; ++item) {
                          typename Job::index at;
                          const auto* start = x.data();
                          std::int64_t rest = item;
                          for (int k = rank - 1; k >= 0; --k) {
                              if (k == along) continue;
                              const std::int64_t count = k == across ? groups : job.extent(k);
                              at.at[k] = rest % count * (k == across ? width : 1);
                              rest /= count;
                              start += at.at[k] * x.stride(k);
                          }
                          const std::int64_t line = across < 0 ? 0 : at.at[larger(across, 0)];
                          scan_lines<Bound>(job, at, plane{start, x.stride(along), x.stride(across)},
                                            smaller(width, lines - line));
                      }
                  });
    }

private:
    static constexpr std::int64_t capacity = tuning::op_tile_elements;
    static constexpr std::int64_t max_lines = tuning::scanned_lines;

    /// The running sums of some lines: of the blocks that are complete, and of the present one.
    template <class Running>
    struct running_sums {
        alignas(64) Running before[max_lines];
        alignas(64) Running block[max_lines];
    };

    /// Sums the columns of `in`, which are `lines` whole lines, a tile at a time.
    template <class Bound, class Job, class S>
    static void scan_lines(const Job& job, typename Job::index at, plane<const S> in, std::int64_t lines) {
        using T = typename Job::type;
        constexpr op::cumsum op = Bound::get();
        constexpr int along = op.axis_in(Job::rank);
        const std::int64_t n = job.extent(along);
        const bool in_lanes = 2 * lines > simd_lanes;
        const std::int64_t pitch = in_lanes ? divide_up<std::int64_t>(lines, simd_lanes) * simd_lanes : lines;
        running_sums<running_type<T>> sums;
        for (std::int64_t c = 0; c < pitch; ++c) sums.before[c] = sums.block[c] = 0;
        alignas(64) S gathered[capacity];
        alignas(64) T down[capacity];
        alignas(64) T flat[capacity];

        for (std::int64_t done = 0, steps = 0; done < n; done += steps) {
            steps = smaller(smaller(capacity / pitch, scan_block - done % scan_block), n - done);
            const std::int64_t first = op.reverse ? n - done - steps : done;
            plane<const S> from{in.data + first * in.row_stride, in.row_stride, in.column_stride};
            if (in_lanes && from.column_stride != 1) {
                copy_plane<S>({gathered, pitch, 1}, from, steps, lines);
                from = {gathered, pitch, 1};
            }
            const bool transposes = in_lanes && along == Job::rank - 1;
            const plane<T> to =
                along == Job::rank - 1 && !in_lanes ? plane<T>{flat, 1, steps} : plane<T>{down, pitch, 1};
            for (std::int64_t c = 0; in_lanes && c < lines; c += simd_lanes)
                scan_column<Bound, simd<running_type<T>>, S, T>(sums, c, from, to, steps, lines - c);
            for (std::int64_t c = 0; !in_lanes && c < lines; ++c)
                scan_column<Bound, running_type<T>, S, T>(sums, c, from, to, steps, 1);
            for (std::int64_t c = 0; (done + steps) % scan_block == 0 && c < lines; ++c)
                sums.before[c] = add(sums.before[c], std::exchange(sums.block[c], 0));
            if (transposes) copy_plane<T>({flat, 1, steps}, {down, pitch, 1}, steps, lines);

            // A block that is emitted spans the last two axes, so along any earlier one it is a single step.
            constexpr bool last = along == Job::rank - 1;
            if constexpr (along < Job::rank - 2 && Job::only_stores) {
                at.at[along] = first;
                job.store_plane(at, along, steps, lines, down, pitch);
                continue;
            }
            const std::int64_t rows = along < Job::rank - 2 ? 1 : steps;
            for (std::int64_t r = 0; r < steps; r += rows) {
                at.at[along] = first + r;
                job.emit(at, last ? lines : rows, last ? steps : lines, last ? flat : down + r * pitch,
                         last ? steps : pitch);
            }
        }
    }

    /// Advances the lines from `c` on, as many as `V` has lanes but no more than `lines`.
    template <class Bound, class V, class S, class T>
    static TENSOROPS_INLINE void scan_column(running_sums<lane_type<V>>& sums, std::int64_t c, plane<const S> from,
                                             plane<T> to, std::int64_t steps, [[maybe_unused]] std::int64_t lines) {
        constexpr op::cumsum op = Bound::get();
        auto read = [](const auto* p, [[maybe_unused]] std::int64_t count) __attribute__((always_inline)) -> V {
            if constexpr (!is_simd<V>)
                return lane_cast<V>(static_cast<computed_type<std::remove_cvref_t<decltype(*p)>>>(*p));
            else
                return lane_cast<lane_type<V>>(count >= simd_lanes ? load(p) : load(p, static_cast<int>(count)));
        };
        auto write = []<class U>(U* p, V x) __attribute__((always_inline)) {
            if constexpr (is_simd<V>)
                store(p, x);
            else
                *p = static_cast<U>(x);
        };
        const V before = read(sums.before + c, simd_lanes);
        V block = read(sums.block + c, simd_lanes);
        for (std::int64_t i = 0; i < steps; ++i) {
            const std::int64_t r = op.reverse ? steps - 1 - i : i;
            const V next = add(block, read(from.data + r * from.row_stride + c * from.column_stride, lines));
            write(to.data + r * to.row_stride + c * to.column_stride, add(before, op.exclusive ? block : next));
            block = next;
        }
        write(sums.block + c, block);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
