// A slow, obvious evaluator that shares no loop or index code with the library, and comparing results with it:
// CHECK(reference::difference(got, matmul(reference::from(a), reference::from(b))) == "");
// This header has the ops that many tests use. The other families of ops have a header each beside it.
#pragma once

#include <reference/indexing.hpp>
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
        const long double x = precise(got.elements[i]);
        const number y = converted(exact.elements[i], exact.type, exact.type);
        if (!is_known(y) || x == precise(y) || std::abs(x - precise(y)) <= y.error) continue;
        if (std::isnan(x) && std::isnan(y.value)) continue;
        char text[128];
        std::snprintf(text, sizeof text, ": element %zu is %.20Lg, not %.20Lg within %.3g", i, x, precise(y), y.error);
        return shape_text(got).append(text);
    }
    return "";
}

template <class Tensor>
std::string difference(const Tensor& got, const array& exact) {
    return difference(from(got), exact);
}

} // namespace reference
