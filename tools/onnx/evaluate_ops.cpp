// Evaluates pointwise ops, reductions and kernel ops on constants, through the ops' own definitions.
#include "evaluate.hpp"

#include <tensorops/op/ops.hpp>

namespace importer {

namespace {

namespace op = to::op;
template <class... Ops>
using op_list = to::detail::types<Ops...>;

/// Calls `f(op)` if the node is of one of the types.
template <class... Ops, class F>
bool with_op(const evaluation& e, op_list<Ops...> /*candidates*/, F f) {
    return ([&] {
        const auto op = e.as<Ops>();
        if (op) f(*op);
        return op.has_value();
    }() || ...);
}

using of_any_number =
    op_list<op::add, op::sub, op::mul, op::div, to::detail::value_div, op::neg, op::fma, op::max, op::min, op::abs,
            op::sign, op::mod, op::fmod, op::pow, op::relu, op::round, op::floor, op::ceil, op::trunc, op::equal,
            op::unequal, op::less, op::less_or_equal, op::greater, op::greater_or_equal, op::is_nan, op::is_inf>;
using of_reals = op_list<op::exp, op::log, op::sqrt, op::rsqrt, op::tanh, op::erf, op::expm1, op::log1p, op::reciprocal,
                         op::sigmoid, op::gelu, op::sin, op::cos, op::tan, op::asin, op::acos, op::atan, op::sinh,
                         op::cosh, op::asinh, op::acosh, op::atanh, to::detail::centred_square>;
using of_integers = op_list<op::logical_and, op::logical_or, op::logical_xor, op::bitwise_and, op::bitwise_or,
                            op::bitwise_xor, op::bitwise_not, op::shift_left, op::shift_right>;

/// Appends a number as the library converts it.
template <class T>
void append_converted(array& made, T number) {
    with_element(made.type, [&]<class U>() { made.append(to::lane_cast<to::computed_type<U>>(number)); });
}

template <class Op, class T>
T compute_element(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) {
    if constexpr (requires { Op::compute(a); })
        return Op::compute(a);
    else if constexpr (requires { Op::compute(a, b); })
        return Op::compute(a, b);
    else
        return Op::compute(a, b, c);
}

template <class T>
array evaluate_elements(const evaluation& e) {
    T (*compute)(T, T, T) = nullptr;
    const auto choose = [&]<class Op>(const Op& /*op*/) { compute = compute_element<Op, T>; };
    if (e.n.op->on_integers == to::detail::integer_rule::identity) compute = [](T a, T /*b*/, T /*c*/) { return a; };
    if (e.as<op::where>()) compute = [](T a, T b, T c) { return a != 0 ? b : c; };
    with_op(e, of_any_number{}, choose);
    with_op(e, std::conditional_t<std::is_integral_v<T>, of_integers, of_reals>{}, choose);
    require(compute != nullptr, "it has no rule");
    array made{e.type, e.dims, {}};
    for_each_position(e.dims, [&](const integers& at) {
        T x[3]{};
        for (std::size_t i = 0; i < e.in.size(); ++i) x[i] = e.in[i]->at<T>(offset_in(e.in[i]->dims, at));
        append_converted(made, compute(x[0], x[1], x[2]));
    });
    return made;
}

std::vector<double> as_doubles(const array& x) {
    std::vector<double> all(x.size());
    for (std::int64_t i = 0; i < x.size(); ++i) {
        all[i] = x.at<double>(i);
        require(to::is_floating(x.type) || std::abs(all[i]) < 0x1p53, "a double does not hold it");
    }
    return all;
}

/// A result that was computed in f64. An integer is left to the call if it might have wrapped.
array from_doubles(const evaluation& e, const std::vector<double>& all) {
    array made{e.type, e.dims, {}};
    for (const double each : all) {
        append_converted(made, each);
        require(to::is_floating(e.type) || e.type == to::dtype::boolean ||
                    (std::abs(each) < 0x1p53 && made.at<double>(made.size() - 1) == std::trunc(each)),
                "it would wrap");
    }
    return made;
}

template <std::size_t Rank>
auto view_of(const std::vector<double>& elements, integers dims) {
    dims.insert(dims.begin(), Rank - dims.size(), 1);
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
        return to::view<const double, (void(Axis), to::dyn)...>(elements.data(), {dims[Axis]...});
    }(std::make_index_sequence<Rank>{});
}

to::axis_list position_of(const integers& at) {
    to::axis_list all;
    for (const std::int64_t each : at) all.push_back(each);
    return all;
}

constexpr double most_evaluated_terms = 0x1p28;

/// Through its `compute`, for an op whose `Inputs` inputs all have one rank from `Low` to `High`.
template <int Inputs, std::size_t Low, std::size_t High, class Op>
std::vector<double> by_definition(const Op& op, const evaluation& e, const std::vector<integers>& in,
                                  const integers& dims, std::int64_t terms) {
    require(dims.size() >= Low && dims.size() <= High, "it has no rule at this rank");
    if constexpr (Low < High)
        if (dims.size() != Low) return by_definition<Inputs, Low + 1, High>(op, e, in, dims, terms);
    require(static_cast<double>(element_count(dims)) * static_cast<double>(terms) <= most_evaluated_terms,
            "it is too much work");
    const std::vector<double> first = as_doubles(*e.in[0]);
    const std::vector<double> last = as_doubles(*e.in[Inputs - 1]);
    const auto a = view_of<Low>(first, in[0]);
    const auto b = view_of<Low>(last, in[Inputs - 1]);
    std::vector<double> all;
    for_each_position(dims, [&](const integers& at) {
        if constexpr (Inputs == 1)
            all.push_back(op.compute(position_of(at), a));
        else
            all.push_back(op.compute(position_of(at), a, b));
    });
    return all;
}

std::vector<double> multiplied(const evaluation& e, std::vector<integers> in) {
    integers dims = e.dims;
    if (in[1].size() == 1) {
        in[1].push_back(1);
        dims.push_back(1);
    }
    if (in[0].size() == 1) dims.insert(dims.end() - 1, 1);
    dims.insert(dims.begin(), to::max_rank - dims.size(), 1);
    return by_definition<2, to::max_rank, to::max_rank>(op::matmul{}, e, in, dims, in[0].back());
}

template <class Op>
std::vector<double> scattered(const Op& op, const evaluation& e) {
    std::vector<double> all = as_doubles(*e.in[0]);
    const std::vector<double> updates = as_doubles(*e.in[2]);
    const array& indices = *e.in[1];
    std::int64_t i = 0;
    for_each_position(e.in[2]->dims, [&](integers at) {
        if constexpr (std::is_same_v<Op, op::scatter_elements>) {
            at[(op.axis + std::ssize(at)) % std::ssize(at)] = indices.at<std::int64_t>(i);
        } else {
            const integers listed(indices.dims.begin(), indices.dims.end() - 1);
            const std::int64_t first =
                offset_in(listed, {at.begin(), at.begin() + std::ssize(listed)}) * indices.dims.back();
            at.erase(at.begin(), at.begin() + std::ssize(listed));
            for (std::int64_t k = 0; k < indices.dims.back(); ++k)
                at.insert(at.begin() + k, indices.at<std::int64_t>(first + k));
        }
        for (std::size_t k = 0; k < at.size(); ++k) at[k] += at[k] < 0 ? e.dims[k] : 0;
        op.merge(all[offset_in(e.dims, at)], updates[i++]);
    });
    return all;
}

} // namespace

array evaluate_pointwise(const evaluation& e) {
    to::dtype widest = to::dtype::i64;
    for (int i = 0; i < e.n.inputs.count; ++i) {
        const to::dtype type = to::computed_as(e.g.edges[e.n.inputs.first + i].as);
        require(type != to::dtype::u64, "an i64 does not hold it");
        widest = std::max(widest, type);
    }
    return widest == to::dtype::f64   ? evaluate_elements<double>(e)
           : widest == to::dtype::f32 ? evaluate_elements<float>(e)
                                      : evaluate_elements<std::int64_t>(e);
}

array evaluate_reduction(const evaluation& e) {
    using reductions = op_list<op::reduce_sum, op::reduce_mean, op::reduce_max, op::reduce_min, op::reduce_prod,
                               op::reduce_l1, op::reduce_l2, op::reduce_sum_square, op::argmax, op::argmin,
                               to::detail::rough_mean, to::detail::mean_square>;
    const std::vector<double> x = as_doubles(*e.in[0]);
    std::vector<double> all;
    const bool is_known = with_op(e, reductions{}, [&](const auto& op) {
        std::vector totals(element_count(e.dims), op.template identity<double>());
        integers counts(totals.size());
        std::int64_t i = 0;
        for_each_position(e.in[0]->dims, [&](const integers& at) {
            const std::int64_t group = offset_in(e.dims, at);
            if constexpr (requires { op.lift(0.0, i); })
                totals[group] = op.combine(totals[group], op.lift(x[i++], counts[group]));
            else
                totals[group] = op.combine(totals[group], x[i++]);
            ++counts[group];
        });
        for (const auto& total : totals) {
            if constexpr (requires { op.finish(total, 0); })
                all.push_back(static_cast<double>(op.finish(total, counts[0])));
            else
                all.push_back(total);
        }
    });
    require(is_known, "it has no rule");
    return from_doubles(e, all);
}

array evaluate_kernel(const evaluation& e) {
    std::vector<integers> in;
    in.reserve(e.in.size());
    for (const shared_array& each : e.in) in.push_back(each->dims);
    std::vector<double> all;
    const bool is_known =
        with_op(e, op_list<op::matmul>{}, [&](const auto& /*op*/) { all = multiplied(e, in); }) ||
        with_op(e, op_list<op::scatter_elements, op::scatter_nd>{}, [&](const auto& op) { all = scattered(op, e); }) ||
        with_op(e, op_list<op::resize>{},
                [&](const auto& op) { all = by_definition<2, 1, 5>(op, e, in, e.dims, 16); }) ||
        with_op(e, op_list<op::cumsum>{},
                [&](const auto& op) {
                    all =
                        by_definition<1, 1, 5>(op, e, in, e.dims, e.dims[op.axis_in(static_cast<int>(e.dims.size()))]);
                }) ||
        with_op(e, op_list<op::max_pool, op::average_pool>{},
                [&](const auto& op) {
                    all = by_definition<1, 3, 5>(op, e, in, e.dims,
                                                 element_count({op.kernel_shape.begin(), op.kernel_shape.end()}));
                }) ||
        with_op(e, op_list<op::conv, op::conv_transpose>{}, [&](const auto& op) {
            all = by_definition<2, 3, 5>(op, e, in, e.dims, e.in[1]->size() / std::max<std::int64_t>(e.dims[1], 1));
        });
    require(is_known, "it has no rule");
    return from_doubles(e, all);
}

} // namespace importer
