// The kernel for interleaved rotary embedding: both features of a pair are in one thread's pack.
#pragma once

#include <tensorops/gpu/ops/job.hpp>
#include <tensorops/op/rotary.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

template <class Bound, int Rank, int Width>
struct rotary_body {
    static constexpr int most_threads = block_threads;
    static constexpr int count = 2;
    static constexpr int last = Rank - 1;

    loop_span<0, Rank, divider> packs;
    divider packs_per_head;

    template <class Emitter, class Input, class Cos, class Sin, class... Ids>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Input& x, const Cos& cos, const Sin& sin,
                              const Ids&... ids) const {
        using T = typename Emitter::type;
        constexpr rotary_neighbours op = Bound::get();
        const auto first = static_cast<std::int32_t>(block * (count * block_threads) + threadIdx.x);
        const auto items = static_cast<std::int32_t>(packs.items);
        if (first >= items) return;

        point<std::int32_t, Rank> points[count];
        pack<typename Input::value_type, Width> features[count];
        pack<typename Cos::value_type, Width / 2> cosines[count]{};
        pack<typename Sin::value_type, Width / 2> sines[count]{};
        bool turns[count];
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) {
            const std::int32_t item = first + k * block_threads;
            const auto& p = points[k] = packs.locate(point<std::int32_t, Rank>{}, item < items ? item : first);
            std::int64_t offset = std::int64_t{p.at[last]} * Width;
            TENSOROPS_UNROLL
            for (int axis = 0; axis < last; ++axis)
                offset = multiply_add_wide(p.at[axis], static_cast<std::int32_t>(x.stride(axis)), offset);
            features[k].load(x.data() + offset);
            std::int32_t in_head = p.at[last];
            if constexpr (op.heads(Rank) != 1)
                in_head -= packs_per_head.quotient(in_head) * static_cast<std::int32_t>(packs_per_head.divisor);
            turns[k] = op.rotary_embedding_dim == 0 || in_head < op.rotary_embedding_dim / Width;
            if (!turns[k]) continue;
            load_angles(cosines[k], cos, p, in_head * (Width / 2), ids...);
            load_angles(sines[k], sin, p, in_head * (Width / 2), ids...);
        }
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) {
            if (first + k * block_threads >= items) return;
            T results[Width];
            TENSOROPS_UNROLL
            for (int i = 0; i < Width; ++i) {
                const auto own = static_cast<T>(features[k].get(i));
                const auto partner = static_cast<T>(features[k].get(i ^ 1));
                const T turned =
                    multiply_add(own, static_cast<T>(cosines[k].get(i / 2)),
                                 multiply(i % 2 == 0 ? -partner : partner, static_cast<T>(sines[k].get(i / 2))));
                results[i] = turns[k] ? turned : own;
            }
            out.emit_aligned(points[k], results);
        }
    }

private:
    template <class Pack, class Table, class... Ids>
    static TENSOROPS_DEVICE void load_angles(Pack& into, const Table& table, const point<std::int32_t, Rank>& p,
                                             std::int32_t pair, const Ids&... ids) {
        if constexpr (sizeof...(Ids) == 0) {
            into.load(&rotary_neighbours::of_token<2>(table, p.at[0], p.at[last - 1], pair));
        } else {
            const auto id =
                static_cast<std::uint64_t>(+rotary_neighbours::of_token<1>(ids..., p.at[0], p.at[last - 1]));
            if (id < static_cast<std::uint64_t>(table.extent(0))) into.load(&table(id, pair));
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device

namespace tensorops::detail::inline TENSOROPS_ABI {

template <>
struct tuned_op<gpu, rotary_neighbours> {
    template <class Bound, class Job, class Input, class Cos, class Sin, class... Ids>
    static void run(const Job& job, const Input& x, const Cos& cos, const Sin& sin, const Ids&... /*ids*/) {
        constexpr int rank = Input::rank();
        constexpr int width = 16 / sizeof(typename Input::value_type);
        constexpr rotary_neighbours op = Bound::get();
        if constexpr (op.rotary_embedding_dim % width == 0) {
            const std::int64_t head = x.extent(rank - 1) / op.heads(rank);
            const device::rotary_body<Bound, rank, width> body{{job.b.values, {rank - 1, width}},
                                                               device::divider(head / width)};
            bool is_short = body.packs.items <= device::short_index_limit;
            for (int k = 0; k < rank; ++k) is_short = is_short && dim{-INT32_MAX, INT32_MAX}.contains(x.stride(k));
            if (is_short && head % width == 0 && device::has_whole_packs<width>(x) &&
                device::has_whole_packs<width / 2>(cos) && device::has_whole_packs<width / 2>(sin) &&
                job.template emits_aligned<width>())
                return job.launch("rotary pairs", width, body,
                                  divide_up<std::int64_t>(body.packs.items, body.count * device::block_threads));
        }
        job.launch_by_element();
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
