// An ONNX model as plain data, so that only its reader depends on protobuf.
#pragma once

#include "array.hpp"

#include <map>
#include <memory>
#include <optional>
#include <variant>

namespace importer {

using shared_array = std::shared_ptr<const array>;

struct model;
/// A branch or the body of a loop. Its tensors have names that no others have, and its initializers are the model's.
using shared_graph = std::shared_ptr<const model>;

/// An attribute that nothing can use, with the reason.
struct unusable {
    std::string why;
};
using attribute =
    std::variant<unusable, std::int64_t, float, std::string, integers, std::vector<float>, shared_array, shared_graph>;

struct node {
    std::string name;
    std::string domain; // empty for the standard operators
    std::string operation;
    std::int64_t opset = 0;
    std::vector<std::string> inputs; // an optional one that is left out has an empty name
    std::vector<std::string> outputs;
    std::map<std::string, attribute> attributes;
    std::vector<std::string> captured = {}; // what its subgraphs read from outside
};

struct declared_dim {
    std::string name; // empty unless it is symbolic
    to::dim bounds;
};

/// An input or output of the graph. What the file leaves out is empty.
struct port {
    std::string name;
    std::optional<to::dtype> type;
    std::optional<std::vector<declared_dim>> dims;
    bool is_4bit = false;
};

struct model {
    std::vector<port> inputs; // also those that have an initializer
    std::vector<port> outputs;
    std::map<std::string, shared_array> initializers;
    std::vector<node> nodes;
    /// Inputs, outputs and initializers that tensorops cannot hold. They are reported with the unsupported nodes.
    std::vector<std::string> unsupported;
};

/// Reads a model, and the external weight files that lie inside its folder or that of the file that it links to.
/// Its local functions are inlined.
model read_model(const std::filesystem::path& path);

/// Its inputs, and what its subgraphs capture.
std::vector<std::string> reads_of(const node& n);

/// "node 'name' (Conv, opset 11)".
std::string describe(const node& n);

/// Orders the nodes so that each comes after those that it reads. A cycle, a missing tensor or a tensor that is
/// defined twice is refused.
void sort_nodes(model& m);

} // namespace importer
