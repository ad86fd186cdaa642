// Finds the rule of a built-in op, and lends it the tools that rules share. Each rule stands beside its op.
#pragma once

#include <tensorops/gradient/routes.hpp>
#include <tensorops/op/ops.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// `x` itself, with no gradient.
struct stopped {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "stop_gradient"; }
    static constexpr shape compute_shape(shapes in) { return in[0]; }
    template <class Position>
    static constexpr source compute(const Position& at, shapes /*in*/) {
        return source{}.read(0, at);
    }
};

/// For a rule that finds the gradients of all its inputs together: the one that is wanted.
template <class All>
constexpr value found_once(const backward& b, All find) {
    list<value>& kept = *b.detail.kept;
    if (kept.size == 0) for_each_value(find(), [&](const value& each) { kept.add(each); });
    return kept[b.index];
}

template <a_value V>
class reverse_pass;

namespace rules {

/// What a built-in rule is given. Rules reach all this through a template parameter, so they cost a file nothing but
/// their parsing until it differentiates.
template <a_value V>
struct step : backward {
    static constexpr scatter_options adding{.reduction = scatter::add};

    constexpr const V& other() const { return inputs[1 - index]; }
    constexpr V filled(const shape& s, int number) const { return filled_with<V>(*detail.graph, s, number); }
    constexpr V zeros(const position& dims) const { return filled(shape(cotangent.dtype(), dims), 0); }
    constexpr V distinct(const V& x) const { return {detail.graph, add_distinct(*detail.graph, x.detail.id)}; }
    constexpr V by_routes() const { return route_reversal<V>(*this).gradient(); }

    static constexpr V apart(const V& x) { return tensorops::apply(kept_apart{}, x); }
    static constexpr V refit(const V& x, const shape& equal) { return refitted(x, equal); }
    static constexpr V reshaped(const V& x, const position& dims) {
        return tensorops::reshape(x, dims, {.allow_zero = true});
    }
    static constexpr V turned(const V& x) {
        axis_list order;
        for (int k = 0; k < x.rank(); ++k) order.push_back(k < x.rank() - 2 ? k : 2 * x.rank() - 3 - k);
        return tensorops::transpose(x, order);
    }
    template <class Locate>
    static constexpr V remap(const V& x, const position& dims, Locate locate) {
        return tensorops::detail::remap(x, dims, locate);
    }

    /// Each slice of `updates` along `axis` goes to the slice of `x` that its entry of `list` names.
    static constexpr V scatter_slices(const V& x, const V& list, const V& updates, int axis,
                                      scatter reduction = scatter::add) {
        const V indices = remap(list, updates.shape().extents(), [&](const position& at, position& from) {
            from.push_back(at[axis]);
            return 1;
        });
        return tensorops::scatter_elements(x, indices, updates, axis, {.reduction = reduction});
    }

    template <class All>
    constexpr V once(All find) const {
        return found_once(*this, find);
    }

    /// The gradient of `f`, a function of all the inputs, for a cotangent of its result.
    template <class F>
    constexpr V through(F f, const V& of_result) const {
        reverse_pass<V> pass(*detail.graph);
        list<V> all(inputs.size());
        for (int i = 0; i < all.size; ++i) all[i] = inputs[i];
        all[index] = pass.variable(input, true, true);
        pass.seed(f(values(all.items, all.size)), of_result);
        pass.run();
        return pass.gradient_of(all[index]);
    }
};

constexpr value gradient(stopped /*op*/, const auto& /*b*/) { return 0; }
constexpr value gradient(kept_apart /*op*/, const auto& b) { return b.cotangent; }
constexpr value gradient(stand_in<false> /*op*/, const auto& b) { return b.refit(b.cotangent, b.input.shape()); }
/// Its first input is the one that counts, and has the cotangent wherever it was summed.
constexpr value gradient(stand_in<true> /*op*/, const auto& b) {
    if (b.index == 1) return 0;
    return broadcast_like(b.cotangent, b.input);
}

struct rule {
    const op_info* op = nullptr;
    value (*call)(const backward&) = nullptr;
    bool is_pointwise = false; // and linear in its cotangent, which may therefore be wider than its result
};

template <class V, class Op>
constexpr value call_rule(const backward& b) {
    return gradient(op_of<Op>(b), step<V>{b});
}

template <class V, class... Op>
struct rule_table {
    static constexpr int size = 256;
    rule rules[size]{};
    bool is_taken[size]{};

    constexpr rule_table() {
        for (const rule& each :
             {rule{key_of<Op>::key, &call_rule<V, Op>, Op::kind == kind::pointwise && !info_of<Op>.stands_in}...}) {
            const int place = place_of(each.op);
            rules[place] = each;
            is_taken[place] = true;
        }
    }
    /// Where an op's rule is, if that place is taken.
    constexpr int place_of(const op_info* op) const {
        auto place = static_cast<int>(op->hash >> 56);
        while (is_taken[place] && !same_key(rules[place].op, op)) place = (place + 1) % size;
        return place;
    }
};

/// A composite that is not here is differentiated through its parts, and a movement through its index map.
template <class V>
inline constexpr rule_table<
    V, stopped, kept_apart, stand_in<false>, stand_in<true>, op::add, op::sub, op::mul, op::neg, op::fma, op::max,
    op::min, op::abs, op::sign, op::mod, op::fmod, op::div, value_div, op::exp, op::log, op::sqrt, op::rsqrt, op::tanh,
    op::erf, op::expm1, op::log1p, op::reciprocal, op::pow, op::sin, op::cos, op::tan, op::asin, op::acos, op::atan,
    op::sinh, op::cosh, op::asinh, op::acosh, op::atanh, op::round, op::floor, op::ceil, op::trunc, op::clip, op::where,
    conversion<float, false>, op::convert<float>, op::convert<half>, op::convert<bfloat16>, float8_conversion, op::relu,
    op::sigmoid, op::gelu, op::prelu, exponential_unit, smooth_relu, clipped_line, op::reduce_sum, op::reduce_mean,
    op::reduce_max, op::reduce_min, op::reduce_prod, op::reduce_l1, op::reduce_sum_square, op::reduce_l2,
    op::reduce_log_sum_exp, rough_mean, mean_square, centred_square, op::softmax, op::log_softmax, op::layer_norm,
    op::rms_norm, op::cross_entropy, op::rotary_embedding, same_extents, op::tile, repeat_in_blocks, op::gather,
    op::gather_elements, op::gather_nd, op::scatter_elements, op::scatter_nd, op::embedding_bag, op::cumsum, op::sort,
    op::top_k, op::matmul, op::attention, op::conv, op::conv_transpose, op::max_pool, op::average_pool, op::resize>
    built_in{};

} // namespace rules
} // namespace tensorops::detail::inline TENSOROPS_ABI
