// Ranks documents against a query, from token ids and a word-embedding table. `--help` describes the files it takes.
#include <tensorops/npy.hpp>
#include <tensorops/tensorops.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {

namespace to = tensorops;
using to::dyn;
using to::value;

// The function.

constexpr float title_weight = 0.6F;
constexpr float body_weight = 0.4F;
constexpr float sharpness = 20;
constexpr float tiny = 1e-24F; // keeps a document with no tokens from dividing 0 by 0

constexpr auto embed = [](value table, value tokens, value offsets) {
    return to::embedding_bag(table, tokens, offsets, {.mode = to::bag::mean});
};
constexpr auto mix = [](value title, value body) { return to::scaled_sum({title_weight, body_weight}, {title, body}); };
constexpr auto normalise = [](value x) { return x * to::rsqrt(to::reduce_sum(x * x, {-1}) + tiny); };
constexpr auto similarity = [](value documents, value query) { return to::reduce_sum(documents * query, {-1}); };
constexpr auto share = [](value cosines) { return to::softmax(to::reshape(cosines, {-1}) * sharpness, 0); };

constexpr auto rank_documents = [](value table, value title, value title_offsets, value body, value body_offsets,
                                   value query, value query_offsets) {
    auto documents = normalise(mix(embed(table, title, title_offsets), embed(table, body, body_offsets)));
    return share(similarity(documents, normalise(embed(table, query, query_offsets))));
};

// Its inputs.

constexpr const char* usage = R"(Usage: demo [TABLE TITLES TITLE_OFFSETS BODIES BODY_OFFSETS QUERY] [--save SCORES]

Each is a .npy file. With no inputs, the documents are random.
  TABLE           float32 [vocabulary, width]: one embedding per token
  TITLES, BODIES  int32 or int64 [tokens]: the token ids of every document's field, end to end
  *_OFFSETS       int32 or int64 [documents]: where each document starts in them
  QUERY           int32 or int64 [tokens]
  SCORES          is written as float32 [documents]
)";

using matrix = to::tensor<float, dyn, dyn>;
using integers = to::tensor<std::int64_t, dyn>;

/// Texts as token ids, end to end, and where each text starts.
struct texts {
    integers tokens;
    integers offsets;
};

struct corpus {
    matrix table;
    texts titles;
    texts bodies;
    texts query;
};

integers load_integers(const std::string& path) {
    if (to::npy_shape(path).dtype() != to::dtype::i32) return to::load_npy<std::int64_t, dyn>(path);
    const auto narrow = to::load_npy<std::int32_t, dyn>(path);
    integers wide({narrow.size()});
    std::ranges::copy(narrow, wide.begin());
    return wide;
}

corpus load_corpus(const std::vector<std::string>& paths) {
    auto table = to::load_npy<float, dyn, dyn>(paths[0]);
    texts titles{load_integers(paths[1]), load_integers(paths[2])};
    texts bodies{load_integers(paths[3]), load_integers(paths[4])};
    texts query{load_integers(paths[5]), integers({1})};
    return {std::move(table), std::move(titles), std::move(bodies), std::move(query)};
}

corpus random_corpus() {
    constexpr int vocabulary = 4096;
    constexpr int documents = 20'000;
    std::mt19937 generator(1);
    const auto random_texts = [&](int count, int length) {
        texts made{integers({count * length}), integers({count})};
        std::ranges::generate(made.tokens, [&] { return generator() % vocabulary; });
        for (int text = 0; text < count; ++text) made.offsets(text) = text * length;
        return made;
    };
    corpus c{matrix({vocabulary, 384}), random_texts(documents, 4), random_texts(documents, 12), random_texts(1, 3)};
    std::normal_distribution<float> normal;
    std::ranges::generate(c.table, [&] { return normal(generator); });

    constexpr int quoted = 1234;
    std::copy_n(c.titles.tokens.begin() + c.titles.offsets(quoted), c.query.tokens.size(), c.query.tokens.begin());
    std::printf("The documents are random, and the query quotes the title of document %d.\n\n", quoted);
    return c;
}

// The same in plain f64 loops.

void add_mean_embedding(std::vector<double>& sum, const matrix& table, const texts& all, std::int64_t text,
                        double weight) {
    const std::int64_t begin = all.offsets(text);
    const std::int64_t end = text + 1 < all.offsets.size() ? all.offsets(text + 1) : all.tokens.size();
    for (std::int64_t i = begin; i < end; ++i)
        for (std::int64_t k = 0; k < table.extent(1); ++k)
            sum[k] += weight * table(all.tokens(i), k) / static_cast<double>(end - begin);
}

std::vector<double> reference_scores(const corpus& c) {
    const auto dot = [](const auto& a, const auto& b) {
        return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    std::vector<double> query(c.table.extent(1));
    add_mean_embedding(query, c.table, c.query, 0, 1);
    const double query_length = std::sqrt(dot(query, query) + tiny);

    std::vector<double> scores;
    for (std::int64_t i = 0; i < c.titles.offsets.size(); ++i) {
        std::vector<double> document(query.size());
        add_mean_embedding(document, c.table, c.titles, i, title_weight);
        add_mean_embedding(document, c.table, c.bodies, i, body_weight);
        const double cosine = dot(document, query) / std::sqrt(dot(document, document) + tiny) / query_length;
        scores.push_back(std::exp(sharpness * cosine));
    }
    const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
    for (double& score : scores) score /= total;
    return scores;
}

/// The largest error of any score, relative to that score. NaN if any score is.
double largest_error(const float* scores, const std::vector<double>& expected) {
    double largest = 0;
    for (const double wanted : expected) {
        const double error = std::abs(*scores++ - wanted) / wanted;
        if (std::isnan(error) || error > largest) largest = error;
    }
    return largest;
}

// The comparison.

/// Lowers `best` to the time of the quickest of a few calls, in milliseconds.
template <class Call>
void time_calls(const Call& call, double& best) {
    using clock = std::chrono::steady_clock;
    for (int repetition = 0; repetition < 3; ++repetition) {
        const auto start = clock::now();
        call();
        best = std::min(best, std::chrono::duration<double, std::milli>(clock::now() - start).count());
    }
}

void print_best(const to::tensor<float, dyn>& scores) {
    std::vector<std::int64_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    const auto sort_key = [&](std::int64_t i) { return std::isnan(scores(i)) ? 1 : -scores(i); };
    std::ranges::sort(order, {}, [&](std::int64_t i) { return std::pair{sort_key(i), i}; });
    std::cout << "\nBest of " << order.size() << " documents:\n";
    order.resize(std::min<std::size_t>(order.size(), 5));
    for (const std::int64_t i : order) std::printf("  document %-8lld %.6f\n", static_cast<long long>(i), scores(i));
}

int run(const corpus& c, const std::string& scores_path) {
    to::tensor<float, dyn> scores({c.titles.offsets.size()});
    const auto prepare = [&](auto f, auto& out) {
        return to::prepare(to::host{}, f, out, c.table, c.titles.tokens, c.titles.offsets, c.bodies.tokens,
                           c.bodies.offsets, c.query.tokens, c.query.offsets);
    };
    const auto fused = prepare(rank_documents, scores);
    fused(); // checks every token and offset, which the f64 loops then trust
    std::cout << fused;
    print_best(scores);

    to::tensor<float, dyn> op_by_op_scores({scores.size()});
    const auto op_by_op = prepare(to::unfused(rank_documents), op_by_op_scores);
    double fused_time = INFINITY;
    double op_by_op_time = INFINITY;
    // They take turns, since a machine's speed drifts.
    for (int round = 0; round < 8; ++round) {
        time_calls(fused, fused_time);
        time_calls(op_by_op, op_by_op_time);
    }
    const auto expected = reference_scores(c);
    const double fused_error = largest_error(scores.data(), expected);
    const double op_by_op_error = largest_error(op_by_op_scores.data(), expected);
    const auto print_row = [](const char* name, double time, std::int64_t bytes, double error) {
        std::printf("%-10s %9.3f ms %9.0f KiB   %.1e\n", name, time, static_cast<double>(bytes) / 1024, error);
    };
    std::printf("\n%-10s %12s %13s   %s\n", "", "time", "workspace", "largest relative error against plain f64 loops");
    print_row("fused", fused_time, fused.workspace_bytes(), fused_error);
    print_row("op by op", op_by_op_time, op_by_op.workspace_bytes(), op_by_op_error);

    constexpr double tolerance = 1e-4;
    const bool right = fused_error <= tolerance && op_by_op_error <= tolerance;
    if (!right) throw std::runtime_error("the scores differ from the f64 loops, or the table is not finite");
    if (!scores_path.empty()) to::save_npy(scores_path, scores);
    return 0;
}

} // namespace

int main(int argc, char** argv) try {
    std::vector<std::string> paths(argv + 1, argv + argc);
    if (std::ranges::count(paths, "--help") > 0) {
        std::cout << usage;
        return 0;
    }
    std::string scores_path;
    if (const auto save = std::ranges::find(paths, "--save"); paths.end() - save >= 2) {
        scores_path = save[1];
        paths.erase(save, save + 2);
    }
    if (!paths.empty() && paths.size() != 6) {
        std::cerr << usage;
        return 2;
    }
    return run(paths.empty() ? random_corpus() : load_corpus(paths), scores_path);
} catch (const std::exception& e) {
    std::cerr << "demo: " << e.what() << '\n';
    return 1;
}
