// The library's own pointwise ops and reductions on single elements, with the op and the types chosen at run time.
#pragma once

#include <property/scalar.hpp>
#include <tensorops/gradient/rules.hpp>

#include <map>
#include <span>

namespace property {

/// An op with the attributes that a trace recorded.
template <class Op>
Op restored([[maybe_unused]] const std::int64_t* attributes) {
    Op op{};
    if constexpr (detail::reflected<Op>) detail::restorer{attributes}.read(op);
    return op;
}

/// Pairwise, since the reference bounds the error of such a sum.
template <class T, class Op>
auto accumulate(const Op& op, const scalar* terms, std::int64_t first, std::int64_t count)
    -> decltype(op.template identity<T>()) {
    if (count == 0) return op.template identity<T>();
    if (count > 1)
        return op.combine(accumulate<T>(op, terms, first, count / 2),
                          accumulate<T>(op, terms, first + count / 2, count - count / 2));
    if constexpr (requires { op.lift(T{}, first); })
        return op.lift(detail::from_word<T>(terms[first].word), first);
    else
        return detail::from_word<T>(terms[first].word);
}

/// Runs a pointwise op on its inputs, or a reduction on its terms. Only an op of two inputs can have two types.
template <class Op, class T, class Last>
scalar run_op(const std::int64_t* attributes, const scalar* in, [[maybe_unused]] std::int64_t count) {
    using detail::from_word;
    const Op op = restored<Op>(attributes);
    if constexpr (Op::kind == tensorops::kind::reduction) {
        const auto total = op.combine(op.template identity<T>(), accumulate<T>(op, in, 0, count));
        if constexpr (requires { op.finish(total, count); })
            return scalar_of(op.finish(total, count));
        else
            return scalar_of(total);
    } else if constexpr (requires(T x) { op.compute(x); }) {
        return scalar_of(op.compute(from_word<T>(in[0].word)));
    } else if constexpr (requires(T x) { op.compute(x, x); }) {
        return scalar_of(op.compute(from_word<T>(in[0].word), from_word<Last>(in[1].word)));
    } else if constexpr (requires(T x) { op.compute(x, x, x); }) {
        using first = std::conditional_t<std::is_same_v<Op, tensorops::op::where>, bool, T>;
        return scalar_of(op.compute(from_word<first>(in[0].word), from_word<T>(in[1].word), from_word<T>(in[2].word)));
    } else {
        return scalar_of(op.compute(from_word<T>(in[0].word), from_word<T>(in[1].word), from_word<T>(in[2].word),
                                    from_word<T>(in[3].word)));
    }
}

class scalar_ops {
public:
    /// Runs an op on operands whose last has type `type`.
    static scalar run(const detail::op_info* op, const std::int64_t* attributes, dtype type,
                      std::span<const scalar> in) {
        static const scalar_ops all;
        const dtype before = in.size() < 2 ? type : in[in.size() - 2].type;
        function found = all.find(op, before, type);
        if (found == nullptr && before != type) found = all.find(op, widest(before), widest(type));
        if (found == nullptr)
            throw std::logic_error(
                std::string("scalar_ops lacks ").append(op->name).append(" of ").append(name_of(type)));
        return found(attributes, in.data(), static_cast<std::int64_t>(in.size()));
    }

private:
    using function = scalar (*)(const std::int64_t*, const scalar*, std::int64_t);
    using u8 = std::uint8_t;
    using i8 = std::int8_t;
    using u64 = std::uint64_t;
    using i64 = std::int64_t;

    scalar_ops() {
        namespace op = tensorops::op;
        on_any<op::add, op::sub, op::mul, op::neg, op::fma, op::abs, op::sign, op::relu, op::round, op::floor, op::ceil,
               op::trunc, op::where, op::is_nan, op::is_inf>();
        on_any<op::convert<>, op::convert<tensorops::half>, op::convert<tensorops::bfloat16>,
               detail::conversion<float, false>>();
        on_any<op::reduce_sum, op::reduce_max, op::reduce_min, op::reduce_prod, op::reduce_l1, op::reduce_sum_square,
               op::argmax, op::argmin>();
        on_any_and_numbers<op::div, detail::value_div, op::max, op::min, op::mod, op::fmod, op::pow>();
        comparisons<op::equal, op::unequal, op::less, op::less_or_equal, op::greater, op::greater_or_equal>();
        on_floats<op::exp, op::expm1, op::log, op::log1p, op::sqrt, op::rsqrt, op::reciprocal, op::erf, op::sin,
                  op::cos, op::tan, op::asin, op::acos, op::atan, op::sinh, op::cosh, op::tanh, op::asinh, op::acosh,
                  op::atanh, op::sigmoid, op::gelu, op::reduce_mean, op::reduce_l2>();
        on_floats<detail::rough_mean, detail::mean_square, detail::centred_square>();
        on_floats<detail::stand_in<false>, detail::stand_in<true>, detail::kept_apart>();
        on_integers<op::bitwise_and, op::bitwise_or, op::bitwise_xor, op::bitwise_not, op::shift_left,
                    op::shift_right>();
        on_numbers<op::shift_left, op::shift_right>();
        on<bool, bool, op::logical_and, op::logical_or, op::logical_xor, op::reduce_any, op::reduce_all>();
        on<float, float, detail::reciprocal_high, detail::reciprocal_low, detail::divide_by_parts>();
        on<i8, std::int32_t, detail::nibble<i8>>();
        on<u8, std::int32_t, detail::nibble<u8>>();
        on<i64, i64, op::reduce_mean>();
        on<u64, u64, op::reduce_mean>();
    }

    static dtype widest(dtype type) { return is_floating(type) ? type : is_unsigned(type) ? dtype::u64 : dtype::i64; }

    function find(const detail::op_info* op, dtype first, dtype last) const {
        const auto& ops = table_[static_cast<int>(first)][static_cast<int>(last)];
        const auto found = ops.find(op);
        return found == ops.end() ? nullptr : found->second;
    }

    void add(dtype first, dtype last, std::span<const std::pair<const detail::op_info*, function>> ops) {
        for (const auto& [op, f] : ops) table_[static_cast<int>(first)][static_cast<int>(last)][op] = f;
    }
    template <class T, class Last, class... Ops>
    void on() {
        static constexpr std::pair<const detail::op_info*, function> ops[] = {
            {detail::key_of<Ops>::key, run_op<Ops, T, Last>}...};
        add(tensorops::dtype_of<T>, tensorops::dtype_of<Last>, ops);
    }
    template <class... Ops>
    void on_floats() {
        on<float, float, Ops...>();
        on<double, double, Ops...>();
    }
    template <class... Ops>
    void on_integers() {
        [&]<class... T>(T...) { (on<T, T, Ops...>(), ...); }(bool{}, u8{}, i8{}, std::uint16_t{}, std::int16_t{},
                                                             std::uint32_t{}, std::int32_t{}, u64{}, i64{});
    }
    template <class... Ops>
    void on_any() {
        on_integers<Ops...>();
        on_floats<Ops...>();
    }
    /// Beside a C++ number of 64 bits. Each pair of types is costly to compile, so `run` widens the others.
    template <class... Ops>
    void on_numbers() {
        on<u8, i64, Ops...>();
        on<u64, i8, Ops...>();
        on<i64, u64, Ops...>();
        on<u64, i64, Ops...>();
    }
    template <class... Ops>
    void on_any_and_numbers() {
        on_any<Ops...>();
        on_numbers<Ops...>();
    }
    template <class... Ops>
    void comparisons() {
        on_any_and_numbers<Ops...>();
        on<i64, double, Ops...>();
        on<u64, double, Ops...>();
        on<double, i64, Ops...>();
        on<double, u64, Ops...>();
    }

    std::map<const detail::op_info*, function> table_[type_count][type_count];
};

} // namespace property
