// Scaled dot-product attention, with grouped heads and masks.
#pragma once

#include <tensorops/execute/stage_access.hpp>
#include <tensorops/op/repeat.hpp>

#include <optional>

namespace tensorops {

struct attention_options {
    /// Whether a query sees only the keys up to its own. The last query's own key is the last.
    bool causal = false;
    /// What the scores are multiplied by. The default is 1 / sqrt(D).
    std::optional<double> scale = std::nullopt;
};

namespace detail::inline TENSOROPS_ABI {

/// The type that attention on these views is computed in.
template <class Q, class K, class V>
using attention_type = std::conditional_t<sizeof(typename Q::value_type) == 8 || sizeof(typename K::value_type) == 8 ||
                                              sizeof(typename V::value_type) == 8,
                                          double, float>;

/// The extent and the stride of an axis counted from the end: 1 and 0 where it is missing or broadcast.
template <class View>
TENSOROPS_INLINE constexpr std::int64_t extent_from_end(const View& x, int axis) {
    return axis < -View::rank() ? 1 : x.extent(axis);
}
template <class View>
TENSOROPS_INLINE constexpr std::int64_t stride_from_end(const View& x, int axis) {
    return extent_from_end(x, axis) == 1 ? 0 : x.stride(axis);
}

/// The offset in `x` of a head, for a position `at` in a result of rank `Rank`.
template <int Rank, class View>
TENSOROPS_INLINE constexpr std::int64_t offset_of_head(const View& x, [[maybe_unused]] const std::int64_t* at,
                                                       std::int64_t head) {
    return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
        return ((at[Axis] * stride_from_end(x, Axis - Rank)) + ... + (head * stride_from_end(x, -3)));
    }(std::make_integer_sequence<int, larger(Rank - 3, 0)>{});
}

/// What an element of a mask adds to a score.
template <class T, class V>
TENSOROPS_INLINE constexpr lanes_like<T, V> bias_of(V element) {
    if constexpr (has_bool_lanes<V>)
        return select(element, T{0}, -lane_infinity<T>);
    else
        return lane_cast<T>(element);
}

/// A key that a mask hides stays hidden whatever its score.
template <class V>
TENSOROPS_INLINE constexpr V with_bias(V score, V bias) {
    return choose(bias == -lane_infinity<V>, bias, add(score, bias));
}

/// What scores are measured from: the largest so far, or 0 while every key is hidden.
template <class V>
TENSOROPS_INLINE constexpr V origin_of_scores(V highest) {
    return choose(highest == -lane_infinity<V>, V(0), highest);
}

/// What turns a sum of weighted values into the result. A query that saw no key gives zeros.
template <class T>
TENSOROPS_INLINE constexpr T normaliser_of(T weights) {
    return weights == 0 ? T{0} : 1 / weights;
}

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

/// The inputs are the queries, the keys, the values and an optional mask.
struct attention : attention_options {
    static constexpr auto kind = tensorops::kind::kernel;

    static constexpr std::string_view name() { return "attention"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.causal, "causal"), f(self.scale, "scale"));
    }

    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        const auto q = in[0];
        const auto k = in[1];
        const auto v = in[2];
        check.has(3, 4).floating(0).floating(1).floating(2);
        check.require(q.rank() >= 2 && k.rank() >= 2 && v.rank() >= 2, "q, k and v must have at least two axes");
        check.same(q[-1], k[-1], "q has {} features, but k has {}");
        const auto keys = check.same(k[-2], v[-2], "there are {} keys, but {} values");
        const auto heads = check.same(k[-3], v[-3], "k has {} heads, but v has {}");
        check.require(q[-3] % tensorops::max(heads, 1) == 0 && (heads > 0 || q[-3] == 0),
                      "the {} heads of k must divide the {} of q", heads, q[-3]);
        shape result(promote(promote(q.dtype(), k.dtype()), v.dtype()));
        const int rank = detail::largest({q.rank(), k.rank(), v.rank()});
        for (int axis = -rank; axis < -3; ++axis)
            result.push_back(check.broadcast(check.broadcast(q[axis], k[axis], rank + axis), v[axis], rank + axis));
        if (rank > 2) result.push_back(q[-3]);
        result.push_back(q[-2]);
        result.push_back(keys);
        if (in.size() == 4)
            check.require(!is_integer(in[3].dtype()), "the mask must hold bool or floating-point numbers")
                .broadcasts_to(3, result);
        return result.with_extent(result.rank() - 1, v[-1]);
    }

    /// The products, as if no key were hidden but those that `causal` hides.
    constexpr std::int64_t flops(shapes in, const shape& out) const {
        const std::int64_t queries = out[-2];
        const std::int64_t keys = in[1][-2];
        const std::int64_t side = detail::smaller(queries, keys);
        const std::int64_t scores = causal ? side * keys - side * (side - 1) / 2 : queries * keys;
        return 2 * (out.size() / queries / out[-1]) * scores * (in[0][-1] + out[-1]);
    }

    template <class T>
    constexpr T scale_for(std::int64_t features) const {
        return scale ? static_cast<T>(*scale)
                     : 1 / tensorops::sqrt(static_cast<T>(detail::larger<std::int64_t>(features, 1)));
    }

    /// One element by itself, for executors that have no tiles.
    template <class Q, class K, class V, class... Mask>
    constexpr auto compute(const axis_list& at, const Q& q, const K& k, const V& v, const Mask&... mask) const {
        using namespace detail;
        using T = attention_type<Q, K, V>;
        constexpr int rank = largest({Q::rank(), K::rank(), V::rank()});
        const std::int64_t head = rank > 2 ? at[larger(rank - 3, 0)] : 0;
        const std::int64_t shared = head / (extent_from_end(q, -3) / extent_from_end(k, -3));
        const std::int64_t position = at[rank - 2];
        const auto element = [&](const auto& x, std::int64_t of_head, std::int64_t row, std::int64_t column) {
            return static_cast<computed_type<typename std::remove_cvref_t<decltype(x)>::value_type>>(
                x.data()[offset_of_head<rank>(x, at.begin(), of_head) + row * stride_from_end(x, -2) +
                         column * stride_from_end(x, -1)]);
        };
        T highest = -lane_infinity<T>;
        T weights = 0;
        T sum = 0;
        for (std::int64_t key = 0; key < k.extent(-2) - (causal ? q.extent(-2) - 1 - position : 0); ++key) {
            T score = 0;
            for (std::int64_t d = 0; d < q.extent(-1); ++d)
                score = multiply_add<T>(element(q, head, position, d), element(k, shared, key, d), score);
            score *= scale_for<T>(q.extent(-1));
            ((score = with_bias(score, bias_of<T>(element(mask, head, position, key)))), ...);
            const T before = std::exchange(highest, larger_lanes(score, highest));
            const T kept = tensorops::exp(before - origin_of_scores(highest));
            const T weight = tensorops::exp(score - origin_of_scores(highest));
            weights = multiply_add(weights, kept, weight);
            sum = multiply_add<T>(weight, element(v, shared, key, at[rank - 1]), sum * kept);
        }
        return sum * normaliser_of(weights);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// softmax(q k^T * scale) v, for q [.., Hq, Lq, D], k [.., Hkv, Lk, D] and v [.., Hkv, Lk, Dv]. Hkv divides Hq, and the
/// axes before the heads broadcast. A query that sees no key gives zeros.
template <detail::a_value V>
constexpr value attention(const V& q, const value& k, const value& v, attention_options options = {}) {
    return tensorops::apply(op::attention{options}, q, k, v);
}

/// The same with a mask that broadcasts to [.., Hq, Lq, Lk]: true where a key is seen, or numbers to add to the scores.
template <detail::a_value V, std::convertible_to<value> Mask>
constexpr value attention(const V& q, const value& k, const value& v, const Mask& mask,
                          attention_options options = {}) {
    return tensorops::apply(op::attention{options}, q, k, v, mask);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

/// The scores are made twice: by query for the queries' gradient, and by key for those of the keys and the values. So
/// each half is work on rows alone, which the host runs a block at a time.
constexpr value gradient(const op::attention& op, const auto& b) {
    const auto out = b.result.shape();
    const int rank = out.rank();
    const auto keys = b.inputs[1].extent(-2);
    const auto features = b.inputs[0].extent(-1);
    const auto matrices = [&](const auto& rows, const auto& columns) {
        return out.with_extent(rank - 2, rows).with_extent(rank - 1, columns);
    };
    const auto own = b.input.shape();
    const auto is_grouped = [&](const auto& s) { return !s[-3].is(1) && !s[-3].is(out[-3]); };
    const auto group = [&](const auto& s) { return out[-3] / max(s[-3], 1); };
    // With a matrix for each of the result's.
    const auto spread = [&](const auto& x, const auto& all) {
        const auto s = x.shape();
        const auto made = b.remap(x, all.extents(), [&](const auto& at, auto& from) {
            from = broadcast_position(at, s, all);
            for (int k = 1; k <= 2; ++k) from[s.rank() - k] = at[rank - k];
            if (is_grouped(s)) from[s.rank() - 3] = at[rank - 3] / group(s);
            return 1;
        });
        return is_grouped(s) ? b.apart(made) : made;
    };

    auto found = b.once([&] {
        constexpr double infinity = lane_infinity<double>;
        const auto q = spread(b.inputs[0], matrices(out[-2], features));
        const auto k = spread(b.inputs[1], matrices(keys, features));
        const auto v = spread(b.inputs[2], matrices(keys, out[-1]));
        const auto finite_keys = where(abs(k) < infinity, k, 0);
        const auto scaled = [&](const auto& x) {
            if (op.scale) return x * *op.scale;
            return x * rsqrt(b.filled(shape(computed_as(x.dtype())), 0) + max(features, 1));
        };
        const auto scores = [&](bool by_key) {
            auto s = scaled(by_key ? matmul(k, b.turned(q)) : matmul(q, b.turned(k)));
            if (b.inputs.size() == 4) {
                auto mask = broadcast(b.inputs[3], matrices(out[-2], keys).extents());
                if (by_key) mask = b.turned(mask);
                s = mask.dtype() == dtype::boolean ? where(mask, s, -infinity)
                                                   : where(mask == -infinity, -infinity, s + mask);
            }
            if (!op.causal) return s;
            return where(iota(s, by_key ? -2 : -1) <= iota(s, by_key ? -1 : -2) + (keys - out[-2]), s, -infinity);
        };

        const auto s = scores(false);
        const auto most = stop_gradient(reduce_max(s, {-1}));
        const auto origin = where(most == -infinity, 0, most);
        const auto exponentials = exp(s - origin);
        const auto total = reduce_sum(exponentials, {-1});
        const auto normaliser = reciprocal(where(total == 0, 1, total));
        const auto weights = exponentials * normaliser;
        const auto of_weights = where(weights == 0, 0, matmul(b.cotangent, b.turned(v)));
        const auto mean = reduce_sum(weights * of_weights, {-1});
        const auto of_scores = weights * (of_weights - mean);
        const auto of_queries = b.apart(scaled(matmul(of_scores, finite_keys)));

        const auto by_key = exp(scores(true) - b.turned(origin)) * b.turned(normaliser);
        const auto of_values = b.apart(matmul(by_key, b.cotangent));
        const auto turned = where(by_key == 0, 0, by_key * (matmul(v, b.turned(b.cotangent)) - b.turned(mean)));
        return std::tuple{of_queries, b.apart(scaled(matmul(turned, q))), of_values, of_scores};
    });
    if (b.index == 3) return found;
    if (is_grouped(own))
        found =
            summed_slices(b, found, rank - 3, group(own), own[-3], [&](auto i, auto j) { return j * group(own) + i; });
    return b.refit(found, found.shape().with_extent(rank - 2, own[-2]).with_extent(rank - 1, own[-1]));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
