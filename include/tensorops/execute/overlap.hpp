// Decides whether two strided tensors share a byte, and whether one writes an element twice.
#pragma once

#include <tensorops/core/list.hpp>
#include <tensorops/core/message.hpp>

#include <utility>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A tensor's elements, without their type. Null `strides` mean row-major.
struct region {
    const void* data = nullptr;
    std::int64_t element_size = 0;
    int rank = 0;
    const std::int64_t* extents = nullptr;
    const std::int64_t* strides = nullptr;

    TENSOROPS_COLD constexpr std::int64_t stride(int axis) const {
        std::int64_t step = 1;
        for (int k = axis + 1; k < rank; ++k) step *= extents[k];
        return strides == nullptr ? step : strides[axis];
    }
};

/// The addresses from a region's lowest byte to just past its highest. Both are 0 if it is empty.
struct span_of_bytes {
    std::uint64_t first = 0;
    std::uint64_t last = 0;

    span_of_bytes() = default;
    TENSOROPS_INLINE explicit span_of_bytes(const region& r) {
        std::uint64_t count = 1;
        std::uint64_t below = 0;
        std::uint64_t above = 0;
        for (int k = 0; k < r.rank; ++k) {
            count *= static_cast<std::uint64_t>(r.extents[k]);
            if (r.strides != nullptr)
                (r.strides[k] < 0 ? below : above) +=
                    static_cast<std::uint64_t>(r.strides[k]) * static_cast<std::uint64_t>(r.extents[k] - 1);
        }
        const auto size = static_cast<std::uint64_t>(r.element_size);
        const auto address = reinterpret_cast<std::uintptr_t>(r.data);
        first = count == 0 ? 0 : address + below * size;
        last = count == 0 ? 0 : address + (r.strides == nullptr ? count : above + 1) * size;
    }
    bool empty() const { return first == last; }
    bool meets(const span_of_bytes& other) const { return first < other.last && other.first < last; }
    /// `meets` in one comparison, except that it may also be true where a span is empty.
    TENSOROPS_INLINE bool may_meet(const span_of_bytes& other) const {
        return last - 1 - other.first < (last - first) + (other.last - other.first) - 1;
    }
};

/// Whether the sum of step[i] * x[i], with each x[i] from 0 to count[i], can land in a range. The problem is hard in
/// general, but real layouts nest, so trying the largest step first ends at once. A long search answers yes.
class reach {
public:
    TENSOROPS_COLD void add(std::int64_t step, std::int64_t count) {
        if (step == 0 || count == 0) return;
        step = step < 0 ? -step : step;
        total += step * count;
        int k = 0;
        while (k < size_ && steps_[k] > step) ++k;
        if (k == size_ || steps_[k] != step) {
            for (int j = size_++; j > k; --j) {
                steps_[j] = steps_[j - 1];
                counts_[j] = counts_[j - 1];
            }
            steps_[k] = step;
            counts_[k] = 0;
        }
        counts_[k] += count;
    }

    TENSOROPS_COLD bool lands(std::int64_t low, std::int64_t high, int k = 0, std::int64_t used = 0) {
        if (high < 0 || low > total - used) return false;
        if (k == size_ || --budget_ < 0) return true;
        std::int64_t common = 0;
        for (int j = k; j < size_; ++j)
            for (std::int64_t other = steps_[j]; other != 0;) std::swap(common %= other, other);
        if (high / common * common < low) return false;
        used += steps_[k] * counts_[k];
        for (std::int64_t x = smaller(high / steps_[k], counts_[k]); x >= 0 && x * steps_[k] + total - used >= low; --x)
            if (lands(low - x * steps_[k], high - x * steps_[k], k + 1, used)) return true;
        return false;
    }

    std::int64_t total = 0;

private:
    std::int64_t steps_[2 * max_rank]{};
    std::int64_t counts_[2 * max_rank]{};
    int size_ = 0;
    int budget_ = 1 << 16;
};

TENSOROPS_COLD inline bool overlap(const region& a, const region& b) {
    const span_of_bytes x(a);
    const span_of_bytes y(b);
    if (!x.meets(y)) return false;
    // Count a's elements up from its first and b's down from its last, so that every step is positive.
    reach offsets;
    for (const region* r : {&a, &b})
        for (int k = 0; k < r->rank; ++k)
            offsets.add(r->extents[k] == 1 ? 0 : r->stride(k) * r->element_size, r->extents[k] - 1);
    const auto distance = static_cast<std::int64_t>(y.last - x.first);
    return offsets.lands(distance - a.element_size - b.element_size + 1, distance - 1);
}

/// Two indices reach one element if they first differ on some axis, and the later axes make up the difference.
TENSOROPS_COLD inline bool overlaps_itself(const region& r) {
    for (int axis = 0; axis < r.rank && r.strides != nullptr && !span_of_bytes(r).empty(); ++axis) {
        if (r.extents[axis] == 1) continue;
        reach offsets;
        for (int k = axis + 1; k < r.rank; ++k) offsets.add(r.strides[k], 2 * (r.extents[k] - 1));
        const std::int64_t target = offsets.total / 2 - (r.strides[axis] < 0 ? -r.strides[axis] : r.strides[axis]);
        offsets.add(r.strides[axis], r.extents[axis] - 2);
        if (offsets.lands(target, target)) return true;
    }
    return false;
}

TENSOROPS_COLD inline bool same_elements(const region& a, const region& b) {
    bool same = a.data == b.data && a.element_size == b.element_size && a.rank == b.rank;
    for (int k = 0; same && k < a.rank; ++k)
        same = a.extents[k] == b.extents[k] && (a.extents[k] == 1 || a.stride(k) == b.stride(k));
    return same;
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
