// Generates a chain of movements on a tensor that is too large to store, and says where each element comes from.
#pragma once

#include <property/dice.hpp>
#include <tensorops/op/ops.hpp>
#include <tensorops/program/trace.hpp>

#include <functional>
#include <numeric>
#include <vector>

namespace chains {

namespace to = tensorops;
using index = std::vector<std::int64_t>;

/// An element of one of the two arguments, or with `argument` -1 a zero.
struct origin {
    int argument = -1;
    std::int64_t offset = 0;

    friend bool operator==(const origin&, const origin&) = default;
};

inline std::int64_t flat_index(const index& at, const index& extents) {
    std::int64_t flat = 0;
    for (std::size_t k = 0; k < at.size(); ++k) flat = flat * extents[k] + at[k];
    return flat;
}

inline index position_of(std::int64_t flat, const index& extents) {
    index at(extents.size());
    for (std::size_t k = at.size(); k-- > 0; flat /= extents[k]) at[k] = flat % extents[k];
    return at;
}

/// The arguments are the tensor, one element to concatenate, and two numbers for slices to start and step by.
class chain {
public:
    chain(std::uint64_t seed, int length) : roll_(seed) {
        add_arguments();
        for (int made = 0; made < length;) made += try_movement();
        graph.results.add(node_in(graph, x_));
    }

    to::detail::graph graph;
    index facts;
    index extents;
    /// Works one movement at a time, on plain integers that stay within their tensors.
    std::function<origin(index)> origin_of;

private:
    static constexpr std::int64_t longest = std::int64_t{1} << 31;
    static constexpr std::int64_t most_elements = std::int64_t{1} << 58;

    std::int64_t size() const {
        return std::reduce(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
    }
    int rank() const { return static_cast<int>(extents.size()); }

    void add_arguments() {
        using to::detail::layout;
        graph.has_parameters = true;
        to::detail::argument a{.is = roll_.one_in(3) ? layout::strided : layout::dense, .rank = roll_.between(1, 3)};
        const int static_odds = roll_.among({1, 2, 1000});
        for (int k = 0; k < a.rank; ++k) {
            const std::int64_t factor = roll_.among({1, 1, 3, 5, 21});
            const std::int64_t room = std::min(longest, most_elements / 64 / size());
            extents.push_back(std::max<std::int64_t>(room / 32 >> roll_.among({0, 0, 1, 8, 16, 24}), 1));
            extents[k] = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(extents[k])));
            extents[k] *= factor == 1 && room >= 32 ? 32 : std::min(factor, room);
            if (roll_.one_in(static_odds)) a.dims[k] = extents[k];
        }
        index strides(a.rank, 1);
        for (int k = a.rank - 2; k >= 0; --k) strides[k] = strides[k + 1] * extents[k + 1];
        facts = extents;
        for (int k = 0; k < a.rank && a.is == layout::strided; ++k)
            facts.push_back(strides[k] *= roll_.among({1, 3, -2}));
        origin_of = [strides](const index& at) {
            return origin{0, std::inner_product(at.begin(), at.end(), strides.begin(), std::int64_t{0})};
        };
        x_ = add_parameter(graph, a);
        other_ = add_parameter(graph, {});
        for (to::value& number : numbers_)
            number = add_parameter(graph, {.type = to::dtype::i64, .is = layout::number});
        facts.push_back(start_ = roll_.below(4));
        facts.push_back(step_ = roll_.among({1, 2, 7, 1000}));
    }

    /// `back` turns a position in `result` into one in the tensor before it.
    template <class Back>
    void move(const to::value& result, const index& now, const Back& back) {
        x_ = result;
        extents = now;
        origin_of = [back, before = origin_of](index at) {
            back(at);
            return before(at);
        };
    }

    index with_extent(int axis, std::int64_t extent) const {
        index now = extents;
        now[axis] = extent;
        return now;
    }

    /// Returns how many movements it made.
    int try_movement() {
        const int axis = roll_.below(rank());
        switch (roll_.below(10)) {
        case 0: return split_axis(axis);
        case 1: return merge_axes(axis);
        case 2: return swap_axes(axis, roll_.below(rank()));
        case 3: return take_slice(axis);
        case 4: return pad_axis(axis);
        case 5: return roll_.one_in(2) ? repeat(axis) : append(axis);
        case 6: return take_windows(axis);
        default: return shuffle(axis);
        }
    }

    /// Three movements that count as one, since together they are what makes coefficients grow.
    int shuffle(int axis) { return split_axis(axis) == 0 ? 0 : swap_axes(axis, axis + 1) * merge_axes(axis + 1); }

    int reshape_to(const to::position& dims, const index& now) {
        move(reshape(x_, dims), now,
             [now, before = extents](index& at) { at = position_of(flat_index(at, now), before); });
        return 1;
    }

    int split_axis(int axis) {
        const std::int64_t factor = roll_.among({2, 2, 3, 4, 7, 1024, 1 << 20});
        if (rank() == 5 || extents[axis] % factor != 0) return 0;
        const bool is_outer = roll_.one_in(2);
        to::position dims;
        for (int k = 0; k < rank(); ++k) {
            if (k == axis) dims.push_back(is_outer ? factor : -1);
            dims.push_back(k == axis ? to::extent(is_outer ? -1 : factor) : x_.extent(k));
        }
        index now = with_extent(axis, extents[axis] / factor);
        now.insert(now.begin() + axis + (is_outer ? 0 : 1), factor);
        return reshape_to(dims, now);
    }

    /// With the axis before it.
    int merge_axes(int axis) {
        if (axis == 0) return 0;
        to::position dims;
        for (int k = 0; k < rank(); ++k)
            if (k != axis) dims.push_back(k + 1 == axis ? to::extent(-1) : x_.extent(k));
        index now = with_extent(axis - 1, extents[axis - 1] * extents[axis]);
        now.erase(now.begin() + axis);
        return reshape_to(dims, now);
    }

    int swap_axes(int a, int b) {
        if (a == b) return 0;
        to::axis_list order;
        for (int k = 0; k < rank(); ++k) order.push_back(k == a ? b : k == b ? a : k);
        index now = extents;
        std::swap(now[a], now[b]);
        move(transpose(x_, order), now, [=](index& at) { std::swap(at[a], at[b]); });
        return 1;
    }

    int take_slice(int axis) {
        const bool by_arguments = roll_.one_in(3);
        const std::int64_t n = extents[axis];
        const std::int64_t step = by_arguments ? step_ : roll_.among({1, 2, -1, -4, 1024, 1 << 30, INT32_MAX});
        const std::int64_t skipped = by_arguments ? start_ : roll_.among({0, 0, 0, 2, 1024});
        if (skipped >= n) return 0;
        const std::int64_t first = step > 0 ? skipped : n - 1 - skipped;
        const to::value result = by_arguments ? slice(x_, axis, numbers_[0], INT64_MAX, numbers_[1])
                                 : step > 0   ? slice(x_, axis, skipped, INT64_MAX, step)
                                              : slice(x_, axis, -1 - skipped, INT64_MIN, step);
        move(result, with_extent(axis, (n - skipped - 1) / std::abs(step) + 1),
             [=](index& at) { at[axis] = first + at[axis] * step; });
        return 1;
    }

    /// Elements from `first` up to `last` along an axis are those of the tensor so far, and the rest are `outside`.
    void surround(const to::value& result, int axis, std::int64_t length, to::dim inside, origin outside) {
        x_ = result;
        extents[axis] = length;
        origin_of = [=, before = origin_of](index at) {
            if (!inside.contains(at[axis])) return outside;
            at[axis] -= inside.min;
            return before(at);
        };
    }

    int pad_axis(int axis) {
        const std::int64_t n = extents[axis];
        const std::int64_t before = roll_.among<std::int64_t>({0, 2, 1024, n / 2});
        const std::int64_t after = roll_.among<std::int64_t>({0, 2, 1024, n});
        const auto mode = static_cast<to::pad_mode>(roll_.below(4));
        if (size() / n > most_elements / (n + before + after)) return 0;
        const to::value result = pad(x_, {before, after}, {.mode = mode, .axes = {axis}});
        if (mode == to::pad_mode::constant) {
            surround(result, axis, n + before + after, {before, before + n - 1}, {});
            return 1;
        }
        move(result, with_extent(axis, n + before + after), [=](index& at) {
            const std::int64_t i = at[axis] - before;
            const std::int64_t period = mode == to::pad_mode::wrap ? n : std::max<std::int64_t>(2 * n - 2, 1);
            const std::int64_t phase = (i % period + period) % period;
            at[axis] = mode == to::pad_mode::edge ? std::clamp<std::int64_t>(i, 0, n - 1)
                       : phase < n                ? phase
                                                  : period - phase;
        });
        return 1;
    }

    int append(int axis) {
        if (size() > most_elements / 2) return 0;
        const std::int64_t n = extents[axis];
        surround(to::concat({x_, broadcast(other_, x_.shape().extents())}, axis), axis, 2 * n, {0, n - 1}, {1, 0});
        return 1;
    }

    int repeat(int axis) {
        const std::int64_t n = extents[axis];
        const std::int64_t times = roll_.among({2, 3, 1 << 16});
        if (size() > most_elements / times) return 0;
        move(tile(x_, where(iota(shape_of(x_), 0) == axis, times, 1)), with_extent(axis, n * times),
             [=](index& at) { at[axis] %= n; });
        return 1;
    }

    int take_windows(int axis) {
        const std::int64_t window = roll_.among({2, 3, 64});
        const std::int64_t stride = roll_.among({1, 2, 1 << 20});
        const std::int64_t dilation = roll_.among({1, 1, 1000});
        const std::int64_t spare = extents[axis] - (window - 1) * dilation - 1;
        if (rank() == 5 || spare < 0 || size() > most_elements / window) return 0;
        index now = with_extent(axis, spare / stride + 1);
        now.insert(now.begin() + axis + 1, window);
        move(sliding_windows(x_, axis, window, stride, dilation), now, [=](index& at) {
            at[axis] = at[axis] * stride + at[axis + 1] * dilation;
            at.erase(at.begin() + axis + 1);
        });
        return 1;
    }

    property::dice roll_;
    to::value x_, other_, numbers_[2];
    std::int64_t start_ = 0, step_ = 1;
};

} // namespace chains
