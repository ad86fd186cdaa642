// The nodes that frame a program. They are reflected like any op, but compute nothing.
#pragma once

#include <tensorops/core/check_shapes.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

inline constexpr char builtin_refusal[] = "it is a builtin, which marks a place in a program and cannot be computed";

template <class Self>
struct builtin_op {
    static constexpr auto kind = tensorops::kind::builtin;

    template <class... Arguments>
    [[noreturn]] void compute(const Arguments&... /*arguments*/) const {
        refuse<unimplemented>(Self::name(), builtin_refusal);
    }
};

/// A builtin with no inputs, whose shape is declared.
template <class Self>
struct builtin_leaf : builtin_op<Self> {
    dtype type = dtype::f32;
    position dims;

    constexpr shape compute_shape(shapes in) const {
        check_shapes{in, Self{}}.has(0);
        return shape(type, dims);
    }
    template <class Leaf, class F>
    static constexpr auto reflect(Leaf& self, F f) {
        return pack(f(self.type, "type"), f(self.dims, "dims"));
    }
};

} // namespace detail::inline TENSOROPS_ABI

namespace builtin::inline TENSOROPS_ABI {

using detail::op_operators::operator==;
using detail::op_operators::operator<<;

/// A constant. `to::literal` makes one, and so does any C++ number in a function.
struct literal : detail::builtin_leaf<literal> {
    static constexpr std::string_view name() { return "@literal"; }
};

/// A shape without data, made by passing a `to::outline` as an argument.
struct outline : detail::builtin_leaf<outline> {
    static constexpr std::string_view name() { return "@outline"; }
};

/// The function's argument number `order`. `to::named` gives it a label.
struct param : detail::builtin_leaf<param> {
    int order = 0;
    const char* label = "";

    static constexpr std::string_view name() { return "@param"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.order, "order"), f(self.label, "label"), f(self.type, "type"), f(self.dims, "dims"));
    }
};

/// The function's results, one or many.
struct returns : detail::builtin_op<returns> {
    static constexpr std::string_view name() { return "@return"; }
    /// The shape of the first result.
    constexpr shape compute_shape(shapes in) const {
        check_shapes{in, *this}.require(in.size() > 0, "a function must return at least one value");
        return in[0];
    }
};

} // namespace builtin::inline TENSOROPS_ABI
} // namespace tensorops
