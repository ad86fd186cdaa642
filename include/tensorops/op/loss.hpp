// The cross entropy of scores against class labels.
#pragma once

#include <tensorops/op/compare.hpp>
#include <tensorops/op/normalize.hpp>
#include <tensorops/op/squeeze.hpp>

#include <optional>

namespace tensorops {

/// What becomes of the losses of the single labels.
enum class loss : std::uint8_t { none, sum, mean };

constexpr const char* name_of(loss reduction) {
    return reduction == loss::none ? "none" : reduction == loss::sum ? "sum" : "mean";
}

struct loss_options {
    loss reduction = loss::mean;
    /// A label that has no loss, and that a mean does not count. It need not be a class.
    std::optional<std::int64_t> ignore_index = std::nullopt;
};

namespace detail::inline TENSOROPS_ABI {

/// For each label, the element of the scores or the weights at that class. Unlike a gather it refuses negative labels.
struct at_label {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "cross_entropy"; }
    template <class Shapes>
    constexpr shape compute_shape(Shapes in) const {
        check_shapes{in, *this}.indices(1, 0, in[0][classes_axis(in)] - 1);
        return in[1].with_dtype(in[0].dtype());
    }
    template <class Position>
    static constexpr source compute(const Position& at, shapes in) {
        const auto label = look_up(in, 1, at);
        Position from;
        for (int k = 0; k < in[0].rank(); ++k) from.push_back(k == classes_axis(in) ? label : at[larger(k - 1, 0)]);
        return source{}.read_if(label >= 0 && label < in[0][classes_axis(in)], 0, from);
    }

private:
    static constexpr int classes_axis(shapes in) { return in[0].rank() == 1 ? 0 : 1; }
};

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

/// The inputs are the scores, the labels and optional weights of the classes.
struct cross_entropy : loss_options {
    static constexpr auto kind = tensorops::kind::composite;
    static constexpr std::string_view name() { return "cross_entropy"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.reduction, "reduction"), f(self.ignore_index, "ignore_index"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        const check_shapes check{in, *this};
        check.has(2, 3).floating(0).require(in[0].rank() >= 2, "the scores must have rank 2 or more");
        check.integer(1).rank(1, in[0].rank() - 1);
        if (in.size() == 3) check.rank(2, 1).same(in[2][0], in[0][1], "there are {} weights for {} classes");
        shape result(in[0].dtype());
        for (int k = 0; k < in[1].rank(); ++k) {
            const auto n = in[0][k == 0 ? 0 : k + 1];
            check.same(in[1][k], n, "the labels have extent {} instead of {} on axis {}", k);
            if (reduction == loss::none) result.push_back(n);
        }
        return result;
    }
    template <class Values>
    constexpr value compute(const Values& in) const {
        const auto& scores = in[0];
        const auto most = tensorops::reduce_max(scores, {1});
        const auto total = tensorops::squeeze(tensorops::reduce_sum(tensorops::exp(scores - most), {1}), 1);
        auto labels = in[1];
        auto counts = in[1];
        if (ignore_index) {
            counts = tensorops::convert(labels, dtype::i64) != *ignore_index;
            labels = tensorops::where(counts, labels, 0);
        }
        auto fitted = [&](const auto& x) { return detail::with_extents_of(x, total.shape()); };
        auto picked = [&](const auto& x) { return tensorops::apply(detail::at_label{}, x, fitted(labels)); };
        auto counted = [&](const auto& x) -> value {
            if (!ignore_index) return x;
            return tensorops::where(fitted(counts), x, 0);
        };

        auto losses = tensorops::squeeze(most, 1) - picked(scores) + tensorops::log(total);
        auto weights = broadcast_like(detail::promoted_to(value(1), scores.dtype()), total);
        if (in.size() == 3) losses = losses * (weights = detail::promoted_to(picked(in[2]), scores.dtype()));
        if (reduction == loss::none) return counted(losses);

        axis_list all;
        for (int k = 0; k < total.rank(); ++k) all.push_back(k);
        auto sum = tensorops::reduce_sum(counted(losses), all);
        if (reduction == loss::mean) sum = sum / tensorops::reduce_sum(counted(weights), all);
        return tensorops::squeeze(sum, all);
    }
};

} // namespace op::inline TENSOROPS_ABI

/// As ONNX's SoftmaxCrossEntropyLoss: minus the log of the softmax of `scores` along axis 1, at each label.
template <detail::a_value V>
constexpr value cross_entropy(const V& scores, const value& labels, loss_options options = {}) {
    return tensorops::apply(op::cross_entropy{options}, scores, labels);
}

/// The same with a weight for each class. A mean then divides by the sum of the labels' weights.
template <detail::a_value V>
constexpr value cross_entropy(const value& scores, const value& labels, const V& weights, loss_options options = {}) {
    return tensorops::apply(op::cross_entropy{options}, scores, labels, weights);
}

} // namespace tensorops
