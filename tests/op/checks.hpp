// What the tests of ops share: checks of refusals, of result types and of extents.
#pragma once

#include <support/executor.hpp>
#include <support/tensors.hpp>

#include <string>
#include <tuple>

namespace test {

/// Whether tracing `f` fails with a message that holds `text`. Running it would be that compile error.
template <class... Arguments, class F>
constexpr bool rejects(F /*f*/, std::string_view text) {
    const auto failure = to::detail::trace_of<F, Arguments...>::failure;
    for (std::size_t first = 0; first + text.size() <= failure.view().size(); ++first) {
        std::size_t same = 0;
        while (same < text.size() && failure.text[first + same] == text[same]) ++same;
        if (same == text.size()) return true;
    }
    return false;
}

template <class... Arguments, class F>
constexpr int stages(F f) {
    return to::plan<Arguments...>(f).stage_count();
}

/// The shapes of the results of `f`, as they print. It compiles no stage.
template <class F, class... Arguments>
std::string shapes(F f, const Arguments&... arguments) {
    to::detail::message text;
    for (const to::shape& each : to::output_shapes(f, arguments...))
        to::detail::write(text << (text.size == 0 ? "" : " "), each);
    return std::string(text.view());
}

/// A tensor of 0, 1, 2, ... in row-major order.
template <class Tensor>
Tensor counting(const typename Tensor::extents_type& extents) {
    Tensor x(extents);
    for (std::int64_t i = 0; i < x.size(); ++i) x.data()[i] = static_cast<typename Tensor::value_type>(i);
    return x;
}

/// A list of static length, as an argument that decides a shape must be.
template <class... Numbers>
to::tensor<std::int64_t, to::dim{sizeof...(Numbers)}> dims(Numbers... numbers) {
    return filled<to::tensor<std::int64_t, to::dim{sizeof...(Numbers)}>>({sizeof...(Numbers)},
                                                                         {static_cast<std::int64_t>(numbers)...});
}

/// `f(i)` for each i from 0 up to `count`.
template <class F>
std::vector<double> tabulate(std::int64_t count, F f) {
    std::vector<double> all(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<double>(f(static_cast<std::int64_t>(i)));
    return all;
}

template <class T>
using cube = to::tensor<T, dyn, dyn, dyn>;
template <class T>
using strided_matrix = to::strided_view<T, dyn, dyn>;

template <class Tensor, class T>
inline constexpr bool holds = std::is_same_v<typename std::remove_cvref_t<Tensor>::value_type, T>;

} // namespace test

using std::int64_t;
using test::check_near;
using test::cube;
using test::filled;
using test::matrix;
using test::vector_of;

/// Checks that an expression throws a `to::error` whose message holds `text`.
#define CHECK_REFUSED(text, ...) CHECK_THROWS_WITH_AS((void)(__VA_ARGS__), doctest::Contains(text), to::error)
