// The loop nest of attention: shares its tasks among threads, merges the pieces of a cache in order, and hands the rows
// to the stage.
#pragma once

#include <tensorops/host/attention/narrow.hpp>
#include <tensorops/host/attention/wide.hpp>
#include <tensorops/host/ops/job.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Merges the partial results of a row, which are `step` apart, into `out`.
template <class T>
void merge_pieces(T* out, const T* partial, std::int64_t step, std::int64_t pieces, std::int64_t values) {
    T highest = -lane_infinity<T>;
    for (std::int64_t i = 0; i < pieces; ++i) highest = larger_lanes(partial[i * step + values], highest);
    T weights = 0;
    for (std::int64_t i = 0; i < pieces; ++i, partial += step) {
        const simd<T> factor = weight_of(simd<T>(partial[values] - origin_of_scores(highest)));
        weights = multiply_add(partial[values + 1], factor[0], weights);
        for (std::int64_t c = 0; c < values; c += simd_lanes)
            store(out + c, multiply_add(load_as<T>(partial + c, values - c), factor, i == 0 ? T{0} : load(out + c)));
    }
    out[values + 1] = weights;
}

template <class T>
struct attention_plan {
    attention_tasks all;
    bool converts, has_mask;
    int threads;

    attention_plan(const attention_tasks& tasks, int available, bool needs_converting, bool is_masked)
        : all(tasks), converts(needs_converting), has_mask(is_masked) {
        // A panel has whole positions, so that the rows of each head are evenly spaced.
        all.divide(larger<std::int64_t>(tuning::attending_rows / all.group, 1) * all.group, tuning::cache_piece,
                   tuning::attention_tasks, tuning::partial_rows);
        const std::int64_t terms = saturating_multiply(saturating_multiply(all.matrices * (all.rows() + 3), all.keys),
                                                       all.features + all.values);
        threads = static_cast<int>(
            smaller<std::int64_t>(threads_for(available, terms / tuning::terms_per_element), all.count()));
    }

    bool is_narrow() const { return all.rows() <= tuning::narrow_attending_rows; }

    /// One thread's memory. It suits either method, since strides may change between the runs of a prepared call.
    struct room {
        plane<T> out;
        narrow_attention<T> narrow;
        wide_attention<T> wide;
    };
    room cut(scratch_cutter<T>& from) const {
        const std::int64_t pitch = padded_pitch<T>(all.partial_size());
        return {{from.take(all.panel_rows * pitch), pitch, 1}, {all, from}, {all, from, converts, has_mask}};
    }
    std::int64_t thread_elements() const {
        scratch_cutter<T> counted;
        cut(counted);
        return counted.used;
    }
};

template <>
struct tuned_op<host, op::attention> {
    template <class Stage>
    static constexpr bool needs_scratch = true;

    template <class Stage, class Q, class K, class V, class... Mask>
    static const char* method(const Q& q, const K& k, const V& v, const Mask&... /*mask*/) {
        const std::int64_t group = extent_from_end(q, -3) / larger<std::int64_t>(extent_from_end(k, -3), 1);
        return q.extent(-2) * group <= tuning::narrow_attending_rows && have_contiguous_rows(k, v)
                   ? "online softmax by dot products"
                   : "online softmax, a query per lane";
    }

    template <class Bound, class Job, class Q, class K, class V, class... Mask>
    static std::int64_t scratch_bytes(const Job& job, const host& executor, const Q& q, const K& k, const V& v,
                                      const Mask&... mask) {
        const auto plan = plan_of<Bound>(job, executor, q, k, v, mask...);
        return (plan.threads * plan.thread_elements() + plan.all.partial_elements()) *
               std::int64_t{sizeof(typename Job::type)};
    }

    template <class Bound, class Job, class Q, class K, class V, class... Mask>
    static void run(const Job& job, const Q& q, const K& k, const V& v, const Mask&... mask) {
        using T = typename Job::type;
        const attention_plan<T> plan = plan_of<Bound>(job, job.executor, q, k, v, mask...);
        const attention_tasks& all = plan.all;
        const std::int64_t each = plan.thread_elements();
        T* const partials = static_cast<T*>(job.scratch) + plan.threads * each;
        const auto room_of = [&](int share) {
            scratch_cutter<T> from{static_cast<T*>(job.scratch) + share * each};
            return plan.cut(from);
        };

        // Threads take the tasks in turn, since causal ones grow along a matrix.
        share_out(job.executor, plan.threads, plan.threads,
                  [&](int share, std::int64_t /*first*/, std::int64_t /*last*/) {
                      const auto room = room_of(share);
                      for (std::int64_t task = share; task < all.count(); task += plan.threads) {
                          const std::int64_t matrix = task / all.pieces / all.panels;
                          const auto p = panel_of<Bound>(job, all, task, q, k, v, mask...);
                          if (plan.is_narrow() && have_contiguous_rows(k, v))
                              room.narrow.run(p, room.out);
                          else
                              room.wide.run(p, room.out);
                          if (all.pieces == 1)
                              finish(job, all, matrix, p.first_row, p.rows, room.out);
                          else
                              copy_plane<T, false>({partials + all.partial_at(matrix, task % all.pieces, p.first_row),
                                                    all.partial_size(), 1},
                                                   {room.out.data, room.out.row_stride, 1}, p.rows, all.partial_size());
                      }
                  });
        if (all.pieces == 1) return;
        const plane<T> out = room_of(0).out;
        for (std::int64_t panel = 0; panel < all.matrices * all.panels; ++panel) {
            const std::int64_t first = panel % all.panels * all.panel_rows;
            const std::int64_t rows = smaller(all.panel_rows, all.rows() - first);
            for (std::int64_t r = 0; r < rows; ++r)
                merge_pieces(out.data + r * out.row_stride, partials + all.partial_at(panel / all.panels, 0, first + r),
                             all.partial_at(0, 1, 0), all.pieces, all.values);
            finish(job, all, panel / all.panels, first, rows, out);
        }
    }

private:
    template <class K, class V>
    static bool have_contiguous_rows(const K& k, const V& v) {
        return k.stride(-1) == 1 && v.stride(-1) == 1;
    }

    template <class Bound, class Job, class Q, class K, class V, class... Mask>
    static auto plan_of(const Job& job, const host& executor, const Q& q, const K& k, const V& /*v*/,
                        const Mask&... /*mask*/) {
        using T = typename Job::type;
        return attention_plan<T>({job, q, k, Bound::get().causal}, executor.threads,
                                 sizeof(typename K::value_type) != sizeof(T) ||
                                     sizeof(typename V::value_type) != sizeof(T),
                                 sizeof...(Mask) != 0);
    }

    /// An input with no elements may have no address either.
    template <int Rank, class View>
    static grouped_rows<typename View::value_type> rows_of(const std::int64_t* at, std::int64_t head, const View& x) {
        if (x.size() == 0) return {x.data(), 0, 0, 1};
        return {x.data() + offset_of_head<Rank>(x, at, head), stride_from_end(x, -3), stride_from_end(x, -2),
                stride_from_end(x, -1)};
    }
    template <int Rank>
    static grouped_rows<unmasked> rows_of(const std::int64_t* /*at*/, std::int64_t /*head*/) {
        return {};
    }

    template <class Bound, class Job, class Q, class K, class V, class... Mask>
    static auto panel_of(const Job& job, const attention_tasks& all, std::int64_t task, const Q& q, const K& k,
                         const V& v, const Mask&... mask) {
        using T = typename Job::type;
        std::int64_t at[Job::rank]{};
        const std::int64_t head = all.locate(job, task / all.pieces / all.panels, at);
        const std::int64_t first = task / all.pieces % all.panels * all.panel_rows;
        const std::int64_t rows = smaller(all.panel_rows, all.rows() - first);
        const std::int64_t first_key = task % all.pieces * all.piece_keys;
        const auto keys = rows_of<Job::rank>(at, head, k);
        const auto values = rows_of<Job::rank>(at, head, v);
        const auto masks = rows_of<Job::rank>(at, head * all.group, mask...);
        constexpr op::attention op = Bound::get();
        return attention_panel<T, typename Q::value_type, typename K::value_type, typename V::value_type,
                               std::remove_cvref_t<decltype(*masks.data)>>{
            .all = all,
            .scale = op.scale_for<T>(all.features),
            .q = rows_of<Job::rank>(at, head * all.group, q),
            .k = {keys.data, keys.position_stride, keys.column_stride},
            .v = {values.data, values.position_stride, values.column_stride},
            .mask = masks,
            .first_row = first,
            .rows = rows,
            .first_key = first_key,
            .last_key = smaller(first_key + all.piece_keys, all.keys_seen_by(first + rows - 1))};
    }

    template <class Job, class T>
    static void finish(const Job& job, const attention_tasks& all, std::int64_t matrix, std::int64_t first,
                       std::int64_t rows, plane<T> sums) {
        for (T* row = sums.data; row != sums.data + rows * sums.row_stride; row += sums.row_stride) {
            const T factor = normaliser_of(row[all.values + 1]);
            for (std::int64_t c = 0; c < all.values; c += simd_lanes)
                store(row + c, factor == 0 ? simd<T>(0) : load(row + c) * factor);
        }
        typename Job::index at;
        const std::int64_t head = all.locate(job, matrix, at.at);
        at.at[Job::rank - 2] = first / all.group;
        for (std::int64_t i = 0; i < all.group; ++i) {
            if constexpr (Job::rank > 2) at.at[Job::rank - 3] = head * all.group + i;
            job.emit(at, rows / all.group, all.values, sums.data + i * sums.row_stride, all.group * sums.row_stride);
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
