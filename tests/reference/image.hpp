// The reference's convolution, pooling and resizing.
#pragma once

#include <reference/composite.hpp>

#include <algorithm>

namespace reference {

struct conv_options {
    index strides = {}, pads = {}, dilations = {};
    std::int64_t group = 1;
    index output_padding = {};
};

struct pool_options {
    index strides = {}, pads = {}, dilations = {};
    bool ceil_mode = false, count_include_pad = false;
};

inline index index_of(const auto& list) { return {list.begin(), list.end()}; }

/// Those of one of the library's ops.
inline auto options_of(const auto& op) {
    if constexpr (requires { op.group; })
        return conv_options{index_of(op.strides), index_of(op.pads), index_of(op.dilations), op.group,
                            index_of(op.output_padding)};
    else
        return pool_options{index_of(op.strides), index_of(op.pads), index_of(op.dilations), op.ceil_mode,
                            op.count_include_pad};
}

/// The options with their defaults filled in.
template <class Options>
Options completed(Options options, const array& x) {
    require(x.rank() >= 3 && x.rank() <= 5, "it takes 1 to 3 spatial axes");
    const std::size_t spatial = x.extents.size() - 2;
    options.strides.resize(spatial, 1);
    options.dilations.resize(spatial, 1);
    options.pads.resize(2 * spatial, 0);
    return options;
}

/// The room that windows have to move along a spatial axis.
template <class Options>
std::int64_t room_of(const Options& o, const array& x, std::size_t k, std::int64_t size) {
    return x.extents[k + 2] + o.pads[k] + o.pads[o.strides.size() + k] - (size - 1) * o.dilations[k] - 1;
}

/// Each term is found from the position that windows start at: the result's, or if it is `transposed` the input's.
inline array convolved(const array& x, const array& w, const conv_options& given, bool transposed) {
    conv_options o = completed(given, x);
    const std::size_t spatial = o.strides.size();
    o.output_padding.resize(spatial, 0);
    const std::int64_t channels = x.extent(1) / o.group;
    const std::int64_t features = transposed ? w.extent(1) : w.extent(0) / o.group;
    index extents{x.extent(0), features * o.group};
    index term{channels};
    for (std::size_t k = 0; k < spatial; ++k) {
        const std::int64_t room = room_of(o, x, k, w.extents[k + 2]);
        const std::int64_t spread =
            (x.extents[k + 2] - 1) * o.strides[k] + x.extents[k + 2] - room + o.output_padding[k];
        require((transposed ? spread : room) >= 0, "the window is too large");
        extents.push_back(transposed ? spread : room / o.strides[k] + 1);
        term.push_back(w.extents[k + 2]);
    }
    const bool bytes = is_integer(x.type) && is_integer(w.type) && size_of(x.type) + size_of(w.type) == 2;
    const dtype type = bytes ? dtype::i32 : common_type(x.type, w.type);
    return {type, extents, [&](const index& at) {
                numbers terms;
                index in_x = at;
                index in_w = at;
                for_each_index(term, [&](const index& t) {
                    in_x[1] = at[1] / features * channels + t[0];
                    in_w[0] = transposed ? in_x[1] : at[1];
                    in_w[1] = transposed ? at[1] % features : t[0];
                    for (std::size_t k = 0; k < spatial; ++k) {
                        const std::int64_t offset = t[k + 1] * o.dilations[k] - o.pads[k];
                        if (transposed && (at[k + 2] - offset) % o.strides[k] != 0) return;
                        in_x[k + 2] =
                            transposed ? (at[k + 2] - offset) / o.strides[k] : at[k + 2] * o.strides[k] + offset;
                        in_w[k + 2] = t[k + 1];
                        if (in_x[k + 2] < 0 || in_x[k + 2] >= x.extents[k + 2]) return;
                    }
                    terms.push_back(multiply(operand(x, in_x, type), operand(w, in_w, type), type));
                });
                return sum(terms, type);
            }};
}

inline array conv(const array& x, const array& w, const conv_options& options) {
    return convolved(x, w, options, false);
}
inline array conv_transpose(const array& x, const array& w, const conv_options& options) {
    return convolved(x, w, options, true);
}

/// `f` gets a window's elements, and how many of its taps lie within the pads.
inline array pooled(const array& x, const index& kernel, const pool_options& given,
                    callback<number(const array&, std::int64_t)> f) {
    const pool_options o = completed(given, x);
    index extents{x.extent(0), x.extent(1)};
    for (std::size_t k = 0; k < kernel.size(); ++k) {
        const std::int64_t room = room_of(o, x, k, kernel[k]) + (o.ceil_mode ? o.strides[k] - 1 : 0);
        require(room >= 0, "the window is too large");
        extents.push_back(room / o.strides[k] + 1);
        while (o.ceil_mode && (extents.back() - 1) * o.strides[k] >= x.extents[k + 2] + o.pads[k]) --extents.back();
    }
    return {x.type, extents, [&](const index& at) {
                array window;
                window.type = x.type;
                std::int64_t within_pads = 0;
                for_each_index(kernel, [&](const index& tap) {
                    index from = at;
                    bool exists = true;
                    for (std::size_t k = 0; k < kernel.size(); ++k) {
                        from[k + 2] = at[k + 2] * o.strides[k] + tap[k] * o.dilations[k] - o.pads[k];
                        if (from[k + 2] >= x.extents[k + 2] + o.pads[kernel.size() + k]) return;
                        exists = exists && from[k + 2] >= 0 && from[k + 2] < x.extents[k + 2];
                    }
                    ++within_pads;
                    if (exists) window.elements.push_back(x[from]);
                });
                window.extents = {std::ssize(window.elements)};
                return f(window, within_pads);
            }};
}

inline array max_pool(const array& x, const index& kernel, const pool_options& options) {
    return pooled(x, kernel, options,
                  [](const array& window, std::int64_t) { return reduce_max(window, {0}).elements[0]; });
}

inline array average_pool(const array& x, const index& kernel, const pool_options& options) {
    require(is_floating(x.type), "it takes floats");
    return pooled(x, kernel, options, [&](array window, std::int64_t within_pads) {
        if (options.count_include_pad) window.elements.resize(window.extents[0] = within_pads);
        return reduce_mean(window, {0}).elements[0];
    });
}

enum class resize_mode : std::uint8_t { nearest, linear };

struct resize_options {
    resize_mode mode = resize_mode::nearest;
};

/// With half-pixel coordinates, one axis at a time.
inline array resize(array x, const array& sizes, resize_options options) {
    require(options.mode == resize_mode::nearest || is_floating(x.type), "it interpolates only floats");
    const dtype type = x.type;
    for (int k = 0; k < x.rank(); ++k) {
        const std::int64_t from = x.extents[k];
        const std::int64_t onto = integers_of(sizes)[k];
        require(from > 0 || onto == 0, "an empty axis gives nothing");
        if (from == onto) continue;
        index extents = x.extents;
        extents[k] = onto;
        x = array(type, extents, [&](index at) {
            // The place, in steps of 1 / (2 onto), counted from element -1.
            const std::int64_t steps = (2 * at[k] + 1) * from + onto;
            const std::int64_t beyond = steps % (2 * onto);
            const auto tap = [&](std::int64_t i) {
                at[k] = std::clamp<std::int64_t>(steps / (2 * onto) - 1 + i, 0, from - 1);
                return x[at];
            };
            if (options.mode == resize_mode::nearest) return tap(beyond > onto ? 1 : 0);
            const double share = static_cast<double>(beyond) / static_cast<double>(2 * onto);
            const double slack = type == dtype::f64 ? 1e-13 : 3e-7;
            if (!std::isfinite(tap(0).value) || !std::isfinite(tap(1).value)) return unknown;
            return sum({multiply(tap(0), {1 - share, slack}, type), multiply(tap(1), {share, slack}, type)}, type);
        });
    }
    return x;
}

} // namespace reference
