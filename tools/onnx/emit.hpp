// Writes a translated function as files.
#pragma once

#include "function.hpp"

namespace importer {

struct emit_options {
    std::string source; // the model's file name
    std::filesystem::path folder;
    std::string name_space = "model";
    bool with_main = false;
    bool is_portable = false;
};

/// Writes model.hpp, packed.hpp, weights/ and what the options add. None replaces a file until all are whole.
void emit(function& plain, function& packed, const emit_options& options);

} // namespace importer
