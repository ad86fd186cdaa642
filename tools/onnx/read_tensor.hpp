// A model's tensors as plain data.
#pragma once

#include "array.hpp"

#include <onnx/onnx_pb.h>

namespace importer {

/// Where external data may lie. In Hugging Face's cache, the model and its data are both links into another folder.
struct model_folders {
    std::filesystem::path named;    // of the path that was given, where locations start
    std::filesystem::path resolved; // of the file that it leads to
};

model_folders folders_of(const std::filesystem::path& model);

array read_tensor(const onnx::TensorProto& tensor, const model_folders& folders);
array read_sparse(const onnx::SparseTensorProto& sparse, const model_folders& folders);

} // namespace importer
