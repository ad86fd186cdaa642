// A type as a constexpr value, and back. This is how an op's type travels through a trace.
#pragma once

#include <tensorops/core/reflect.hpp>
#include <tensorops/core/shapes.hpp>

namespace tensorops {

/// What may compute an input of a kernel op as the op reads it, in place of a stage that stores it.
enum class input_program : std::uint8_t {
    none,
    cheap, // a few cheap ops: for an input whose elements are read many times
    any,
};

class value;
inline namespace TENSOROPS_ABI {
struct backward;
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI {

/// How a pointwise op acts on the symbols of small integer values, so that its result can still decide a shape.
enum class integer_rule : std::uint8_t {
    none,
    identity,
    add,
    subtract,
    multiply,
    divide,
    remainder, // with the sign of the dividend
    modulo,    // with the sign of the divisor
    negate,
    absolute,
    minimum,
    maximum,
    equal,
    unequal,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    select,
};

/// The axis of a kernel op's input that goes with an axis of its result: a part of the one needs only that part of
/// the other, and so many elements after it.
struct matching_axis {
    static constexpr int none = -1;
    int axis = none;
    int overhang = 0;
};

/// What the passes know of an op's type. There is one per type, and its address is the key.
struct op_info {
    std::string_view name;
    std::uint64_t hash = 0; // of the name
    integer_rule on_integers = integer_rule::none;
    bool cheap = false;   // better recomputed than kept
    bool exact = false;   // its result is representable in its own element type, even a 16-bit one
    bool updates = false; // a kernel that changes a copy of its first input
    /// A kernel op with several results is read only through nodes that each select one.
    bool has_results = false, selects_result = false;
    bool unpacks = false; // the movement that a packed argument arrives through
    int flops_per_element = 1;
    bool reshapes = false; // a movement that keeps every element, in the same order
    /// For a kernel op: the inputs, as bits, that a cheap program may compute, and those that any may.
    unsigned cheap_programs = 0, any_programs = 0;
    /// For a kernel op that can make a part of its result from parts of its inputs. `ranks` are those of its first two.
    bool splits = false;
    matching_axis (*match)(int input, int axis, const int* ranks) = nullptr;
    /// For a division that may be done by parts: the ops for the reciprocal's high and low parts, and the quotient.
    bool has_parts = false;
    const op_info* parts[3]{};
    bool sums = false; // a reduction that is the sum of its results on parts of its input
    /// It is its first input, under the extents of its second. If those `may_differ`, then where they do it is the
    /// second.
    bool stands_in = false, may_differ = false;
    bool stays_apart = false; // its input, which ends a stage wherever stages run in groups
    /// A user's rule. Those of the built-in ops are not here, so that only a file that differentiates compiles them.
    bool has_gradient = false;
    value (*gradient)(const backward&) = nullptr;
};

#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
template <const op_info* Key>
struct key_holder {
    friend constexpr auto recall(key_holder);
};
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

/// Whether an op's shape rule gives an array of shapes.
template <class Op>
concept has_results = requires(const Op& op, shapes in) { op.compute_shape(in).front(); };

template <class Op>
constexpr value call_gradient(const backward& b);

template <class Op>
inline constexpr op_info info_of = [] {
    op_info info{Op::name()};
    for (const char letter : info.name) info.hash = mix(info.hash, letter);
    if constexpr (requires { Op::on_integers; }) info.on_integers = Op::on_integers;
    if constexpr (requires { Op::cheap; }) info.cheap = Op::cheap;
    if constexpr (requires { Op::exact; }) info.exact = Op::exact;
    if constexpr (requires { Op::updates; }) info.updates = Op::updates;
    if constexpr (Op::kind == kind::kernel) info.has_results = has_results<Op>;
    if constexpr (requires { Op::unpacks; }) info.unpacks = true;
    if constexpr (requires { Op::selects_result; }) info.selects_result = true;
    if constexpr (requires { Op::flops_per_element; }) info.flops_per_element = Op::flops_per_element;
    if constexpr (requires { requires Op::only_reshapes; }) info.reshapes = true;
    if constexpr (requires { Op::program_for(0); }) {
        for (int input = 0; input < 32; ++input) {
            if (Op::program_for(input) != input_program::none) info.cheap_programs |= 1U << input;
            if (Op::program_for(input) == input_program::any) info.any_programs |= 1U << input;
        }
    }
    if constexpr (requires { &Op::splitting::match; }) {
        info.splits = true;
        info.match = &Op::splitting::match;
    }
    if constexpr (requires { Op::division_parts; }) {
        info.has_parts = true;
        for (int i = 0; i < 3; ++i) info.parts[i] = Op::division_parts[i];
    }
    if constexpr (requires { Op::is_plain_sum; }) info.sums = true;
    if constexpr (requires { Op::stands_in; }) {
        info.stands_in = true;
        info.may_differ = Op::may_differ;
    }
    if constexpr (requires { Op::stays_apart; }) info.stays_apart = true;
    if constexpr (requires(const Op& op, const backward& b) { gradient(op, b); }) {
        info.has_gradient = true;
        info.gradient = &call_gradient<Op>;
    }
    return info;
}();

/// Naming `key_of<Op>::key` defines the friend that `type_of` calls. Each key has one type, so order does not matter.
template <class Op>
struct key_of {
    // The holder declares the friend first. g++ refuses that declaration once it has deduced the definition's type.
    static_assert(sizeof(key_holder<&info_of<Op>>) != 0);
    friend constexpr auto recall(key_holder<&info_of<Op>> /*holder*/) { return std::type_identity<Op>{}; }
    static constexpr const op_info* key = &info_of<Op>;
};

template <const op_info* Key>
using type_of = typename decltype(recall(key_holder<Key>{}))::type;

/// Under UBSan, g++ cannot compare the addresses of two different objects in a constant expression.
constexpr bool same_key(const op_info* a, const op_info* b) {
    return std::is_constant_evaluated() ? __builtin_constant_p(a == b) && a == b : a == b;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
