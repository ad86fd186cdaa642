// Lowers one stage at run time and interprets the sweeps that it gives, one element at a time.
#pragma once

#include <property/buffer.hpp>
#include <property/scalar_ops.hpp>
#include <reference/decoding.hpp>
#include <reference/image.hpp>
#include <tensorops/execute/launch.hpp>
#include <tensorops/program/sweeps.hpp>

#include <map>

namespace property {

/// Pointwise ops, reductions and the merging of a scatter are the library's own. Other kernels are compiled for each
/// rank and type, so the reference stands in for them.
class stage_interpreter {
    static constexpr int capacity = 512;
    using enum detail::operation_code;
    using enum detail::loop_level;

public:
    /// The bytes that a port may touch, and its first element.
    struct place {
        unsigned char *low = nullptr, *high = nullptr, *first = nullptr;
    };

    stage_interpreter(const detail::graph_view& g, const detail::schedule_view& s, detail::stage_id stage, bool keeps)
        : g_(g), lowered(detail::stage_lowering(g, s, stage).freeze<capacity>()), loops_(lowered.loops),
          rank_(loops_.kept + loops_.reduced), column_(loops_.along_kept ? loops_.kept - 1 : rank_ - 1),
          row_(loops_.reduced == 0 ? loops_.kept - 2
               : loops_.along_kept ? rank_ - 1
                                   : loops_.kept - 1),
          code_(detail::sweep_planner(loops_, lowered.steps, lowered.inputs, lowered.operands,
                                      keeps ? detail::sweep_policy{3, column_, row_}
                                            : detail::sweep_policy{detail::keep_nothing})
                    .freeze<2 * capacity>()) {
        if (lowered.needs() > capacity || code_.needs() > 2 * capacity)
            throw std::length_error("the stage is too long");
    }

    void bind(const index& facts, const detail::row_block& block) {
        const index statements = evaluate(lowered.statements, [&](const detail::statement& l, const index&) {
            return l.is == detail::term::block ? block.entries[l.a.value] : facts[l.a.value];
        });
        values.clear();
        for (const detail::reference& r : detail::list_view<detail::reference>(lowered.results))
            values.push_back(read(r, statements));
    }

    void run() {
        const index kept(values.begin(), values.begin() + loops_.kept);
        const index reduced(values.begin() + loops_.kept, values.begin() + rank_);
        reference::for_each_index(kept, [&](const index& group) {
            spills_.clear();
            terms_.clear();
            for (int i = 0; i < code_.sweeps.size; ++i) {
                const detail::sweep_data& sweep = code_.sweeps.items[i];
                element_ = 0;
                reference::for_each_index(sweep.over_elements ? reduced : index(reduced.size(), 1),
                                          [&](const index& rest) {
                                              index at = group;
                                              at.insert(at.end(), rest.begin(), rest.end());
                                              run_sweep(sweep, at);
                                              ++element_;
                                          });
            }
        });
        if (loops_.updates && reference::product(kept) != 0) update();
    }

private:
    const detail::graph_view& g_;

public:
    detail::lowered_lists<detail::frozen<capacity>::list> lowered;
    index values;
    std::vector<place> ports;

private:
    static std::int64_t read(const detail::reference& r, const index& statements) {
        return r.is_statement ? statements.at(r.value) : r.value;
    }
    static index evaluate(detail::list_view<detail::statement> statements,
                          reference::callback<std::int64_t(const detail::statement&, const index&)> leaf) {
        index found;
        for (const detail::statement& l : statements)
            found.push_back(l.is >= detail::term::sum && l.is <= detail::term::broadcast
                                ? evaluate_term(l.is, read(l.a, found), read(l.b, found), read(l.c, found))
                                : leaf(l, found));
        return found;
    }

    unsigned char* address(int port, std::int64_t offset) const {
        const std::int64_t size = size_of(lowered.ports.items[port].type);
        const place& p = ports[port];
        if (offset * size < p.low - p.first || (offset + 1) * size > p.high - p.first)
            throw std::logic_error("an access is out of bounds");
        return p.first + offset * size;
    }
    scalar element(int port, std::int64_t offset) const {
        const detail::port_data& data = lowered.ports.items[port];
        if (data.is != detail::port_data::tag::literal) return load_scalar(data.type, address(port, offset));
        return {computed_as(data.type), lowered.words.items[data.first_word + offset]};
    }

    /// An operand's port and offset. It trusts what the operand says of its strides, as executors do.
    std::pair<std::int64_t, std::int64_t> locate(const detail::operand_data& operand, const index& at) const {
        const auto all = detail::list_view<detail::statement>(lowered.index_statements);
        const index statements =
            evaluate(all[detail::range{operand.first_statement, operand.statements}],
                     [&](const detail::statement& l, const index& found) {
                         if (l.is != detail::term::element)
                             return (l.is == detail::term::axis ? at : values).at(l.a.value);
                         const detail::view_data& view = lowered.views.items[l.a.value];
                         const bool valid = read(l.c, found) != 0;
                         return valid ? element(view.port, values[view.values] + read(l.b, found)).word : 0;
                     });
        std::int64_t offset = values[operand.values] + read(operand.offset, statements);
        for (int k = 0; k < rank_; ++k)
            if ((operand.moves >> k & 1) != 0)
                offset += at[k] * ((operand.unit >> k & 1) != 0 ? 1 : values[operand.values + 1 + k]);
        return {read(operand.choice, statements), offset};
    }

    static scalar scalar_from(reference::number x, dtype type) {
        return cast(is_floating(type) ? scalar_of(x.value) : scalar_of(static_cast<std::uint64_t>(whole_of(x))), type);
    }

    reference::array whole_input(int number) const {
        const detail::view_data& view = lowered.views.items[number];
        const auto extents = values.begin() + view.values + 1;
        return {lowered.ports.items[view.port].type, index(extents, extents + view.rank), [&](const index& at) {
                    std::int64_t offset = values[view.values];
                    for (int k = 0; k < view.rank; ++k) offset += at[k] * extents[view.rank + k];
                    return number_of(element(view.port, offset));
                }};
    }

    index attributes_of(int op) const {
        index all;
        for (const detail::attribute& each : g_.attributes[lowered.ops.items[op].attributes]) all.push_back(each.bits);
        return all;
    }
    template <class Op>
    std::optional<Op> kernel_as() const {
        if (lowered.ops.items[loops_.kernel_op].op != detail::key_of<Op>::key) return std::nullopt;
        return restored<Op>(attributes_of(loops_.kernel_op).data());
    }

    /// Scatters into what the stage has just stored.
    void update() const {
        const detail::operand_data& store = lowered.operands.items[lowered.operands.size - 1];
        const reference::array updates = whole_input(1);
        reference::array target;
        target.extents.assign(values.begin(), values.begin() + loops_.kept);
        index offsets;
        reference::for_each_index(target.extents,
                                  [&](const index& at) { offsets.push_back(locate(store, at).second); });

        const auto along_axis = kernel_as<tensorops::op::scatter_elements>();
        const auto op = along_axis ? detail::scatter_op(*along_axis) : kernel_as<tensorops::op::scatter_nd>().value();
        const reference::selection chosen = along_axis ? select_elements(target, whole_input(0), along_axis->axis)
                                                       : select_slices(target, whole_input(0), 0);
        for (std::size_t i = 0; i < chosen.places.size(); ++i) {
            const scalar given = cast(scalar_from(updates.elements.at(i), updates.type), store.type);
            unsigned char* const place = address(store.first_port, offsets.at(chosen.places[i]));
            with_type(store.type, [&]<class T>(T) {
                op.merge(*reinterpret_cast<T*>(place), converted_to<tensorops::computed_type<T>>(given));
            });
        }
    }

    reference::array run_kernel(int result) const {
        std::vector<reference::array> in;
        for (int i = 0; i < lowered.views.size && lowered.views.items[i].of_kernel_op; ++i)
            in.push_back(whole_input(i));
        if (kernel_as<tensorops::op::matmul>()) return matmul(in[0], in[1]);
        if (const auto op = kernel_as<tensorops::op::cumsum>())
            return cumsum(in[0], op->axis, {.exclusive = op->exclusive, .reverse = op->reverse});
        if (const auto op = kernel_as<tensorops::op::attention>())
            return attention(in[0], in[1], in[2], {.causal = op->causal});
        if (const auto op = kernel_as<tensorops::op::conv>()) return conv(in[0], in[1], reference::options_of(*op));
        if (const auto op = kernel_as<tensorops::op::conv_transpose>())
            return conv_transpose(in[0], in[1], reference::options_of(*op));
        if (const auto op = kernel_as<tensorops::op::max_pool>())
            return max_pool(in[0], reference::index_of(op->kernel_shape), reference::options_of(*op));
        if (const auto op = kernel_as<tensorops::op::average_pool>())
            return average_pool(in[0], reference::index_of(op->kernel_shape), reference::options_of(*op));
        if (const auto op = kernel_as<tensorops::op::resize>())
            return resize(in[0], shape_of(in[1]), {static_cast<reference::resize_mode>(op->mode)});
        const auto chosen = [&](const auto& both) { return result == 0 ? std::get<0>(both) : std::get<1>(both); };
        if (const auto op = kernel_as<tensorops::op::sort>())
            return chosen(sort(in[0], op->axis, {.descending = op->descending}));
        if (const auto op = kernel_as<tensorops::op::top_k>())
            return chosen(top_k(in[0], in[1].extent(0), op->axis, {.largest = op->descending}));
        if (const auto op = kernel_as<tensorops::op::embedding_bag>()) {
            reference::arrays all;
            for (const reference::array& each : in) all.push_back(&each);
            return embedding_bag_of(all, {.mode = static_cast<reference::bag>(op->mode),
                                          .include_last_offset = op->include_last_offset,
                                          .padding_index = op->padding_index});
        }
        if (const auto op = kernel_as<detail::rotary_neighbours>()) {
            const reference::rotary_options options{
                .interleaved = true, .rotary_embedding_dim = op->rotary_embedding_dim, .num_heads = op->num_heads};
            return in.size() == 3 ? rotary_embedding(in[0], in[1], in[2], options)
                                  : rotary_embedding(in[0], in[1], in[2], in[3], options);
        }
        throw std::logic_error(std::string("run_kernel lacks ").append(lowered.ops.items[loops_.kernel_op].op->name));
    }

    scalar load_operand(const detail::operand_data& operand, const index& at) {
        if (operand.is == detail::operand_data::tag::produced) {
            reference::array& produced = produced_[operand.result];
            if (produced.elements.empty()) produced = run_kernel(operand.result);
            return scalar_from(produced[at], operand.type);
        }
        const auto [choice, offset] = locate(operand, at);
        if (operand.is == detail::operand_data::tag::number) return cast(scalar_of(offset), operand.type);
        return choice < 0 ? scalar_of(0) : element(operand.first_port + static_cast<int>(choice), offset);
    }

    /// A constant's word may be wider than its type.
    static scalar constant(const detail::register_data& r) {
        return with_type(r.type, [&]<class T>(T) { return scalar_of(detail::from_word<T>(r.number)); });
    }

    scalar apply(int op, dtype type, const std::vector<scalar>& in) const {
        if (op < 0) return op == detail::cast_op ? in[0] : in[0].word != 0 ? in[1] : in[2];
        return scalar_ops::run(lowered.ops.items[op].op, attributes_of(op).data(), type, in);
    }

    void run_sweep(const detail::sweep_data& sweep, const index& position) {
        registers_.resize(std::max<std::size_t>(registers_.size(), sweep.registers));
        for (const auto level : {once_a_tile, once_a_row, each_column}) {
            // Hoisted work runs at the start of a tile, so it must not depend on where in the tile it is.
            index at = position;
            if (level != each_column) at[sweep.over_elements ? column_ : loops_.kept - 1] = 0;
            if (level == once_a_tile && sweep.over_elements && row_ >= 0) at[row_] = 0;
            for (int i = 0; i < sweep.instructions; ++i)
                if (code_.instructions.items[sweep.first_instruction + i].level == level)
                    execute(code_.instructions.items[sweep.first_instruction + i], at);
        }
    }

    void execute(const detail::instruction_data& i, const index& at) {
        std::vector<scalar>& in = operands_;
        in.clear();
        for (int k = 0; k < i.inputs; ++k) {
            const detail::register_data& r = code_.inputs.items[i.first_input + k];
            in.push_back(r.is_constant ? constant(r) : registers_[r.number]);
        }
        const auto spill = [&] { return std::pair{i.with, code_.spills.items[i.with].per_element ? element_ : 0}; };
        const auto define = [&](scalar x) { registers_[i.result.number] = cast(x, i.result.type); };
        switch (i.does) {
        case load: return define(load_operand(lowered.operands.items[i.with], at));
        case compute: return define(apply(i.with, in.back().type, in));
        case save: return void(spills_[spill()] = in[0]);
        case restore: return define(spills_.at(spill()));
        case accumulate: return terms_[i.with].push_back(in[0]);
        case finish: {
            const detail::reduction_data& reduction = code_.reductions.items[i.with];
            return define(apply(reduction.op, reduction.operand, terms_[i.with]));
        }
        case store: {
            const detail::operand_data& operand = lowered.operands.items[i.with];
            return store_scalar(operand.type, address(operand.first_port, locate(operand, at).second), in[0]);
        }
        }
    }

    detail::loop_data loops_;
    int rank_, column_, row_;
    detail::sweep_lists<detail::frozen<2 * capacity>::list> code_;
    std::vector<scalar> registers_, operands_;
    std::map<std::pair<int, std::int64_t>, scalar> spills_;
    std::map<int, std::vector<scalar>> terms_;
    std::int64_t element_ = 0;
    std::map<int, reference::array> produced_;
};

} // namespace property
