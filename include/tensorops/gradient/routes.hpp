// The gradient of any movement, from its index map alone.
#pragma once

#include <tensorops/gradient/extents.hpp>
#include <tensorops/op/scatter.hpp>
#include <tensorops/program/schedule/offsets.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// For each element of a movement, a number that may depend on its indices. It takes the same inputs, and checks them.
struct route_number {
    static constexpr auto kind = tensorops::kind::movement;
    position dims;
    extent number;
    int first_rule = 0, rules = 0;

    static constexpr std::string_view name() { return "gather"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return pack(f(self.dims, "dims"), f(self.number, "number"), f(self.first_rule, "first_rule"),
                    f(self.rules, "rules"));
    }
    template <class Shapes = shapes>
    constexpr shape compute_shape(Shapes in) const {
        for (int i = 0; i < rules; ++i) in.detail.log->index_rules.add(in.detail.log->index_rules[first_rule + i]);
        return shape(dtype::i64, dims);
    }
    template <class Position>
    constexpr source compute(const Position& /*at*/, shapes /*in*/) const {
        return source{}.number(number);
    }
};

template <a_value V>
class route_reversal {
public:
    constexpr explicit route_reversal(const backward& b)
        : b_(b), cotangent_(b.cotangent), g_(*b.detail.graph), n_(b.detail.applied), in_(b.input.shape()),
          out_(b.result.shape()) {}

    /// A movement of the cotangent where the map can be inverted, and otherwise a scatter.
    constexpr V gradient() {
        if (n_.op->reshapes) return tensorops::reshape(cotangent_, in_.extents(), {.allow_zero = true});
        int reads = 0;
        symbol open = 1;
        for (int i = 0; i < n_.data.count; ++i) {
            const route r = g_.routes[n_.data.first + i];
            if (r.input == b_.index) {
                ++reads;
                taken_ = g_.symbols.minimum(open, r.when);
                from_ = g_.boxes[r.from];
            }
            open = g_.symbols.minimum(open, g_.symbols.subtract(1, r.when));
        }
        if (reads == 0) return 0;
        if (reads == 1 && find_steps()) return inverted();
        return scattered();
    }

private:
    /// An input's coordinate, as `first + step * at[axis]`.
    struct stepping {
        int axis = -1;
        extent first = 0;
        std::int64_t step = 0;
        bool stretches = false; // the step is 0 if the input has one element there
    };

    constexpr bool find_steps() {
        if ((g_.symbols.axes(taken_) & reads_memory) != 0) return false;
        for (int k = 0; k < in_.rank(); ++k) {
            const unsigned axes = g_.symbols.axes(from_.at[k]);
            if ((axes & (used_ | reads_memory)) != 0 || std::popcount(axes) > 1) return false;
            used_ |= axes;
            const linear_offset parts = linearize(g_.symbols, from_.at[k]);
            steps_[k].first = {&g_, parts.base};
            if (axes == 0) continue;
            const symbol step = parts.strides[steps_[k].axis = std::countr_zero(axes)];
            steps_[k].stretches =
                parts.base == 0 && step == (in_[k] != 1).detail.symbol && !is_constant(step) && taken_ == 1;
            steps_[k].step = steps_[k].stretches ? 1 : step;
            if (parts.rest != 0 || !is_constant(steps_[k].step)) return false;
        }
        return true;
    }

    /// An axis of the result that the map ignores stays, as a broadcast axis of the input, and is summed later.
    constexpr V inverted() {
        position dims;
        position own = in_.extents();
        int place[max_rank]{}; // of those axes, from the end or among the ones put in front
        for (int j = 0; j < out_.rank(); ++j) {
            if ((used_ >> j & 1) != 0 || out_[j].is(1)) continue;
            const int k = j - out_.rank() + in_.rank();
            const bool fits = k >= 0 && in_[k].is(1);
            place[j] = fits ? k - in_.rank() : dims.size();
            if (fits)
                own[k] = out_[j];
            else
                dims.push_back(out_[j]);
        }
        for (int k = 0; k < in_.rank(); ++k) dims.push_back(steps_[k].stretches ? out_[steps_[k].axis] : own[k]);
        if (dims.overflowed()) return scattered();
        return remap(cotangent_, dims, [&](const position& at, position& from) {
            for (int j = 0; j < out_.rank(); ++j)
                from.push_back(out_[j].is(1) ? extent(0) : at[place[j] < 0 ? at.size() + place[j] : place[j]]);
            extent when = 1;
            for (int k = 0; k < in_.rank(); ++k) {
                const stepping& s = steps_[k];
                const extent gone = (in_[k].is(1) ? extent(0) : at[at.size() - in_.rank() + k]) - s.first;
                if (s.axis < 0) {
                    when = when && gone == 0;
                    continue;
                }
                const std::int64_t size = s.step < 0 ? -s.step : s.step;
                const extent distance = s.step < 0 ? -gone : gone;
                from[s.axis] = size == 1 ? distance : tensorops::max(distance, 0) / size;
                when = when && distance >= 0 && distance < out_[s.axis] * size;
                if (size != 1) when = when && from[s.axis] * size == distance;
            }
            auto no_look_up = [](int /*input*/, const box& /*where*/) { return symbol{0}; };
            const symbol taken = g_.symbols.substitute(taken_, shape(dtype::i64, from).detail.symbols, no_look_up);
            return extent(&g_, decided(g_.symbols.minimum(when.detail.symbol, taken), dims));
        });
    }

    /// A condition without the comparisons that come out the same over all of `dims`.
    constexpr symbol decided(symbol s, const position& dims) {
        algebra& symbols = g_.symbols;
        if (symbols.axes(s) == 0 || symbols.is(s, term::axis)) return s;
        const expression x = symbols[s];
        const symbol a = decided(x.a, dims);
        const symbol b = decided(x.b, dims);
        if (x.is == term::less) {
            const linear_offset gap = linearize(symbols, symbols.subtract(b, a));
            extent ends[] = {{&g_, gap.base}, {&g_, gap.base}}; // the lowest and the highest
            bool is_plain = gap.rest == 0;
            for (int k = 0; k < dims.size() && is_plain; ++k) {
                is_plain = is_constant(gap.strides[k]);
                extent& end = ends[gap.strides[k] > 0 ? 1 : 0];
                if (is_plain) end = end + (dims[k] - 1) * gap.strides[k];
            }
            if (is_plain && ends[0].bounds().min > 0) return 1;
            if (is_plain && ends[1].bounds().max <= 0) return 0;
        }
        return symbols.rebuild(x, a, b, decided(x.c, dims));
    }

    /// Where an element of the input lies in a list whose first entry takes what comes from elsewhere.
    template <class Coordinate>
    constexpr extent entry_of(Coordinate coordinate) const {
        extent flat = 0;
        for (int k = 0; k < in_.rank(); ++k) flat = flat * in_[k] + coordinate(k);
        return flat + 1;
    }

    constexpr V scattered() {
        extent entry = 0;
        for (int i = n_.data.count - 1; i >= 0; --i) {
            const route r = g_.routes[n_.data.first + i];
            const box from = g_.boxes[r.from];
            const extent own =
                r.input == b_.index ? entry_of([&](int k) { return extent(&g_, from.at[k]); }) : extent(0);
            entry = tensorops::select(extent(&g_, r.when), own, entry);
        }
        const V entries = tensorops::apply(
            deferred<route_number, V>{out_.extents(), entry, n_.rules.first, n_.rules.count}, b_.inputs);
        const V sums = tensorops::scatter_nd(filled_with<V>(g_, shape(cotangent_.dtype(), {in_.size() + 1}), 0),
                                             tensorops::reshape(entries, {out_.size(), 1}, {.allow_zero = true}),
                                             tensorops::reshape(cotangent_, {out_.size()}, {.allow_zero = true}),
                                             {.reduction = scatter::add});
        return remap(sums, in_.extents(), [&](const position& at, position& from) {
            from.push_back(entry_of([&](int k) { return at[k]; }));
            return 1;
        });
    }

    const backward& b_;
    V cotangent_;
    graph& g_;
    node n_;
    shape in_, out_;
    symbol taken_ = 0;
    box from_{};
    stepping steps_[max_rank]{};
    unsigned used_ = 0;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
