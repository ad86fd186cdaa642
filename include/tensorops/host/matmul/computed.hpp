// An operand that an input program makes, a piece at a time, where the product would have read it.
#pragma once

#include <tensorops/host/matmul/chunk_reader.hpp>
#include <tensorops/host/sweep/tile.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// Writes some runs by the program's sweep, `pitch` apart.
template <class Program, class S>
void sweep_runs(program_runs runs, S* to, std::int64_t pitch) {
    auto [binding, first, stride, count, length] = runs;
    constexpr operand_data store = Program::operands::at[first_operand<Program, operand_data::tag::store>];
    constexpr int column = Program::rank - 1;
    auto b = *static_cast<const typename Program::binding*>(binding);
    const std::int64_t width = loop_extent<Program, column>(b);
    // The next piece is likely to be the next runs.
    const std::int64_t ahead = count * stride / (column > 0 ? width : 1);
    if (stride == length && pitch == length) length *= std::exchange(count, 1);
    for (std::int64_t run = 0, done = 0; run < count;) {
        loop_index<Program> at;
        at.template unflatten<0, Program::rank>(b, first + run * stride + done);
        // A tile is the rest of a row, whole rows of one run, or the same columns of several runs.
        const std::int64_t columns = smaller(length - done, width - at.at[column]);
        std::int64_t rows = 1;
        if constexpr (column > 0)
            rows = smaller(b.values[column - 1] - at.at[column - 1], columns == length && stride == width ? count - run
                                                                     : columns == width ? (length - done) / width
                                                                                        : 1);
        std::int64_t* offset = b.values + store.values;
        const std::int64_t step = columns == length ? pitch : columns;
        for (int k = 0; k < column; ++k) offset[1 + k] = k + 1 == column ? step : 0;
        *offset = -at.at[column] - (column > 0 ? at.at[larger(column - 1, 0)] * step : 0);
        b.ports[store.first_port].pointer = to + run * pitch + done;
        run_tiles_of<Program>(b, at, rows, columns, [&](tile_frame& t, std::int64_t /*row*/, std::int64_t /*column*/) {
            t.use.prefetches = true;
            t.block_rows = ahead;
        });
        done += rows * columns;
        if (done >= length) run += columns == length ? rows : 1;
        if (done >= length) done = 0;
    }
}

/// Whether a program's elements are made in chunks. With no index map and nothing to stage, its sweep is as fast.
template <class Program>
constexpr bool writes_chunks() {
    if constexpr (Program::statements::size == 0 || Program::loops.unpacks)
        return false;
    else
        return chunks_of<Program>.size != 0;
}

/// Writes some runs, one after another.
template <class Program, class S>
void make_runs(const program_runs& runs, S* to) {
    std::int64_t done = 0;
    if constexpr (writes_chunks<Program>()) {
        if (chunk_reader<Program, 1>::suits(runs)) {
            write_chunks<Program>(runs, to, runs.length);
            done = runs.length - runs.length % chunks_of<Program>.size;
        }
    }
    if (done != runs.length)
        sweep_runs<Program>({runs.binding, runs.first + done, runs.stride, runs.count, runs.length - done}, to + done,
                            runs.length);
}

/// Where a program's first operand is read, for one of its elements.
template <class Program>
std::int64_t offset_of_element(const typename Program::binding& b, std::int64_t number) {
    return locate<Program, 0, no_loop>(b, program_index<Program>::of(b, number).at, 1, statements_of<Program, 0>{})
        .offset.value;
}

/// Stands for elements of type `S` that a program makes.
template <class S>
struct computed {};

template <class S>
inline constexpr bool is_made = false;
template <class S>
inline constexpr bool is_made<computed<S>> = true;

/// It moves as a pointer does. The program's type is hidden, so that products are compiled once for each `S`.
template <class S>
struct element_source {
    void (*make)(const program_runs& runs, S* to);
    const void* binding;
    std::int64_t number;

    element_source operator+(std::int64_t offset) const { return {make, binding, number + offset}; }
    void operator+=(std::int64_t offset) { number += offset; }
};

template <class S>
struct plane<const computed<S>> {
    element_source<S> data;
    std::int64_t row_stride;
    std::int64_t column_stride;
};

/// The element type of a view's planes, and what points to its first element.
template <class View>
using plane_element =
    std::conditional_t<is_computed<View>, computed<typename View::value_type>, typename View::value_type>;

template <class View>
TENSOROPS_INLINE auto first_of(const View& x) {
    using S = typename View::value_type;
    if constexpr (is_computed<View>)
        return element_source<S>{make_runs<typename View::program, S>, &x.binding(), x.first()};
    else
        return x.data();
}

/// Tells apart the places that an operand may start at.
template <class S>
std::int64_t identity_of(plane<const S> x) {
    if constexpr (is_made<S>)
        return x.data.number;
    else
        return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(x.data));
}

/// Makes a block in `room`, with its rows contiguous unless its columns are.
template <class S>
plane<const S> make_block(S* room, plane<const computed<S>> from, std::int64_t rows, std::int64_t columns) {
    const element_source<S>& source = from.data;
    if (rows == 0 || columns == 0) return {room, columns, 1};
    if (from.column_stride == 1) {
        source.make({source.binding, source.number, from.row_stride, rows, columns}, room);
    } else if (from.row_stride == 1) {
        source.make({source.binding, source.number, from.column_stride, columns, rows}, room);
        return {room, 1, rows};
    } else {
        for (std::int64_t r = 0; r < rows; ++r)
            source.make({source.binding, source.number + r * from.row_stride, from.column_stride, columns, 1},
                        room + r * columns);
    }
    return {room, columns, 1};
}

/// Gives a block of an operand an address: its own, or for up to `tuning::made_elements` computed ones, in here.
template <class S>
struct operand_room {
    using type = S;
    TENSOROPS_INLINE plane<const S> hold(plane<const S> from, std::int64_t /*rows*/, std::int64_t /*columns*/) {
        return from;
    }
};

template <class S>
struct operand_room<computed<S>> {
    using type = S;
    alignas(64) S elements[tuning::made_elements];

    plane<const S> hold(plane<const computed<S>> from, std::int64_t rows, std::int64_t columns) {
        return make_block(elements, from, rows, columns);
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
