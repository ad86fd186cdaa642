// A Llama-style language model with a KV cache, on packed or quantised weights.
#pragma once

#include <tensorops/tensorops.hpp>

#include <climits>
#include <cmath>
#include <string>
#include <vector>

namespace llm {

namespace to = tensorops;
using to::dyn, to::value;
using matrix = to::tensor<float, dyn, dyn>;

struct sizes {
    int layers, heads, key_heads, head, context;
    double rope_base;
};
inline constexpr sizes smol_lm2_135m{
    .layers = 30, .heads = 9, .key_heads = 3, .head = 64, .context = 2048, .rope_base = 100000};

/// The last two also round the activations to 8 bits, and have one scale for a row of weights in place of one for 32.
enum class format : std::uint8_t { f32, bf16, int8, int4, int8_rounded, int4_rounded };

/// Integers of so many bits, and their scales. Each block's largest weight becomes the lowest integer.
template <int Bits, bool ByRow>
inline constexpr auto quantize = [](value w) {
    constexpr int lowest = -(1 << (Bits - 1));
    const value blocks = reshape(to::convert<float>(w), {w.extent(0), -1, ByRow ? w.extent(1) : to::extent(32)});
    const value extreme = gather_elements(blocks, argmax(abs(blocks), -1), -1);
    const value scales = where(extreme == 0, 1.0F, extreme / lowest);
    value codes = reshape(min(to::quantize_linear<std::int8_t>(blocks, scales), -lowest - 1), {w.extent(0), -1});
    if (Bits == 4)
        codes = to::convert<std::uint8_t>(bitwise_and(slice(codes, 1, 0, INT_MAX, 2), 15) +
                                          slice(codes, 1, 1, INT_MAX, 2) * 16);
    return std::tuple{codes, ByRow ? reshape(scales, {-1}) : squeeze(scales, -1)};
};

using quantized = std::tuple<value, value>;
constexpr value integers(value codes) {
    return codes.dtype() == to::dtype::u8 ? to::unpack_4bit<std::int8_t>(codes) : codes;
}
constexpr value weights_of(value w) { return w; }
constexpr value weights_of(const quantized& w) {
    const auto& [codes, scales] = w;
    return dequantize_linear(integers(codes), scales,
                             {.axis = scales.rank() - 1, .block_size = scales.rank() == 2 ? 32 : 0});
}

constexpr value linear(value x, value w) { return matmul(x, transpose(w)); }
constexpr value linear(value x, const quantized& w) {
    const auto& [codes, scales] = w;
    if (scales.rank() == 2) return linear(x, weights_of(w));
    const value step = max(reduce_max(abs(x), -1), 1e-30F) / 127;
    return linear(to::quantize_linear<std::int8_t>(x, step), integers(codes)) * step * scales;
}

/// The tokens of `x` are the last of `length`. It gives the new `x`, and the caches with their keys and values added.
template <sizes Sizes>
inline constexpr auto layer =
    [](value x, value keys, value values, value length, value cos, value sin, const auto& weights) {
        const auto& [norms, w] = weights;
        const auto& [query, key, val, out, gate, up, down] = w;
        const value places = iota(slice(x, 1, 0, 1), 0) + (length - x.extent(0));
        const auto by_head = [](value y) { return transpose(reshape(y, {0, -1, Sizes.head}), {1, 0, 2}); };
        const auto turned = [&](value y, int heads) {
            return by_head(rotary_embedding(y, cos, sin, squeeze(places, 1), {.num_heads = heads}));
        };
        const auto append = [&](value cache, value rows) {
            return scatter_elements(cache, broadcast_like(places, rows), rows, 1);
        };

        value normed = rms_norm(x, norms[0]);
        keys = append(keys, turned(linear(normed, key), Sizes.key_heads));
        values = append(values, by_head(linear(normed, val)));
        const value mixed = attention(turned(linear(normed, query), Sizes.heads), slice(keys, 1, 0, length),
                                      slice(values, 1, 0, length), {.causal = true});
        x = x + linear(reshape(transpose(mixed, {1, 0, 2}), {0, -1}), out);
        normed = rms_norm(x, norms[1]);
        return std::tuple{x + linear(silu(linear(normed, gate)) * linear(normed, up), down), keys, values};
    };

inline constexpr auto embed = [](const auto& table, value ids) {
    return to::convert<float>(gather(weights_of(table), ids));
};
inline constexpr auto head = [](value x, value norm, const auto& table) { return linear(rms_norm(x, norm), table); };

/// One of the `k` likeliest tokens, for a `chance` that is uniform from 0 to 1.
inline constexpr auto sample = [](value logits, value k, value temperature, value chance) {
    const auto [best, ids] = top_k(logits, k);
    return gather_elements(ids, min(reduce_sum(cumsum(softmax(best / temperature, -1), -1) < chance, -1), k - 1), -1);
};

template <sizes Sizes, format Format>
class decoder {
    using stored = to::view<const to::bfloat16, dyn, dyn>;
    using norm = to::view<const to::bfloat16, dyn>;
    using cache = to::tensor<float, Sizes.key_heads, Sizes.context, Sizes.head>;

    static auto load(const to::host& on, stored w) {
        if constexpr (Format == format::f32)
            return to::prepack(on, to::run(on, [](value x) { return to::convert<float>(x); }, w), {.transposed = true});
        else if constexpr (Format == format::bf16)
            return to::prepack(on, w, {.transposed = true});
        else
            return to::run(on, quantize < Format == format::int8 || Format == format::int8_rounded ? 8 : 4,
                           Format >= format::int8_rounded >, w);
    }
    using loaded = decltype(load({}, {}));

public:
    /// `file[name]` gives an `any_view` of bfloat16. The file must outlive this.
    decoder(const to::host& on, const auto& file)
        : on_(on), table_(load(on, file["model.embed_tokens.weight"].template as<stored>())),
          norm_(file["model.norm.weight"].template as<norm>()) {
        for (int i = 0; i < Sizes.layers; ++i) {
            const auto find = [&](const std::string& name) {
                return file["model.layers." + std::to_string(i) + "." + name + ".weight"];
            };
            const auto w = [&](const std::string& name) {
                return load(on, find(name + "_proj").template as<stored>());
            };
            layers_.emplace_back(std::array{find("input_layernorm").template as<norm>(),
                                            find("post_attention_layernorm").template as<norm>()},
                                 std::array{w("self_attn.q"), w("self_attn.k"), w("self_attn.v"), w("self_attn.o"),
                                            w("mlp.gate"), w("mlp.up"), w("mlp.down")});
        }
        for (int i = 0; i < cos_.size(); ++i) {
            const auto [place, pair] = std::div(i, Sizes.head / 2);
            const float angle = static_cast<float>(place) /
                                std::pow(float{Sizes.rope_base}, 2.0F * static_cast<float>(pair) / Sizes.head);
            cos_(place, pair) = std::cos(angle);
            sin_(place, pair) = std::sin(angle);
        }
    }

    /// Takes the tokens that follow the first `past`, and gives the logits after each of the last `wanted`.
    matrix operator()(const std::vector<std::int64_t>& ids, std::int64_t past, std::int64_t wanted = 1) {
        auto x = to::run(on_, embed, table_, ids);
        const std::int64_t length = past + x.extent(0);
        auto call = to::prepare(on_, layer<Sizes>, std::tie(x, keys_[0], values_[0]), x, keys_[0], values_[0], length,
                                cos_, sin_, layers_[0]);
        for (int i = 0; i < Sizes.layers; ++i)
            call(std::tie(x, keys_[i], values_[i]), x, keys_[i], values_[i], length, cos_, sin_, layers_[i]);
        return to::run(on_, head, to::view<const float, dyn, dyn>(&x(x.extent(0) - wanted, 0), {wanted, x.extent(1)}),
                       norm_, table_);
    }

private:
    to::host on_;
    loaded table_;
    norm norm_;
    std::vector<std::tuple<std::array<norm, 2>, std::array<loaded, 7>>> layers_;
    std::array<cache, Sizes.layers> keys_, values_;
    to::tensor<float, Sizes.context, Sizes.head / 2> cos_, sin_;
};

} // namespace llm
