// The vocabulary of shape rules. A check that fails is a compile error where it can be decided then, and throws
// otherwise.
#pragma once

#include <tensorops/core/reflect.hpp>
#include <tensorops/core/shapes.hpp>

namespace tensorops::inline TENSOROPS_ABI {

/// `s` as the result of a function such as exp: integers become f32, or f64 if they are C++ numbers.
constexpr shape as_floating(const shape& s) {
    return is_floating(s.detail.type) ? s : s.with_dtype(s.detail.is_number ? dtype::f64 : dtype::f32);
}

/// Checks an op's inputs. Every message starts with the op's name and ends with the inputs' shapes.
class check_shapes {
public:
    template <class Op>
    constexpr check_shapes(shapes in, const Op& /*op*/) : in_(in), who_(Op::name()) {}
    constexpr check_shapes(shapes in, std::string_view who) : in_(in), who_(who) {}

    /// The general check. Each "{}" in `format`, which must be a string literal, stands for one of `numbers`.
    template <class... Numbers>
    constexpr const check_shapes& require(const extent& holds, const char* format, const Numbers&... numbers) const {
        if (holds.detail.symbol != 1)
            record({.holds = holds.detail.symbol,
                    .who = who_,
                    .format = format,
                    .numbers = {extent(numbers).detail.symbol...},
                    .inputs = {0, in_.size()}});
        return *this;
    }
    /// Whether every check so far has passed or been left to run time.
    constexpr bool ok() const { return in_.detail.log == nullptr || in_.detail.log->failure.size == 0; }

    constexpr const check_shapes& has(int count) const {
        return in_.size() == count ? *this : require(false, "takes {} input(s), but got {}", count, in_.size());
    }
    constexpr const check_shapes& has(int fewest, int most) const {
        return require(fewest <= in_.size() && in_.size() <= most, "takes {} to {} inputs, but got {}", fewest, most,
                       in_.size());
    }
    constexpr const check_shapes& rank(int input, int wanted) const {
        return require(in_[input].rank() == wanted, "input {} must have rank {}, not {}", input, wanted,
                       in_[input].rank());
    }
    constexpr const check_shapes& integer(int input) const {
        return require(is_integer(in_[input].detail.type), "input {} must hold integers", input);
    }
    constexpr const check_shapes& floating(int input) const {
        return require(is_floating(in_[input].detail.type), "input {} must hold floating-point numbers", input);
    }

    /// `number` as an axis from 0, where a negative one counts from the end.
    constexpr int axis(std::int64_t number, int of_rank) const {
        const bool exists = -of_rank <= number && number < of_rank;
        require(exists, "axis {} does not exist at rank {}", number, of_rank);
        return exists ? static_cast<int>(number < 0 ? number + of_rank : number) : 0;
    }
    /// A set of distinct axes, as bits.
    constexpr unsigned axes(const axis_list& numbers, int of_rank) const {
        require(!numbers.overflowed(), "more than {} axes are listed", max_rank);
        unsigned set = 0;
        for (const std::int64_t number : numbers) {
            const unsigned bit = 1U << axis(number, of_rank);
            require((set & bit) == 0, "axis {} is listed twice", number);
            set |= bit;
        }
        return set;
    }

    /// Input 0 with the listed axes at extent 1.
    constexpr shape reduce(const axis_list& numbers) const {
        shape result = in_[0];
        const unsigned set = axes(numbers, result.rank());
        for (int k = 0; k < result.rank(); ++k)
            if ((set >> k & 1) != 0) result.detail.symbols.at[k] = 1;
        return result;
    }

    /// The type that inputs `first` up to `last` promote to, as in PyTorch: within a category (bool, integer,
    /// floating), rank-0 tensors do not widen others, and C++ numbers do not widen tensors.
    constexpr dtype promoted(int first = 0, int last = INT32_MAX) const {
        const shape* in = in_.begin();
        if (in_.size() == 2 && first == 0 && last > 1 && in[0].detail.type == dtype::f32 && !in[0].detail.is_number &&
            (in[1].detail.is_number || in[1].detail.type == dtype::f32))
            return dtype::f32;
        dtype result = dtype::boolean;
        int best = -1;
        for (int i = first; i < last && i < in_.size(); ++i) {
            const int category = is_floating(in[i].detail.type) ? 2 : is_integer(in[i].detail.type) ? 1 : 0;
            const int standing = 3 * category + (in[i].detail.is_number ? 0 : in[i].rank() == 0 ? 1 : 2);
            if (standing >= best) result = standing > best ? in[i].detail.type : promote(result, in[i].detail.type);
            best = detail::larger(best, standing);
        }
        if (best == 3) return result == dtype::u64 ? result : dtype::i64;
        return best == 6 && !only_numbers() ? dtype::f32 : result;
    }

    /// The extent that `a` and `b` broadcast to, by NumPy's rule.
    constexpr extent broadcast(const extent& a, const extent& b, int on_axis) const {
        // A table sliced to a length is 1 only where that length is, so neither can be stretched to the other.
        if (is_capped(a, b) || is_capped(b, a)) {
            require(a == b, "cannot broadcast extent {} with extent {} on axis {}", a, b, on_axis);
            return is_capped(a, b) ? b : a;
        }
        const extent result = detail::combine(detail::term::broadcast, a, b);
        const bool absorbed = (result.is(a) || result.is(b)) && result.bounds().contains(1);
        if (!absorbed)
            require(1 - (a != b) * (a != 1) * (b != 1), "cannot broadcast extent {} with extent {} on axis {}", a, b,
                    on_axis);
        return result;
    }
    /// The extents that `a` and `b` broadcast to, with the type of `a`.
    constexpr shape broadcast(const shape& a, const shape& b) const {
        if (b.detail.symbols.rank == 0 || a.detail.symbols == b.detail.symbols) return a;
        shape result(a.detail.type);
        const int widest = detail::larger(a.rank(), b.rank());
        for (int k = 0; k < widest; ++k) result.push_back(broadcast(a[k - widest], b[k - widest], k));
        return result;
    }
    /// The extents that all inputs broadcast to, with their promoted type.
    constexpr shape broadcast() const {
        shape result = in_[0];
        for (int i = 1; i < in_.size(); ++i) result = broadcast(result, in_.begin()[i]);
        result.detail.type = promoted();
        result.detail.is_number = in_[0].detail.is_number && only_numbers();
        return result;
    }
    /// Checks that an input broadcasts to `target` without enlarging it.
    constexpr const check_shapes& broadcasts_to(int input, const shape& target) const {
        const shape s = in_[input];
        require(s.rank() <= target.rank(), "input {} has rank {}, which cannot broadcast to rank {}", input, s.rank(),
                target.rank());
        for (int k = -s.rank(); k < 0; ++k)
            require(1 - (s[k] != target[k]) * (s[k] != 1),
                    "cannot broadcast extent {} of input {} to extent {} on axis {}", s[k], input, target[k],
                    target.rank() + k);
        return *this;
    }

    /// Checks that two extents are equal, and returns the one that more is known of. `format` gets `a`, `b`, then
    /// `more`.
    template <class... Numbers>
    constexpr extent same(const extent& a, const extent& b, const char* format, const Numbers&... more) const {
        require(a == b, format, a, b, more...);
        return b.bounds().max < a.bounds().max ? b : a;
    }

    /// The elements of a small integer input that decides a shape: a constant, a function of extents, or an argument of
    /// static length.
    constexpr tensorops::contents contents(int input) const {
        tensorops::contents all;
        integer(input).require(in_[input].rank() <= 1, "input {} must have rank 0 or 1", input);
        if (ok())
            require(in_.detail.log != nullptr && in_.detail.read_contents(*in_.detail.log, input, all),
                    "input {} decides a shape, so it must be a constant, an extent or an argument, of static length up "
                    "to {}",
                    input, detail::max_contents);
        return all;
    }

    /// Has the executor check that the elements of an input lie from `low` to `high` inclusive. With a `component`,
    /// only those at that index of the last axis. On a GPU the op runs even so, and must itself skip a bad index.
    constexpr const check_shapes& indices(int input, const extent& low, const extent& high, int component = -1) const {
        if (in_.detail.log != nullptr)
            in_.detail.log->index_rules.add({.is = detail::index_rule::tag::indices,
                                             .input = input,
                                             .component = component,
                                             .low = low.detail.symbol,
                                             .high = high.detail.symbol});
        return integer(input);
    }
    /// Has the executor check that a 1-D input starts at 0, never decreases, and does not pass `count`.
    constexpr const check_shapes& offsets(int input, const extent& count) const {
        if (in_.detail.log != nullptr)
            in_.detail.log->index_rules.add(
                {.is = detail::index_rule::tag::offsets, .input = input, .high = count.detail.symbol});
        return integer(input).rank(input, 1);
    }

    /// Checks that a shape made from a user's numbers could be stored.
    constexpr shape storable(const shape& s) const {
        extent product = 1;
        for (int k = 0; k < s.rank(); ++k) {
            require(s[k] >= 0, "extent {} of axis {} is negative", s[k], k);
            product = product * max(s[k], 1);
        }
        require(product < std::int64_t{1} << 59, "the extents overflow: their product must be below 2^59");
        return s;
    }

    /// Checks a count that further extents are worked out from. One that had saturated would make them wrong.
    constexpr extent countable(const extent& count) const {
        require(count < std::int64_t{1} << 62, "the extents overflow: it must have fewer than 2^62 elements");
        return count;
    }

private:
    /// Whether `capped` is the smaller of `whole` and a constant above 1.
    static constexpr bool is_capped(const extent& capped, const extent& whole) {
        if (capped.detail.table == nullptr || whole.detail.table == nullptr) return false;
        const detail::expression x = capped.detail.table->symbols[capped.detail.symbol];
        return x.is == detail::term::minimum &&
               ((x.a == whole.detail.symbol && x.b > 1) || (x.b == whole.detail.symbol && x.a > 1));
    }

    constexpr bool only_numbers() const {
        for (const shape& s : in_)
            if (!s.detail.is_number) return false;
        return true;
    }

    constexpr void record(detail::guard g) const {
        detail::rule_log* log = in_.detail.log;
        if (!detail::is_constant(g.holds)) {
            while (log->guarded.size <= detail::index_of(g.holds)) log->guarded.add(false);
            g.inputs = log->inputs;
            if (!log->guarded[detail::index_of(g.holds)]) log->guards.add(g);
            log->guarded[detail::index_of(g.holds)] = true;
        } else if (g.holds == 0 && ok()) {
            detail::message text;
            detail::write_refusal(
                text, g, [&](detail::symbol s) { detail::write(text, extent(log, s).bounds()); },
                [&](int input) { detail::write(text, in_[input]); });
            if (log == nullptr) detail::raise<invalid_argument>(text.text);
            log->failure = text;
        }
    }

    shapes in_;
    std::string_view who_;
};

} // namespace tensorops::inline TENSOROPS_ABI
