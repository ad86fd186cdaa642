// The function that is being generated: its parameters, its lines, and what is known of each tensor.
#pragma once

#include "code.hpp"
#include "evaluate.hpp"
#include "names.hpp"

namespace importer {

/// An element type with the bounds of each extent.
struct tensor_type {
    to::dtype element = to::dtype::f32;
    std::vector<to::dim> dims;
};

/// An input, weight or output.
struct parameter {
    std::string name; // in the model
    std::string identifier;
    tensor_type type;
    std::string summary; // such as "f32[batch, 384]"
    shared_array data;   // of a weight
    node_id traced = to::detail::no_node;
    bool is_packed = false;
};

/// `const auto identifier = expression; // summary`
struct line {
    std::string identifier;
    std::string expression;
    std::string summary;
    node_id traced = to::detail::no_node; // unless it is an extent
};

/// A symbolic dim, with the first input that has it.
struct named_dim {
    std::string identifier;
    std::string input;
    int axis = 0;
    to::dim bounds;
};

/// A model is written twice. In the plain form every weight is an argument as it is in the file. In the packed form,
/// whatever is constant is folded, and values that come from extents are spelled in the model's dims.
enum class form : std::uint8_t { plain, packed };

class function {
public:
    explicit function(form which) : is_packed(which == form::packed) { graph_.has_parameters = true; }
    function(const function&) = delete;
    function& operator=(const function&) = delete;
    ~function() = default;

    const bool is_packed;
    std::vector<parameter> inputs, weights, outputs;
    std::vector<named_dim> dims;
    /// Statements that check the inputs' extents, and name the symbolic ones.
    std::vector<std::string> preamble;
    std::vector<line> lines;
    /// For each result of a node, the tensors whose elements it reads.
    std::map<std::string, std::vector<std::string>> operands;
    /// The tensors of 4-bit integers. They are held as 8-bit ones.
    std::set<std::string> nibbles;

    void add_inputs(const std::vector<port>& ports);
    /// A literal if it is small, and otherwise a weight. A `learned` tensor of several floats is always a weight.
    void add_constant(const std::string& name, const shared_array& data, bool learned);
    void add_output(const port& declared);
    /// Gives a tensor of the model its line, which is a literal if it is small and depends on no weight.
    void define(const std::string& name, const term& x);
    /// Gives a line to an intermediate result that is used more than once.
    term let(const std::string& hint, const term& x);

    bool has(const std::string& name) const { return tensors_.contains(name); }
    const term& at(const std::string& name) const { return tensors_.at(name); }
    /// The inputs whose elements a tensor depends on.
    std::set<std::string> inputs_behind(const std::string& name) const;
    /// The dims that a small integer tensor is computed from, if it comes from nothing else.
    std::set<std::string> dims_behind(const std::string& name);
    /// The elements of a tensor, or null unless they are known now. Those that come from weights count only if
    /// `needed`.
    shared_array constant(const std::string& name, bool needed = false);
    /// The elements of a small integer tensor. In the plain form, they are left to the library where it can follow them
    /// and they are not all numbers or symbolic dims.
    std::optional<lengths> named_contents(const term& x);
    /// An extent in terms of the model's dims, unless it depends on elements. Its parts get lines.
    std::optional<length> spelled_out(const to::extent& x);
    /// An extent, spelled as briefly as it can be.
    length extent_of(const term& x, std::int64_t axis);
    tensor_type type_of_node(node_id id);

    to::detail::graph& trace() { return graph_; }
    evaluator& constants() { return evaluator_; }

    /// Refuses the node that is being parsed, if it broke a shape rule.
    void check() const;
    /// Lets the trace go on after a node has been refused.
    void forget_failure() { graph_.failure = {}; }

private:
    to::value add_argument(const tensor_type& type);
    term add_weight(const std::string& name, const shared_array& data);
    term unpacked_weight(const std::string& name, const array& data);
    node_id node_of(const term& x) { return to::detail::node_in(graph_, x.traced); }
    std::optional<to::contents> contents_of(const term& x);
    std::optional<lengths> spelled_out(const std::optional<to::contents>& all);
    shared_array small_constant(const term& x);
    std::optional<length> named(const to::extent& x) const;
    std::string summary_of(const to::value& x) const;

    to::detail::graph graph_;
    evaluator evaluator_{graph_};
    identifiers identifiers_;
    std::map<std::string, term> tensors_;
    std::map<std::string, shared_array> constants_;
    // By symbol: the dims as the code and the model call them, and the extents that have lines.
    std::map<std::int64_t, std::string> dim_names_, model_dims_, extent_lines_;
};

} // namespace importer
