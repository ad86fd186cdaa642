// The example's language model, tiny and with random weights, against plain loops.
#include "../../examples/llm/decoder.hpp"

#include <support/tensors.hpp>
#include <tensorops/any_view.hpp>

#include <algorithm>
#include <map>

namespace {

constexpr llm::sizes tiny{.layers = 2, .heads = 4, .key_heads = 2, .head = 8, .context = 16, .rope_base = 100};
constexpr std::int64_t width = 32, hidden = 64, vocabulary = 50;

using row = std::vector<double>;

/// Each weight is a whole number of steps from -8 to 7, and each 32 start with -8. So 4 bits hold them exactly.
class random_weights {
public:
    to::any_view operator[](const std::string& name) const {
        const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
        const std::int64_t rows = has("norm")                 ? 1
                                  : has("embed")              ? vocabulary
                                  : has("gate") || has("up_") ? hidden
                                  : has("k_") || has("v_")    ? width / 2
                                                              : width;
        auto [place, is_new] =
            all_.try_emplace(name, test::random<stored>({rows, has("down") ? hidden : width}, all_.size() + 1, -7, 7));
        stored& w = place->second;
        for (std::int64_t i = 0; is_new && i < w.size(); ++i)
            w.data()[i] = (i % 32 == 0 ? -8 : std::round(float{w.data()[i]})) / (rows == 1 ? 4 : 32);
        return rows == 1 ? to::any_view(w[0]) : to::any_view(w);
    }
    row times(const std::string& name, const row& x) const {
        const stored& w = all_.at(name + ".weight");
        row y(w.extent(0));
        for (std::int64_t i = 0; i < w.size(); ++i) y[i / w.extent(1)] += w.data()[i] * x[i % w.extent(1)];
        return y;
    }
    row normed(const std::string& name, row x) const {
        double squares = 0;
        for (const double each : x) squares += each * each;
        for (std::int64_t i = 0; i < width; ++i)
            x[i] *= all_.at(name + ".weight")(0, i) / std::sqrt(squares / width + 1e-5);
        return x;
    }
    row embedding(std::int64_t id) const { return test::elements(all_.at("model.embed_tokens.weight")[id]); }

private:
    using stored = test::matrix<to::bfloat16>;
    mutable std::map<std::string, stored> all_;
};

row turned(const row& x, std::size_t place) {
    row y(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double angle = static_cast<double>(place) / std::pow(tiny.rope_base, static_cast<double>(i % 4) / 4);
        y[i] = x[i] * std::cos(angle) + (i % 8 < 4 ? -1 : 1) * x[i ^ 4] * std::sin(angle);
    }
    return y;
}

row attended(const row& query, const std::vector<row>& keys, const std::vector<row>& values) {
    row mixed(width);
    for (std::size_t i = 0; i < width; ++i) {
        double total = 0;
        for (std::size_t key = 0; key < keys.size(); ++key) {
            double score = 0;
            for (std::size_t d = 0; d < 8; ++d)
                score += query[i / 8 * 8 + d] * keys[key][i / 16 * 8 + d] / std::sqrt(8.0);
            total += std::exp(score);
            mixed[i] += std::exp(score) * values[key][i / 16 * 8 + i % 8];
        }
        mixed[i] /= total;
    }
    return mixed;
}

/// The logits after the last token.
row by_definition(const random_weights& w, const std::vector<std::int64_t>& ids) {
    std::vector<row> keys[tiny.layers];
    std::vector<row> values[tiny.layers];
    row x;
    const auto add = [&](const row& y) { std::ranges::transform(x, y, x.begin(), std::plus{}); };
    for (std::size_t place = 0; place < ids.size(); ++place) {
        x = w.embedding(ids[place]);
        for (int i = 0; i < tiny.layers; ++i) {
            const std::string layer = "model.layers." + std::to_string(i);
            row y = w.normed(layer + ".input_layernorm", x);
            keys[i].push_back(turned(w.times(layer + ".self_attn.k_proj", y), place));
            values[i].push_back(w.times(layer + ".self_attn.v_proj", y));
            add(w.times(layer + ".self_attn.o_proj",
                        attended(turned(w.times(layer + ".self_attn.q_proj", y), place), keys[i], values[i])));
            y = w.normed(layer + ".post_attention_layernorm", x);
            row gated = w.times(layer + ".mlp.gate_proj", y);
            std::ranges::transform(gated, w.times(layer + ".mlp.up_proj", y), gated.begin(),
                                   [](double g, double up) { return g / (1 + std::exp(-g)) * up; });
            add(w.times(layer + ".mlp.down_proj", gated));
        }
    }
    return w.times("model.embed_tokens", w.normed("model.norm", x));
}

} // namespace

TEST_CASE("a decoder of 4-bit weights gives the logits of its definition, after a prompt and token by token") {
    const random_weights weights;
    llm::decoder<tiny, llm::format::int4> model(to::host{}, weights);
    std::vector<std::int64_t> ids{3, 41, 7, 7, 19, 0};
    llm::matrix logits = model(ids, 0);
    for (int step = 0; step < 4; ++step) {
        const row wanted = by_definition(weights, ids);
        test::check_near(logits, wanted, 1e-5);
        ids.push_back(to::run(to::host{}, llm::sample, logits, 5, 1.0F, 0.0F)(0, 0));
        CHECK(ids.back() == std::ranges::max_element(wanted) - wanted.begin());
        logits = model({ids.back()}, std::ssize(ids) - 1);
    }
}
