// Scaled dot-product attention, and rotary position embeddings.
#include "../parser.hpp"

namespace importer {
namespace {

constexpr float hidden = -std::numeric_limits<float>::infinity();
enum attention_input : std::uint8_t { query, key, value, mask, past_key, past_value, valid_keys };

/// An input as [batch, heads, sequence, features].
term by_heads(node_reader& n, int i, const char* attribute) {
    const std::int64_t heads = n.integer(attribute, 0);
    if (rank_of(n[i]) == 4) return n[i];
    require(rank_of(n[i]) == 3 && heads > 0, "the inputs must have rank 4, or rank 3 with ", attribute);
    const lengths dims = n.extents(n[i]);
    return TO(transpose, reshaped(n[i], {dims[0], dims[1], fixed(heads), dims[2] / heads}), integers{0, 2, 1, 3});
}

/// `a` times `b`, where each head of `b` serves a group of heads of `a`. The group becomes rows, so `b` is not copied.
term grouped_product(node_reader& n, const term& a, const term& b) {
    const lengths dims = n.extents(a);
    const length heads = n.extent(b, 1);
    if (heads.traced.is(dims[1].traced)) return TO(matmul, a, b);
    const term rows = reshaped(a, {dims[0], heads, dims[1] / heads * dims[2], dims[3]});
    return reshaped(TO(matmul, rows, b), {dims[0], dims[1], dims[2], n.extent(b, 3)});
}

term with_mask(node_reader& n, const term& scores) {
    if (!n.has_input(mask)) return scores;
    term bias = type_of(n[mask]) == to::dtype::boolean ? TO(where, n[mask], 0.0F, hidden) : n[mask];
    // A mask may end before the keys do.
    const length missing = n.extent(scores, 3) - n.extent(n[mask], -1);
    require(missing.traced.bounds().max >= 0, "the mask is longer than the keys");
    if (!missing.traced.is(0)) {
        lengths pads(2 * static_cast<std::size_t>(rank_of(bias)), fixed(0));
        pads.back() = missing;
        bias = TO(pad, converted(bias, type_of(scores)), integer_list(pads), hidden);
    }
    return scores + converted(bias, type_of(scores));
}

/// Hides the keys that a query's position rules out.
term with_positions(node_reader& n, const term& scores, term biased, bool is_causal) {
    const term keys = TO(iota, scores, 3);
    term queries = TO(iota, scores, 2);
    const auto keep = [&](const term& condition) { biased = TO(where, condition, biased, hidden); };
    if (n.has_input(past_key)) queries = queries + as_term(n.extent(n[past_key], 2));
    if (n.has_input(valid_keys)) {
        require(!n.has_input(past_key), "nonpad_kv_seqlen cannot be combined with a past");
        const term valid = along(n, n[valid_keys], 0, 4);
        queries = queries + valid - as_term(n.extent(scores, 2));
        keep(keys < valid);
    }
    if (is_causal) keep(keys <= queries);
    if (n.integer("left_window_size", -1) >= 0) keep(queries - keys <= n.integer("left_window_size", -1));
    if (n.integer("right_window_size", -1) >= 0) keep(keys - queries <= n.integer("right_window_size", -1));
    return biased;
}

/// With the library's op, which stores no scores.
term attended(node_reader& n, const term& q, const term& k, const term& v) {
    // ONNX's first query sees the first new key, and the library's last one sees the last.
    const bool ends_together =
        n.flag("is_causal") && !n.has_input(valid_keys) &&
        (k.traced.extent(2) - (n.has_input(past_key) ? n[past_key].traced.extent(2) : to::extent(0)))
            .is(q.traced.extent(2));
    to::attention_options chosen{ends_together};
    members given{{"causal", spelled(ends_together)}};
    if (n.has("scale")) given.emplace_back("scale", spelled(*(chosen.scale = n.real("scale", 1))));
    const term none = zeros(to::dtype::f32, {fixed(1), fixed(1), n.extent(q, 2), n.extent(k, 2)});
    const term bias = with_positions(n, none, with_mask(n, none), n.flag("is_causal") && !ends_together);
    if (bias.text == none.text) return TO(attention, q, k, v, options(chosen, given));
    return TO(attention, q, k, v, n.let("bias", bias), options(chosen, given));
}

/// The result, and the scores at the step that the node shows.
terms attended_in_steps(node_reader& n, const term& q, const term& k, const term& v, bool is_wide) {
    const to::dtype type = type_of(q);
    const term scale = n.has("scale") ? number(to::dtype::f32, n.real("scale", 1))
                                      : TO(rsqrt, converted(as_term(n.extent(q, 3)), to::computed_as(type)));
    const term scores = n.let("scores", grouped_product(n, q, TO(transpose, k, integers{0, 1, 3, 2})) * scale);
    const float cap = n.real("softcap", 0);
    const term capped = cap > 0 ? TO(tanh, scores / cap) * cap : scores;
    const term biased = n.let("biased", with_positions(n, scores, with_mask(n, capped), n.flag("is_causal")));
    const term spread = converted(TO(softmax, is_wide ? converted(biased, to::dtype::f64) : biased, 3), type);
    // A query that may see no key gives zeros.
    const term weights = n.let("weights", TO(where, TO(reduce_max, biased, integers{3}) == hidden, 0, spread));
    return {grouped_product(n, weights, v),
            terms{scores, capped, biased, weights}[n.integer("qk_matmul_output_mode", 0)]};
}

const parser attention({"Attention"}, [](node_reader& n) -> terms {
    const auto cached = [&](int i, int past) {
        const term x = by_heads(n, i, "kv_num_heads");
        return n.has_input(past) ? TO(concat, terms{n[past], x}, 2) : x;
    };
    const term q = n.let("query", by_heads(n, query, "q_num_heads"));
    const term k = n.let("key", cached(key, past_key));
    const term v = n.let("value", cached(value, past_value));
    const std::int64_t shown = n.integer("qk_matmul_output_mode", 0);
    require(shown >= 0 && shown <= 3, "qk_matmul_output_mode must be 0 to 3");
    const bool is_wide = dtype_from_onnx(n.integer("softmax_precision", 1)) == to::dtype::f64;
    const terms found = n.real("softcap", 0) > 0 || is_wide || n.wants(3) ? attended_in_steps(n, q, k, v, is_wide)
                                                                          : terms{attended(n, q, k, v)};
    term y = converted(found[0], type_of(q));
    if (rank_of(n[query]) == 3)
        y = reshaped(TO(transpose, y, integers{0, 2, 1, 3}),
                     {n.extent(q, 0), n.extent(q, 2), n.extent(q, 1) * n.extent(v, 3)});
    return {y, k, v, found.back()};
});

const parser rotary({"RotaryEmbedding"}, [](node_reader& n) -> terms {
    const to::rotary_options given{n.flag("interleaved"), n.integer("rotary_embedding_dim", 0),
                                   n.integer("num_heads", 0)};
    const auto layout = options(given, {{"interleaved", spelled(given.interleaved)},
                                        {"rotary_embedding_dim", spelled(given.rotary_embedding_dim)},
                                        {"num_heads", spelled(given.num_heads)}});
    return {n.has_input(3) ? TO(rotary_embedding, n[0], n[1], n[2], n[3], layout)
                           : TO(rotary_embedding, n[0], n[1], n[2], layout)};
});

} // namespace
} // namespace importer
