// Operators that read a shape, or give the same elements another one.
#include "../parser.hpp"

#include <algorithm>

namespace importer {
namespace {

const parser shape({"Shape"}, [](node_reader& n) -> terms {
    const term all = TO(shape_of, n[0]);
    if (!n.has("start") && !n.has("end")) return {all};
    return {TO(slice, all, 0, n.integer("start", 0), n.integer("end", rank_of(n[0])))};
});

const parser size({"Size"}, [](node_reader& n) -> terms { return {as_term(product(n.extents(n[0])))}; });

/// The dims as a braced list. In a list, a symbolic dim that turns out to be 0 stays 0, whereas ONNX copies the input's
/// extent. That makes no difference to a dim that is a factor of the input's size, but in the extents of an empty
/// result.
std::optional<lengths> listed_dims(node_reader& n, bool allow_zero) {
    if (!n.has_input(1)) return fixed(n.get<integers>("shape"));
    auto dims = rank_of(n[1]) == 1 ? n.named_contents(1) : std::nullopt;
    const to::shape x = n[0].traced.shape();
    for (int k = 0; dims && k < std::min<std::int64_t>(std::ssize(*dims), x.rank()); ++k) {
        length& each = (*dims)[k];
        if (allow_zero || each.traced.is_static() || !each.traced.bounds().contains(0)) continue;
        const to::position extents = x.extents();
        const auto is_factor = [&](const to::extent& whole) {
            return whole.is(each.traced) || (whole % each.traced).is(0);
        };
        if (!is_factor(x.size()) && std::ranges::none_of(extents, is_factor))
            each = TO(select, each, each, n.extent(n[0], k));
    }
    return dims;
}

const parser reshape({"Reshape"}, [](node_reader& n) -> terms {
    const bool allow_zero = n.flag("allowzero");
    const auto with = [&](const auto& dims) {
        if (!allow_zero) return TO(reshape, n[0], dims);
        return TO(reshape, n[0], dims, options<to::reshape_options>({true}, {{"allow_zero", "true"}}));
    };
    if (const auto dims = listed_dims(n, allow_zero)) return {with(*dims)};
    n.count(1);
    return {with(n[1])};
});

const parser flatten({"Flatten"}, [](node_reader& n) -> terms { return {TO(flatten, n[0], n.integer("axis", 1))}; });

const parser squeeze({"Squeeze"}, [](node_reader& n) -> terms {
    if (const auto axes = n.attribute_or_input("axes", 1); axes && (!axes->empty() || n.has_input(1)))
        return {without_axes(n[0], *axes)};
    integers ones;
    for (int k = 0; k < rank_of(n[0]); ++k) {
        const to::extent each = n[0].traced.extent(k);
        require(each.is_static() || !each.bounds().contains(1),
                "with no axes, the result's rank depends on whether axis ", k, " has extent 1; fix it with --dim");
        if (each.is(1)) ones.push_back(k);
    }
    return {without_axes(n[0], ones)};
});

const parser unsqueeze({"Unsqueeze"}, [](node_reader& n) -> terms {
    const auto axes = n.attribute_or_input("axes", 1);
    require(axes.has_value(), "it has no axes");
    return {axes->empty() ? n[0] : TO(unsqueeze, n[0], *axes)};
});

const parser transpose({"Transpose"}, [](node_reader& n) -> terms {
    return {n.has("perm") ? TO(transpose, n[0], n.get<integers>("perm")) : TO(transpose, n[0])};
});

const parser expand({"Expand"}, [](node_reader& n) -> terms {
    if (const auto dims = n.named_contents(1)) return {TO(expand, n[0], integer_list(*dims))};
    return {TO(expand, n[0], n[1])};
});

const parser tile({"Tile"}, [](node_reader& n) -> terms {
    require(n.count(1) == rank_of(n[0]), "it needs one repeat for each of the ", rank_of(n[0]), " axes");
    return {TO(tile, n[0], integer_list(n.dims(1)))};
});

const parser blocks({"DepthToSpace", "SpaceToDepth"}, [](node_reader& n) -> terms {
    require(rank_of(n[0]) == 4, "the input must have rank 4");
    const length block = fixed(n.get<std::int64_t>("blocksize"));
    require(block.traced.detail.symbol > 0, "the blocksize must be positive");
    const bool depth_last = n.choice("mode", {"DCR", "CRD"}) == "DCR";
    const lengths in = n.extents(n[0]);
    if (n.is("SpaceToDepth")) {
        const length height = in[2] / block;
        const length width = in[3] / block;
        const term x = TO(with_extents, n[0], lengths{in[0], in[1], height * block, width * block});
        const term moved = TO(transpose, reshaped(x, {in[0], in[1], height, block, width, block}),
                              depth_last ? integers{0, 3, 5, 1, 2, 4} : integers{0, 1, 3, 5, 2, 4});
        return {reshaped(moved, {in[0], in[1] * block * block, height, width})};
    }
    const length depth = in[1] / (block * block);
    const term moved =
        depth_last
            ? TO(transpose, reshaped(n[0], {in[0], block, block, depth, in[2], in[3]}), integers{0, 3, 4, 1, 5, 2})
            : TO(transpose, reshaped(n[0], {in[0], depth, block, block, in[2], in[3]}), integers{0, 1, 4, 2, 5, 3});
    return {reshaped(moved, {in[0], depth, in[2] * block, in[3] * block})};
});

} // namespace
} // namespace importer
