// Operands for tests of matmul, at layouts that are chosen at run time.
#pragma once

#include <property/buffer.hpp>

namespace test {

/// Small whole numbers or quarters, so that every order of summing them gives the same answer.
template <class T, int Rank>
struct operand : property::buffer {
    operand(property::dice& roll, const reference::index& all, property::arrangement allowed)
        : property::buffer(make_buffer(roll, tensorops::dtype_of<T>, all, allowed)) {
        fill(*this, roll);
    }

    tensorops::detail::dynamic_view<T, Rank> view() const {
        std::array<std::int64_t, Rank> lengths{};
        std::array<std::int64_t, Rank> steps{};
        for (std::size_t k = 0; k < Rank; ++k) {
            lengths[k] = extents[k];
            steps[k] = strides[k];
        }
        return {reinterpret_cast<T*>(data()), lengths, steps};
    }
};

} // namespace test
