// The first half of lowering: a stage's instances become steps, and its index maps become offsets into buffers.
#pragma once

#include <tensorops/program/constant.hpp>
#include <tensorops/program/division.hpp>
#include <tensorops/program/schedule/offsets.hpp>
#include <tensorops/program/stage.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// An operand, still over the schedule's loops.
struct draft_operand {
    operand_data::tag is = operand_data::tag::load;
    dtype type = dtype::f32;
    range buffers{};
    linear_offset offset{};
    symbol choice = 0;
    unsigned moves = 0, irregular = 0;
    std::uint8_t result = 0;
};

struct op_entry {
    const op_info* op = nullptr;
    range attributes{};
};

/// A constant as another type. Only a fill value goes from floating to integer.
constexpr std::int64_t convert_word(std::int64_t word, dtype from, dtype to) {
    if (is_floating(from)) {
        const auto x = __builtin_bit_cast(double, word);
        if (is_floating(to)) return word;
        if (to == dtype::boolean) return x != 0 ? 1 : 0;
        // It saturates, as `convert` does.
        const std::uint64_t most = UINT64_MAX >> (64 - 8 * size_of(to) + (is_unsigned(to) ? 0 : 1));
        const double past = 2.0 * static_cast<double>((most >> 1) + 1);
        if (x != x || (x < 0 && is_unsigned(to))) return 0;
        if (x >= past || x <= -past) return static_cast<std::int64_t>(x > 0 ? most : ~most);
        return x < 0 ? static_cast<std::int64_t>(x) : static_cast<std::int64_t>(static_cast<std::uint64_t>(x));
    }
    if (!is_floating(to)) return word;
    const auto natural = static_cast<std::uint64_t>(word);
    if (to == dtype::f64)
        return from == dtype::u64 ? word_of(static_cast<double>(natural)) : word_of(static_cast<double>(word));
    return from == dtype::u64 ? word_of(static_cast<float>(natural)) : word_of(static_cast<float>(word));
}

class step_writer {
public:
    constexpr step_writer(const graph_view& g, const schedule_view& s, const stage_plan& stage, algebra& symbols)
        : g_(g), s_(s), stage_(stage), symbols_(symbols), results_(stage.instances) {
        for (instance_id i = stage.first_instance; i != no_instance; i = s.instances.items[i].next_in_stage)
            write(s.instances.items[i], i);
        // Every load comes before the first store, which may replace what it reads.
        list<step_id> stored;
        for (store_id i = stage.first_store; i != no_store; i = s.stores[i].next) stored.add(stored_step(s.stores[i]));
        int k = 0;
        for (store_id i = stage.first_store; i != no_store; i = s.stores[i].next) write(s.stores[i], stored[k++]);
    }

    list<step_data> steps;
    list<step_id> inputs;
    list<draft_operand> operands;
    list<buffer_id> buffers;
    list<op_entry> ops;
    op_id kernel_op = no_op;

private:
    /// One of the places that a pure movement of buffers may read from.
    struct piece {
        symbol valid = 1;
        buffer_id buffer = no_buffer;
        symbol offset = 0;
    };
    /// What an instance is so far. Numbers and pieces become a step only once something computes with them.
    struct result {
        step_id step = no_step;
        dtype type = dtype::f32;
        range pieces{};
        symbol number = 0;
    };
    /// A divisor, and the two parts of its reciprocal.
    struct reciprocal {
        step_id divisor = no_step, high = no_step, low = no_step;
    };

    constexpr result& result_of(instance_id i) { return results_.items[s_.instances.items[i].number_in_stage]; }

    constexpr void write(const instance& i, instance_id id) {
        const node& n = g_.nodes.items[i.node];
        if (i.loaded != no_buffer) {
            const piece only{s_.contexts[i.context].valid, i.loaded, offset_in(i.loaded, i.context, false)};
            result_of(id) = {no_step, s_.buffers[i.loaded].type, {pieces_.add(only), 1}};
        } else if (n.is == role::movement) {
            result_of(id) = merge_routes(s_.links[i.links], n.type);
        } else if (n.is == role::kernel) {
            kernel_op = op_of(n);
            if (!n.op->has_results)
                result_of(id) = n.op->updates ? merge_routes(s_.links[i.links], n.type) : result{produce(n, 0)};
        } else if (n.op->selects_result) {
            result_of(id).step = produce(n, g_.attributes[n.attributes.first].bits);
        } else if (n.op->has_parts && divides_by_parts(g_, n)) {
            const step_id dividend = step_of(s_.links[i.links.first]);
            result_of(id).step = divide_by_parts(dividend, step_of(s_.links[i.links.first + 1]), *n.op);
        } else {
            step_id few[3]{};
            step_id* in = i.links.count <= 3 ? few : new step_id[i.links.count];
            for (int k = 0; k < i.links.count; ++k) in[k] = step_of(s_.links.items[i.links.first + k]);
            const step_id made =
                add(n.is == role::reduction ? action::reduce : action::apply, n.type, in, i.links.count, op_of(n));
            if (i.links.count > 3) delete[] in;
            step_data& step = steps.items[made];
            step.cheap = n.op->cheap;
            if (n.is == role::reduction) {
                step.moves = ~stage_.nest.reduced;
                ++step.phase;
            }
            result_of(id).step = made;
        }
    }

    constexpr step_id divide_by_parts(step_id dividend, step_id divisor, const op_info& division) {
        const auto apply_part = [&](int part, std::initializer_list<step_id> in) {
            const step_id made = add(action::apply, dtype::f32, in.begin(), static_cast<int>(in.size()),
                                     op_of({.op = division.parts[part]}));
            steps[made].cheap = false;
            return made;
        };
        int k = 0;
        while (k < reciprocals_.size && reciprocals_[k].divisor != divisor) ++k;
        if (k == reciprocals_.size) {
            const step_id high = apply_part(0, {divisor});
            reciprocals_.add({divisor, high, apply_part(1, {divisor, high})});
        }
        return apply_part(2, {dividend, divisor, reciprocals_[k].high, reciprocals_[k].low});
    }

    constexpr step_id stored_step(const planned_store& s) {
        const instance i = s_.instances[s.instance];
        const node n = g_.nodes[i.node];
        const dtype type = s_.buffers[s.buffer].type;
        // A store converts, so a conversion just before it would be made twice. But only a conversion saturates an
        // infinity.
        const bool converts = i.loaded == no_buffer && n.is == role::pointwise &&
                              n.op->on_integers == integer_rule::identity && n.type == type && type != dtype::f8_e5m2;
        return converts ? step_of(s_.links[i.links.first]) : step_of(link{s.instance, i.node, n.type});
    }

    constexpr void write(const planned_store& s, step_id in) {
        const instance i = s_.instances[s.instance];
        const dtype type = s_.buffers[s.buffer].type;
        const operand_id operand = add_operand(operand_data::tag::store, type, {buffers.add(s.buffer), 1},
                                               offset_in(s.buffer, i.context, true), 0);
        const step_id made = add(action::store, type, &in, 1, operand);
        steps[made].moves |= operands[operand].moves;
    }

    constexpr symbol offset_in(buffer_id b, context_id where, bool is_stored) {
        const buffer target = s_.buffers[b];
        const context c = s_.contexts[where];
        const box extents = g_.boxes[g_.nodes[target.node].extents];
        // The stage's assumption makes whatever is stored as large as its loops.
        box ranges = s_.boxes[c.ranges];
        for (int k = extents.rank - 1, j = ranges.rank - 1; is_stored && k >= 0 && j >= 0; --k, --j)
            ranges.at[j] = extents.at[k];
        const box at = own_coordinates(symbols_, s_.boxes[c.coordinates], ranges, extents);
        return symbols_.subtract(dot(symbols_, at, strides_in(symbols_, s_.boxes, g_, target)),
                                 origin_of(symbols_, g_, target));
    }

    constexpr result merge_routes(list_view<link> routes, dtype type) {
        bool numbers = true;
        bool loads = routes.size != 0;
        for (const link& l : routes) {
            const result r = l.instance != no_instance ? result_of(l.instance)
                                                       : result{l.node == no_node ? no_step : step_id{}, type};
            const bool lazy = r.step == no_step && computed_as(r.type) == computed_as(type);
            numbers = numbers && lazy && r.pieces.count == 0;
            loads = loads && lazy && r.pieces.count != 0 && r.type == result_of(routes[0].instance).type;
        }
        result merged{no_step, type, {pieces_.size, 0}};
        for (int k = routes.size - 1; k >= 0; --k) {
            const link l = routes[k];
            if (numbers) {
                merged.number = symbols_.select(
                    l.taken, l.instance != no_instance ? result_of(l.instance).number : l.number, merged.number);
            } else if (loads) {
                const result r = result_of(l.instance);
                for (int p = 0; p < r.pieces.count; ++p) pieces_.add(pieces_[r.pieces.first + p]);
                merged.type = r.type;
                merged.pieces.count += r.pieces.count;
            } else if (l.taken == 1) {
                merged.step = step_of(l);
            } else {
                const step_id otherwise =
                    merged.step != no_step ? merged.step : add(action::constant, type, nullptr, 0, 0);
                const step_id in[] = {number_step(l.taken, dtype::boolean), step_of(l), otherwise};
                merged.step = add(action::select, type, in, 3, 0);
            }
        }
        return merged;
    }

    constexpr step_id step_of(const link& l) {
        if (l.instance == no_instance) {
            if (l.node == no_node) return number_step(l.number, l.as);
            const node& n = g_.nodes.items[l.node];
            return add(action::constant, l.as, nullptr, 0, convert_word(g_.words.items[n.data.first], n.type, l.as));
        }
        result& r = result_of(l.instance);
        // Narrow integers are held extended, so the other signedness is free only as they are loaded.
        if (r.pieces.count != 0 && r.type != l.as && is_integer(r.type) && is_integer(l.as) && size_of(r.type) == 1 &&
            size_of(l.as) == 1)
            return load_step({no_step, l.as, r.pieces});
        if (r.step == no_step) r.step = r.pieces.count == 0 ? number_step(r.number, r.type) : load_step(r);
        return steps.items[r.step].type == l.as ? r.step : cast(r.step, l.as);
    }

    constexpr step_id cast(step_id step, dtype type) {
        return steps[step].type == computed_as(type) ? step : add(action::cast, type, &step, 1, 0);
    }

    constexpr step_id number_step(symbol number, dtype type) {
        if (is_constant(number)) return add(action::constant, type, nullptr, 0, convert_word(number, dtype::i64, type));
        const dim bounds = symbols_.bounds(number);
        const dtype held = bounds.min >= INT32_MIN && bounds.max <= INT32_MAX ? dtype::i32 : dtype::i64;
        return cast(load(add_operand(operand_data::tag::number, held, {}, number, 0)), type);
    }

    constexpr step_id load_step(const result& r) {
        symbol choice = -1;
        symbol offset = pieces_[r.pieces.first].offset;
        const int first = buffers.size;
        for (int k = 0; k < r.pieces.count; ++k) {
            const piece p = pieces_[r.pieces.first + k];
            buffers.add(p.buffer);
            choice = symbols_.select(p.valid, k, choice);
            offset = symbols_.select(p.valid, p.offset, offset);
        }
        return load(add_operand(operand_data::tag::load, r.type, {first, r.pieces.count}, offset, choice));
    }

    constexpr step_id produce(const node& n, std::int64_t number) {
        const operand_id operand = add_operand(operand_data::tag::produced, computed_as(n.type), {}, 0, 0);
        operands[operand].moves = ~reads_memory;
        operands[operand].result = static_cast<std::uint8_t>(number);
        return load(operand);
    }

    constexpr step_id load(operand_id operand) {
        const step_id made = add(action::load, operands[operand].type, nullptr, 0, operand);
        steps[made].moves = operands[operand].moves;
        return made;
    }

    constexpr operand_id add_operand(operand_data::tag is, dtype type, range from, symbol offset, symbol choice) {
        draft_operand made{
            .is = is, .type = type, .buffers = from, .offset = linearize(symbols_, offset), .choice = choice};
        made.irregular = symbols_.axes(made.offset.rest) | symbols_.axes(choice);
        made.moves = (symbols_.axes(offset) | made.irregular) & ~reads_memory;
        return static_cast<operand_id>(operands.add(made));
    }

    constexpr step_id add(action does, dtype type, const step_id* in, int count, std::int64_t with) {
        step_data made{
            .does = does, .type = computed_as(type), .first_input = inputs.size, .inputs = count, .with = with};
        for (int k = 0; k < count; ++k) {
            inputs.add(in[k]);
            made.moves |= steps.items[in[k]].moves;
            made.phase = larger(made.phase, steps.items[in[k]].phase);
        }
        return static_cast<step_id>(steps.add(made));
    }

    constexpr op_id op_of(const node& n) {
        // Only the latest few are searched, so that a stage of many different ops still takes linear time.
        for (int i = ops.size - 1; i >= 0 && i >= ops.size - 16; --i) {
            bool same = ops.items[i].attributes.count == n.attributes.count && same_key(ops.items[i].op, n.op);
            for (int k = 0; same && k < n.attributes.count; ++k)
                same = g_.attributes[ops[i].attributes.first + k].bits == g_.attributes[n.attributes.first + k].bits;
            if (same) return static_cast<op_id>(i);
        }
        return static_cast<op_id>(ops.add({n.op, n.attributes}));
    }

    const graph_view& g_;
    const schedule_view& s_;
    const stage_plan& stage_;
    algebra& symbols_;
    list<result> results_;
    list<piece> pieces_;
    list<reciprocal> reciprocals_;
};

} // namespace tensorops::detail::inline TENSOROPS_ABI
