// Cuts a box of a stage's loops into patches on which an index map is plain strides. A loop is cut at the seams of a
// comparison, and split in two where the map divides it. It works from the statements' table, so it is compiled once.
#pragma once

#include <tensorops/program/stage.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// A box, whose axes step along the stage's loops. Several may step along one.
struct patch {
    static constexpr int most_loops = max_rank, most_axes = most_loops + 3;
    struct axis {
        int loop;
        std::int64_t step, count;
    };

    int rank = 0;
    axis axes[most_axes];
    std::int64_t start[most_loops];
};

/// An integer on a patch: its value at the start, and how much it grows along each axis. The arithmetic wraps.
struct affine {
    std::int64_t value;
    std::int64_t per[patch::most_axes];
};

class patch_finder {
public:
    /// A statement's value, and the number of the evaluation that it is from.
    struct result {
        affine value;
        std::int64_t stamp = -1;
    };

    /// `found` has room for the operand's statements, none of which looks anything up. `budget` is the most times that
    /// they are evaluated.
    patch_finder(const operand_data& operand, const statement* statements, const std::int64_t* values, int loops,
                 result* found, std::int64_t budget)
        : operand_(operand), statements_(statements + operand.first_statement), values_(values), loops_(loops),
          found_(found), budget_(budget) {}

    using visitor = void (*)(const void* context, const patch& where, const affine& offset, std::int64_t choice);

    /// Calls `visit` on patches that cover `whole`, unless the budget runs out first. Says whether it did.
    __attribute__((noinline)) bool cover(patch whole, visitor visit, const void* context) {
        while (budget_-- > 0) {
            affine offset;
            std::int64_t choice = 0;
            if (evaluate(whole, offset, choice)) {
                visit(context, whole, offset, choice);
                return true;
            }
            const cut wanted = cut_;
            patch::axis& along = whole.axes[wanted.axis];
            const std::int64_t first = wanted.is_period ? along.count / wanted.size * wanted.size : wanted.size;
            patch head = whole;
            head.axes[wanted.axis].count = wanted.is_period ? first / wanted.size : first;
            if (wanted.is_period) {
                head.axes[wanted.axis].step *= wanted.size;
                head.axes[head.rank++] = {along.loop, along.step, wanted.size};
            }
            if (!cover(head, visit, context)) return false;
            along.count -= first;
            if (along.count == 0) return true;
            whole.start[along.loop] += first * along.step;
        }
        return false;
    }

private:
    using wide = __int128_t;
    struct cut {
        int axis = -1;
        std::int64_t size = 0; // of the first part, or of each period
        bool is_period = false;
    };
    struct span {
        wide low, high;
    };

    __attribute__((noinline)) bool evaluate(const patch& where, affine& offset, std::int64_t& choice) {
        where_ = &where;
        cut_ = {};
        affine spare;
        choice = constant(get(operand_.choice, spare));
        set(offset, 0);
        if (choice >= 0) offset = get(operand_.offset, spare);
        if (cut_.axis >= 0) return false;
        offset.value = wrapping_multiply_add(values_[operand_.values], 1, offset.value);
        for (int k = 0; k < loops_; ++k) {
            set_to_loop(spare, k);
            set_to_sum(offset, spare, values_[operand_.values + 1 + k], offset);
        }
        return true;
    }

    /// Only what a result needs is evaluated, so the parts of a concatenation that are not chosen cause no cuts.
    __attribute__((noinline)) const affine& get(reference r, affine& spare) {
        if (!r.is_statement || cut_.axis >= 0) return set(spare, r.value), spare;
        result& own = found_[r.value];
        if (std::exchange(own.stamp, budget_) != budget_) evaluate(statements_[r.value], own.value);
        return own.value;
    }

    void evaluate(const statement& s, affine& made) {
        if (s.is == term::axis) return set_to_loop(made, static_cast<int>(s.a.value));
        if (s.is == term::parameter) return set(made, values_[s.a.value]);
        affine spare[2];
        const affine& a = get(s.a, spare[0]);
        set(made, 0);
        if (s.is == term::select) return void(made = get(differ(a, made) ? s.b : s.c, spare[1]));
        const affine& b = get(s.b, spare[1]);
        switch (s.is) {
        case term::wrapping_sum: return set_to_sum(made, a, s.c.value, b);
        case term::wrapping_product:
            return is_constant(a) ? set_to_sum(made, b, a.value, made) : set_to_sum(made, a, constant(b), made);
        case term::quotient: return divide(made, a, constant(b));
        case term::less: return void(made.value = less(a, b) ? 1 : 0);
        case term::unequal: return void(made.value = differ(a, b) ? 1 : 0);
        default: made = less(a, b) == (s.is == term::minimum) ? a : b;
        }
    }

    bool differ(const affine& a, const affine& b) { return less(a, b) || less(b, a); }
    bool is_constant(const affine& x) const {
        std::int64_t any = 0;
        for (int k = 0; k < where_->rank; ++k) any |= x.per[k];
        return any == 0;
    }
    static void set(affine& x, std::int64_t value) { x = {value, {}}; }
    void set_to_loop(affine& x, int loop) const {
        set(x, where_->start[loop]);
        for (int k = 0; k < where_->rank; ++k)
            if (where_->axes[k].loop == loop && where_->axes[k].count > 1) x.per[k] = where_->axes[k].step;
    }
    __attribute__((noinline)) void set_to_sum(affine& x, const affine& a, std::int64_t factor, const affine& b) const {
        x.value = wrapping_multiply_add(a.value, factor, b.value);
        for (int k = 0; k < where_->rank; ++k) x.per[k] = wrapping_multiply_add(a.per[k], factor, b.per[k]);
    }

    static wide size_of(wide n) { return n < 0 ? -n : n; }
    /// The axis that `x` grows fastest along, or -1 if it is constant.
    __attribute__((noinline)) int widest(const affine& x) const {
        int axis = -1;
        for (int k = 0; k < where_->rank; ++k)
            if (size_of(x.per[k]) > (axis < 0 ? 0 : size_of(x.per[axis]))) axis = k;
        return axis;
    }
    /// Its range, with no wrapping, where it starts along axis `fixed`.
    __attribute__((noinline)) span range_of(const affine& x, int fixed = -1) const {
        span all{x.value, x.value};
        for (int k = 0; k < where_->rank; ++k)
            if (k != fixed) (x.per[k] < 0 ? all.low : all.high) += wide{x.per[k]} * (where_->axes[k].count - 1);
        return all;
    }

    void ask(cut wanted) {
        if (cut_.axis < 0) cut_ = wanted;
    }
    std::int64_t constant(const affine& x) {
        if (const int axis = widest(x); axis >= 0) ask({axis, 1});
        return x.value;
    }
    /// Whether its range can be compared and subtracted. If not, it must be taken a step at a time.
    bool is_modest(const affine& x) const {
        const span all = range_of(x);
        return all.low > INT64_MIN / 8 && all.high < INT64_MAX / 8;
    }

    __attribute__((noinline)) bool less(const affine& a, const affine& b) {
        if (is_constant(a) && is_constant(b)) return a.value < b.value;
        if (!is_modest(a) || !is_modest(b)) return constant(a) < constant(b);
        affine gap;
        set_to_sum(gap, b, -1, a);
        if (const span all = range_of(gap); all.high < 0 || all.low >= 0) return all.high < 0;
        const int axis = widest(gap);
        const span first = range_of(gap, axis);
        const auto low = static_cast<std::int64_t>(first.low);
        const auto high = static_cast<std::int64_t>(first.high);
        ask({axis, high < 0 ? divide_up(-high, gap.per[axis]) : low >= 0 ? low / -gap.per[axis] + 1 : 1});
        return false;
    }

    __attribute__((noinline)) void divide(affine& made, const affine& a, std::int64_t divisor) {
        set(made, 0);
        if (cut_.axis >= 0 || divisor <= 0 || divisor >= INT64_MAX / 8 || !is_modest(a))
            return set(made, evaluate_term(term::quotient, constant(a), divisor, 0));
        affine rest;
        const std::int64_t sign = less(a, made) ? -1 : 1;
        if (cut_.axis >= 0) return;
        set_to_sum(rest, a, sign, made);
        made.value = rest.value / divisor * sign;
        rest.value %= divisor;
        for (int k = 0; k < where_->rank; ++k)
            if (rest.per[k] % divisor == 0) made.per[k] = std::exchange(rest.per[k], 0) / divisor * sign;
        if (const span all = range_of(rest); all.low >= 0 && all.high < divisor) return;

        const int axis = widest(rest);
        std::int64_t common = divisor;
        for (std::int64_t other = larger(rest.per[axis], -rest.per[axis]); other != 0;)
            common = std::exchange(other, common % other);
        if (divisor / common <= where_->axes[axis].count / 2 && where_->rank < patch::most_axes)
            return ask({axis, divisor / common, true});
        for (const std::int64_t bound : {std::int64_t{0}, divisor}) less(rest, {bound, {}});
    }

    operand_data operand_;
    const statement* statements_;
    const std::int64_t* values_;
    int loops_;
    result* found_;
    std::int64_t budget_;
    const patch* where_ = nullptr;
    cut cut_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
