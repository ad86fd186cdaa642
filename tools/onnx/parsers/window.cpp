// Convolution and pooling, as a view of each window followed by a matmul or a reduction.
#include "../parser.hpp"

#include <algorithm>

namespace importer {
namespace {

/// How windows move along one spatial axis.
struct sweep {
    std::int64_t size = 1, stride = 1, dilation = 1;
    length before, after;
    length overhang; // what ceil_mode adds beyond the padding
};

// The library's min and max take no two plain numbers.
length larger(const length& a, const length& b) {
    return a.traced.is_static() && b.traced.is_static()
               ? fixed(std::max(a.traced.detail.symbol, b.traced.detail.symbol))
               : TO(max, a, b);
}
length smaller(const length& a, const length& b) {
    return a.traced.is_static() && b.traced.is_static()
               ? fixed(std::min(a.traced.detail.symbol, b.traced.detail.symbol))
               : TO(min, a, b);
}

integers per_axis(node_reader& n, const char* name, std::size_t count, std::int64_t lowest) {
    integers all = n.get(name, integers(count, lowest));
    require(all.size() == count, name, " must have ", count, " numbers");
    for (const std::int64_t each : all) require(each >= lowest && each < INT32_MAX, name, " cannot hold ", each);
    return all;
}

std::vector<sweep> read_sweeps(node_reader& n, const integers& kernel) {
    const std::size_t rank = kernel.size();
    require(rank >= 1 && rank <= 3 && rank_of(n[0]) == std::ssize(kernel) + 2,
            "the input and the kernel must have the same 1 to 3 spatial axes");
    const integers strides = per_axis(n, "strides", rank, 1);
    const integers dilations = per_axis(n, "dilations", rank, 1);
    const integers pads = per_axis(n, "pads", 2 * rank, 0);
    const std::string padding = n.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    const bool rounds_up = n.flag("ceil_mode") && padding == "NOTSET";
    std::vector<sweep> all;
    for (std::size_t k = 0; k < rank; ++k) {
        require(kernel[k] >= 1 && kernel[k] < INT32_MAX, "the kernel cannot have the extent ", kernel[k]);
        sweep s{kernel[k], strides[k], dilations[k], fixed(pads[k]), fixed(pads[rank + k]), fixed(0)};
        const length in = n.extent(n[0], static_cast<int>(k) + 2);
        const std::int64_t span = (s.size - 1) * s.dilation + 1;
        if (padding.starts_with("SAME")) {
            const length total = larger(((in + (s.stride - 1)) / s.stride - 1) * s.stride + span - in, fixed(0));
            s.before = (total + (padding == "SAME_LOWER" ? 1 : 0)) / 2;
            s.after = total - s.before;
        }
        if (rounds_up) {
            const length room = in + s.before + s.after - span;
            // The last window must start before the padding at the end.
            const length most = (in + s.before + (s.stride - 1)) / s.stride;
            const length count = smaller((room + (2 * s.stride - 1)) / s.stride, most);
            s.overhang = larger((count - 1) * s.stride - room, fixed(0));
        }
        all.push_back(s);
    }
    return all;
}

/// `x` as [batch, channels, window, offset, window, offset, ...]. `fill` stands for the padding, `beyond` for the rest.
term windows(node_reader& n, term x, const std::vector<sweep>& sweeps, const term& fill, const term& beyond) {
    const auto pad = [&](const lengths& pads, const term& with) {
        if (!std::ranges::all_of(pads, [](const length& each) { return each.traced.is(0); }))
            x = TO(pad, x, integer_list(pads), with);
    };
    lengths before(2, fixed(0));
    lengths after = before;
    lengths overhangs(sweeps.size() + 4, fixed(0));
    for (const sweep& s : sweeps) {
        before.push_back(s.before);
        after.push_back(s.after);
        overhangs.push_back(s.overhang);
    }
    pad(chained(before, after), fill);
    pad(overhangs, beyond);
    for (std::size_t k = 0; k < sweeps.size(); ++k) {
        const sweep& s = sweeps[k];
        x = TO(sliding_windows, x, static_cast<int>(2 + 2 * k), s.size, s.stride, s.dilation);
    }
    return n.let("windows", x);
}

const parser pool({"AveragePool", "LpPool", "MaxPool"}, [](node_reader& n) -> terms {
    const std::vector<sweep> sweeps = read_sweeps(n, n.get<integers>("kernel_shape"));
    const to::dtype type = type_of(n[0]);
    const term zero = number(type, 0);
    integers offsets;
    for (int k = 0; k < std::ssize(sweeps); ++k) offsets.push_back(3 + 2 * k);
    if (n.is("MaxPool")) {
        n.ignore("storage_order"); // of the indices, which are not supported
        const term lowest = to::is_floating(type) ? number(type, -std::numeric_limits<float>::infinity())
                                                  : number(type, to::is_unsigned(type) ? 0 : INT8_MIN);
        return {without_axes(TO(reduce_max, windows(n, n[0], sweeps, lowest, lowest), offsets), offsets)};
    }
    const term x = windows(n, n[0], sweeps, zero, zero);
    if (n.is("LpPool")) {
        const std::int64_t p = n.integer("p", 2);
        return {without_axes(TO(pow, TO(reduce_sum, TO(pow, TO(abs, x), p), offsets), 1.0 / static_cast<double>(p)),
                             offsets)};
    }
    const term ones = TO(broadcast, number(type, 1), chained({fixed(1), fixed(1)}, n.extents(n[0], 2)));
    const term counted = windows(n, ones, sweeps, number(type, n.flag("count_include_pad") ? 1 : 0), zero);
    return {without_axes(TO(reduce_sum, x, offsets) / TO(reduce_sum, counted, offsets), offsets)};
});

const parser convolution({"Conv"}, [](node_reader& n) -> terms {
    const term& weights = n[1];
    integers kernel;
    for (const length& each : n.extents(weights, 2)) {
        require(each.traced.is_static(), "the kernel's extents must be known at compile time");
        kernel.push_back(each.traced.detail.symbol);
    }
    require(n.get("kernel_shape", kernel) == kernel, "kernel_shape differs from the shape of the weights");
    const std::vector<sweep> sweeps = read_sweeps(n, kernel);
    const length groups = fixed(n.integer("group", 1));
    const term zero = number(type_of(n[0]), 0);
    const term x = windows(n, n[0], sweeps, zero, zero);

    integers order{0, 1};
    lengths counts;
    for (int k = 0; k < std::ssize(sweeps); ++k) order.push_back(3 + 2 * k);
    for (int k = 0; k < std::ssize(sweeps); ++k) {
        order.push_back(2 + 2 * k);
        counts.push_back(n.extent(x, 2 + 2 * k));
    }
    const length batch = n.extent(n[0], 0);
    const length features = n.extent(weights, 0);
    const length depth = product(n.extents(weights, 1));
    const term columns = reshaped(TO(transpose, x, order), {batch, groups, depth, product(counts)});
    const term y = reshaped(TO(matmul, reshaped(weights, {groups, features / groups, depth}), columns),
                            chained({batch, features}, counts));
    return {n.has_input(2) ? y + along(n, n[2], 1, rank_of(y)) : y};
});

const parser local_response({"LRN"}, [](node_reader& n) -> terms {
    const std::int64_t size = n.get<std::int64_t>("size");
    const int rank = rank_of(n[0]);
    require(size > 0 && size < INT32_MAX && rank >= 2, "it needs a positive size, and an input with channels");
    lengths pads(2 * static_cast<std::size_t>(rank), fixed(0));
    pads[1] = fixed((size - 1) / 2);
    pads[rank + 1] = fixed(size / 2);
    const term near = TO(sliding_windows, TO(pad, n[0], integer_list(pads)), 1, size, 1, 1);
    const term energy = without_axes(TO(reduce_sum_square, near, integers{2}), {2});
    const float alpha = n.real("alpha", 1e-4F) / static_cast<float>(size);
    return {n[0] / TO(pow, n.real("bias", 1) + alpha * energy, n.real("beta", 0.75F))};
});

} // namespace
} // namespace importer
