// Runs one compiled function on many extents, layouts and thread counts.
#pragma once

#include <property/buffer.hpp>
#include <support/executor.hpp>
#include <support/tensors.hpp>

namespace test {

using property::arrangement;
using property::buffer;

template <class T, std::size_t Rank>
auto strided(const buffer& x) {
    std::array<std::int64_t, Rank> extents{};
    std::array<std::int64_t, Rank> strides{};
    std::copy_n(x.extents.begin(), Rank, extents.begin());
    std::copy_n(x.strides.begin(), Rank, strides.begin());
    return to::detail::dynamic_view<T, Rank>(reinterpret_cast<T*>(x.data()), extents, strides);
}

/// Compares `F` of one input with the reference: first dense, then in `others` random layouts of both buffers.
/// Returns what went wrong first.
template <class In, class Out, std::size_t Rank, class F>
std::string in_layouts(F f, const std::int64_t (&extents)[Rank], int others = 3) {
    property::dice roll(extents[0] * 1000 + extents[Rank - 1]);
    for (int i = 0; i <= others; ++i) {
        const buffer x = make_buffer(roll, to::dtype_of<In>, {extents, extents + Rank},
                                     i == 0 ? arrangement::dense : arrangement::any);
        fill(x, roll);
        const reference::array wanted = convert(f(x.contents()), to::dtype_of<Out>);
        const buffer y =
            make_buffer(roll, wanted.type, wanted.extents, i == 0 ? arrangement::dense : arrangement::distinct);
        const auto untouched = *y.memory;
        to::run_into(to::host{.threads = 1 + i}, f, strided<Out, Rank>(y), strided<const In, Rank>(x));
        if (std::string wrong = difference(y.contents(), wanted); !wrong.empty())
            return wrong.append(", from ").append(shape_text(x.contents()));
        reference::for_each_index(y.extents, [&](const reference::index& at) {
            std::memcpy(y.address(at), untouched.data() + (y.address(at) - y.memory->data()), sizeof(Out));
        });
        if (*y.memory != untouched) return "memory between the output's elements changed";
    }
    return "";
}

inline constexpr auto along_rows = [](const auto& x) { return softmax(x, -1) + reduce_sum(x * x, {-1}); };
inline constexpr auto along_columns = [](const auto& x) { return softmax(x, 0) + reduce_sum(x * x, {0}); };

} // namespace test
