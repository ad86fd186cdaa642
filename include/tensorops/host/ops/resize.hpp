// The loop nest of resize. A row of the input is resampled along the last axis once, and kept for the rows of the
// result that are mixed from it.
#pragma once

#include <tensorops/host/matmul/pack.hpp>
#include <tensorops/host/ops/job.hpp>
#include <tensorops/op/resize.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// One thread's rows, for a run of columns. `Taps` is the most along an axis.
template <class T, class S, int Taps>
class row_resampler {
public:
    using weight = std::conditional_t<std::is_floating_point_v<T>, T, float>;
    static constexpr std::int64_t width = tuning::resized_columns;

    /// `taps_of(column)` gives each column's. They are not needed where the last axis `is_kept`.
    template <class F>
    void start(std::int64_t first, std::int64_t columns, std::int64_t extent, std::int64_t stride, bool is_kept,
               F taps_of) {
        columns_ = columns;
        run_ = is_kept && stride == 1 ? first : -1;
        taps_ = is_kept ? 1 : Taps;
        for (const S*& each : sources_) each = nullptr;
        for (std::int64_t c = 0; c < columns && run_ < 0; ++c) {
            const resize_taps<weight> found = taps_of(first + c);
            for (int t = 0; t < Taps; ++t) {
                offsets_[c][t] = found.index(t, extent) * stride;
                weights_[c][t] = found.weights[t];
            }
        }
    }

    /// It stays valid until the next call.
    __attribute__((noinline)) const T* row(const S* source) {
        for (std::int64_t i = 0; i < tuning::kept_rows; ++i)
            if (sources_[i] == source) return rows_[i];
        oldest_ = (oldest_ + 1) % tuning::kept_rows;
        sources_[oldest_] = source;
        T* const out = rows_[oldest_];
        if (run_ >= 0) {
            for (std::int64_t c = 0; c < columns_; c += simd_lanes)
                store(out + c, load_as<T>(source + run_ + c, columns_ - c));
        } else if (taps_ == 1) {
            for (std::int64_t c = 0; c < columns_; ++c) out[c] = static_cast<T>(read_element(source + offsets_[c][0]));
        } else if constexpr (Taps > 1) {
            for (std::int64_t c = 0; c < columns_; ++c) {
                T total = 0;
#pragma GCC unroll 4
                for (int t = 0; t < Taps; ++t)
                    total = multiply_add(static_cast<T>(source[offsets_[c][t]]), weights_[c][t], total);
                out[c] = total;
            }
        }
        return out;
    }

private:
    alignas(64) T rows_[tuning::kept_rows][width + 64 / sizeof(T)];
    std::int64_t offsets_[width][Taps];
    weight weights_[width][Taps];
    const S* sources_[tuning::kept_rows];
    std::int64_t columns_, run_, oldest_ = 0;
    int taps_;
};

template <>
struct tuned_op<host, op::resize> {
    template <class Stage>
    static constexpr bool needs_scratch = true;

    template <class Stage, class... Inputs>
    static const char* method(const Inputs&... /*inputs*/) {
        return "rows resampled once";
    }

    template <class Bound, class Job, class X, class Like>
    static std::int64_t scratch_bytes(const Job& job, const host& executor, const X& /*x*/, const Like& /*like*/) {
        return threads_for(executor.threads, job.size()) * std::int64_t{sizeof(resampler<Bound, Job, X>)};
    }

    template <class Bound, class Job, class X, class Like>
    static void run(const Job& job, const X& x, const Like& /*like*/) {
        using T = typename Job::type;
        using rows_type = resampler<Bound, Job, X>;
        using taps = resize_taps<typename rows_type::weight>;
        constexpr int last = Job::rank - 1;
        constexpr int down = larger(last - 1, 0);
        static constexpr op::resize op = Bound::get();
        const auto taps_of = [&](int axis, std::int64_t i) {
            return op.taps<typename rows_type::weight>(axis, i, x.extent(axis), job.extent(axis));
        };
        const std::int64_t rows = job.size() / job.extent(last);
        const std::int64_t bands = divide_up(job.extent(last), rows_type::width);
        const int threads = threads_for(job.executor.threads, job.size());
        share_out(job.executor, threads, bands * rows, [&](int share, std::int64_t first, std::int64_t end) {
            rows_type& kept = *new (static_cast<rows_type*>(job.scratch) + share) rows_type;
            alignas(64) T results[tuning::op_tile_elements + simd_lanes];
            for (std::int64_t i = first, count = 0; i < end; i += count) {
                typename Job::index at;
                at.template unflatten<0, last>(job.b, i % rows);
                at.at[last] = i / rows * rows_type::width;
                const std::int64_t columns = smaller(rows_type::width, job.extent(last) - at.at[last]);
                if (i == first || i % rows == 0)
                    kept.start(at.at[last], columns, x.extent(last), x.stride(last),
                               op.keeps(last, x.extent(last), job.extent(last)),
                               [&](std::int64_t c) { return taps_of(last, c); });
                count = last == 0 ? 1
                                  : smaller(smaller(end - i, tuning::op_tile_elements / columns),
                                            job.extent(down) - at.at[down]);
                taps along[Job::rank];
                for (int k = 0; k < down; ++k) along[k] = taps_of(k, at.at[k]);
                for (std::int64_t r = 0; r < count; ++r) {
                    if constexpr (last != 0) along[down] = taps_of(down, at.at[down] + r);
                    mix<0>(results + r * columns, columns, kept, x, along, x.data(), 1, true, true);
                }
                job.emit(at, count, columns, results, columns);
            }
        });
    }

private:
    template <class Bound, class Job, class X>
    using resampler =
        row_resampler<typename Job::type, typename X::value_type, 1 << static_cast<int>(Bound::get().mode)>;

    /// Adds to `out` the rows that the taps of the axes from `Axis` select. With `is_only`, there have been no others.
    template <int Axis, class T, class Rows, class X, class Taps>
    static TENSOROPS_INLINE void mix(T* out, std::int64_t columns, Rows& kept, const X& x, const Taps* along,
                                     const typename X::value_type* source, typename Rows::weight share, bool is_first,
                                     bool is_only) {
        if constexpr (Axis + 1 < X::rank()) {
            const Taps& own = along[Axis];
            for (int t = 0; t < own.count; ++t)
                mix<Axis + 1>(out, columns, kept, x, along, source + own.index(t, x.extent(Axis)) * x.stride(Axis),
                              share * own.weights[t], is_first && t == 0, is_only && own.count == 1);
        } else if (const T* row = kept.row(source); is_only) {
            for (std::int64_t c = 0; c < columns; c += simd_lanes) store(out + c, load(row + c));
        } else if constexpr (std::is_floating_point_v<T>) {
            for (std::int64_t c = 0; c < columns; c += simd_lanes)
                store(out + c, multiply_add(load(row + c), simd<T>(share), is_first ? simd<T>(0) : load(out + c)));
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
