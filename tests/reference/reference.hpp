// A slow, obvious f64 evaluator that shares no loop or index code with the library, and comparing results with it:
// CHECK(reference::difference(got, matmul(reference::from(a), reference::from(b))) == "");
#pragma once

#include <reference/movement.hpp>
#include <reference/reduce.hpp>

#include <cstdio>
#include <string>

namespace reference {

inline std::string shape_text(const array& x) {
    std::string text = name_of(x.type);
    text += '[';
    for (int k = 0; k < x.rank(); ++k) text.append(k == 0 ? "" : ", ").append(std::to_string(x.extents[k]));
    return text += ']';
}

/// Empty if `got` is a right output for `exact`, and otherwise the first thing that is wrong with it.
inline std::string difference(const array& got, const array& exact) {
    if (got.type != exact.type || got.extents != exact.extents)
        return shape_text(got).append(" is not ").append(shape_text(exact));
    for (std::size_t i = 0; i < got.elements.size(); ++i) {
        const double x = got.elements[i].value;
        const number y = converted(exact.elements[i], exact.type, exact.type);
        if (!is_known(y) || x == y.value || std::abs(x - y.value) <= y.error || (std::isnan(x) && std::isnan(y.value)))
            continue;
        char text[128];
        std::snprintf(text, sizeof text, ": element %zu is %.17g, not %.17g within %.3g", i, x, y.value, y.error);
        return shape_text(got).append(text);
    }
    return "";
}

template <class Tensor>
std::string difference(const Tensor& got, const array& exact) {
    return difference(from(got), exact);
}

} // namespace reference
