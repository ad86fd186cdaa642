// The reference's other reductions, and the normalisations and the loss that are made of them.
#pragma once

#include <reference/functions.hpp>
#include <reference/indexing.hpp>
#include <reference/logical.hpp>

namespace reference {

/// A product in any order.
inline number product_of(const numbers& terms, dtype type) {
    number total{1};
    double highest = 1;
    double lowest = 1;
    for (const number term : terms) {
        total = multiply(total, term, type);
        const double size = std::abs(term.value);
        if (std::isfinite(size)) (size > 1 ? highest : lowest) *= size == 0 ? 1 : size;
    }
    if (!is_floating(type)) return total;
    if (highest > 1e37 || lowest < 1e-37) return unknown; // Some order could overflow or underflow.
    return is_exact(total) ? total : result_of(type, total, 2 * static_cast<double>(terms.size()));
}

inline array reduce_prod(const array& x, const index& axes) {
    return reduce(x, axes, counted(x.type), [&](const numbers& terms) { return product_of(terms, counted(x.type)); });
}
inline array reduce_any(const array& x, const index& axes) { return reduce_max(truth_of(x), axes); }
inline array reduce_all(const array& x, const index& axes) { return reduce_min(truth_of(x), axes); }
inline array reduce_l1(const array& x, const index& axes) { return reduce_sum(abs(x), axes); }
inline array reduce_sum_square(const array& x, const index& axes) { return reduce_sum(x * x, axes); }
inline array reduce_l2(const array& x, const index& axes) { return sqrt(reduce_sum_square(as_real(x), axes)); }

inline array reduce_log_sum_exp(const array& given, const index& axes) {
    const array x = as_real(given);
    const array most = reduce_max(x, axes);
    const array shift = where(is_inf(most), 0, most);
    return log(reduce_sum(exp(x - shift), axes)) + shift;
}

inline array log_softmax(const array& given, std::int64_t axis) {
    const array shifted = as_real(given) - reduce_max(as_real(given), {axis});
    return shifted - log(reduce_sum(exp(shifted), {axis}));
}

/// `x` less its mean. The mean may be measured from any of the elements, so it is only as exact as the largest is.
inline array centred(const array& given, const index& axes) {
    const array x = as_real(given);
    const array largest = reduce_max(abs(x), axes);
    array mean = reduce_mean(x, axes);
    for (std::size_t i = 0; i < mean.elements.size(); ++i) {
        const double size = largest.elements[i].value;
        if (!std::isfinite(size) || size > 1e37) mean.elements[i] = unknown;
        if (is_known(mean.elements[i])) mean.elements[i].error += 8 * spacing(size, computed_as(x.type));
    }
    return x - mean;
}

struct variance_options {
    std::int64_t correction = 0;
};

inline array reduce_variance(const array& x, const index& axes, variance_options options = {}) {
    std::int64_t count = 1;
    for (const std::int64_t axis : axes) count *= x.extent(axis);
    return reduce_sum_square(centred(x, axes), axes) / std::max<std::int64_t>(count - options.correction, 0);
}

/// The axes of `x` from `first` to the last.
inline index axes_from(const array& x, int first) {
    index axes;
    for (int k = first; k < x.rank(); ++k) axes.push_back(k);
    return axes;
}

/// `x` over its root mean square.
inline array normalized(const array& x, const index& axes, double epsilon) {
    return x * rsqrt(reduce_mean(x * x, axes) + epsilon);
}

struct norm_options {
    std::int64_t axis = -1;
    double epsilon = 1e-5;
};

inline array rms_norm(const array& x, const array& scale, norm_options options) {
    const array unit = normalized(as_real(x), axes_from(x, x.axis(options.axis)), options.epsilon);
    return as(unit * broadcast_like(scale, x), unit.type);
}

inline array layer_norm(const array& x, const array& scale, const array& bias, norm_options options) {
    const index axes = axes_from(x, x.axis(options.axis));
    const array unit = normalized(centred(x, axes), axes, options.epsilon);
    return as(unit * broadcast_like(scale, x) + broadcast_like(bias, x), unit.type);
}
inline array layer_norm(const array& x, const array& scale, norm_options options) {
    return layer_norm(x, scale, false, options);
}

/// A vector with an element for each channel of `x`, ready to meet it.
inline array per_channel(const array& vector, const array& x) {
    array result = as(with_extents(vector, {x.extent(1)}), real_type(x.type));
    result.extents.resize(x.rank() - 1, 1);
    return result;
}

struct channel_norm_options {
    double epsilon = 1e-5;
};

inline array batch_norm(const array& x, const array& scale, const array& bias, const array& mean, const array& variance,
                        channel_norm_options options = {}) {
    const array unit = (as_real(x) - per_channel(mean, x)) * rsqrt(per_channel(variance, x) + options.epsilon);
    return unit * per_channel(scale, x) + per_channel(bias, x);
}

inline array group_norm(const array& x, const array& scale, const array& bias, std::int64_t groups,
                        channel_norm_options options = {}) {
    require(groups > 0 && x.extent(1) % groups == 0, "the groups do not divide the channels");
    const std::int64_t members = product({x.extents.begin() + 1, x.extents.end()}) / groups;
    array unit = normalized(centred(reshape(x, {x.extent(0), groups, members}, {true}), {2}), {2}, options.epsilon);
    unit.extents = x.extents;
    return unit * per_channel(scale, x) + per_channel(bias, x);
}

inline array instance_norm(const array& x, const array& scale, const array& bias, channel_norm_options options = {}) {
    return group_norm(x, scale, bias, std::max<std::int64_t>(x.extent(1), 1), options);
}

enum class loss : std::uint8_t { none, sum, mean };

struct loss_options {
    loss reduction = loss::mean;
    std::optional<std::int64_t> ignore_index = std::nullopt;
};

inline array cross_entropy(const array& scores, const array& labels, const array& weights, loss_options options) {
    const array counts = options.ignore_index ? labels != *options.ignore_index : labels == labels;
    const array classes = where(counts, labels, 0);
    const array shares = where(counts, gather(as(weights, scores.type), classes, 0), 0);
    const array picked = squeeze(gather_elements(log_softmax(scores, 1), unsqueeze(classes, 1), 1), 1);
    array losses = where(counts, -picked * shares, 0);
    if (options.reduction == loss::none) return losses;
    const index all = axes_from(labels, 0);
    const array total = reduce_sum(losses, all);
    return reshape(options.reduction == loss::sum ? total : total / reduce_sum(shares, all), {});
}
inline array cross_entropy(const array& scores, const array& labels, loss_options options) {
    return cross_entropy(scores, labels, broadcast(1, {scores.extent(1)}), options);
}

} // namespace reference
