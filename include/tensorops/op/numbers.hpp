// Ops that would notice a C++ number being wrapped or rounded into the type of the integer tensor that it meets.
//
// Such a number reaches `compute` at 64 bits. The result keeps the tensor's type, and the call is refused unless that
// holds the result for every element that the tensor could have.
#pragma once

#include <tensorops/lanes/mixed.hpp>
#include <tensorops/op/pointwise.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

__extension__ using wide_integer = __int128;

/// Integers from `low` to `high` inclusive. By default, more than any element type has.
struct interval {
    wide_integer low = -(wide_integer{1} << 64), high = wide_integer{1} << 64;

    constexpr bool contains(const interval& other) const { return low <= other.low && other.high <= high; }
};

constexpr interval range_of(dtype type) {
    if (type == dtype::boolean) return {0, 1};
    const wide_integer count = wide_integer{1} << 8 * size_of(type);
    return is_unsigned(type) ? interval{0, count - 1} : interval{-count / 2, count / 2 - 1};
}

/// An input of a shape rule that is a C++ number.
class number_input {
public:
    constexpr number_input(shapes in, int input)
        : g_(static_cast<graph&>(*in.detail.log)), id_(g_.edges[g_.inputs.first + input].node), node_(g_.nodes[id_]) {
        g_.saw_elements = true;
    }

    /// Whether `type` is known to hold it.
    constexpr bool fits(dtype type) const {
        if (!is_floating(node_.type)) return range_of(type).contains(possible());
        if (node_.is != role::literal) return node_.type != dtype::f64 && is_floating(type);
        const auto number = from_word<double>(word());
        if (is_floating(type)) return number == from_word<float>(word());
        return number > -0x1p63 && number < 0x1p63 &&
               number == static_cast<double>(static_cast<std::int64_t>(number)) &&
               range_of(type).contains({static_cast<std::int64_t>(number), static_cast<std::int64_t>(number)});
    }

    /// Whether it lies in `allowed`, unless only a stage can compute it.
    constexpr extent lies_in(interval allowed) {
        const interval all = possible();
        if (allowed.contains(all) || node_.is == role::literal) return allowed.contains(all);
        const extent number = get();
        const extent above = allowed.low <= INT64_MIN ? extent(1) : number >= static_cast<std::int64_t>(allowed.low);
        if (node_.type != dtype::u64)
            return above && (allowed.high >= INT64_MAX ? extent(1) : number <= limit(allowed));
        if (node_.is != role::param || allowed.high < INT64_MAX) return number >= 0 && number <= limit(allowed);
        // `number` stops at INT64_MAX, but its fact goes on: see `fact_of`.
        const extent fact(&g_, g_.symbols[number.detail.symbol].c);
        return fact >= static_cast<std::int64_t>(INT64_MAX - allowed.high);
    }

    constexpr extent get() {
        element_reader reader(g_);
        const symbol number = reader.read(id_, {});
        is_known = reader.known;
        return {&g_, number};
    }

    bool is_known = true;

private:
    static constexpr std::int64_t limit(interval allowed) {
        return static_cast<std::int64_t>(smaller<wide_integer>(allowed.high, INT64_MAX - 1));
    }
    constexpr std::int64_t word() const { return g_.words[node_.data.first]; }
    constexpr interval possible() const {
        if (node_.is != role::literal) return range_of(node_.type);
        const wide_integer number =
            node_.type == dtype::u64 ? wide_integer{static_cast<std::uint64_t>(word())} : word();
        return {number, number};
    }

    graph& g_;
    node_id id_;
    node node_;
};

inline constexpr char number_refusal[] =
    "with the number {}, the result does not fit the tensor's type; convert the tensor to a wider one first";

constexpr bool is_comparison(integer_rule rule) {
    return rule >= integer_rule::equal && rule <= integer_rule::greater_or_equal;
}

/// The type that input number `input` of two reaches `compute` in, where `common` is what they promote to.
constexpr dtype exact_operand_type(shapes in, int input, dtype common, integer_rule rule) {
    if (in.detail.log == nullptr || in.size() != 2) return common;
    for (int i = 0; i < 2; ++i) {
        const shape_state& given = in.begin()[i].detail;
        const shape_state& other = in.begin()[1 - i].detail;
        if (!given.is_number || is_floating(other.type) || (is_floating(common) && !is_comparison(rule))) continue;
        const number_input number(in, i);
        const dtype own = !is_floating(common) ? common : other.type == dtype::boolean ? dtype::u8 : other.type;
        if (is_floating(given.type) && number.fits(own)) return own;
        if (is_floating(given.type) ? size_of(own) <= 2 && number.fits(common) : number.fits(common)) continue;
        return input != i                 ? own
               : is_floating(given.type)  ? dtype::f64
               : given.type == dtype::u64 ? dtype::u64
                                          : dtype::i64;
    }
    return common;
}

/// The numbers with which every result fits `type`, where the number is input number `input`.
constexpr interval allowed_numbers(integer_rule rule, int input, dtype type) {
    const interval held = range_of(type);
    const interval natural = is_unsigned(type) ? interval{.low = 0} : interval{};
    switch (rule) {
    case integer_rule::minimum: return {.low = held.low};
    case integer_rule::maximum: return {.high = held.high};
    case integer_rule::divide: return input == 0 ? held : natural;
    case integer_rule::remainder: return input == 0 ? natural : interval{};
    case integer_rule::modulo:
        if (input == 0) return {};
        return is_unsigned(type) ? interval{.low = -1} : interval{held.low - 1, held.high + 1};
    default: return {};
    }
}

constexpr void check_numbers(const check_shapes& check, shapes in, dtype type, integer_rule rule) {
    for (int i = 0; i < 2 && is_integer(type) && in.detail.log != nullptr && check.ok(); ++i) {
        if (!in[i].detail.is_number) continue;
        number_input number(in, i);
        if (number.fits(type)) continue;
        const interval allowed = allowed_numbers(rule, i, type);
        extent holds = number.lies_in(allowed);
        // Every quotient by a number that is larger than any element is 0.
        if (rule == integer_rule::divide && i == 1 && is_unsigned(type) && type != dtype::u64)
            holds = holds || number.lies_in({.high = -range_of(type).high - 1});
        if (!number.is_known)
            check.indices(i, static_cast<std::int64_t>(larger<wide_integer>(allowed.low, INT64_MIN)),
                          static_cast<std::int64_t>(smaller<wide_integer>(allowed.high, INT64_MAX)));
        else if (!holds.is(1))
            check.require(holds, number_refusal, number.get());
    }
}

/// `Op` on lanes of 64 bits.
template <class Op, class A, class B>
TENSOROPS_INLINE constexpr auto compute_widened(A a, B b) {
    constexpr integer_rule rule = Op::on_integers;
    if constexpr (std::is_same_v<A, B>) {
        return Op::compute(a, b);
    } else if constexpr (is_comparison(rule)) {
        const auto same_order = comparable(a, b);
        return Op::compute(same_order.a, same_order.b);
    } else if constexpr (rule == integer_rule::minimum || rule == integer_rule::maximum) {
        const auto same_order = comparable(a, b);
        return choose((same_order.a < same_order.b) == (rule == integer_rule::minimum), lane_cast<std::uint64_t>(a),
                      lane_cast<std::uint64_t>(b));
    } else if constexpr (rule == integer_rule::divide) {
        return divide_mixed(a, b).quotient;
    } else if constexpr (rule == integer_rule::remainder) {
        return divide_mixed(a, b).remainder;
    } else if constexpr (rule == integer_rule::modulo) {
        const auto rest = divide_mixed(a, b).remainder;
        return choose(rest != 0U && is_negative(a) != is_negative(b), add(rest, lane_cast<std::uint64_t>(b)), rest);
    } else {
        using lane = lane_type<std::conditional_t<Op::signed_as_input == 0, A, B>>;
        // A huge base would pass for -1, whose negative powers are not 0.
        if constexpr (Op::signed_as_input == 1 && std::is_signed_v<lane>)
            a = choose(is_negative(b), tensorops::min(a, A(2)), a);
        return Op::compute(lane_cast<lane>(a), lane_cast<lane>(b));
    }
}

/// The base of such an op. It must bring this `compute` into its own scope.
template <class Self, integer_rule Rule, bool Cheap = true>
struct exact_op : pointwise_op<Self, 2, is_comparison(Rule) ? gives::boolean : gives::promoted> {
    static constexpr bool cheap = Cheap;
    static constexpr integer_rule on_integers = Rule;
    /// For an op without a rule: the input whose sign matters where one is u64 and the other is signed.
    static constexpr int signed_as_input = 0;

    constexpr shape compute_shape(shapes in) const {
        const shape result = exact_op::pointwise_op::compute_shape(in);
        check_numbers({in, static_cast<const Self&>(*this)}, in, result.detail.type, Rule);
        return result;
    }
    constexpr dtype operand_type(shapes in, int input) const {
        return exact_operand_type(in, input, check_shapes{in, static_cast<const Self&>(*this)}.promoted(), Rule);
    }

    template <class A, class B>
        requires(!std::is_same_v<A, B>)
    static TENSOROPS_INLINE constexpr auto compute(A a, B b) {
        if constexpr (sizeof(lane_type<A>) == sizeof(lane_type<B>)) {
            return compute_widened<Self>(a, b);
        } else {
            constexpr bool number_is_first = sizeof(lane_type<A>) == 8;
            using narrow = lane_type<std::conditional_t<number_is_first, B, A>>;
            using given = lane_type<std::conditional_t<number_is_first, A, B>>;
            using wide = std::conditional_t<std::is_signed_v<narrow> && std::is_unsigned_v<given>, std::int64_t, given>;
            using result = std::conditional_t<is_comparison(Rule), bool, narrow>;
            if (number_is_first ? is_held_by<narrow>(a) : is_held_by<narrow>(b)) [[likely]]
                return lane_cast<result>(Self::compute(lane_cast<narrow>(a), lane_cast<narrow>(b)));
            if constexpr (number_is_first)
                return lane_cast<result>(compute_widened<Self>(a, lane_cast<wide>(b)));
            else
                return lane_cast<result>(compute_widened<Self>(lane_cast<wide>(a), b));
        }
    }

private:
    template <class Narrow, class V>
    static TENSOROPS_INLINE constexpr bool is_held_by(V x) {
        const auto narrow = lane_cast<Narrow>(x);
        return !any(lane_cast<lane_type<V>>(narrow) != x || is_negative(narrow) != is_negative(x));
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
