// Values that a gradient makes from extents alone, and the sums that undo a broadcast.
#pragma once

#include <tensorops/op/convert.hpp>
#include <tensorops/op/reduce.hpp>
#include <tensorops/op/transpose.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A whole number everywhere, which takes no memory.
template <a_value V>
constexpr V filled_with(graph& g, const shape& s, int number) {
    g.words.add(is_floating(s.dtype()) ? word_of(static_cast<double>(number)) : number);
    const V one(&g, add_literal(g, s.dtype(), scalar_box, 1, false));
    if (s.rank() == 0) return one;
    return tensorops::broadcast(one, s.extents());
}

/// A movement whose index map is given, as symbols over its own axes.
struct remapped {
    static constexpr auto kind = tensorops::kind::movement;
    position dims, from;
    extent when;

    static constexpr std::string_view name() { return "remap"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.dims, "dims"), f(self.from, "from"), f(self.when, "when"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        check_shapes{in, *this}.require(!dims.overflowed(), "a gradient would need more than {} axes", max_rank);
        return shape(in[0].dtype(), dims);
    }
    template <class Position>
    constexpr source compute(const Position& /*at*/, shapes /*in*/) const {
        return source{}.read_if(when, 0, from);
    }
};

/// `locate(at, from)` appends where in `x` a position reads, and gives the condition on which it does not give 0.
template <a_value V, class Locate>
constexpr V remap(const V& x, const position& dims, Locate locate) {
    graph& g = *x.detail.graph;
    position at;
    for (int k = 0; k < dims.size(); ++k) at.push_back({&g, g.symbols.axis(k, dims[k].detail.symbol)});
    position from;
    const extent when = dims.overflowed() ? extent(0) : extent(locate(at, from));
    bool is_same = when.is(1) && x.rank() == dims.size();
    for (int k = 0; is_same && k < dims.size(); ++k) is_same = from[k].is(at[k]) && dims[k].is(x.extent(k));
    if (is_same) return x;
    return tensorops::apply(remapped{dims, from, when}, x);
}

/// See `op_info::stands_in`.
template <bool MayDiffer>
struct stand_in {
    static constexpr auto kind = tensorops::kind::pointwise;
    static constexpr bool stands_in = true, may_differ = MayDiffer, cheap = true;
    static constexpr int flops_per_element = 0;
    static constexpr std::string_view name() { return "same_extents"; }
    static constexpr shape compute_shape(shapes in) { return in[1].with_dtype(in[0].dtype()); }
    template <class V>
    static constexpr V compute(V x) {
        return x;
    }
};

/// See `op_info::stays_apart`.
struct kept_apart : cheap_op<kept_apart, 1> {
    static constexpr bool stays_apart = true;
    static constexpr int flops_per_element = 0;
    static constexpr std::string_view name() { return "identity"; }
    template <class V>
    static constexpr V compute(V x) {
        return x;
    }
};

/// `x` under extents that equal its own. Unlike a movement, this does not end the stage that makes `x`.
template <a_value V>
constexpr V refitted(const V& x, const shape& equal) {
    if (x.shape().detail.symbols == equal.detail.symbols) return x;
    return tensorops::apply(stand_in<false>{}, x, filled_with<V>(*x.detail.graph, equal, 0));
}

/// The axes of `wide` that `narrow` lacks, or that its type says it is broadcast along.
constexpr axis_list broadcast_axes(const shape& wide, const shape& narrow) {
    axis_list axes;
    for (int k = 0; k < wide.rank(); ++k)
        if (narrow[k - wide.rank()].is(1) && !wide[k].is(1)) axes.push_back(k);
    return axes;
}

/// Sums along those, and drops the axes that `narrow` lacks.
template <a_value V>
constexpr V summed_for(V x, const shape& narrow) {
    if (const axis_list axes = broadcast_axes(x.shape(), narrow); !axes.empty()) x = tensorops::reduce_sum(x, axes);
    axis_list lacked;
    for (int k = narrow.rank(); k < x.rank(); ++k) lacked.push_back(lacked.size());
    if (lacked.empty()) return x;
    return tensorops::squeeze(x, lacked);
}

/// Gives `x` the extents of `narrow`, which has its rank, where each may be 1 in a call. They seldom are, so the sums
/// are left to a detour.
template <a_value V>
constexpr V settled(const V& x, const shape& narrow) {
    const shape wide = x.shape();
    if (wide.detail.symbols == narrow.detail.symbols) return x;
    V general = x;
    // Each such axis is read as two, of which one has a single element.
    for (int next = 0; next < wide.rank();) {
        const shape before = general.shape();
        position dims;
        position kept = before.extents();
        axis_list split;
        axis_list added;
        for (; next < wide.rank() && (added.empty() || added.size() + wide.rank() < max_rank); ++next) {
            if (narrow[next].is(wide[next]) || !narrow[next].bounds().contains(1)) continue;
            dims.push_back(tensorops::select(narrow[next] == wide[next], 1, wide[next]));
            kept[next] = narrow[next];
            split.push_back(next);
            added.push_back(added.size());
        }
        if (added.empty()) break;
        for (const extent& each : kept) dims.push_back(each);
        const V parts = remap(general, dims, [&](const position& at, position& from) {
            for (int k = split.size(); k < at.size(); ++k) from.push_back(at[k]);
            for (int i = 0; i < split.size(); ++i)
                from[static_cast<int>(split[i])] = from[static_cast<int>(split[i])] + at[i];
            return 1;
        });
        general = tensorops::squeeze(tensorops::reduce_sum(parts, added), added);
    }
    if (general.detail.id == x.detail.id) return refitted(x, narrow);
    return tensorops::apply(stand_in<true>{}, x, refitted(general, narrow));
}

} // namespace tensorops::detail::inline TENSOROPS_ABI
