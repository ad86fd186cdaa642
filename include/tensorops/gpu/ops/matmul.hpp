// The kernels for matmul: tiles through shared memory, and teams of threads for each element of a thin product.
#pragma once

#include <tensorops/gpu/kernels/reduce.hpp>
#include <tensorops/gpu/ops/product_tiles.hpp>
#include <tensorops/op/matmul.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Axes before `Batch` select a product. Those from there up to the last are all its rows, so products that share `b`
/// share tiles.
template <int Rank, int Batch>
struct product_tile_body : product_tiles {
    loop_span<0, Batch, divider> products;
    loop_span<Batch, Rank - 1, divider> rows;
    divider down, across; // tiles
    bool a_is_packed = false, b_is_packed = false;

    /// The elements that a thread loads at once from an operand that `is_packed`.
    template <class View>
    static constexpr int pack_width = larger<int>(16 / sizeof(typename View::value_type), 4);

    /// Whether an operand is whole and aligned packs, along whichever of its last two axes a tile is loaded by.
    template <class View>
    static bool is_packed([[maybe_unused]] const View& x, [[maybe_unused]] int depth_axis) {
        if constexpr (is_computed<View>) {
            return false;
        } else {
            const int line_axis = -3 - depth_axis;
            return has_whole_packs<pack_width<View>>(
                x, runs_along_depth(x.stride(depth_axis), x.stride(line_axis)) ? depth_axis : line_axis);
        }
    }

    explicit product_tile_body(const std::int64_t* extents)
        : products(extents, {}), rows(extents, {}), down(divide_up<std::int64_t>(rows.items, side)),
          across(divide_up<std::int64_t>(extents[Rank - 1], side)) {}

    std::int64_t blocks() const { return products.items * down.divisor * across.divisor; }

    template <class Emitter, class A, class B>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const A& a, const B& b) const {
        using T = typename Emitter::type;
        const std::int64_t band = across.quotient(block);
        const std::int64_t product = down.quotient(band);
        const std::int64_t top = (band - product * down.divisor) * side;
        const std::int64_t left = (block - band * across.divisor) * side;
        const auto origin = products.locate(point<std::int64_t, Rank>{{}, true}, product);

        // A line past the edge reads the last one again. Its sums are never stored.
        slice_loader<A> from_a(a, a.stride(-1), a.stride(-2), a_is_packed);
        slice_loader<B> from_b(b, b.stride(-2), b.stride(-1), b_is_packed);
        TENSOROPS_UNROLL
        for (int i = 0; i < loads; ++i) {
            const auto p = rows.locate(origin, smaller(top + from_a.line_of(i), rows.items - from_a.lines_at_once));
            const std::int64_t column = smaller(left + from_b.line_of(i), b.extent(-1) - from_b.lines_at_once);
            from_a.start_at(i, batch_offset<Rank - 2>(a, p.at) + p.at[Rank - 2] * a.stride(-2));
            from_b.start_at(i, batch_offset<Rank - 2>(b, origin.at) + column * b.stride(-1));
        }

        T totals[own][own]{};
        multiply(totals, from_a, from_b, a.extent(-1));

        const std::int64_t column = left + first_column();
        TENSOROPS_KEEP_LOOP
        for (int r = 0; r < own; ++r) {
            auto p = rows.locate(origin, top + first_row() + r);
            p.at[Rank - 1] = column;
            if (p.valid && column < b.extent(-1))
                out.emit(p.at, totals[0], static_cast<int>(smaller<std::int64_t>(b.extent(-1) - column, own)));
            // Moving the rows up keeps them in registers, with one copy of the stage's code.
            TENSOROPS_UNROLL
            for (int i = 0; i < (own - 1) * own; ++i) totals[i / own][i % own] = totals[i / own + 1][i % own];
        }
    }

private:
    static constexpr bool runs_along_depth(std::int64_t by_depth, std::int64_t by_line) {
        return larger(by_depth, -by_depth) < larger(by_line, -by_line);
    }

    /// One thread's share of moving a slice of `side` lines, rows of `a` or columns of `b`, to shared memory.
    /// Neighbouring threads take neighbours in memory, whichever way the operand lies. A packed operand needs only the
    /// first threads, which take one pack each.
    template <class View>
    struct slice_loader {
        using S = typename View::value_type;
        static constexpr int width = pack_width<View>;
        walker<View> down;
        std::int64_t depth_stride;
        bool is_packed;
        int line, level;           // of the thread's first element
        int line_step, level_step; // to its next
        int lines_at_once;
        typename walker<View>::position positions[loads]{};
        S held[loads]{};
        pack<S, width> packed{};

        TENSOROPS_DEVICE slice_loader(const View& x, std::int64_t by_depth, std::int64_t by_line, bool in_packs)
            : down(x, slice * by_depth), depth_stride(by_depth), is_packed(!is_computed<View> && in_packs) {
            const bool along_depth = runs_along_depth(by_depth, by_line);
            const unsigned first = is_packed ? threadIdx.x * width : threadIdx.x;
            line = static_cast<int>(along_depth ? first / slice : first % side);
            level = static_cast<int>(along_depth ? first % slice : first / side);
            line_step = is_packed ? !along_depth : along_depth ? most_threads / slice : 0;
            level_step = is_packed ? along_depth : along_depth ? 0 : most_threads / side;
            lines_at_once = is_packed && !along_depth ? width : 1;
        }

        TENSOROPS_DEVICE int line_of(int i) const { return line + i * line_step; }
        TENSOROPS_DEVICE void start_at(int i, std::int64_t line_offset) {
            positions[i] = down.start(line_offset + (level + i * level_step) * depth_stride);
        }
        /// Starts to load the next slice, which holds zeros past the depth that is `left`.
        TENSOROPS_DEVICE void fetch(std::int64_t left) {
            const int levels = static_cast<int>(smaller<std::int64_t>(left, slice)) - level;
            if constexpr (!is_computed<View>) {
                if (is_packed) {
                    packed = {};
                    if (levels > 0 && line < side) packed.load(down.data + positions[0]);
                    return down.advance(positions[0]);
                }
            }
            TENSOROPS_UNROLL
            for (int i = 0; i < loads; ++i) {
                held[i] = i * level_step < levels ? down.read(positions[i]) : S{};
                down.advance(positions[i]);
            }
        }
        template <class T>
        TENSOROPS_DEVICE void share(T (&tile)[slice][pitch]) const {
            if (!is_packed) {
                TENSOROPS_UNROLL
                for (int i = 0; i < loads; ++i) tile[level + i * level_step][line_of(i)] = static_cast<T>(+held[i]);
            } else if (threadIdx.x < side * slice / width) {
                TENSOROPS_UNROLL
                for (int i = 0; i < width; ++i)
                    tile[level + i * level_step][line_of(i)] = static_cast<T>(+packed.get(i));
            }
        }
    };
};

/// A team of threads shares the terms of one element.
template <int Rank>
struct product_team_body {
    static constexpr int most_threads = block_threads;

    loop_span<0, Rank, divider> elements;
    int across_bits; // a block takes 2 to this power of them

    template <class Emitter, class A, class B>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const A& a, const B& b) const {
        const column_team team(across_bits);
        const auto p = elements.locate(point<std::int64_t, Rank>{{}, true}, (block << across_bits) + team.column);
        typename Emitter::type total[1]{};
        if (p.valid) total[0] = sum_terms(p.at, a, b, team.rank, team.size);
        total[0] = team.reduce<adding>(total[0]);
        if (p.valid && team.rank == 0) out.emit(p.at, total);
    }

private:
    struct adding {
        template <class T>
        static constexpr T combine(T a, T b) {
            return add(a, b);
        }
    };
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device

namespace tensorops::detail::inline TENSOROPS_ABI {

template <>
struct tuned_op<gpu, op::matmul> {
    template <class Bound, class Job, class A, class B>
    static void run(const Job& job, const A& a, const B& b) {
        constexpr int rank = Job::rank;
        constexpr std::int64_t thinnest_tile = device::product_tiles::thinnest;
        if constexpr (A::rank() > 1 && B::rank() > 1) {
            if constexpr (B::bounds(B::rank() - 1).max >= thinnest_tile) {
                device::product_tile_body<rank, B::rank() == 2 ? 0 : rank - 2> tiles(job.b.values);
                tiles.a_is_packed = tiles.is_packed(a, -1);
                tiles.b_is_packed = tiles.is_packed(b, -2);
                const int width = larger(tiles.a_is_packed ? tiles.template pack_width<A> : 1,
                                         tiles.b_is_packed ? tiles.template pack_width<B> : 1);
                if (tiles.rows.items >= thinnest_tile && b.extent(-1) >= thinnest_tile)
                    return job.launch("shared-memory tiles", width, tiles, tiles.blocks());
            }
        }
        device::product_team_body<rank> teams{{job.b.values, {}}, 0};
        // Neighbouring threads go along the depth if that is how the operand that they differ in lies in memory.
        const bool differ_in_b = B::rank() > 1 && b.extent(-1) > 1;
        const bool along_depth = (differ_in_b ? b.stride(B::rank() > 1 ? -2 : -1) : a.stride(-1)) == 1;
        const std::int64_t most =
            along_depth || teams.elements.items < 32 ? device::block_threads : device::block_threads / 32;
        int team = 1;
        while (team < most && 8 * team <= a.extent(-1) &&
               (along_depth || teams.elements.items < device::filling_threads / team))
            team *= 2;
        const int across = device::block_threads / team;
        teams.across_bits = std::countr_zero(static_cast<unsigned>(across));
        job.launch("dot products", 1, teams, divide_up<std::int64_t>(teams.elements.items, across));
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
