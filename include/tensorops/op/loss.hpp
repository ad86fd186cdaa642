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

/// What the loss and its gradient share. All but the first two have an element for each label.
template <a_value V>
struct loss_terms {
    V most, exponentials, total, labels, counts, weights;
    bool ignores;

    template <class Values>
    constexpr loss_terms(const loss_options& options, const Values& in)
        : most(tensorops::reduce_max(in[0], {1})), exponentials(tensorops::exp(in[0] - most)),
          total(tensorops::squeeze(tensorops::reduce_sum(exponentials, {1}), 1)), labels(in[1]),
          ignores(options.ignore_index.has_value()) {
        if (options.ignore_index) {
            counts = tensorops::convert(labels, dtype::i64) != *options.ignore_index;
            labels = tensorops::where(counts, labels, 0);
        }
        if (in.size() == 3)
            weights = promoted_to(picked(in[2]), in[0].dtype());
        else
            weights = broadcast_like(promoted_to(V(1), in[0].dtype()), total);
    }

    constexpr V picked(const V& x) const {
        return tensorops::apply(at_label{}, x, with_extents_of(labels, total.shape()));
    }
    constexpr V counted(const V& x) const {
        if (!ignores) return x;
        return tensorops::where(with_extents_of(counts, total.shape()), x, 0);
    }
    constexpr axis_list axes() const {
        axis_list all;
        for (int k = 0; k < total.rank(); ++k) all.push_back(k);
        return all;
    }
    constexpr V sum(const V& x) const { return tensorops::reduce_sum(counted(x), axes()); }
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
        const detail::loss_terms<std::remove_cvref_t<decltype(in[0])>> t(*this, in);
        auto losses = tensorops::squeeze(t.most, 1) - t.picked(in[0]) + tensorops::log(t.total);
        if (in.size() == 3) losses = losses * t.weights;
        if (reduction == loss::none) return t.counted(losses);
        auto sum = t.sum(losses);
        if (reduction == loss::mean) sum = sum / t.sum(t.weights);
        return tensorops::squeeze(sum, t.axes());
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

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const op::cross_entropy& op, const auto& b) {
    if (b.index == 2) return b.through([&](const decltype(b.inputs)& in) { return op.compute(in); }, b.cotangent);
    const loss_terms<decltype(b.input)> t(op, b.inputs);
    auto share = b.cotangent;
    if (op.reduction == loss::mean) share = share / t.sum(t.weights);
    share = unsqueeze(share * t.weights, 1);
    const auto classes = iota(b.input, 1);
    const auto spread = t.exponentials * (share / unsqueeze(t.total, 1));
    // Picking the label's own number checks it.
    const auto all = where(classes == unsqueeze(t.picked(classes), 1), spread - share, spread);
    if (!t.ignores) return all;
    return where(unsqueeze(with_extents_of(t.counts, t.total.shape()), 1), all, 0);
}

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
