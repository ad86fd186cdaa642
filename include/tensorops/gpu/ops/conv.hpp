// Convolution as a product of the weights and the windows, which are read from the input as their tiles are loaded.
#pragma once

#include <tensorops/gpu/ops/product_tiles.hpp>
#include <tensorops/op/conv.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// The rows of a tile are features of one group, and its columns are positions, counted through all the images.
template <class Bound>
struct window_tile_body : product_tiles {
    divider taps[spatial_axes], extents[spatial_axes]; // of the kernel, and of the result
    divider down, across;                              // tiles
    std::int64_t positions;

    template <class Emitter, class... Inputs>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Inputs&... inputs) const {
        using T = typename Emitter::type;
        constexpr auto op = Bound::get();
        const auto terms = op.terms(inputs...);
        const std::int64_t band = across.quotient(block);
        const std::int64_t group = down.quotient(band);
        const std::int64_t top = group * terms.features + (band - group * down.divisor) * side;
        const std::int64_t last_feature = (group + 1) * terms.features - 1;
        const std::int64_t left = (block - band * across.divisor) * side;

        // A line past the edge reads the last one again. Its sums are never stored.
        const place own_position = split(smaller(left + threadIdx.x % side, positions - 1), extents);
        const std::int64_t first_input = terms.first_input(own_position.outer, top);
        const std::int64_t first_weight = terms.first_weight(top);
        const std::int64_t by_feature = terms.feature_stride();
        auto from_w = loader_of<T, true>([&](int line, std::int64_t level) {
            const place t = split(level, taps);
            return terms.w.data()[first_weight + smaller<std::int64_t>(line, last_feature - top) * by_feature +
                                  terms.weight(t.outer, t.at[0], t.at[1], t.at[2])];
        });
        auto from_x = loader_of<T, false>([&](int /*line*/, std::int64_t level) {
            const place t = split(level, taps);
            std::int64_t offset = first_input + t.outer * terms.x.stride(1);
            const bool exists = terms.reach(0, own_position.at[0], t.at[0], offset) &&
                                terms.reach(1, own_position.at[1], t.at[1], offset) &&
                                terms.reach(2, own_position.at[2], t.at[2], offset);
            return exists ? static_cast<T>(+terms.x.data()[offset]) : T{0};
        });
        T totals[own][own]{};
        multiply(totals, from_w, from_x, terms.channels * terms.taps());

        TENSOROPS_KEEP_LOOP
        for (int i = 0; i < own * own; ++i) {
            const std::int64_t position = left + first_column() + i % own;
            const place p = split(position, extents);
            std::int64_t at[Emitter::rank]{p.outer, top + first_row() + i / own};
            TENSOROPS_UNROLL
            for (int k = 2; k < Emitter::rank; ++k) at[k] = p.at[k + spatial_axes - Emitter::rank];
            if (position < positions && at[1] <= last_feature) out.emit_results(at, totals[0][0]);
            // Moving the sums up keeps them in registers, with one copy of the stage's code.
            TENSOROPS_UNROLL
            for (int k = 1; k < own * own; ++k) totals[(k - 1) / own][(k - 1) % own] = totals[k / own][k % own];
        }
    }

private:
    struct place {
        std::int64_t outer, at[spatial_axes];
    };
    static TENSOROPS_DEVICE place split(std::int64_t number, const divider (&by)[spatial_axes]) {
        place found{number, {}};
        TENSOROPS_UNROLL
        for (int k = spatial_axes - 1; k >= 0; --k) {
            const std::int64_t outer = by[k].quotient(found.outer);
            found.at[k] = found.outer - outer * by[k].divisor;
            found.outer = outer;
        }
        return found;
    }

    /// Neighbouring threads take neighbouring levels of the depth, or neighbouring lines.
    template <class T, bool AlongDepth, class Read>
    struct loader {
        Read read;
        std::int64_t first = 0;
        T held[loads]{};

        static TENSOROPS_DEVICE int line_of(int i) {
            return static_cast<int>(AlongDepth ? threadIdx.x / slice + i * (most_threads / slice) : threadIdx.x % side);
        }
        static TENSOROPS_DEVICE int level_of(int i) {
            return static_cast<int>(AlongDepth ? threadIdx.x % slice : threadIdx.x / side + i * (most_threads / side));
        }
        TENSOROPS_DEVICE void fetch(std::int64_t left) {
            TENSOROPS_UNROLL
            for (int i = 0; i < loads; ++i)
                held[i] = level_of(i) < left ? static_cast<T>(+read(line_of(i), first + level_of(i))) : T{0};
            first += slice;
        }
        TENSOROPS_DEVICE void share(T (&tile)[slice][pitch]) const {
            TENSOROPS_UNROLL
            for (int i = 0; i < loads; ++i) tile[level_of(i)][line_of(i)] = held[i];
        }
    };
    template <class T, bool AlongDepth, class Read>
    static TENSOROPS_DEVICE loader<T, AlongDepth, Read> loader_of(Read read) {
        return {read};
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device

namespace tensorops::detail::inline TENSOROPS_ABI {

template <bool Transposed>
struct tuned_op<gpu, convolution<Transposed>> {
    template <class Bound, class Job, class... Inputs>
    static void run(const Job& job, const Inputs&... inputs) {
        using device::divider;
        using tiles = device::window_tile_body<Bound>;
        const auto op = Bound::get();
        const auto terms = op.terms(inputs...);
        if (terms.features < tiles::thinnest) return job.launch_by_element();
        const auto taps = [&](int k) { return divider(terms.axes[k].taps); };
        const auto extent = [&](int k) {
            return divider(k + Job::rank < 2 + spatial_axes ? 1 : job.extent(k + Job::rank - spatial_axes));
        };
        const std::int64_t positions = job.size() / job.extent(1);
        const tiles body{{},
                         {taps(0), taps(1), taps(2)},
                         {extent(0), extent(1), extent(2)},
                         divider(divide_up<std::int64_t>(terms.features, tiles::side)),
                         divider(divide_up<std::int64_t>(positions, tiles::side)),
                         positions};
        job.launch("shared-memory tiles of windows", 1, body, op.group * body.down.divisor * body.across.divisor);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
