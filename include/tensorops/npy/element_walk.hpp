// Steps through a tensor's elements in the order that a file lists them.
#pragma once

#include <tensorops/core/list.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::npy {

/// Reordered elements pass through a buffer of this many, so that no second copy of a tensor is made.
inline constexpr std::int64_t chunk_elements = 1 << 14;

class element_walk {
public:
    /// In Fortran order the first index changes fastest; otherwise the last does.
    template <class X>
    element_walk(const X& x, bool fortran_order) {
        for (int k = 0; k < X::rank(); ++k) {
            const int axis = fortran_order ? k : X::rank() - 1 - k;
            axes_.push_back({x.extent(axis), x.stride(axis)});
        }
    }

    /// The next element's offset from `x.data()`.
    std::int64_t next() {
        const std::int64_t current = offset_;
        for (int k = 0; k < axes_.size(); ++k) {
            counter& axis = axes_[k];
            if (++axis.index < axis.extent) {
                offset_ += axis.stride;
                break;
            }
            offset_ -= (axis.extent - 1) * axis.stride;
            axis.index = 0;
        }
        return current;
    }

private:
    struct counter {
        std::int64_t extent = 0;
        std::int64_t stride = 0;
        std::int64_t index = 0;
    };
    small_list<counter> axes_; // fastest first
    std::int64_t offset_ = 0;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::npy
