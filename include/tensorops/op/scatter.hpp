// Writing at positions that another value holds.
//
// A scatter is made of lines: sets of updates that no other line's can collide with. An executor runs lines in parallel
// and each in order, so duplicate indices need no atomics and give the same result every time.
#pragma once

#include <tensorops/core/view.hpp>
#include <tensorops/op/convert.hpp>
#include <tensorops/op/gather.hpp>
#include <tensorops/op/reshape.hpp>

namespace tensorops {

/// How an update meets the element that is there. With `none` it replaces it, so the last of duplicates stays.
enum class scatter : std::uint8_t { none, add, mul, max, min };

constexpr const char* name_of(scatter reduction) {
    constexpr const char* names[] = {"none", "add", "mul", "max", "min"};
    return names[static_cast<int>(reduction)];
}

struct scatter_options {
    scatter reduction = scatter::none;
    /// A promise that no element has two updates, so that a GPU can make all at once. If one has, it may miss some.
    bool unique = false;
};

namespace detail::inline TENSOROPS_ABI {

struct scatter_op : scatter_options {
    static constexpr auto kind = tensorops::kind::kernel;
    static constexpr bool updates = true;
    static constexpr bool exact = true;

    /// An index from 0, or a negative number if it is out of range.
    template <class T>
    static constexpr std::int64_t place_of(T given, std::int64_t n) {
        const auto index = static_cast<std::int64_t>(given);
        return index >= n ? -1 : index < 0 && std::is_signed_v<T> ? index + n : index;
    }

    /// The offset in `view` of position number `flat` among axes `first` up to `last` of `extents`, less `skipped`.
    template <class View, class Extents>
    static constexpr std::int64_t offset_of(const View& view, std::int64_t flat, const Extents& extents, int first,
                                            int last, int skipped = -1, int shift = 0) {
        std::int64_t offset = 0;
        for (int k = last - 1; k >= first && flat != 0; --k) {
            if (k == skipped) continue;
            const std::int64_t outer = flat < extents.at[k] ? 0 : flat / extents.at[k];
            offset += (flat - outer * extents.at[k]) * view.strides().at[k + shift];
            flat = outer;
        }
        return offset;
    }

    template <class T, class U>
    constexpr void merge(T& element, U update) const {
        const auto old = static_cast<computed_type<T>>(element);
        const auto given = lane_cast<computed_type<T>>(static_cast<computed_type<U>>(update));
        element = stored_as<T>(reduction == scatter::none  ? given
                               : reduction == scatter::add ? add(old, given)
                               : reduction == scatter::mul ? multiply(old, given)
                               : reduction == scatter::max ? tensorops::max(old, given)
                                                           : tensorops::min(old, given));
    }

    template <class T, class U>
    constexpr void merge_run(T* to, std::int64_t to_step, const U* from, std::int64_t from_step,
                             std::int64_t count) const {
        if (to_step != 1 || from_step != 1 || count == 1) {
            for (std::int64_t i = 0; i < count; ++i) merge(to[i * to_step], from[i * from_step]);
        } else if (std::is_same_v<T, U> && reduction == scatter::none) {
            __builtin_memcpy(static_cast<void*>(to), from, static_cast<std::size_t>(count) * sizeof(T));
        } else {
            for (std::int64_t i = 0; i < count; ++i) merge(to[i], from[i]);
        }
    }
};

/// Sums and products of narrow floats are made in an f32 copy, so that they are rounded once.
template <class Op, a_value V>
constexpr value apply_scatter(const Op& op, const V& x, const value& indices, const value& updates) {
    const bool accumulates = op.reduction == scatter::add || op.reduction == scatter::mul;
    if (!accumulates || computed_as(x.dtype()) == x.dtype()) return tensorops::apply(op, x, indices, updates);
    return promoted_to(tensorops::apply(op, promoted_to(x, dtype::f32), indices, updates), x.dtype());
}

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

/// The inputs are the tensor, the indices and the updates. A line is the updates that differ only along the axis.
struct scatter_elements : detail::scatter_op {
    std::int64_t axis = 0;

    static constexpr std::string_view name() { return "scatter_elements"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.axis, "axis"), f(self.reduction, "reduction"), f(self.unique, "unique"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        detail::check_element_indices(check.has(3), in, axis).rank(2, in[0].rank());
        for (int k = 0; k < in[0].rank(); ++k)
            check.same(in[2][k], in[1][k], "the updates have extent {} and the indices {} on axis {}", k);
        return in[0];
    }

    template <class Target, class Indices, class Updates>
    constexpr std::int64_t lines(const Target& /*target*/, const Indices& indices, const Updates& /*given*/) const {
        return indices.size() == 0 ? 0 : indices.size() / indices.extent(static_cast<int>(axis));
    }
    template <class Target, class Indices, class Updates>
    constexpr void update(std::int64_t first, std::int64_t last, const Target& target, const Indices& indices,
                          const Updates& given) const {
        constexpr int rank = Indices::rank();
        const auto along = static_cast<int>(axis < 0 ? axis + rank : axis);
        const auto extents = indices.extents();
        const std::int64_t n = target.extent(along);
        // Lines that are neighbours in memory advance together.
        const std::int64_t width = along == rank - 1 ? 1 : extents.at[rank - 1];
        for (std::int64_t line = first, count = 0; line < last; line += count) {
            count = last - line == 1 ? 1 : detail::smaller(width - line % width, last - line);
            auto* to = target.data() + offset_of(target, line, extents, 0, rank, along);
            const auto* index = indices.data() + offset_of(indices, line, extents, 0, rank, along);
            const auto* from = given.data() + offset_of(given, line, extents, 0, rank, along);
            const std::int64_t run = indices.stride(-1) == 0 ? count : 1; // of lines that share their indices
            for (std::int64_t i = 0; i < extents.at[along] && count == 1; ++i)
                if (const std::int64_t place = place_of(index[i * indices.stride(along)], n); place >= 0)
                    merge(to[place * target.stride(along)], from[i * given.stride(along)]);
            for (std::int64_t i = 0; i < extents.at[along] && count != 1; ++i) {
                for (std::int64_t c = 0; c < count; c += run) {
                    const std::int64_t place = place_of(index[i * indices.stride(along) + c * indices.stride(-1)], n);
                    if (place >= 0)
                        merge_run(to + place * target.stride(along) + c * target.stride(-1), target.stride(-1),
                                  from + i * given.stride(along) + c * given.stride(-1), given.stride(-1), run);
                }
            }
        }
    }
};

/// The inputs are the tensor, the indices and the updates. A line is one element of every slice.
struct scatter_nd : detail::scatter_op {
    static constexpr std::string_view name() { return "scatter_nd"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.reduction, "reduction"), f(self.unique, "unique"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const int listed = in[1].rank() - 1;
        const int depth = in[0].rank() + listed - in[2].rank();
        check.has(3).integer(1).require(in[0].rank() > 0 && listed >= 0, "the input and the indices need an axis each");
        check.require(depth >= 0 && in[2].rank() >= listed, "the updates must have rank {} to {}, not {}", listed,
                      listed + in[0].rank(), in[2].rank());
        check.require(in[1][-1] == depth, "updates of rank {} need indices whose last extent is {}, not {}",
                      in[2].rank(), depth, in[1][-1]);
        for (int k = 0; k < in[2].rank(); ++k)
            check.same(in[2][k], k < listed ? in[1][k] : in[0][k - in[2].rank()],
                       "the updates have extent {} instead of {} on axis {}", k);
        for (int k = 0; k < depth && check.ok(); ++k) check.indices(1, -in[0][k], in[0][k] - 1, k);
        return in[0];
    }

    template <class Target, class Indices, class Updates>
    static constexpr std::int64_t lines(const Target& /*target*/, const Indices& /*indices*/, const Updates& given) {
        std::int64_t count = given.size() == 0 ? 0 : 1;
        for (int k = Indices::rank() - 1; k < Updates::rank(); ++k) count *= given.extent(k);
        return count;
    }
    template <class Target, class Indices, class Updates>
    constexpr void update(std::int64_t first, std::int64_t last, const Target& target, const Indices& indices,
                          const Updates& given) const {
        constexpr int listed = Indices::rank() - 1;
        constexpr int rank = Updates::rank();
        constexpr int depth = Target::rank() + listed - rank;
        const auto extents = given.extents();
        std::int64_t slices = 1;
        for (int k = 0; k < listed; ++k) slices *= extents.at[k];
        // Lines advance together over as many last axes as run on from one another in both tensors.
        const std::int64_t to_step = rank == listed ? 0 : target.stride(-1);
        const std::int64_t from_step = rank == listed ? 0 : given.stride(-1);
        std::int64_t width = 1;
        for (int k = rank - 1;
             k >= listed && given.stride(k) == width * from_step && target.stride(k - rank) == width * to_step; --k)
            width *= extents.at[k];

        for (std::int64_t line = first, count = 0; line < last; line += count) {
            count = last - line == 1 ? 1 : detail::smaller(width - line % width, last - line);
            auto* to = target.data() + offset_of(target, line, extents, listed, rank, -1, depth - listed);
            const auto* from = given.data() + offset_of(given, line, extents, listed, rank);
            for (std::int64_t slice = 0; slice < slices; ++slice) {
                const auto* index = indices.data() + offset_of(indices, slice, extents, 0, listed);
                std::int64_t offset = 0;
                bool in_range = true;
                for (int k = 0; k < depth && in_range; ++k) {
                    const std::int64_t place = place_of(index[k * indices.stride(-1)], target.extent(k));
                    if (in_range = place >= 0; in_range) offset += place * target.stride(k);
                }
                if (in_range)
                    merge_run(to + offset, to_step, from + offset_of(given, slice, extents, 0, listed), from_step,
                              count);
            }
        }
    }
};

} // namespace op::inline TENSOROPS_ABI

/// As ONNX's ScatterElements: `x` with each update at its own position, except along `axis`, where its index says.
/// With `x` as the output, the cost follows the updates.
template <detail::a_value V>
constexpr value scatter_elements(const V& x, const value& indices, const value& updates, std::int64_t axis = 0,
                                 scatter_options options = {}) {
    return detail::apply_scatter(op::scatter_elements{{options}, axis}, x, indices, updates);
}

/// As ONNX's ScatterND: the last axis of `indices` holds the leading coordinates of the slice that each update is for.
/// With `x` as the output, the cost follows the updates.
template <detail::a_value V>
constexpr value scatter_nd(const V& x, const value& indices, const value& updates, scatter_options options = {}) {
    return detail::apply_scatter(op::scatter_nd{{options}}, x, indices, updates);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

/// `read(x)` gathers what the updates meet. Equal extremes share, and an update that is overwritten gets nothing.
constexpr value scatter_gradient(auto op, const auto& b, auto read) {
    const auto x = b.inputs[0];
    const auto updates = b.inputs[2];
    const scatter reduction = op.reduction;
    const auto picked = [&](const auto& from) { return with_extents_of(read(from), updates.shape()); };
    const auto placed = [&](const auto& into, const auto& given, scatter how) {
        op.reduction = how;
        return apply_scatter(op, into, b.inputs[1], given);
    };
    const auto marks = [&](const auto& condition) { return convert_like(condition, b.cotangent); };
    if (reduction == scatter::max || reduction == scatter::min) {
        const auto own = marks(x == b.result);
        const auto hits = marks(updates == picked(b.result));
        const auto share = b.cotangent / placed(own, hits, scatter::add);
        return b.index == 0 ? own * share : hits * picked(share);
    }
    if (b.index == 0) {
        if (reduction == scatter::add) return b.cotangent;
        return placed(b.cotangent, reduction == scatter::mul ? updates : b.filled(updates.shape(), 0), reduction);
    }
    if (reduction == scatter::mul) {
        const auto rest = where(updates == 0, 1, updates);
        const auto zeros = picked(placed(b.filled(x.shape(), 0), marks(updates == 0), scatter::add));
        return where(zeros == marks(updates == 0), picked(b.cotangent * placed(x, rest, scatter::mul)) / rest, 0);
    }
    if (reduction == scatter::add || op.unique) return picked(b.cotangent);
    const auto order = b.reshaped(iota(b.reshaped(updates, {updates.shape().size()}), 0), updates.shape().extents());
    const auto last = placed(b.filled(x.shape().with_dtype(dtype::i64), 0), order, scatter::none);
    return where(picked(last) == order, picked(b.cotangent), 0);
}

constexpr value gradient(const op::scatter_elements& op, const auto& b) {
    return scatter_gradient(op, b, [&](const auto& x) { return gather_elements(x, b.inputs[1], op.axis); });
}
constexpr value gradient(const op::scatter_nd& op, const auto& b) {
    const auto given = b.inputs[1].shape();
    const int depth = b.inputs[0].rank() + given.rank() - 1 - b.inputs[2].rank();
    const auto indices = with_extents_of(b.inputs[1], given.with_extent(given.rank() - 1, depth));
    return scatter_gradient(op, b, [&](const auto& x) { return gather_nd(x, indices); });
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
