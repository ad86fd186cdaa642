// The kernel for pointwise work whose operands disagree on which of the last two loops is contiguous.
#pragma once

#include <tensorops/gpu/kernels/launch.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// Whether an operand could be contiguous down the second to last loop, and not along the last.
template <class Stage>
constexpr bool may_be_transposed(const operand_data& operand) {
    return Stage::rank > 1 && is_regular(operand) && moves_along(operand, Stage::rank - 1) &&
           !is_unit_along(operand, Stage::rank - 1) && moves_along(operand, larger(Stage::rank - 2, 0));
}

/// A block takes a square tile. A transposed operand is moved in packs down the tile, and turned in shared memory.
template <class Stage, int Width, class Index>
struct transpose_body {
    static constexpr int most_threads = block_threads;
    static constexpr int side = Width >= 4 ? 64 : 32;
    static constexpr int row = Stage::rank - 2;
    static constexpr int column = Stage::rank - 1;
    static constexpr packing across{column, Width};
    static constexpr packing down{row, Width};

    loop_span<0, Stage::rank, divider> tiles;
    bool transposed[Stage::operands::size];

    TENSOROPS_DEVICE void run(const launched<Stage>& c, std::int64_t block) const {
        run(c, block, typename operands::loads{}, typename operands::stores{});
    }

private:
    static constexpr int packs_per_line = side / Width;
    static constexpr int lines_per_step = block_threads / packs_per_line;
    static constexpr int count = side / lines_per_step;
    using context = launched<Stage>;
    using operands = sweep_operands<keeping<Stage>, 0>;
    using registers = pack_sweep<context, keeping<Stage>, 0, across, count, 1U << row>;
    using point_type = point<Index, Stage::rank>;

    template <int Operand>
    static constexpr bool may_turn = may_be_transposed<Stage>(Stage::operands::at[Operand]);
    template <int Operand>
    using turned_packs = operand_packs<context, Operand, down, count, 1U << column>;

    template <int... Load, int... Store>
    TENSOROPS_DEVICE void run(const context& c, std::int64_t block, std::integer_sequence<int, Load...> /*loads*/,
                              std::integer_sequence<int, Store...> /*stores*/) const {
        const point_type tile = tiles.locate(point_type{{}, true}, static_cast<Index>(block));
        point_type points[count];
        point_type mirrored[count];
        place<column, row>(c, tile, points);
        place<row, column>(c, tile, mirrored);
        registers held{};
        [[maybe_unused]] const int fetched[] = {0, (fetch<Load>(c, held, points, mirrored), 0)...};
        [[maybe_unused]] const int turned[] = {0, (turn<Load>(held), 0)...};
        no_state state;
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k)
            if (points[k].valid) held.compute(state, 0, k, 0);
        [[maybe_unused]] const int flushed[] = {(flush<Store>(c, held, points, mirrored), 0)...};
    }

    template <int Packed, int Stepped>
    static TENSOROPS_DEVICE void place(const context& c, const point_type& tile, point_type* points) {
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) {
            point_type& p = points[k] = tile;
            p.at[Packed] = tile.at[Packed] * packs_per_line + static_cast<Index>(threadIdx.x % packs_per_line);
            p.at[Stepped] =
                tile.at[Stepped] * side + static_cast<Index>(threadIdx.x / packs_per_line) + k * lines_per_step;
            p.valid = p.at[Packed] < static_cast<Index>(c.b.values[Packed]) / Width &&
                      p.at[Stepped] < static_cast<Index>(c.b.values[Stepped]);
        }
    }

    template <int Operand>
    TENSOROPS_DEVICE void fetch(const context& c, registers& held, const point_type* points,
                                [[maybe_unused]] const point_type* mirrored) const {
        if constexpr (may_turn<Operand>) {
            if (transposed[Operand]) {
                turned_packs<Operand> packs{};
                packs.fetch(c, mirrored, 0);
                TENSOROPS_UNROLL
                for (int k = 0; k < count; ++k) held.template of<Operand>().at[k] = packs.at[k];
                return;
            }
        }
        held.template of<Operand>().fetch(c, points, 0);
    }

    template <int Operand>
    TENSOROPS_DEVICE void flush(const context& c, registers& held, const point_type* points,
                                [[maybe_unused]] const point_type* mirrored) const {
        turn<Operand>(held);
        TENSOROPS_UNROLL
        for (int k = 0; k < count; ++k) {
            if constexpr (may_turn<Operand>) {
                if (transposed[Operand]) {
                    turned_packs<Operand> packs{};
                    packs.at[k] = held.template of<Operand>().at[k];
                    if (mirrored[k].valid) packs.flush(c, mirrored[k], 0, k, true);
                    continue;
                }
            }
            if (points[k].valid) held.template of<Operand>().flush(c, points[k], 0, k, true);
        }
    }

    template <int Operand>
    TENSOROPS_DEVICE void turn([[maybe_unused]] registers& held) const {
        if constexpr (may_turn<Operand>)
            if (transposed[Operand]) turn_packs(held.template of<Operand>().at);
    }

    /// Transposes the tile that the block's packs make up. Operands of one type share the buffer.
    template <class T>
    static TENSOROPS_DEVICE void turn_packs(pack<T, Width> (&packs)[count]) {
        // A line is an odd number of words, which spreads a column over the banks.
        __shared__ T tile[side][side + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];
        const unsigned first = threadIdx.x % packs_per_line * Width;
        const unsigned line_number = threadIdx.x / packs_per_line;
        TENSOROPS_UNROLL
        for (int i = 0; i < count * Width; ++i)
            tile[line_number + i / Width * lines_per_step][first + i % Width] = packs[i / Width].get(i % Width);
        __syncthreads();
        TENSOROPS_UNROLL
        for (int i = 0; i < count * Width; ++i)
            packs[i / Width].set(i % Width, tile[first + i % Width][line_number + i / Width * lines_per_step]);
        __syncthreads();
    }
};

/// Picks a `transpose_body`, if any suits the call.
template <class Stage>
class transpose_launcher {
    static constexpr int row = Stage::rank - 2;
    static constexpr int column = Stage::rank - 1;
    /// A thinner tile would leave most of a block idle.
    static constexpr int shortest_side = 8;

    /// The bytes of shared memory per element of a tile.
    static constexpr int shared_bytes(bool only_known) {
        bool seen[dtype_count]{};
        int bytes = 0;
        for (const operand_data& operand : Stage::operands::all())
            if (may_be_transposed<Stage>(operand) && (!only_known || is_unit_along(operand, row)) &&
                !std::exchange(seen[static_cast<int>(operand.type)], true))
                bytes += size_of(operand.type);
        return bytes;
    }

    template <int Width, class Index>
    static bool launch(const dispatch<Stage>& to, const typename Stage::binding& b) {
        using body_type = transpose_body<Stage, Width, Index>;
        body_type body{};
        bool any = false;
        bool fits = b.values[row] % Width == 0 && b.values[column] % Width == 0;
        for_each_index<Stage::operands::size>([&]<int I>() {
            constexpr operand_data operand = Stage::operands::at[I];
            const std::int64_t* strides = b.values + operand.values + 1;
            body.transposed[I] = may_be_transposed<Stage>(operand) && (strides[row] == 1 || strides[row] == -1) &&
                                 !dim{-1, 1}.contains(strides[column]);
            any = any || body.transposed[I];
            fits = fits && (body.transposed[I] ? packs_fit<Stage, I, body_type::down>(b)
                                               : packs_fit<Stage, I, body_type::across>(b));
        });
        auto tiles = extents_of<Stage>(b);
        for (const int k : {row, column}) tiles[k] = divide_up<std::int64_t>(tiles[k], body_type::side);
        body.tiles = {tiles.data(), {}};
        if (sizeof(Index) == 4)
            fits = fits && strides_are_short<Stage>(b) &&
                   larger(body.tiles.items, larger(b.values[row], b.values[column])) <= short_index_limit;
        if (any && fits) to.launch("tiled transpose", body_type::across, b, body, body.tiles.items, block_threads);
        return any && fits;
    }

public:
    static bool try_launch([[maybe_unused]] const dispatch<Stage>& to,
                           [[maybe_unused]] const typename Stage::binding& b) {
        if constexpr (shared_bytes(false) != 0 && Stage::operands::size <= 16) {
            if constexpr (smaller(Stage::dims::at[row].max, Stage::dims::at[column].max) >= shortest_side) {
                if (smaller(b.values[row], b.values[column]) < shortest_side) return false;
                // Wide packs are compiled only where the types say that something is transposed.
                constexpr int width = whole_pack_width<Stage>(column);
                if constexpr (width > 1 && shared_bytes(true) != 0 && shared_bytes(false) <= 10)
                    if (launch<width, std::int32_t>(to, b)) return true;
                return launch<1, std::int64_t>(to, b);
            }
        }
        return false;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
