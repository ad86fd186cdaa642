// Batch normalisation after a convolution, GELU, and attention.
#include "fuse.hpp"

#include "parser.hpp"
#include "pattern.hpp"

#include <algorithm>

namespace importer {

namespace {

/// Whether only the next node of a run reads a tensor, which may be a copy.
bool is_private(translator& t, std::string name, std::size_t most_readers = 1) {
    for (; t.readers(name).size() <= most_readers; name = t.producer(name)->inputs[0])
        if (original_of(t, name) == name) return true;
    return false;
}

bool fold_batch_norm(translator& t, const node& norm) {
    function& f = t.made;
    const node* producer = norm.inputs.size() == 5 ? t.producer(norm.inputs[0]) : nullptr;
    if (producer == nullptr || norm.outputs.size() != 1 || !is_private(t, norm.inputs[0])) return false;
    node_reader n(norm, t);
    node_reader conv(*producer, t);
    const bool is_transposed = conv.is("ConvTranspose") && conv.integer("group", 1) == 1;
    if ((!conv.is("Conv") && !is_transposed) || n.flag("training_mode") || type_of(n[0]) != to::dtype::f32)
        return false;
    for (const term& each : {conv[1], n[1], n[2], n[3], n[4]})
        if (!f.constants().origin_of(each.traced.detail.id).is_constant || type_of(each) != to::dtype::f32)
            return false;

    const term factor = n.let("factor", n[1] / TO(sqrt, n[4] + n.real("epsilon", 1e-5F)));
    node folded = *producer;
    folded.inputs = {producer->inputs[0], text_of(norm.outputs[0], " (weights)"), text_of(norm.outputs[0], " (bias)")};
    folded.outputs = norm.outputs;
    f.define(folded.inputs[1], conv[1] * along(n, factor, is_transposed ? 1 : 0, rank_of(conv[1])));
    f.define(folded.inputs[2], (conv.has_input(2) ? conv[2] - n[3] : -n[3]) * factor + n[2]);
    t.parse(folded);
    return true;
}

std::optional<term> gelu_of(translator& t, const std::string& name) {
    for (const char* gate : {"Add($erf=Erf(Div($x,1.4142135)),1)", "Add($erf=Erf(Mul($x,0.70710678)),1)"}) {
        for (const std::string& formula :
             {text_of("Mul(Mul($x,", gate, "),0.5)"), text_of("Mul(Mul($x,0.5),", gate, ')'),
              text_of("Mul(Mul(", gate, ",0.5),$x)")}) {
            if (captures c;
                matches(t, formula, name, c) && t.made.has(c["x"]) && to::is_floating(type_of(t.made.at(c["x"]))))
                return TO(gelu, t.made.at(c["x"]));
        }
    }
    return std::nullopt;
}

/// Takes any factors that are numbers off a tensor, and multiplies `scale` by them.
std::string without_factors(translator& t, std::string name, double& scale) {
    for (captures c;; c.clear()) {
        const bool divides = matches(t, "Div($x,$by)", name, c);
        if (!divides && !matches(t, "Mul($x,$by)", name, c)) break;
        if (!divides && !number_of(t, c["by"])) std::swap(c["x"], c["by"]);
        const std::optional<double> by = number_of(t, c["by"]);
        if (!by || !std::isnormal(*by) || t.made.at(c["x"]).traced.shape() != t.made.at(name).traced.shape()) break;
        scale = divides ? scale / *by : scale * *by;
        name = c["x"];
    }
    return name;
}

/// Keys or values before each of their heads is repeated for a group of query heads.
term ungrouped(translator& t, const std::string& name) {
    const term& all = t.made.at(name);
    captures c;
    if (rank_of(all) != 4 || !matches(t, "Reshape($spread=Expand($one=Unsqueeze($x,..),_),_)", name, c)) return all;
    const to::shape x = t.made.at(c["x"]).traced.shape();
    const to::shape spread = t.made.at(c["spread"]).traced.shape();
    const auto is = [&](const to::shape& s, const to::position& extents) { return s == to::shape(x.dtype(), extents); };
    const bool repeats = x.rank() == 4 && is(t.made.at(c["one"]).traced.shape(), {x[0], x[1], 1, x[2], x[3]}) &&
                         is(spread, {x[0], x[1], spread[2], x[2], x[3]}) &&
                         is(all.traced.shape(), {x[0], x[1] * spread[2], x[2], x[3]});
    return repeats ? t.made.at(c["x"]) : all;
}

/// The keys of a product's right operand.
term keys_of(translator& t, const std::string& name) {
    const int rank = rank_of(t.made.at(name));
    const integers swapped = chained(axes_between(0, rank - 2), {rank - 1, rank - 2});
    if (captures c; matches(t, "$turned=Transpose($keys)", name, c) &&
                    node_reader(*t.producer(c["turned"]), t).get("perm", integers{}) == swapped)
        return ungrouped(t, c["keys"]);
    return TO(transpose, t.made.at(name), swapped);
}

std::optional<term> attention_of(translator& t, const node& last) {
    function& f = t.made;
    captures c;
    const bool is_guarded = matches(t, "Where(IsNaN($weights),0,$weights=Softmax($biased))", last.inputs[0], c);
    if (!is_guarded && !matches(t, "$weights=Softmax($biased)", last.inputs[0], c)) return std::nullopt;
    const to::shape weights = f.at(c["weights"]).traced.shape();
    node_reader softmax(*t.producer(c["weights"]), t);
    if (!is_private(t, last.inputs[0]) || !is_private(t, c["weights"], is_guarded ? 2 : 1) || weights.rank() < 3 ||
        softmax.axis(softmax.integer("axis", softmax.opset() < 13 ? 1 : -1), weights.rank()) != weights.rank() - 1)
        return std::nullopt;

    double scale = 1;
    const auto is_product = [&](const std::string& name) {
        scale = 1;
        return matches(t, "$scores=MatMul($q,$k)", without_factors(t, name, scale), c);
    };
    std::optional<term> mask;
    if (!is_product(c["biased"])) {
        if (!matches(t, "Add($a,$b)", c["biased"], c)) return std::nullopt;
        if (!is_product(c["a"]) && !is_product((std::swap(c["a"], c["b"]), c["a"]))) return std::nullopt;
        mask = f.at(c["b"]);
    }
    const term q = f.at(without_factors(t, c["q"], scale));
    const std::string turned_keys = without_factors(t, c["k"], scale);
    // Nothing may be broadcast but the mask.
    for (const term& each : {q, f.at(turned_keys), f.at(last.inputs[1])})
        for (int k = 0; k < weights.rank() - 2; ++k)
            if (rank_of(each) != weights.rank() || !each.traced.extent(k).is(weights[k])) return std::nullopt;
    for (const int k : {-2, -1})
        if (const to::extent own = f.at(c["scores"]).traced.extent(k); own.is_static() && !own.is(weights[k]))
            return std::nullopt;
    const term k = keys_of(t, turned_keys);
    const term v = ungrouped(t, last.inputs[1]);
    if (!k.traced.extent(-3).is(v.traced.extent(-3))) return std::nullopt;
    const auto chosen = options<to::attention_options>({.scale = scale}, {{"scale", spelled(scale)}});
    return mask ? TO(attention, q, k, v, *mask, chosen) : TO(attention, q, k, v, chosen);
}

} // namespace

bool fuse(translator& t, const node& last) {
    if (!last.domain.empty() || last.outputs.empty() ||
        !std::ranges::all_of(last.inputs, [&](const std::string& name) { return t.made.has(name); }))
        return false;
    if (last.operation == "BatchNormalization") return fold_batch_norm(t, last);
    const std::optional<term> fused = last.operation == "Mul"      ? gelu_of(t, last.outputs[0])
                                      : last.operation == "MatMul" ? attention_of(t, last)
                                                                   : std::nullopt;
    // A constant of a higher rank would have broadcast the result.
    const int rank = fused ? std::max(rank_of(t.made.at(last.inputs[0])), rank_of(t.made.at(last.inputs[1]))) : 0;
    if (!fused || rank_of(*fused) != rank) return false;
    t.made.define(last.outputs[0], *fused);
    return true;
}

} // namespace importer
