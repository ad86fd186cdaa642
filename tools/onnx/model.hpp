// An ONNX model as plain data, so that only its reader depends on protobuf.
#pragma once

#include "array.hpp"

#include <map>
#include <memory>
#include <optional>
#include <variant>

namespace importer {

using shared_array = std::shared_ptr<const array>;

/// An attribute that nothing can use, such as a subgraph, with the reason.
struct unusable {
    std::string why;
};
using attribute = std::variant<unusable, std::int64_t, float, std::string, integers, std::vector<float>, shared_array>;

struct node {
    std::string name;
    std::string domain; // empty for the standard operators
    std::string operation;
    std::int64_t opset = 0;
    std::vector<std::string> inputs; // an optional one that is left out has an empty name
    std::vector<std::string> outputs;
    std::map<std::string, attribute> attributes;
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
model read_model(const std::filesystem::path& path);

/// "node 'name' (Conv, opset 11)".
std::string describe(const node& n);

/// Orders the nodes so that each comes after those that it reads. A cycle, a missing tensor or a tensor that is
/// defined twice is refused.
void sort_nodes(model& m);

} // namespace importer
