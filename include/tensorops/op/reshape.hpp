// Reading the same elements, in the same order, under other extents.
#pragma once

#include <tensorops/op/pointwise.hpp>

namespace tensorops {

struct reshape_options {
    /// Whether 0 is an extent of 0, instead of the input's extent on that axis.
    bool allow_zero = false;
};

namespace detail::inline TENSOROPS_ABI {

/// Where element `at` of shape `to` lies in shape `from`. Axes are matched in the smallest groups of equal size, so
/// that those which do not change, and those which only split, need no division.
constexpr position regroup(const position& at, const shape& to, const shape& from) {
    position found;
    for (int i = 0, j = 0; i < from.rank();) {
        if (from[i].is(1)) {
            found.push_back(0);
            ++i;
            continue;
        }
        int last_in = from.rank() - 1;
        int last_out = to.rank() - 1;
        extent size_in = 1;
        for (int a = i; a < last_in; ++a) {
            size_in = size_in * from[a];
            extent size_out = 1;
            for (int b = j; b < to.rank() && last_in != a; ++b)
                if (size_out = size_out * to[b]; size_out.is(size_in)) {
                    last_in = a;
                    last_out = b;
                }
        }
        extent flat = 0;
        for (; j <= last_out; ++j) flat = flat * to[j] + at[j];
        extent outer = 0;
        for (; i <= last_in; ++i) {
            extent stride = 1;
            for (int k = i + 1; k <= last_in; ++k) stride = stride * from[k];
            const extent whole = flat / stride;
            found.push_back(whole - outer * from[i]);
            outer = whole;
        }
    }
    return found;
}

/// The extents that an op was given: in an attribute, or as the elements of an input.
constexpr position given_dims(const check_shapes& check, shapes in, int input, const position& attribute) {
    if (in.size() <= input) {
        check.require(!attribute.overflowed(), "more than {} dims are given", max_rank);
        return attribute;
    }
    position dims;
    check.require(in[input].rank() == 1, "the dims must have rank 1, not {}", in[input].rank());
    check.require(is_integer(in[input].dtype()), "the dims must be integers");
    for (const extent& each : check.contents(input)) dims.push_back(each);
    check.require(!dims.overflowed(), "more than {} dims are given", max_rank);
    return dims;
}

/// A movement whose attribute, or optional second input, is a list of extents.
struct with_dims {
    static constexpr auto kind = tensorops::kind::movement;
    position dims;

    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.dims, "dims"));
    }
};

/// Gives a value extents that are known to equal its own, so that it shares loops with others that have them.
struct same_extents : with_dims {
    static constexpr bool only_reshapes = true;
    static constexpr std::string_view name() { return "same_extents"; }
    constexpr shape compute_shape(shapes in) const { return shape(in[0].dtype(), dims); }
    static constexpr source compute(const position& at, shapes /*in*/) { return source{}.read(0, at); }
};

template <a_value V>
constexpr value with_extents_of(const V& x, const shape& equal) {
    if (x.shape().detail.symbols == equal.detail.symbols) return x;
    return tensorops::apply(same_extents{{equal.extents()}}, x);
}

} // namespace detail::inline TENSOROPS_ABI

namespace op::inline TENSOROPS_ABI {

struct reshape {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr bool only_reshapes = true;
    position dims; // unless a second input holds them
    bool allow_zero = false;

    static constexpr std::string_view name() { return "reshape"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.dims, "dims"), f(self.allow_zero, "allow_zero"));
    }

    constexpr shape compute_shape(shapes in) const {
        const check_shapes check{in, *this};
        const shape x = in[0];
        const position wanted = detail::given_dims(check.has(1, 2), in, 1, dims);
        check.countable(x.size());
        // The -1 takes what is left of the input once the axes that are copied or named on both sides are set aside.
        position left = x.extents();
        position known;
        extent inferred_count = 0;
        extent divisor = 1;
        for (int k = 0; k < wanted.size(); ++k) {
            const extent d = wanted[k];
            check.require(d >= -1, "dim {} is {}, but only -1 may be negative", k, d);
            // An extent of some value means itself even when it is 0.
            const extent copies = allow_zero || (in.size() == 1 && !d.is_static()) || d.is(x[k]) ? extent(0) : d == 0;
            if (k >= x.rank())
                check.require(!copies, "dim {} is 0, which copies an axis that the input lacks; see allow_zero", k);
            inferred_count = inferred_count + (d == -1);
            known.push_back(select(copies, x[k], tensorops::max(d, 0)));
            if (k < x.rank()) left[k] = select(copies, 1, left[k]);
            int twin = d.is_static() && (allow_zero || !d.is(0)) ? x.rank() : 0;
            while (twin < x.rank() && !left[twin].is(d)) ++twin;
            if (twin < x.rank())
                left[twin] = 1;
            else
                divisor = divisor * select(copies || d == -1, 1, tensorops::max(d, 0));
        }
        extent rest = 1;
        for (const extent& each : left) rest = rest * each;
        check.require(inferred_count <= 1, "only one dim may be -1, but {} are", inferred_count);
        check.require(!inferred_count || divisor != 0, "a -1 cannot be worked out beside an extent of 0");
        check.require(!inferred_count || rest % divisor == 0, "the other dims multiply to {}, which does not divide {}",
                      divisor, rest);

        shape result(x.dtype());
        for (int k = 0; k < wanted.size(); ++k) result.push_back(select(wanted[k] == -1, rest / divisor, known[k]));
        if (!inferred_count.is(1))
            check.require(result.size() == x.size(), "the dims hold {} elements, but the input has {}", result.size(),
                          x.size());
        if (x.size().bounds().min == 0 && in.size() == 2) check.storable(result);
        return result;
    }

    static constexpr source compute(const position& at, shapes in, const shape& result) {
        if (in[0].size().is(0)) return {};
        return source{}.read(0, detail::regroup(at, result, in[0]));
    }
};

struct contiguous {
    static constexpr auto kind = tensorops::kind::movement;
    static constexpr std::string_view name() { return "contiguous"; }
    constexpr shape compute_shape(shapes in) const {
        check_shapes{in, *this}.has(1);
        return in[0];
    }
    static constexpr source compute(const position& at, shapes /*in*/) { return source{}.read(0, at); }
};

} // namespace op::inline TENSOROPS_ABI

/// As ONNX's Reshape: 0 copies the input's extent, and one -1 takes what is left. A dim may be `y.extent(k)`.
template <detail::a_value V>
constexpr value reshape(const V& x, const position& dims, reshape_options options = {}) {
    return tensorops::apply(op::reshape{dims, options.allow_zero}, x);
}

/// The same, with the dims in a 1-D integer value.
template <detail::a_value Dims>
constexpr value reshape(const value& x, const Dims& dims, reshape_options options = {}) {
    return tensorops::apply(op::reshape{{}, options.allow_zero}, x, dims);
}

/// `x` itself. A value has no layout, so this costs nothing inside a function; returned, it is a row-major copy.
template <detail::a_value V>
constexpr value contiguous(const V& x) {
    return tensorops::apply(op::contiguous{}, x);
}

} // namespace tensorops

namespace tensorops::detail::inline TENSOROPS_ABI::rules {

constexpr value gradient(const same_extents& /*op*/, const auto& b) { return b.refit(b.cotangent, b.input.shape()); }

} // namespace tensorops::detail::inline TENSOROPS_ABI::rules
