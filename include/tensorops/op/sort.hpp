// The elements along an axis in order, or the first few of them, with where each came from.
#pragma once

#include <tensorops/op/extents.hpp>

namespace tensorops {

struct top_k_options {
    /// Whether the largest elements are taken, instead of the smallest.
    bool largest = true;
};

struct sort_options {
    bool descending = false;
};

namespace detail::inline TENSOROPS_ABI {

/// The signed integer that elements of type `S` are ordered by.
template <class S>
using order_key = std::conditional_t<sizeof(S) == 8, std::int64_t, std::int32_t>;

/// Keys that rise in the wanted order. NaN is above every number, and the two zeros are equal.
template <bool Descending, class V>
TENSOROPS_INLINE constexpr auto key_of_lanes(V x) {
    using key = order_key<lane_type<V>>;
    using keys = lanes_like<key, V>;
    constexpr key highest = std::numeric_limits<key>::max();
    keys found = 0;
    if constexpr (floating_lanes<V>) {
        const keys size = to_words(x) & highest;
        found = choose(size > to_words(V(lane_infinity<V>)), keys(highest),
                       choose(to_words(x) < key{0}, subtract(keys(0), size), size));
    } else if constexpr (std::is_unsigned_v<lane_type<V>> && sizeof(lane_type<V>) >= 4) {
        found = to_words(x) ^ ~highest;
    } else {
        found = lane_cast<key>(x);
    }
    return Descending ? found ^ key { -1 } : found;
}

template <bool Descending, class S>
TENSOROPS_INLINE constexpr order_key<S> key_of_element(S x) {
    return key_of_lanes<Descending>(static_cast<computed_type<S>>(x));
}

/// What `sort` and `top_k` share. A second input, if there is one, says by its extent how many elements are taken.
template <class Self>
struct ordering_op : along_axis {
    static constexpr auto kind = tensorops::kind::kernel;
    static constexpr std::int64_t longest_line = INT32_MAX;
    bool descending = false;

    template <class Op, class F>
    static constexpr auto reflect(Op& self, F f) {
        return pack(f(self.axis, "axis"), f(self.descending, "descending"));
    }
    template <class Shapes = shapes>
    constexpr std::array<shape, 2> compute_shape(Shapes in) const {
        const check_shapes check{in, static_cast<const Self&>(*this)};
        const int along = check.has(Self::inputs).axis(axis, in[0].rank());
        check.require(in[0][along] <= longest_line, "the axis has {} elements, but the limit is {}", in[0][along],
                      longest_line);
        if (!check.ok()) return {};
        const shape taken = in[0].with_extent(along, in.size() == 1 ? in[0][along] : in[1][0]);
        check.require(taken[along] <= in[0][along], "k is {}, but the axis has {} elements", taken[along],
                      in[0][along]);
        return {taken, taken.with_dtype(dtype::i64)};
    }
    constexpr int axis_of(int rank) const { return static_cast<int>(axis < 0 ? axis + rank : axis); }

    /// One element by itself, for executors that have no sort: its key is found a bit at a time.
    template <class View, class... Count>
    constexpr auto compute(axis_list at, const View& x, const Count&... /*k*/) const {
        using S = typename View::value_type;
        using word = std::make_unsigned_t<order_key<S>>;
        constexpr word top = word{1} << (8 * sizeof(word) - 1);
        const int along = axis_of(View::rank());
        std::int64_t rank = at[along];
        const auto key_at = [&](std::int64_t i) {
            at[along] = i;
            return static_cast<word>(key_of_element<false>(x.at(at))) ^ (descending ? ~top : top);
        };
        word key = 0;
        for (word bit = top; bit != 0; bit /= 2) {
            std::int64_t without = 0; // of the elements that agree on the higher bits
            for (std::int64_t i = 0; i < x.extent(along); ++i) without += (key_at(i) ^ key) < bit ? 1 : 0;
            if (rank < without) continue;
            rank -= without;
            key |= bit;
        }
        std::int64_t i = 0;
        while (key_at(i) != key || rank-- != 0) ++i;
        return std::make_pair(static_cast<computed_type<S>>(x.at(at)), i);
    }
};

/// Zeros that take no memory, as many as the first input says. A kernel op learns a size from its inputs' extents.
struct top_k_places {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "top_k"; }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const contents k = check.contents(0);
        check.require(k.size() == 1, "k must be one number").require(k[0] >= 0, "k is {}", k[0]);
        return shape(in[1].dtype(), {tensorops::max(k[0], 0)});
    }
    template <class Position>
    static constexpr source compute(const Position& /*at*/, shapes /*in*/) {
        return source{}.read(1, Position{});
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct sort : detail::ordering_op<sort> {
    static constexpr int inputs = 1;
    static constexpr std::string_view name() { return "sort"; }
};

/// The inputs are the tensor, and any 1-D value with k elements.
struct top_k : detail::ordering_op<top_k> {
    static constexpr int inputs = 2;
    static constexpr std::string_view name() { return "top_k"; }
};

} // namespace op::inline TENSOROPS_ABI

/// The elements of `x` in order along `axis`, and the i64 indices that they had. Equal elements keep their order, and
/// NaN is the largest.
template <detail::a_value V>
constexpr std::tuple<V, value> sort(const V& x, std::int64_t axis = -1, sort_options options = {}) {
    return tensorops::apply(op::sort{{{axis}, options.descending}}, x);
}

/// The first `k` of what `sort` gives, from the largest unless the options say otherwise.
template <detail::a_value V>
constexpr std::tuple<V, value> top_k(const V& x, const value& k, std::int64_t axis = -1, top_k_options options = {}) {
    return tensorops::apply(op::top_k{{{axis}, options.largest}}, x,
                            tensorops::apply(detail::deferred<detail::top_k_places, V>{}, k, 0.0F));
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

template <class Self>
constexpr value gradient(const ordering_op<Self>& op, const auto& b) {
    if (b.index != 0) return 0;
    return scatter_elements(b.zeros(b.input.shape().extents()), b.results[1], b.cotangent, op.axis, {.unique = true});
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
