// Sums, means or maxima of rows of a table, without materialising the rows.
#pragma once

#include <tensorops/core/view.hpp>
#include <tensorops/op/scatter.hpp>

#include <optional>

namespace tensorops {

/// How a bag's rows are combined.
enum class bag : std::uint8_t { sum, mean, max };

constexpr const char* name_of(bag mode) { return mode == bag::sum ? "sum" : mode == bag::mean ? "mean" : "max"; }

struct bag_options {
    bag mode = bag::sum;
    /// Whether the offsets end with one more entry, which closes the last bag.
    bool include_last_offset = false;
    /// A row that is skipped, and that a mean does not count. A negative one counts from the end of the table.
    std::optional<std::int64_t> padding_index = std::nullopt;
};

namespace detail::inline TENSOROPS_ABI {

/// Stands for the weights of a bag that has none.
struct unweighted {};

/// The members of one bag, whether its indices are a row of a matrix or lie between two offsets.
template <class Indices, class Weights>
struct bag_members {
    static constexpr bool is_weighted = !std::is_same_v<Weights, unweighted>;
    Indices indices; // 1-D, and so are the weights
    Weights weights;
    std::int64_t first = 0, last = 0;
    std::int64_t readable = 0; // the indices up to here can be read ahead, to prefetch their rows

    constexpr std::int64_t row(std::int64_t i) const { return static_cast<std::int64_t>(indices(i)); }
};

template <class Indices, class Weights = unweighted>
    requires(Indices::rank() == 2)
constexpr auto members_of(std::int64_t bag, const Indices& indices, const Weights& weights = {}) {
    const std::int64_t length = indices.extent(1);
    const std::int64_t readable =
        indices.stride(0) == length * indices.stride(1) ? (indices.extent(0) - bag) * length : length;
    if constexpr (std::is_same_v<Weights, unweighted>)
        return bag_members<decltype(indices[0]), Weights>{
            .indices = indices[bag], .weights = weights, .last = length, .readable = readable};
    else
        return bag_members<decltype(indices[0]), decltype(weights[0])>{
            .indices = indices[bag], .weights = weights[bag], .last = length, .readable = readable};
}

/// The offsets are clamped, because on a GPU the op runs even when they are refused.
template <class Indices, class Offsets, class Weights = unweighted>
    requires(Indices::rank() == 1)
constexpr auto members_of(std::int64_t bag, const Indices& indices, const Offsets& offsets,
                          const Weights& weights = {}) {
    const std::int64_t count = indices.extent(0);
    const std::int64_t last =
        bag + 1 < offsets.extent(0) ? smaller(static_cast<std::int64_t>(offsets(bag + 1)), count) : count;
    return bag_members<Indices, Weights>{.indices = indices,
                                         .weights = weights,
                                         .first = larger<std::int64_t>(static_cast<std::int64_t>(offsets(bag)), 0),
                                         .last = last,
                                         .readable = count};
}

/// A bag is summed in blocks of this many rows, so that a long one stays accurate.
inline constexpr std::int64_t bag_block = 512;

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

/// The inputs are the table, the indices, the offsets if the indices are 1-D, and optional weights.
struct embedding_bag : bag_options {
    static constexpr auto kind = tensorops::kind::kernel;

    static constexpr std::string_view name() { return "embedding_bag"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.mode, "mode"), f(self.include_last_offset, "include_last_offset"),
                    f(self.padding_index, "padding_index"));
    }

    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const auto table = in[0];
        const auto indices = in[1];
        const bool ragged = indices.rank() == 1;
        check.has(2, ragged ? 4 : 3).rank(0, 2).floating(0).indices(1, 0, table[0] - 1);
        check.require(ragged ? in.size() > 2 : indices.rank() == 2,
                      "the indices must be 1-D with offsets, or 2-D without");
        if (ragged && check.ok()) check.offsets(2, indices[0]);
        if (ragged && include_last_offset) check.require(in[2][0] > 0, "include_last_offset needs at least one offset");
        if (const int weights = ragged ? 3 : 2; in.size() > weights) {
            check.require(is_floating(in[weights].dtype()),
                          "the weights must be floating-point numbers, and 2-D indices take no offsets");
            check.require(mode == bag::sum, "weights need the mode sum").rank(weights, indices.rank());
            for (int k = 0; k < indices.rank(); ++k)
                check.same(in[weights][k], indices[k], "the weights have extent {} and the indices {} on axis {}", k);
        }
        if (padding_index)
            check.require(-table[0] <= *padding_index && *padding_index < table[0],
                          "padding_index {} is outside a table of {} rows", *padding_index, table[0]);
        return shape(table.dtype(),
                     {ragged ? tensorops::max(in[2][0] - (include_last_offset ? 1 : 0), 0) : indices[0], table[1]});
    }

    struct splitting {
        static constexpr detail::matching_axis match(int input, int axis, const int* ranks) {
            if (axis == 1 || input == 0) return {axis == 1 && input == 0 ? 1 : detail::matching_axis::none};
            if (ranks[1] == 2) return {0};
            // A bag ends at the next one's offset.
            return input == 2 ? detail::matching_axis{.axis = 0, .overhang = 1} : detail::matching_axis{};
        }
    };

    static constexpr std::int64_t elements_read(shapes in, int input) {
        return input == 0 ? in[1].size() * in[0][1] : in[input].size();
    }
    constexpr std::int64_t flops(shapes in, const shape& out) const {
        const bool weighted = is_floating(in[in.size() - 1].dtype());
        return (weighted ? 2 : 1) * elements_read(in, 0) + (mode == bag::mean ? std::int64_t{out.size()} : 0);
    }

    /// Whether a row takes part: it exists, and is not the padding.
    constexpr bool takes(std::int64_t row, std::int64_t rows) const {
        return row >= 0 && row < rows && !(padding_index && row == *padding_index + (*padding_index < 0 ? rows : 0));
    }
    template <class V>
    constexpr V identity() const {
        return V(mode == bag::max ? -std::numeric_limits<lane_type<V>>::infinity() : 0);
    }
    template <class V>
    constexpr V combine(V a, V b) const {
        return mode == bag::max ? tensorops::max(a, b) : detail::add(a, b);
    }
    /// `total` with the elements `x` of member `i`.
    template <class V, class Members>
    constexpr V include(V total, V x, [[maybe_unused]] const Members& members, [[maybe_unused]] std::int64_t i) const {
        if constexpr (Members::is_weighted)
            return tensorops::fma(x, V(static_cast<lane_type<V>>(members.weights(i))), total);
        else
            return combine(total, x);
    }
    template <class V>
    constexpr V finish(V total, std::int64_t count) const {
        return count == 0          ? V(0)
               : mode == bag::mean ? detail::divide(total, V(static_cast<lane_type<V>>(count)))
                                   : total;
    }

    template <class Table, class... Rest>
    constexpr auto compute(const axis_list& at, const Table& table, const Rest&... rest) const {
        using T = computed_type<typename Table::value_type>;
        const auto members = detail::members_of(at[0], rest...);
        T total = identity<T>();
        std::int64_t count = 0;
        for (std::int64_t i = members.first; i < members.last;) {
            T block = identity<T>();
            for (const std::int64_t end = detail::smaller(i + detail::bag_block, members.last); i < end; ++i)
                if (takes(members.row(i), table.extent(0))) {
                    block = include(block, static_cast<T>(table(members.row(i), at[1])), members, i);
                    ++count;
                }
            total = combine(total, block);
        }
        return finish(total, count);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// One bag per row of 2-D `indices`. An empty bag gives zeros in every mode.
template <detail::a_value V>
constexpr value embedding_bag(const V& table, const value& indices, bag_options options = {}) {
    return tensorops::apply(op::embedding_bag{options}, table, indices);
}

/// One bag per offset into 1-D `indices`. With 2-D indices, the third argument is their weights.
template <detail::a_value V>
constexpr value embedding_bag(const value& table, const value& indices, const V& offsets, bag_options options = {}) {
    return tensorops::apply(op::embedding_bag{options}, table, indices, offsets);
}

/// The same with a weight for each index.
template <detail::a_value V>
constexpr value embedding_bag(const value& table, const value& indices, const value& offsets, const V& weights,
                              bag_options options = {}) {
    return tensorops::apply(op::embedding_bag{options}, table, indices, offsets, weights);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

/// A bag's indices or offsets, with the check that the op would make: its gradient runs without it.
struct checked_for_bag {
    static constexpr auto kind = tensorops::kind::movement;
    bool are_offsets = false;
    extent count;

    static constexpr std::string_view name() { return "embedding_bag"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.are_offsets, "are_offsets"), f(self.count, "count"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        are_offsets ? check.offsets(0, count) : check.indices(0, 0, count - 1);
        return in[0];
    }
    template <class Position>
    static constexpr source compute(const Position& at, shapes /*in*/) {
        return source{}.read(0, at);
    }
};

/// Each index gets the number of its bag. One that takes no part is put in a further bag, whose cotangent is 0.
constexpr value gradient(const op::embedding_bag& op, const auto& b) {
    const auto table = b.inputs[0];
    const auto count = b.inputs[1].shape().size();
    const auto bags = b.result.extent(0);
    const auto numbers = [&](const auto& dims, int number) { return b.filled(shape(dtype::i64, dims), number); };
    const auto rows = b.reshaped(tensorops::apply(checked_for_bag{false, table.extent(0)}, b.inputs[1]), {count});
    auto bag_of = b.reshaped(iota(b.inputs[1], 0), {count});
    if (b.inputs[1].rank() == 1) {
        const auto offsets = tensorops::apply(checked_for_bag{true, count}, b.inputs[2]);
        const auto starts =
            b.scatter_slices(numbers(position{count + 1}, 0), offsets, numbers(offsets.shape().extents(), 1), 0);
        bag_of = b.remap(cumsum(starts, 0), {count}, [](const auto& at, auto& from) { return from = at, 1; }) - 1;
        bag_of = where(bag_of < 0, bags, bag_of);
    }
    if (op.padding_index)
        bag_of = where(rows == *op.padding_index + (*op.padding_index < 0) * table.extent(0), bags, bag_of);
    const auto of_own_bag = [&](const auto& x) { return gather(pad(x, {0, 0, 1, 0}), bag_of); };

    auto shares = of_own_bag(b.cotangent);
    const auto last = b.inputs[b.inputs.size() - 1];
    if (b.index != 0)
        return b.reshaped(where(unsqueeze(bag_of, 1) < bags, reduce_sum(shares * gather(table, rows), {1}), 0),
                          last.shape().extents());
    if (is_floating(last.dtype())) shares = shares * b.reshaped(last, {count, 1});
    if (op.mode == bag::mean) {
        const auto sizes = b.scatter_slices(numbers(position{bags + 1}, 0), bag_of, numbers(position{count}, 1), 0);
        shares = shares / unsqueeze(gather(sizes, bag_of), 1);
    }
    if (op.mode == bag::max) {
        const auto own = gather(table, rows);
        const auto early = count - iota(own, 0);
        const auto first = b.scatter_slices(numbers(position{bags + 1, table.extent(1)}, 0), bag_of,
                                            where(own == of_own_bag(b.result), early, 0), 0, scatter::max);
        shares = where(gather(first, bag_of) == early, shares, 0);
    }
    return b.scatter_slices(b.zeros(table.shape().extents()), rows, shares, 0);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
