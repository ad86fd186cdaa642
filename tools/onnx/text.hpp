// The text of the generated headers.
#pragma once

#include "emit.hpp"

namespace importer {

using parameters = std::vector<parameter>;

/// model.hpp, for the plain form.
std::string model_text(const function& f, const emit_options& options);
/// packed.hpp. `files` has the path of each weight, from their folder.
std::string packed_text(function& f, const std::map<std::string, std::string>& files, const emit_options& options);
/// portable.hpp and portable.cpp, which put the packed form behind functions that are not templates.
std::string portable_header_text(const function& f, const emit_options& options);
std::string portable_source_text(const function& f, const emit_options& options);

// What they share.

/// The identifiers that the outputs depend on.
std::set<std::string> find_used(const function& f);
/// "float, to::dyn, 384".
std::string template_arguments(const tensor_type& type);
void write_types(std::ostream& out, const function& f);
void write_function(std::ostream& out, const function& f);
void write_pass_to(std::ostream& out, const parameters& weights);
void write_entry_points(std::ostream& out);

template <class Spell>
std::string listed(const parameters& all, const char* separator, Spell spell) {
    std::vector<std::string> texts;
    texts.reserve(all.size());
    for (const parameter& each : all) texts.push_back(spell(each));
    return joined(texts, separator);
}

inline std::string identifier_of(const parameter& p) { return p.identifier; }

} // namespace importer
