// Gives the steps of a stage the forms that suit a kernel.
#pragma once

#include <tensorops/gpu/math/forms.hpp>
#include <tensorops/gpu/math/tolerance.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI::device {

/// The forms follow a stage's own ops, in this order.
enum class form_id : std::uint8_t {
    rough_exp,
    rough_sigmoid,
    sigmoid,
    reciprocal_high,
    reciprocal_low,
    divide_by_parts,
    rough_divide_by_parts,
    divide_for_integer,
    sum_of_exponentials,
    rough_sum_of_exponentials,
    shift_sum,
};
template <class... Ops>
using with_forms =
    types<Ops..., bound<form::rough_exp>, bound<form::rough_sigmoid>, bound<form::sigmoid>,
          bound<form::reciprocal_high>, bound<form::reciprocal_low>, bound<form::divide_by_parts>,
          bound<form::rough_divide_by_parts>, bound<form::divide_for_integer>, bound<form::sum_of_exponentials<false>>,
          bound<form::sum_of_exponentials<true>>, bound<form::shift_sum>>;

template <template <class, int> class List>
struct rewritten_lists {
    List<step_data, 16> steps;
    List<step_id, 32> inputs;

    constexpr int needs() const { return larger(steps.size, inputs.size / 2 + 1); }
};

class step_rewriter {
public:
    /// With `online`, a sum of exponentials does not wait for the maximum that it is shifted by.
    constexpr step_rewriter(loop_data loops, const step_table& table, int ops, bool online)
        : table_(table), allowed_(table), ops_(ops),
          along_(loops.along_kept ? loops.kept - 1 : loops.kept + loops.reduced - 1) {
        for (int i = 0; i < table.steps.size; ++i) {
            const step_id maximum = online && reduces(i, law::reduce_sum) ? maximum_under(i) : no_step;
            renamed_.add(maximum == no_step ? rewrite(i) : sum_online(i, maximum));
        }
    }

    rewritten_lists<growing> out;

private:
    /// A reduction over no loops is applied as a pointwise op.
    constexpr bool reduces(int i, law is) const {
        return table_.steps[i].does == action::reduce && table_.law_at(i) == is;
    }
    constexpr std::int64_t op_for(form_id form) const { return ops_ + static_cast<int>(form); }

    /// Whether what is left of the outputs' last place has room for this step's error.
    constexpr bool affords(int i) {
        if (allowed_.gain(i) > room_) return false;
        room_ -= allowed_.gain(i);
        return true;
    }

    constexpr std::int64_t op_at(int i) {
        const step_data step = table_.steps[i];
        if (step.type != dtype::f32) return step.with;
        switch (table_.law_at(i)) {
        case law::exp: return affords(i) ? op_for(form_id::rough_exp) : step.with;
        case law::sigmoid: return op_for(affords(i) ? form_id::rough_sigmoid : form_id::sigmoid);
        case law::reciprocal_high: return op_for(form_id::reciprocal_high);
        case law::reciprocal_low: return op_for(form_id::reciprocal_low);
        case law::divide_by_parts:
            return op_for(affords(i) ? form_id::rough_divide_by_parts : form_id::divide_by_parts);
        case law::divide:
            return allowed_.only_rounded(i) && (table_.steps[table_.input(i, 1)].moves >> along_ & 1) == 0
                       ? op_for(form_id::divide_for_integer)
                       : step.with;
        default: return step.with;
        }
    }

    constexpr step_id rewrite(int i) {
        step_data step = table_.steps[i];
        step.with = op_at(i);
        for (int k = 0; k < step.inputs; ++k) out.inputs.add(renamed_[table_.input(i, k)]);
        return add(step);
    }

    /// Adds a step whose inputs have just been added.
    constexpr step_id add(step_data step) {
        step.first_input = out.inputs.size - step.inputs;
        step.phase = 0;
        for (int k = step.first_input; k < out.inputs.size; ++k)
            step.phase = larger(step.phase, out.steps[out.inputs[k]].phase);
        if (step.does == action::reduce) ++step.phase;
        return static_cast<step_id>(out.steps.add(step));
    }

    /// For a sum of exp(x - shift), where the shift is one number that waits for the maximum of x: that maximum.
    constexpr step_id maximum_under(int sum) const {
        const step_id term = table_.input(sum, 0);
        if (table_.law_at(term) != law::exp || table_.law_at(table_.input(term, 0)) != law::subtract) return no_step;
        const step_id x = table_.input(table_.input(term, 0), 0);
        const step_id shift = table_.input(table_.input(term, 0), 1);
        if ((table_.steps[shift].moves & ~table_.steps[sum].moves) != 0) return no_step;
        for (int i = x; i <= shift; ++i)
            if (reduces(i, law::reduce_max) && table_.input(i, 0) == x &&
                table_.steps[i].phase <= table_.steps[shift].phase)
                return static_cast<step_id>(i);
        return no_step;
    }

    constexpr step_id sum_online(int sum, step_id maximum) {
        const step_id term = table_.input(sum, 0);
        const bool is_rough = out.steps[renamed_[term]].with == op_for(form_id::rough_exp) && affords(term);
        step_data step = table_.steps[sum];
        step.with = op_for(is_rough ? form_id::rough_sum_of_exponentials : form_id::sum_of_exponentials);
        out.inputs.add(renamed_[table_.input(maximum, 0)]);
        out.inputs.add(add(step));
        out.inputs.add(renamed_[maximum]);
        out.inputs.add(renamed_[table_.input(table_.input(term, 0), 1)]);
        return add({.does = action::apply,
                    .type = step.type,
                    .inputs = 3,
                    .with = op_for(form_id::shift_sum),
                    .moves = step.moves,
                    .cheap = false});
    }

    step_table table_;
    tolerance allowed_;
    int ops_;
    int along_;
    int room_ = tolerance::most_gain;
    list<step_id> renamed_;
};

template <class Stage, bool Online, class Ops = typename Stage::ops>
struct rewritten_stage;

template <class Stage, bool Online, class... Ops>
struct rewritten_stage<Stage, Online, types<Ops...>> : Stage {
    struct pass {
        static constexpr int first_capacity = 8 + Stage::steps::size;
        template <int Capacity>
        static constexpr rewritten_lists<frozen<Capacity>::template list> run() {
            const law laws[] = {law_of<typename Ops::type>()...};
            const step_rewriter made(Stage::loops,
                                     {Stage::steps::all(), Stage::inputs::all(), Stage::operands::all(), laws},
                                     sizeof...(Ops), Online);
            return {made.out.steps, made.out.inputs};
        }
    };
    struct steps {
        static constexpr int size = frozen_result<pass>::value.steps.size;
        static constexpr list_view<step_data> all() { return {frozen_result<pass>::value.steps.items, size}; }
    };
    struct inputs {
        static constexpr list_view<step_id> all() {
            return {frozen_result<pass>::value.inputs.items, frozen_result<pass>::value.inputs.size};
        }
    };
    using ops = with_forms<Ops...>;
};

template <class... Ops>
constexpr bool has_forms(types<Ops...> /*ops*/) {
    bool any = false;
    for (const law is : {law::unknown, law_of<typename Ops::type>()...})
        any = any || is == law::exp || is == law::sigmoid || is == law::divide || is == law::divide_by_parts;
    return any;
}

/// A stage as kernels compute it. Its operands and binding are those of `Stage`.
template <class Stage, bool Online>
using device_stage = std::conditional_t<has_forms(typename Stage::ops{}),
                                        rewritten_stage<Stage, Online && Stage::loops.reduced != 0>, Stage>;

} // namespace tensorops::detail::inline TENSOROPS_ABI::device
