// Splits a stage into sweeps: straight-line code that an executor runs over the elements or over the rows' results.
//
// A stage with reductions alternates between the two: a sweep over the elements accumulates, and a sweep over the
// groups (one per result of a reduction) finishes the totals and computes what follows from them. Values pass from one
// sweep to a later one through spills, or are recomputed.
#pragma once

#include <tensorops/program/stage.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// What an executor wants of the sweeps.
struct sweep_policy {
    /// A value per element is kept for later sweeps if recomputing it costs more than this. A load costs 2, a cheap
    /// op 1.
    int keep_above = 0;
    /// The loops that an element sweep runs along, and steps over. Work that does not depend on the first is hoisted to
    /// `once_a_row`, or to `once_a_tile` if it depends on neither. With no `column`, nothing is hoisted.
    int column = no_loop;
    int row = no_loop;
};

inline constexpr int keep_nothing = 1 << 20;

/// How often an instruction runs. The first two are hoisted out of the loop over the columns.
enum loop_level : int { once_a_tile, once_a_row, each_column };

enum class operation_code : std::uint8_t { load, compute, store, save, restore, accumulate, finish };

/// A constant, or a register. Hoisted registers hold one value however far the sweep is unrolled.
struct register_data {
    dtype type = dtype::f32;
    bool is_constant = false;
    bool is_hoisted = false;
    std::int64_t number = 0; // or the constant's word
};

struct instruction_data {
    operation_code does = operation_code::compute;
    loop_level level = each_column;
    int with = 0; // the operand, spill or reduction; for `compute`, the op, `cast_op` or `select_op`
    register_data result{};
    int first_input = 0, inputs = 0;
};

enum spill_id : int { no_spill = -1 };

struct sweep_data {
    bool over_elements = true;
    int first_instruction = 0, instructions = 0;
    int first_register = 0, registers = 0;
    int phase = 0; // the reductions of this phase are accumulated (over elements) or finished (over groups)
};

struct spill_data {
    dtype type = dtype::f32;
    bool per_element = false;
};

struct reduction_data {
    int op = 0;
    dtype operand = dtype::f32;
    int phase = 0;
};

template <template <class, int> class List>
struct sweep_lists {
    List<sweep_data, 4> sweeps;
    List<instruction_data, 16> instructions;
    List<register_data, 32> inputs;
    List<register_data, 16> registers;
    List<spill_data, 4> spills;
    List<reduction_data, 4> reductions;

    constexpr int needs() const {
        return largest({4 * sweeps.size, instructions.size, inputs.size / 2 + 1, registers.size, 4 * spills.size,
                        4 * reductions.size});
    }
};

class sweep_planner {
public:
    constexpr sweep_planner(loop_data loops, list_view<step_data> steps, list_view<step_id> inputs,
                            list_view<operand_data> operands, sweep_policy policy)
        : loops_(loops), steps_(steps), inputs_(inputs), operands_(operands), policy_(policy), state_(steps.size),
          reduced_(((1U << loops.reduced) - 1) << loops.kept) {
        if (loops.reduced == 0) {
            emit(out_.sweeps.add({.over_elements = true}));
            return;
        }
        list_sweeps();
        choose_spills();
        for (int sweep = 0; sweep < out_.sweeps.size; ++sweep) emit(sweep);
    }

    template <int Capacity>
    constexpr sweep_lists<frozen<Capacity>::template list> freeze() const {
        return {.sweeps = out_.sweeps,
                .instructions = out_.instructions,
                .inputs = out_.inputs,
                .registers = out_.registers,
                .spills = out_.spills,
                .reductions = out_.reductions};
    }

private:
    /// After every sweep.
    static constexpr int never = INT32_MAX;

    struct step_state {
        int sink_of = 0;      // the sweep that stores or accumulates it
        int saved_by = never; // the sweep that spills it
        int first_in = never; // the first sweep that computes it
        int needed_in = never;
        spill_id spill = no_spill;
        int reduction = 0;
        step_id last_user = no_step;
        int cost = 0;
        loop_level level = once_a_tile;
        register_data held{};
    };

    constexpr bool per_element(int i) const { return (steps_[i].moves & reduced_) != 0; }
    constexpr list_view<step_id> inputs_of(int i) const {
        return inputs_[range{steps_[i].first_input, steps_[i].inputs}];
    }

    /// Sweeps 2p - 2 and 2p - 1 accumulate and finish phase p. Stores come last, so that an output may replace an
    /// input.
    constexpr void list_sweeps() {
        int phases = 0;
        bool stores_elements = false;
        bool stores_groups = false;
        for (int i = 0; i < steps_.size; ++i) {
            phases = larger(phases, steps_[i].phase);
            if (steps_[i].does == action::store) (per_element(i) ? stores_elements : stores_groups) = true;
        }
        for (int phase = 1; phase <= phases; ++phase) {
            out_.sweeps.add({.over_elements = true, .phase = phase});
            out_.sweeps.add({.over_elements = false, .phase = phase});
        }
        if (phases == 0) out_.sweeps.add({.over_elements = false});
        const int last_over_groups = out_.sweeps.size - 1;
        const int element_stores = stores_elements ? out_.sweeps.add({.over_elements = true}) : never;
        const int group_stores =
            stores_groups && stores_elements ? out_.sweeps.add({.over_elements = false}) : last_over_groups;

        for (int i = 0; i < steps_.size; ++i) {
            const step_data step = steps_[i];
            int own_sweep = step.phase == 0 || per_element(i) ? never : 2 * step.phase - 1;
            if (step.does == action::store)
                own_sweep = state_[i].sink_of = per_element(i) ? element_stores : group_stores;
            if (step.does == action::reduce) {
                own_sweep = state_[i].sink_of = 2 * step.phase - 2;
                state_[i].reduction =
                    out_.reductions.add({static_cast<int>(step.with), steps_[inputs_of(i)[0]].type, step.phase});
            }
            for (const step_id input : inputs_of(i)) {
                const bool stored_late = step.does == action::store && own_sweep > last_over_groups && !per_element(i);
                if (per_element(input) || steps_[input].does == action::constant ||
                    (steps_[input].phase == 0 && !stored_late))
                    continue;
                const int made_in = steps_[input].phase == 0 ? last_over_groups : 2 * steps_[input].phase - 1;
                if (made_in != own_sweep) save(input, made_in);
            }
        }
    }

    constexpr void save(int i, int sweep) {
        if (state_[i].spill == no_spill) {
            state_[i].spill = static_cast<spill_id>(out_.spills.add({steps_[i].type, per_element(i)}));
            state_[i].saved_by = sweep;
        }
    }

    constexpr void choose_spills() {
        for (int sweep = 0; sweep < out_.sweeps.size; ++sweep) {
            if (!out_.sweeps[sweep].over_elements) continue;
            for (int i = 0; i < steps_.size; ++i) state_[i].cost = cost_of(i);
            for (int i = steps_.size - 1; i >= 0; --i) {
                step_state& s = state_[i];
                if (s.needed_in == sweep && s.first_in < sweep && s.cost > policy_.keep_above) save(i, s.first_in);
                if (mark(i, sweep)) s.first_in = smaller(s.first_in, sweep);
            }
        }
        for (step_state& s : state_) s.needed_in = never;
    }

    constexpr int cost_of(int i) const {
        const step_data step = steps_[i];
        if (!per_element(i) || (policy_.column != no_loop && (step.moves >> policy_.column & 1) == 0)) return 0;
        if (state_[i].spill != no_spill) return 2;
        if (step.does == action::load) {
            const operand_data operand = operands_[static_cast<int>(step.with)];
            return operand.statements != 0 ? 4 : operand.type != step.type ? 3 : 2;
        }
        int cost = step.cheap ? 1 : 8;
        for (const step_id input : inputs_of(i)) cost += state_[input].cost;
        return smaller(cost, keep_nothing);
    }

    /// Says whether a sweep works out step `i`, and if so marks its inputs as needed. Call it from the last step back.
    constexpr bool mark(int i, int sweep) {
        step_state& s = state_.items[i];
        const step_data& step = steps_.items[i];
        const bool sink = step.does >= action::reduce && s.sink_of == sweep;
        if (sink || s.saved_by == sweep) s.needed_in = sweep;
        if (s.needed_in != sweep || s.saved_by < sweep || (step.does == action::reduce && !sink)) return false;
        for (int k = 0; k < step.inputs; ++k) {
            step_state& input = state_.items[inputs_.items[step.first_input + k]];
            if (input.needed_in != sweep) {
                input.needed_in = sweep;
                input.last_user = static_cast<step_id>(i);
            }
        }
        return true;
    }

    constexpr void emit(int sweep) {
        sweep_data& made = out_.sweeps[sweep];
        made.first_instruction = out_.instructions.size;
        made.first_register = out_.registers.size;
        column_ = policy_.column == no_loop ? ~0U : 1U << (made.over_elements ? policy_.column : loops_.kept - 1);
        row_ = made.over_elements && policy_.row != no_loop ? 1U << policy_.row : 0;
        free_.size = 0;
        for (int i = steps_.size - 1; i >= 0; --i) mark(i, sweep);
        for (int i = 0; i < steps_.size; ++i)
            if (state_.items[i].needed_in == sweep) emit(i, sweep);
        made.instructions = out_.instructions.size - made.first_instruction;
        made.registers = out_.registers.size - made.first_register;
    }

    constexpr loop_level level_of(unsigned moves) const {
        return (moves & column_) != 0 || policy_.column == no_loop ? each_column
               : (moves & row_) != 0                               ? once_a_row
                                                                   : once_a_tile;
    }

    constexpr void emit(int i, int sweep) {
        const step_data& step = steps_.items[i];
        step_state& s = state_.items[i];
        const int with = static_cast<int>(step.with);
        if (step.does == action::constant) {
            s.held = {.type = step.type, .is_constant = true, .is_hoisted = true, .number = step.with};
            s.level = once_a_tile;
        } else if (s.saved_by < sweep) {
            define(i, sweep, {operation_code::restore, per_element(i) ? each_column : level_of(~reduced_), s.spill});
        } else if (step.does == action::load) {
            define(i, sweep, {operation_code::load, level_of(step.moves), with});
        } else if (step.does == action::reduce && s.sink_of != sweep) {
            define(i, sweep, {operation_code::finish, each_column, s.reduction});
        } else {
            instruction_data made{.does = operation_code::compute,
                                  .level = policy_.column == no_loop ? each_column : once_a_tile,
                                  .with = step.does == action::apply  ? with
                                          : step.does == action::cast ? int{cast_op}
                                                                      : int{select_op},
                                  .first_input = out_.inputs.size,
                                  .inputs = step.inputs};
            for (int k = 0; k < step.inputs; ++k) {
                step_state& input = state_.items[inputs_.items[step.first_input + k]];
                out_.inputs.add(input.held);
                made.level = made.level < input.level ? input.level : made.level;
                if (input.last_user == i && !input.held.is_hoisted) {
                    free_.add(input.held);
                    input.last_user = no_step;
                }
            }
            if (step.does < action::reduce) {
                define(i, sweep, made);
            } else {
                made.does = step.does == action::store ? operation_code::store : operation_code::accumulate;
                made.level = each_column;
                made.with = step.does == action::store ? with : s.reduction;
                out_.instructions.add(made);
            }
        }
        if (s.saved_by == sweep)
            out_.instructions.add(
                {.does = operation_code::save, .with = s.spill, .first_input = out_.inputs.add(s.held), .inputs = 1});
    }

    /// Gives a step a register, reusing one where it can: then repeated code is the same few instruction types.
    constexpr void define(int i, int sweep, instruction_data made) {
        const dtype type = steps_.items[i].type;
        int k = made.level == each_column ? free_.size - 1 : -1;
        while (k >= 0 && free_.items[k].type != type) --k;
        if (k >= 0) {
            made.result = free_.items[k];
            free_.items[k] = free_.items[--free_.size];
        } else {
            made.result = {.type = type,
                           .is_hoisted = made.level != each_column,
                           .number = out_.registers.size - out_.sweeps[sweep].first_register};
            out_.registers.add(made.result);
        }
        state_.items[i].held = made.result;
        state_.items[i].level = made.level;
        out_.instructions.add(made);
    }

    loop_data loops_;
    list_view<step_data> steps_;
    list_view<step_id> inputs_;
    list_view<operand_data> operands_;
    sweep_policy policy_;
    list<step_state> state_;
    list<register_data> free_;
    unsigned reduced_;
    unsigned column_ = 0, row_ = 0;
    sweep_lists<growing> out_;
};

/// The sweeps of a stage under a policy.
template <class Stage, sweep_policy Policy>
struct swept {
    struct pass {
        static constexpr int first_capacity = 16 + (Stage::loops.reduced == 0 ? 1 : 3) * Stage::steps::size;
        template <int Capacity>
        static constexpr auto run() {
            return sweep_planner(Stage::loops, Stage::steps::all(), Stage::inputs::all(), Stage::operands::all(),
                                 Policy)
                .template freeze<Capacity>();
        }
    };
    using stage = Stage;
    using holder = frozen_result<pass>;
    using data = std::remove_cvref_t<decltype(holder::value)>;
    using sweeps = table_of<sweep_data, holder, &data::sweeps>;
    using spills = table_of<spill_data, holder, &data::spills>;
    using reductions = table_of<reduction_data, holder, &data::reductions>;

    /// Whether a sweep has an instruction with this code and operand, spill or reduction.
    static constexpr bool uses(int sweep, operation_code does, int with) {
        const sweep_data s = sweeps::at[sweep];
        for (int i = s.first_instruction; i < s.first_instruction + s.instructions; ++i)
            if (holder::value.instructions.items[i].does == does && holder::value.instructions.items[i].with == with)
                return true;
        return false;
    }
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
