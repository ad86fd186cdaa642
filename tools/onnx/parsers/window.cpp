// Convolution and pooling.
#include "../parser.hpp"

#include <algorithm>

namespace importer {
namespace {

integers per_axis(node_reader& n, const char* name, std::size_t count, std::int64_t lowest) {
    integers all = n.get(name, integers(count, lowest));
    require(all.size() == count, name, " must have ", count, " numbers");
    for (const std::int64_t each : all) require(each >= lowest && each < INT32_MAX, name, " cannot hold ", each);
    return all;
}

/// How a node's windows move.
struct window_attributes {
    std::size_t rank;
    integers strides, dilations, pads;
    std::string padding;

    window_attributes(node_reader& n, const term& x)
        : rank(std::max(rank_of(x) - 2, 0)), strides(per_axis(n, "strides", rank, 1)),
          dilations(per_axis(n, "dilations", rank, 1)), pads(per_axis(n, "pads", 2 * rank, 0)),
          padding(n.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
        if (is_same()) pads.assign(2 * rank, 0);
    }

    bool is_same() const { return padding.starts_with("SAME"); }

    /// `made` has the further members, which are `given` too.
    template <class Options>
    code<Options> as_options(Options made, const members& given) const {
        members all;
        const auto set = [&](const char* name, to::axis_list& member, const integers& numbers, std::int64_t usual) {
            if (std::ranges::count(numbers, usual) == std::ssize(numbers)) return;
            member = as_code(numbers).traced;
            all.emplace_back(name, as_code(numbers).text);
        };
        set("strides", made.strides, strides, 1);
        set("pads", made.pads, pads, 0);
        set("dilations", made.dilations, dilations, 1);
        all = chained(all, given);
        if constexpr (requires { made.auto_pad; }) {
            if (is_same())
                made.auto_pad = padding == "SAME_UPPER" ? to::auto_pad::same_upper : to::auto_pad::same_lower;
            if (is_same()) all.emplace_back("auto_pad", text_of("to::auto_pad::", to::name_of(made.auto_pad)));
        }
        return options(made, all);
    }
};

code<to::pool_options> pool_options(const window_attributes& w, bool rounds_up, bool counts_pads) {
    members given;
    if (rounds_up) given.emplace_back("ceil_mode", "true");
    if (counts_pads) given.emplace_back("count_include_pad", "true");
    return w.as_options(to::pool_options{.ceil_mode = rounds_up, .count_include_pad = counts_pads}, given);
}

/// A mean counts no overhang, so that becomes pads.
term window_sums(node_reader& n, window_attributes w, const term& x, const integers& kernel, bool rounds_up) {
    const term like = TO(max_pool, x, kernel, pool_options(w, rounds_up, false));
    for (std::size_t k = 0; k < w.rank && rounds_up; ++k) w.pads[w.rank + k] += w.strides[k] - 1;
    term sums = TO(average_pool, x, kernel, pool_options(w, false, true)) * element_count(kernel);
    for (int k = 2; k < rank_of(x) && rounds_up; ++k) sums = TO(slice, sums, k, 0, n.extent(like, k));
    return sums;
}

const parser pool({"AveragePool", "LpPool", "MaxPool"}, [](node_reader& n) -> terms {
    const integers& kernel = n.get<integers>("kernel_shape");
    const window_attributes w(n, n[0]);
    const bool rounds_up = n.flag("ceil_mode") && w.padding == "NOTSET";
    if (n.is("AveragePool"))
        return {TO(average_pool, n[0], kernel, pool_options(w, rounds_up, n.flag("count_include_pad")))};
    if (n.is("MaxPool")) {
        n.ignore("storage_order"); // of the indices, which are not supported
        return {TO(max_pool, n[0], kernel, pool_options(w, rounds_up, false))};
    }
    const std::int64_t p = n.integer("p", 2);
    const term powers = n.let("powers", TO(pow, TO(abs, n[0]), p));
    return {TO(pow, window_sums(n, w, powers, kernel, rounds_up), 1.0 / static_cast<double>(p))};
});

/// Checks the kernel's shape, and gives the group as a member of options.
members group_of(node_reader& n, const term& weights) {
    const integers kernel = n.get("kernel_shape", integers{});
    bool agrees = kernel.empty() || std::ssize(kernel) == rank_of(weights) - 2;
    for (int k = 0; agrees && k < std::ssize(kernel); ++k)
        agrees = weights.traced.extent(k + 2).bounds().contains(kernel[k]);
    require(agrees, "kernel_shape differs from the shape of the weights");
    return n.integer("group", 1) == 1 ? members{} : members{{"group", spelled(n.integer("group", 1))}};
}

term convolved(node_reader& n, const term& x, const term& weights, int bias) {
    const auto chosen =
        window_attributes(n, x).as_options(to::conv_options{.group = n.integer("group", 1)}, group_of(n, weights));
    return n.has_input(bias) ? TO(conv, x, weights, n[bias], chosen) : TO(conv, x, weights, chosen);
}

const parser convolution({"Conv"}, [](node_reader& n) -> terms { return {convolved(n, n[0], n[1], 2)}; });

/// An input less its zero point, which is one number or one for each index of its first axis.
term centred(node_reader& n, int i, int zero) {
    if (!n.has_input(zero) || n.is_zero(zero)) return n[i];
    const term point = rank_of(n[zero]) == 1 ? along(n, n[zero], 0, rank_of(n[i])) : n[zero];
    return converted(n[i], to::dtype::i32) - converted(point, to::dtype::i32);
}

const parser quantized_convolution({"ConvInteger", "QLinearConv"}, [](node_reader& n) -> terms {
    if (n.is("ConvInteger")) return {convolved(n, centred(n, 0, 2), centred(n, 1, 3), n.input_count())};
    const term sums = convolved(n, centred(n, 0, 2), centred(n, 3, 5), 8);
    const term by_feature = rank_of(n[4]) == 1 ? along(n, n[4], 1, rank_of(sums)) : n[4];
    const term scale = n.let("scale", n.scalar(1) * by_feature / n.scalar(6));
    return {TO(quantize_linear, converted(sums, to::dtype::f32) * scale, 1.0F, n.scalar(7))};
});

const parser transposed_convolution({"ConvTranspose"}, [](node_reader& n) -> terms {
    window_attributes w(n, n[0]);
    const integers further = per_axis(n, "output_padding", w.rank, 0);
    integers wanted = n.get("output_shape", integers{});
    if (wanted.size() == w.rank + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
    require(wanted.empty() || wanted.size() == w.rank, "output_shape must have ", w.rank, " numbers");
    // Where the result's extents are given, they decide the pads. One that is too long grows at its end.
    lengths crops(2 * w.rank + 4, fixed(0));
    for (std::size_t k = 0; k < w.rank && (w.is_same() || !wanted.empty()); ++k) {
        const length in = n.extent(n[0], static_cast<int>(k) + 2);
        const length span = (n.extent(n[1], static_cast<int>(k) + 2) - 1) * w.dilations[k] + 1;
        const length total =
            (in - 1) * w.strides[k] + further[k] + span - (wanted.empty() ? in * w.strides[k] : fixed(wanted[k]));
        const length before = (total > 0) * ((total + (w.padding == "SAME_UPPER" ? 0 : 1)) / 2);
        const bool is_plain = total.traced.is_static() && total.traced.detail.symbol >= 0;
        w.pads[k] = is_plain ? before.traced.detail.symbol : 0;
        w.pads[w.rank + k] = is_plain ? (total - before).traced.detail.symbol : 0;
        if (is_plain) continue;
        crops[k + 2] = 0 - before;
        crops[w.rank + k + 4] = before - total;
    }
    members given = group_of(n, n[1]);
    given.emplace_back("output_padding", as_code(further).text);
    const auto chosen = w.as_options(
        to::conv_transpose_options{.group = n.integer("group", 1), .output_padding = as_code(further).traced}, given);
    term y = TO(conv_transpose, n[0], n[1], chosen);
    if (!std::ranges::all_of(crops, [](const length& each) { return each.traced.is(0); }))
        y = TO(pad, y, integer_list(crops));
    if (!n.has_input(2)) return {y};
    return {y + along(n, n.let("bias", TO(with_extents, n[2], lengths{n.extent(n[1], 1) * n.integer("group", 1)})), 1,
                      rank_of(y))};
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
