// The composites of models: norms over channels, rotary embedding and cross entropy.
#include <op/checks.hpp>

namespace {

using floats = test::vector<float>;

constexpr auto by_batch = [](value x, value scale, value bias, value mean, value variance) {
    return batch_norm(x, scale, bias, mean, variance, {.epsilon = 1});
};
constexpr auto by_instance = [](value x, value scale, value bias) { return instance_norm(x, scale, bias); };
constexpr auto by_group = [](value x, value scale, value bias) { return group_norm(x, scale, bias, 2); };

constexpr auto rotated = [](value x, value cos, value sin) { return rotary_embedding(x, cos, sin); };
constexpr auto rotated_at = [](value x, value cos, value sin, value ids) {
    return rotary_embedding(x, cos, sin, ids, {.rotary_embedding_dim = 2, .num_heads = 2});
};
constexpr auto interleaved_at = [](value x, value cos, value sin, value ids) {
    return rotary_embedding(x, cos, sin, ids, {.interleaved = true, .rotary_embedding_dim = 4, .num_heads = 2});
};

constexpr auto losses = [](value scores, value labels) {
    return std::tuple{cross_entropy(scores, labels, {.reduction = to::loss::none}), cross_entropy(scores, labels)};
};
constexpr auto weighted_loss = [](value scores, value labels, value weights) {
    return cross_entropy(scores, labels, weights, {.ignore_index = -100});
};

/// Normalises runs of `length` elements of `x`, then scales and shifts each channel.
std::vector<double> normalized(const cube<float>& x, int64_t length, const floats& scale, const floats& bias) {
    return test::tabulate(x.size(), [&](int64_t i) {
        const float* run = x.data() + i / length * length;
        double mean = 0;
        double variance = 0;
        for (int64_t j = 0; j < length; ++j) mean += run[j] / static_cast<double>(length);
        for (int64_t j = 0; j < length; ++j)
            variance += (run[j] - mean) * (run[j] - mean) / static_cast<double>(length);
        const int64_t channel = i / x.extent(2) % x.extent(1);
        return (x.data()[i] - mean) / std::sqrt(variance + 1e-5) * scale(channel) + bias(channel);
    });
}

} // namespace

TEST_CASE("batch_norm uses the given statistics of each channel") {
    const auto x = test::counting<cube<float>>({1, 2, 2});
    const auto pair = vector_of<float>({1, 2});
    check_near(test::run(by_batch, x, pair, pair, pair, vector_of<float>({3, 15})), {0.5, 1, 2, 2.5}, 1e-6);
    CHECK_REFUSED("batch_norm: 1 elements do not match 2 channels, for input 4",
                  test::run(by_batch, x, pair, pair, pair, vector_of<float>({3})));
}

TEST_CASE("instance_norm and group_norm match a plain loop") {
    for (const auto& n : {std::array<int64_t, 3>{2, 6, 19}, {1, 2, 1}, {0, 4, 3}, {2, 4, 0}}) {
        const auto x = test::random<cube<float>>(n);
        const auto scale = test::random<floats>({n[1]}, 2);
        const auto bias = test::random<floats>({n[1]}, 3);
        check_near(test::run(by_instance, x, scale, bias), normalized(x, n[2], scale, bias), 1e-5);
        check_near(test::run(by_group, x, scale, bias), normalized(x, n[1] / 2 * n[2], scale, bias), 1e-5);
    }
    CHECK_REFUSED("group_norm: 2 groups do not divide 3 channels",
                  test::run(by_group, cube<float>({1, 3, 1}), floats({3}), floats({3})));
}

TEST_CASE("rotary_embedding turns each feature with its partner in the other half") {
    const auto x = test::counting<to::tensor<float, dyn, dyn, dyn, dyn>>({2, 1, 1, 4});
    const auto cos = filled<cube<float>>({1, 1, 2}, {0, 2});
    const auto sin = filled<cube<float>>({2, 1, 2}, {1, 0, 1, 10});
    check_near(test::run(rotated, x, cos, sin), {-2, 2, 0, 6, -6, -60, 4, 64});
    CHECK_REFUSED("rotary_embedding: a table has 3 angles for 2 pairs",
                  test::run(rotated, x, cos, cube<float>({2, 1, 3})));
}

TEST_CASE("rotary_embedding takes position ids, packed heads and features that do not turn") {
    const auto x = filled<cube<float>>({1, 2, 6}, {1, 2, INFINITY, 3, 4, 5, 1, 2, 3, 4, 5, 6});
    const auto cos = filled<matrix<float>>({3, 1}, {1, 9, 0});
    const auto sin = filled<matrix<float>>({3, 1}, {0, 9, 1});
    check_near(test::run(rotated_at, x, cos, sin, filled<matrix<int>>({1, 2}, {2, 0})),
               {-2, 1, test::inf, -4, 3, 5, 1, 2, 3, 4, 5, 6});
    CHECK_REFUSED("rotary_embedding: index -1 at position 1 is outside 0 to 2",
                  test::run(rotated_at, x, cos, sin, filled<matrix<int>>({1, 2}, {2, -1})));
}

TEST_CASE("interleaved rotary_embedding turns neighbours") {
    const auto x = test::counting<cube<float>>({2, 1, 10});
    const auto cos = filled<matrix<float>>({2, 2}, {9, 9, 0, 2});
    const auto sin = filled<matrix<float>>({2, 2}, {9, 9, 1, 0});
    check_near(test::run(interleaved_at, x, cos, sin, filled<matrix<int>>({1, 1}, {1})),
               {-1, 0, 4, 6, 4, -6, 5, 14, 16, 9, -11, 10, 24, 26, 14, -16, 15, 34, 36, 19});
    CHECK_REFUSED("rotary_embedding: index 2",
                  test::run(interleaved_at, x, cos, sin, filled<matrix<int>>({1, 1}, {2})));
}

TEST_CASE("cross_entropy is exact for large scores, and refuses a label that is no class") {
    const auto scores = filled<matrix<float>>({2, 2}, {1000, 1000, 0, 200});
    const auto [each, mean] = test::run(losses, scores, vector_of<int>({1, 0}));
    static_assert(decltype(mean)::rank() == 0);
    check_near(each, {std::log(2), 200}, 1e-6);
    check_near(mean, {std::log(2) / 2 + 100}, 1e-6);
    CHECK_REFUSED("cross_entropy: index -1 at position 1", test::run(losses, scores, vector_of<int>({1, -1})));
    CHECK_REFUSED("cross_entropy: the labels have extent 1 instead of 2",
                  test::run(losses, scores, vector_of<int>({1})));
}

TEST_CASE("a weighted mean divides by the weights of the labels that count") {
    const auto scores = filled<cube<float>>({1, 2, 3}, {0, NAN, 0, 0, 0, 50});
    check_near(
        test::run(weighted_loss, scores, filled<matrix<int64_t>>({1, 3}, {1, -100, 0}), vector_of<float>({1, 3})),
        {(3 * std::log(2) + 50) / 4}, 1e-6);
}

static_assert(test::stages<cube<float>, floats, floats, floats, floats>(by_batch) == 1);
static_assert(test::stages<cube<float>, floats, floats>(by_instance) == 1);
static_assert(test::stages<cube<float>, floats, floats>(by_group) == 2);
static_assert(test::stages<cube<float>, matrix<float>, matrix<float>, matrix<int>>(rotated_at) == 1);
static_assert(test::stages<matrix<float>, test::vector<int>>(losses) == 2);
