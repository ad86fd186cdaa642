// The loops that PyTorch's two exporters write for nn.EmbeddingBag, each as one embedding_bag.
#include "../parser.hpp"
#include "../pattern.hpp"

#include <algorithm>

namespace importer {
namespace {

constexpr const char* only_bags = "a loop is supported only where it is PyTorch's export of an EmbeddingBag";

/// A loop that is being recognised. The variables that it must find are the table, the indices, and the offsets, of
/// which the last closes the last bag. It may find weights and a padding row.
class bag_loop {
public:
    explicit bag_loop(node_reader& n) : n_(n), t_(n.around()), body_(*n.get<shared_graph>("body")) {
        for (const std::string& name : n.own().captured) t_.use(name);
        require(body_.inputs.size() == n.own().inputs.size() && body_.outputs.size() == n.own().outputs.size() + 1,
                only_bags);
    }

    terms results() {
        for (const to::bag mode : {to::bag::sum, to::bag::mean, to::bag::max}) {
            mode_ = mode;
            c_.clear();
            if (n_.input_count() == 2 && is_scanned()) return {bags()};
            if (n_.input_count() == 4 && is_sequence()) return {number(to::dtype::i64, 0), bags()};
        }
        refuse(only_bags);
    }

private:
    bool is(const std::string& pattern, const std::string& name) { return matches(t_, pattern, name, c_); }
    const term& at(const char* variable) {
        t_.use(c_[variable]);
        require(t_.made.has(c_[variable]), only_bags);
        return t_.made.at(c_[variable]);
    }
    bool holds(const term& x, const to::extent& wanted) {
        const auto all = t_.made.named_contents(x);
        to::contents read;
        if (!all && !read_contents(t_.made.trace(), x.traced.detail.id, read)) return false;
        return all ? all->size() == 1 && all->front().traced.is(wanted) : read.size() == 1 && read[0].is(wanted);
    }

    std::string reduced(const std::string& rows) const {
        return text_of("$reduced=Reduce",
                       mode_ == to::bag::sum    ? "Sum("
                       : mode_ == to::bag::mean ? "Mean("
                                                : "Max(",
                       rows, ",..)");
    }
    bool reduces_rows(bool keeps) {
        node_reader reduce(*t_.producer(c_["reduced"]), t_);
        return reduce.flag("keepdims", true) == keeps &&
               (reduce.has_input(1) ? is("0", reduce.own().inputs[1]) : reduce.get("axes", integers{}) == integers{0});
    }

    /// TorchScript's: a loop that counts, and gives a row each time.
    bool is_scanned() {
        const auto part = [](const char* x) {
            return text_of("Slice(", x, ",Unsqueeze(Gather($offsets,$i),..),Unsqueeze(Gather($ends,$i),..),0)");
        };
        const std::string rows = text_of("Gather<axis=0>($table,", part("$indices"), ')');
        c_["i"] = body_.inputs[0].name;
        const std::string& go_on = body_.outputs[0].name;
        return body_.outputs.size() == 2 && n_.has_input(0) && (is("Cast(1)", go_on) || is("1", go_on)) &&
               (is(reduced(rows), body_.outputs[1].name) ||
                is(reduced(text_of("Mul(", rows, ",Unsqueeze(", part("$weights"), ",..))")), body_.outputs[1].name)) &&
               reduces_rows(false) && is("Slice($offsets,1,9223372036854775807,..)", c_["ends"]) &&
               holds(n_[0], at("ends").traced.extent(0)) &&
               at("ends").traced.extent(0).is(to::max(at("offsets").traced.extent(0) - 1, 0)) &&
               (!n_.has_input(1) || number_of(t_, n_.own().inputs[1]) == 1);
    }

    /// The dynamo exporter's: a counter and a sequence are carried, and the rows are gathered and weighted before it.
    bool is_sequence() {
        c_["i"] = body_.inputs[2].name;
        c_["sequence"] = body_.inputs[3].name;
        const std::vector<std::string>& outputs = n_.own().outputs;
        const node* empty = t_.producer(n_.own().inputs[3]);
        if (outputs.size() != 2 || n_.has_input(0) || !is("0", n_.own().inputs[2]) || empty == nullptr ||
            empty->operation != "SequenceEmpty" || !t_.readers(outputs[0]).empty() ||
            t_.readers(outputs[1]) != std::vector<std::string>{"ConcatFromSequence"} ||
            !is("Less(Add($i,1),$count)", body_.outputs[0].name) || !is("Add($i,1)", body_.outputs[1].name) ||
            !is("SequenceInsert($sequence,If($is_empty,$zeros,$row))", body_.outputs[2].name) ||
            !is_filled_with("0", c_["zeros"]) || !(takes_slices() || skips_padding()) || !reduces_rows(true))
            return false;
        const std::string weighted = "Mul(Gather<axis=0>($table,$indices),$factors)";
        if (!is(weighted, c_["rows"]) && !is(text_of("Cast(", weighted, ')'), c_["rows"])) return false;
        const to::extent bags = at("offsets").traced.extent(0) - 1;
        return holds(at("count"), bags) &&
               (is_filled_with("1", c_["factors"]) || is("Unsqueeze($weights,..)", c_["factors"]));
    }

    bool is_filled_with(const std::string& number, std::string name) {
        for (captures c; matches(t_, "Unsqueeze($x,..)", name, c) || matches(t_, "Expand($x,_)", name, c); c.clear())
            name = c["x"];
        if (is(number, name)) return true;
        const shared_array known = t_.made.constant(original_of(t_, name));
        for (std::int64_t i = 0; known != nullptr && i < known->size(); ++i)
            if (known->at<double>(i) != std::stod(number)) return false;
        return known != nullptr;
    }

    /// It has the last bag run to the end of the indices, which is where PyTorch wants the last offset.
    bool takes_slices() {
        const std::string start = "Slice($offsets,Reshape($i,_),Add(Reshape($i,_),1))";
        const std::string end = "Slice($offsets,Add(Reshape($i,_),1),Add(Reshape($i,_),2))";
        const std::string rows = text_of("Slice($rows,", start, ',', end, ')');
        const std::string left = text_of("Sub(_,", start, ')');
        const std::string sum = text_of("ReduceSum(", rows, ",0)");
        const std::string mean = text_of("Div(", sum, ",Cast(", left, "))");
        const std::string last_mean = text_of("If(Greater(", left, ",0),", mean, ',', sum, ')');
        return is(text_of("Equal(", start, ',', end, ')'), c_["is_empty"]) &&
               (is(reduced(rows), c_["row"]) ||
                is(reduced(text_of("If(Equal($i,_),Slice($rows,", start, ",_),", rows, ')')), c_["row"]) ||
                is(text_of("If(Equal($i,_),", last_mean, ',', reduced(rows), ')'), c_["row"]));
    }

    /// An inner loop lists the places of a bag that do not hold the padding row.
    bool skips_padding() {
        if (!is("Equal(Size($places),0)", c_["is_empty"]) || !is(reduced("Gather<axis=0>($rows,$places)"), c_["row"]))
            return false;
        const node* inner = t_.producer(c_["places"]);
        if (inner == nullptr || inner->operation != "Loop" || inner->inputs.size() != 4 || inner->outputs.size() != 2)
            return false;
        const model& body = *node_reader(*inner, t_).get<shared_graph>("body");
        if (body.inputs.size() != 4 || body.outputs.size() != 3) return false;
        const int list = inner->outputs[0] == c_["places"] ? 0 : 1;
        c_["list"] = body.inputs[2 + list].name;
        c_["j"] = body.inputs[3 - list].name;
        const std::string index = "Gather($indices,$j)";
        const auto skips = [&](const std::string& row) {
            return is(text_of("If(Not(Equal(", row, ",$padding)),Concat($list,Reshape($j,_)),$list)"),
                      body.outputs[1 + list].name);
        };
        return is("Gather($offsets,$i)", inner->inputs[3 - list]) && is("Add($j,1)", body.outputs[2 - list].name) &&
               is("Less(Add($j,1),Gather($offsets,Add($i,1)))", body.outputs[0].name) &&
               (skips(index) || skips(text_of("If(Less(", index, ",0),_,", index, ')')));
    }

    term bags() {
        for (int i = 0; i < n_.input_count(); ++i)
            if (n_.has_input(i)) n_[i];
        to::bag_options chosen{mode_, true};
        members given{{"mode", text_of("to::bag::", to::name_of(mode_))}};
        const term indices = at("indices");
        term offsets = at("offsets");
        if (is("Concat($starts,$size)", c_["offsets"]) && holds(at("size"), indices.traced.extent(0))) {
            offsets = at("starts");
            chosen.include_last_offset = false;
        } else {
            given.emplace_back("include_last_offset", "true");
        }
        if (c_.contains("padding")) {
            const std::optional<double> row = number_of(t_, c_["padding"]);
            require(row.has_value(), only_bags);
            given.emplace_back("padding_index", spelled(*(chosen.padding_index = static_cast<std::int64_t>(*row))));
        }
        for (const char* each : {"table", "indices", "offsets"})
            t_.made.operands[n_.own().outputs.back()].push_back(c_[each]);
        const term made = c_.contains("weights")
                              ? TO(embedding_bag, at("table"), indices, offsets, at("weights"), options(chosen, given))
                              : TO(embedding_bag, at("table"), indices, offsets, options(chosen, given));
        return c_.contains("rows") ? converted(made, type_of(at("rows"))) : made;
    }

    node_reader& n_;
    translator& t_;
    const model& body_;
    captures c_;
    to::bag mode_ = to::bag::sum;
};

const parser loop({"Loop"}, [](node_reader& n) { return bag_loop(n).results(); });

// A sequence is held as what its rows will be joined to.
const parser sequence({"ConcatFromSequence", "SequenceEmpty"}, [](node_reader& n) -> terms {
    if (n.is("SequenceEmpty")) {
        n.ignore("dtype");
        const auto is_loop = [](const std::string& reader) { return reader == "Loop"; };
        require(n.wants(0) && std::ranges::all_of(n.around().readers(n.own().outputs[0]), is_loop), only_bags);
        return {number(to::dtype::i64, 0)};
    }
    const node* producer = n.has_input(0) ? n.around().producer(n.own().inputs[0]) : nullptr;
    require(producer != nullptr && producer->operation == "Loop" && n.integer("axis", 0) == 0 && !n.flag("new_axis"),
            only_bags);
    return {n[0]};
});

} // namespace
} // namespace importer
