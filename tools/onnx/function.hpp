// The function that is being generated: its parameters, its lines, and what is known of each tensor.
#pragma once

#include "code.hpp"
#include "model.hpp"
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
};

/// `const auto identifier = expression; // summary`
struct line {
    std::string identifier;
    std::string expression;
    std::string summary;
};

class function {
public:
    function() { graph_.has_parameters = true; }
    function(const function&) = delete;
    function& operator=(const function&) = delete;
    ~function() = default;

    std::vector<parameter> inputs, weights, outputs;
    /// Statements that check the inputs' extents, and name the symbolic ones.
    std::vector<std::string> preamble;
    std::vector<line> lines;
    /// For each result of a node, the tensors whose elements it reads.
    std::map<std::string, std::vector<std::string>> operands;

    void add_inputs(const std::vector<port>& ports);
    /// A literal if it is small, and otherwise a weight. A `learned` tensor of several floats is always a weight.
    void add_constant(const std::string& name, const shared_array& data, bool learned);
    void add_output(const port& declared);
    /// Gives a tensor of the model its line.
    void define(const std::string& name, const term& x);
    /// Gives a line to an intermediate result that is used more than once.
    term let(const std::string& hint, const term& x);

    bool has(const std::string& name) const { return tensors_.contains(name); }
    const term& at(const std::string& name) const { return tensors_.at(name); }
    bool is_weight(const std::string& name) const { return weight_names_.contains(name); }
    /// The inputs whose elements a tensor depends on.
    std::set<std::string> inputs_behind(const std::string& name) const;
    /// The elements of a tensor, or null unless they are known now.
    shared_array constant(const std::string& name);
    /// The elements of a small integer tensor, where each is a number or a symbolic dim of the model.
    std::optional<lengths> named_contents(const term& x);
    /// An extent, spelled as briefly as it can be.
    length extent_of(const term& x, std::int64_t axis) const;

    /// Refuses the node that is being parsed, if it broke a shape rule.
    void check() const;
    /// Lets the trace go on after a node has been refused.
    void forget_failure() { graph_.failure = {}; }

private:
    to::value add_argument(const tensor_type& type);
    std::optional<to::contents> contents_of(const term& x);
    std::optional<length> named(const to::extent& x) const;
    std::string summary_of(const to::value& x) const;

    to::detail::graph graph_;
    identifiers identifiers_;
    std::map<std::string, term> tensors_;
    std::map<std::string, shared_array> constants_;
    std::set<std::string> weight_names_;
    std::map<std::int64_t, std::string> dim_names_; // by symbol
};

} // namespace importer
