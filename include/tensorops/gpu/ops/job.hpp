// Runs a stage that starts with a kernel op. A tuned kernel makes the op's result in registers, and hands it to the
// stage's sweep, which applies what follows and stores it.
#pragma once

#include <tensorops/execute/tuned_op.hpp>
#include <tensorops/gpu/gpu.hpp>
#include <tensorops/gpu/kernels/pointwise.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// The device side of a tuned kernel: where its results go. The stage's loops are the axes of the op's result.
template <class Stage>
struct emitter {
    static constexpr int rank = Stage::rank;
    static constexpr int produced = op_job<Stage>::produced;
    using type = typename op_job<Stage>::type;

    const launched<Stage>& context;
    int aligned_width; // the widest packs along the last axis that this call's buffers allow

    TENSOROPS_DEVICE std::int64_t extent(int axis) const { return context.b.values[axis]; }

    /// Finishes the first `count` of `Width` results that run along the last axis from `at`. They are moved as one pack
    /// if they are all there and `at` is a multiple of `Width`, which is a power of two.
    template <int Width>
    TENSOROPS_DEVICE void emit(const std::int64_t (&at)[rank], const type (&results)[Width], int count = Width) const {
        point<std::int64_t, rank> p{{}, true};
        TENSOROPS_UNROLL
        for (int k = 0; k < rank; ++k) p.at[k] = at[k];
        if constexpr (Width > 1) {
            if (count == Width && Width <= aligned_width && (at[rank - 1] & (Width - 1)) == 0) {
                p.at[rank - 1] = static_cast<std::int64_t>(static_cast<std::uint64_t>(at[rank - 1]) / Width);
                return finish<Width>(p, results);
            }
        }
        TENSOROPS_KEEP_LOOP
        for (int i = 0; i < count; ++i, ++p.at[rank - 1]) {
            // Selecting, where indexing would put the results in memory.
            type result = results[0];
            TENSOROPS_UNROLL
            for (int k = 1; k < Width; ++k) result = k == i ? results[k] : result;
            finish<1>(p, &result);
        }
    }

    /// The same for a whole pack, at a point that counts packs, where the job `emits_aligned`.
    template <int Width>
    TENSOROPS_DEVICE void emit_aligned(point<std::int32_t, rank> p, const type (&results)[Width]) const {
        p.valid = true;
        finish<Width>(p, results);
    }

    /// Finishes one element of each of the op's results.
    template <class... R>
    TENSOROPS_DEVICE void emit_results(const std::int64_t (&at)[rank], R... results) const {
        point<std::int64_t, rank> p{{}, true};
        TENSOROPS_UNROLL
        for (int k = 0; k < rank; ++k) p.at[k] = at[k];
        pack_sweep<launched<Stage>, keeping<Stage>, 0, packing{rank - 1}, 1> held{};
        held.template fetch<true>(context, &p);
        give<0>(held, results...);
        no_state state;
        held.compute(state, 0, 0, 0);
        held.flush(context, p, 0, 0);
    }

private:
    template <int Operand, class Held, class... R>
    static TENSOROPS_DEVICE void give([[maybe_unused]] Held& held, [[maybe_unused]] R... results) {
        if constexpr (Operand < Stage::operands::size) {
            constexpr operand_data operand = Stage::operands::at[Operand];
            if constexpr (operand.is == operand_data::tag::produced)
                held.template of<Operand>().at[0].set(0, nth_of<element_of<operand.type>, operand.result>(results...));
            give<Operand + 1>(held, results...);
        }
    }

    template <int Width, class Index>
    TENSOROPS_DEVICE void finish(const point<Index, rank>& p, const type* results) const {
        pack_sweep<launched<Stage>, keeping<Stage>, 0, packing{rank - 1, Width}, 1> held{};
        held.template fetch<true>(context, &p);
        TENSOROPS_UNROLL
        for (int i = 0; i < Width; ++i) held.template of<produced>().at[0].set(i, results[i]);
        no_state state;
        held.compute(state, 0, 0, 0);
        held.flush(context, p, 0, 0);
    }
};

template <class Stage, class Body>
struct op_body {
    static constexpr int most_threads = Body::most_threads;
    Body body;
    int aligned_width;

    TENSOROPS_DEVICE void run(const launched<Stage>& c, std::int64_t block) const {
        run(c, block, std::make_integer_sequence<int, op_input_count<Stage>>{});
    }
    template <int... View>
    TENSOROPS_DEVICE void run(const launched<Stage>& c, std::int64_t block, std::integer_sequence<int, View...>) const {
        body.run(emitter<Stage>{c, aligned_width}, block, view_of<Stage, View>(c.b)...);
    }
};

/// Whether each line of a view along an axis, counted from the end, is neighbours that start where a pack of `Width`
/// may.
template <int Width, class View>
bool has_aligned_rows(const View& view, int along = -1) {
    using pack_type = pack<typename View::value_type, Width>;
    constexpr int unit = pack_type::alignment * Width / pack_type::bytes;
    bool all = view.stride(along) == 1 && pack_type::is_aligned(view.data());
    for (int k = -View::rank(); k < 0; ++k)
        all = all && (k == along || view.extent(k) == 1 || view.stride(k) % unit == 0);
    return all;
}
template <int Width, class View>
bool has_whole_packs(const View& view, int along = -1) {
    return view.extent(along) % Width == 0 && has_aligned_rows<Width>(view, along);
}

/// The host side of a tuned kernel.
template <class Stage>
struct gpu_job : op_job<Stage> {
    using op_job<Stage>::b, op_job<Stage>::rank;

    const dispatch<Stage>& to;

    /// `body` is trivially copyable, and has `most_threads` and a device function `run(emitter, block, inputs...)`.
    /// `name` and `width`, the elements that a thread loads at once, are for printing.
    template <class Body>
    void launch(const char* name, int width, const Body& body, std::int64_t blocks,
                int threads = Body::most_threads) const {
        int aligned = 1;
        for_each_index<4>([&]<int I>() {
            if (all_packs_fit<Stage, packing{rank - 1, 2 << I}>(b)) aligned = 2 << I;
        });
        to.launch(name, {rank - 1, width}, b, op_body<Stage, Body>{body, aligned}, blocks, threads);
    }

    template <int Width>
    bool emits_aligned() const {
        return strides_are_short<Stage>(b) && all_packs_fit<Stage, packing{rank - 1, Width}>(b);
    }

    /// Has each thread call the op's `compute` for one element.
    void launch_by_element() const {
        const pointwise_body<Stage, packing{rank - 1}, std::int64_t> body(b);
        to.launch("element by element", {}, b, body, body.blocks(), block_threads);
    }
};

/// Sets `at` to the start of a line of a result, counted in row-major order.
template <class Emitter>
TENSOROPS_DEVICE void locate_line(const Emitter& out, int along, std::int64_t line, std::int64_t (&at)[Emitter::rank]) {
    TENSOROPS_UNROLL
    for (int k = Emitter::rank - 1; k >= 0; --k) {
        at[k] = k == along ? 0 : k == (along == 0 ? 1 : 0) ? line : line % out.extent(k);
        if (k != along) line /= out.extent(k);
    }
}

/// A thread calls the op's `compute_line` for one line.
template <class Bound>
struct line_body {
    static constexpr int most_threads = block_threads;
    std::int64_t lines;

    template <class Emitter, class... Inputs>
    TENSOROPS_DEVICE void run(const Emitter& out, std::int64_t block, const Inputs&... inputs) const {
        constexpr auto op = Bound::get();
        constexpr int along = op.line_axis(Emitter::rank);
        const std::int64_t line = block * most_threads + threadIdx.x;
        if (line >= lines) return;
        std::int64_t at[Emitter::rank];
        locate_line(out, along, line, at);
        axis_list first;
        for (const std::int64_t i : at) first.push_back(i);
        const auto put = [&](std::int64_t i, auto... results) {
            at[along] = i;
            out.emit_results(at, results...);
        };
        op.compute_line(first, put, inputs...);
    }
};

/// Runs every `step`-th line of an op that updates its stage's store, from number `first`.
template <class Stage, int... View>
TENSOROPS_DEVICE void update_lines(const typename Stage::binding& b, std::int64_t first, std::int64_t step,
                                   std::integer_sequence<int, View...> /*views*/) {
    constexpr auto op = kernel_op<Stage>::get();
    const auto target = operand_view<Stage, first_operand<Stage, operand_data::tag::store>>(b);
    for (const std::int64_t lines = op.lines(target, view_of<Stage, View>(b)...); first < lines; first += step)
        op.update(first, first + 1, target, view_of<Stage, View>(b)...);
}

/// A thread takes one line, so that updates of one element keep their order.
template <class Stage>
struct update_body {
    static constexpr int most_threads = block_threads;
    std::int64_t threads;

    TENSOROPS_DEVICE void run(const launched<Stage>& c, std::int64_t block) const {
        update_lines<Stage>(c.b, block * block_threads + threadIdx.x, threads,
                            std::make_integer_sequence<int, op_input_count<Stage>>{});
    }
};

template <class Stage>
void launch_update(const dispatch<Stage>& to, const typename Stage::binding& b) {
    if (!updates_in_place<Stage>(b)) launch_pointwise(to, b);
    const auto target = operand_view<Stage, first_operand<Stage, operand_data::tag::store>>(b);
    // Not const: nvcc would try it as a constant, and crashes on the lambda.
    std::int64_t lines = with_op_inputs<Stage>(
        b, [&](const auto&... inputs) -> std::int64_t { return kernel_op<Stage>::get().lines(target, inputs...); });
    const std::int64_t blocks = larger<std::int64_t>(divide_up<std::int64_t>(lines, block_threads), 1);
    to.launch(updates_in_place<Stage>(b) ? "update in place" : "update", {}, b,
              update_body<Stage>{blocks * block_threads}, blocks, block_threads);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::device

namespace tensorops::detail::inline TENSOROPS_ABI {

template <class Op>
struct tuned_op<gpu, Op> {
    template <class Bound, class Job, class... Inputs>
    static void run(const Job& job, const Inputs&... /*inputs*/) {
        if constexpr (makes_lines<Op>) {
            const std::int64_t lines = job.size() / job.extent(Bound::get().line_axis(Job::rank));
            job.launch("a line per thread", 1, device::line_body<Bound>{lines},
                       divide_up<std::int64_t>(lines, device::block_threads));
        } else {
            job.launch_by_element();
        }
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
