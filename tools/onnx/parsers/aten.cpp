// PyTorch's fallback operator, for embedding_bag.
#include "../parser.hpp"

#include <array>

namespace importer {
namespace {

to::bag mode_numbered(std::int64_t mode) {
    require(mode >= 0 && mode <= 2, "embedding_bag mode ", mode, " is not supported; only 0 (sum), 1 (mean), 2 (max)");
    return std::array{to::bag::sum, to::bag::mean, to::bag::max}.at(mode);
}

void screen_aten(node_reader& n) {
    const auto& name = n.get<std::string>("operator");
    require(name == "embedding_bag", "the ATen operator ", quote(name), " is not supported; only embedding_bag");
    mode_numbered(n.integer("mode", 0));
    // The last two affect only gradients.
    for (const char* each : {"overload_name", "scale_grad_by_freq", "sparse"}) n.ignore(each);
}

terms parse_aten(node_reader& n) {
    // Older exporters write the options as attributes, and newer ones pass all of PyTorch's arguments as inputs.
    const bool positional = n.input_count() > 4;
    const auto option = [&](const char* name, int i) -> std::optional<std::int64_t> {
        if (positional && n.has_input(i)) {
            require(n.constant(i).size() == 1 && !to::is_floating(n.constant(i).type), name, " must be one integer");
            return n.constant(i).at<std::int64_t>(0);
        }
        return n.has(name) ? std::optional(n.get<std::int64_t>(name)) : std::nullopt;
    };
    option("scale_grad_by_freq", 3);
    option("sparse", 5);
    const to::bag_options chosen{mode_numbered(option("mode", 4).value_or(0)),
                                 option("include_last_offset", 7).value_or(0) != 0, option("padding_idx", 8)};
    members given{{"mode", text_of("to::bag::", to::name_of(chosen.mode))}};
    if (chosen.include_last_offset) given.emplace_back("include_last_offset", "true");
    if (chosen.padding_index) given.emplace_back("padding_index", spelled(*chosen.padding_index));
    const auto bag = options(chosen, given);

    const int weights = positional ? 6 : 3;
    if (!n.has_input(2))
        return {n.has_input(weights) ? TO(embedding_bag, n[0], n[1], n[weights], bag)
                                     : TO(embedding_bag, n[0], n[1], bag)};
    require(to::is_integer(type_of(n[2])), "the offsets must be integers");
    const term offsets = rank_of(n[2]) == 0 ? reshaped(n[2], {fixed(1)}) : n[2];
    return {n.has_input(weights) ? TO(embedding_bag, n[0], n[1], offsets, n[weights], bag)
                                 : TO(embedding_bag, n[0], n[1], offsets, bag)};
}

const parser aten({"ATen"}, parse_aten, screen_aten);

} // namespace
} // namespace importer
