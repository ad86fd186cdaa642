// Works out how much of each value of a stage its outputs can see.
#pragma once

#include <tensorops/op/activation.hpp>
#include <tensorops/op/arithmetic.hpp>
#include <tensorops/op/divide.hpp>
#include <tensorops/op/reduce.hpp>
#include <tensorops/program/constant.hpp>
#include <tensorops/program/stage.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// What is known of an op's arithmetic.
enum class law : std::uint8_t {
    unknown,
    exp,
    sigmoid,
    subtract,
    add,
    multiply,
    divide,
    reciprocal_high,
    reciprocal_low,
    divide_by_parts,
    reduce_sum,
    reduce_max,
    keeps_sign, // a result's relative error is at most the sum of its inputs', and it is negative only if one is
    negate,
    absolute,
    where,
    convert, // without rounding to a narrow float
    round,
};

template <class Op>
constexpr law law_of() {
    constexpr auto is = []<class... Known>(types<Known...>) { return (std::is_same_v<Op, Known> || ...); };
    // clang-format off
    return is(types<op::exp>{}) ? law::exp
         : is(types<op::sigmoid>{}) ? law::sigmoid
         : is(types<op::sub>{}) ? law::subtract
         : is(types<op::add>{}) ? law::add
         : is(types<op::mul>{}) ? law::multiply
         : is(types<op::div, value_div>{}) ? law::divide
         : is(types<reciprocal_high>{}) ? law::reciprocal_high
         : is(types<reciprocal_low>{}) ? law::reciprocal_low
         : is(types<divide_by_parts>{}) ? law::divide_by_parts
         : is(types<op::reduce_sum>{}) ? law::reduce_sum
         : is(types<op::reduce_max>{}) ? law::reduce_max
         : is(types<op::max, op::min, op::reduce_min, op::relu, op::sqrt, op::rsqrt, op::reciprocal>{}) ? law::keeps_sign
         : is(types<op::neg>{}) ? law::negate
         : is(types<op::abs>{}) ? law::absolute
         : is(types<op::where>{}) ? law::where
         : is(types<conversion<float, true>, conversion<float, false>>{}) ? law::convert
         : is(types<op::round>{}) ? law::round
         : law::unknown;
    // clang-format on
}

/// The steps of a stage, and the law of each of its ops.
struct step_table {
    list_view<step_data> steps;
    list_view<step_id> inputs;
    list_view<operand_data> operands;
    const law* laws;

    constexpr step_id input(int step, int k) const { return inputs[steps[step].first_input + k]; }
    constexpr law law_at(int i) const {
        const step_data step = steps[i];
        if (step.does == action::apply || step.does == action::reduce) return laws[step.with];
        return step.does == action::cast ? law::convert : step.does == action::select ? law::where : law::unknown;
    }
};

class tolerance {
public:
    /// A relative error of 2^-17 that is magnified this much moves a 16-bit float by less than a unit in the last
    /// place.
    static constexpr int most_gain = 32;

    constexpr explicit tolerance(const step_table& table) : table_(table), of_(table.steps.size) {
        for (int i = 0; i < of_.size; ++i) of_[i].is_natural = is_natural(i);
        for (int i = of_.size - 1; i >= 0; --i) {
            for (int k = 0; k < table.steps[i].inputs; ++k) {
                facts& input = of_[table.input(i, k)];
                input.gain = smaller(input.gain + gain_through(i, k), unbounded);
                input.sees = larger(input.sees, sight_through(i));
            }
        }
    }

    /// How much of a relative error in a step reaches the outputs. Above `most_gain` unless all of those are coarse.
    constexpr int gain(int step) const { return of_[step].gain; }
    /// Whether a step reaches the outputs only through rounding to an integer, with the sign of a zero lost.
    constexpr bool only_rounded(int step) const { return of_[step].sees == sight::rounded; }

private:
    static constexpr int unbounded = most_gain + 1;
    enum class sight : std::uint8_t { nothing, rounded, all_but_sign_of_zero, all };

    struct facts {
        bool is_natural = false; // never below 0
        int gain = 0;
        sight sees = sight::nothing;
    };

    constexpr bool inputs_are_natural(int i, int first = 0) const {
        bool all = true;
        for (int k = first; k < table_.steps[i].inputs; ++k) all = all && of_[table_.input(i, k)].is_natural;
        return all;
    }

    constexpr bool is_natural(int i) const {
        const step_data step = table_.steps[i];
        if (!is_floating(step.type)) return false;
        if (step.does == action::constant) return step.with >= 0;
        switch (table_.law_at(i)) {
        case law::unknown:
        case law::subtract:
        case law::negate: return false;
        case law::exp:
        case law::sigmoid:
        case law::absolute: return true;
        case law::where: return inputs_are_natural(i, 1);
        case law::multiply: return table_.input(i, 0) == table_.input(i, 1) || inputs_are_natural(i);
        default: return inputs_are_natural(i);
        }
    }

    constexpr int gain_through(int i, int k) const {
        const step_data step = table_.steps[i];
        if (step.does == action::store) return table_.operands[static_cast<int>(step.with)].is_coarse ? 1 : unbounded;
        if (!is_floating(step.type)) return unbounded;
        switch (table_.law_at(i)) {
        case law::unknown:
        case law::exp:
        case law::sigmoid:
        case law::subtract:
        case law::round: return unbounded;
        case law::add:
        case law::reduce_sum: return inputs_are_natural(i) ? of_[i].gain : unbounded; // nothing cancels
        case law::where: return k == 0 ? unbounded : of_[i].gain;
        default: return of_[i].gain;
        }
    }

    constexpr sight sight_through(int i) const {
        const step_data step = table_.steps[i];
        const dtype type = step.does == action::store ? table_.operands[static_cast<int>(step.with)].type : step.type;
        const law is = table_.law_at(i);
        if ((step.does == action::store || is == law::convert) && is_integer(type)) return sight::rounded;
        if (of_[i].sees == sight::all) return sight::all;
        if (is == law::round) return sight::rounded;
        return is == law::add || is == law::subtract || is == law::convert ? sight::all_but_sign_of_zero : sight::all;
    }

    step_table table_;
    list<facts> of_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
