// Stages that share their rows run block by block: the same results from less memory, on any number of threads.
#include <op/checks.hpp>
#include <reference/reference.hpp>

#include <algorithm>
#include <sstream>

namespace {

using reference::from;

constexpr auto classify = [](const auto& x, const auto& w) { return softmax(matmul(x, w), -1); };
constexpr auto attend = [](const auto& q, const auto& k, const auto& v) {
    return matmul(softmax(matmul(q, transpose(k, {0, 2, 1})), -1), v);
};
/// The query has one row or as many as the bags, and the weights are hoisted.
constexpr auto score = [](const auto& table, const auto& tokens, const auto& offsets, const auto& query,
                          const auto& weights) {
    return reduce_sum(embedding_bag(table, tokens, offsets, {}) * embedding_bag(table, query, {}) * exp(weights), {-1});
};

template <class Printable>
std::string printed(const Printable& x) {
    std::ostringstream text;
    text << x;
    return text.str();
}

/// Checks the result on one thread and its bits on more. Returns the call as it prints.
template <class F, class... Arguments>
std::string check_group(F f, const Arguments&... arguments) {
    const auto alone = to::run(to::host{.threads = 1}, f, arguments...);
    CHECK(reference::difference(alone, f(from(arguments)...)) == "");
    auto shared = alone.clone();
    for (const int threads : {2, 7}) {
        std::ranges::fill(shared, -1.0F);
        to::run_into(to::host{.threads = threads}, f, shared, arguments...);
        check_near(shared, test::elements(alone));
    }
    return printed(to::prepare(to::host{.threads = 1}, f, shared, arguments...));
}

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

} // namespace

TEST_CASE("a product and a softmax run by blocks, with a shorter last one, and as one block for few rows") {
    const auto w = test::random<matrix<float>>({3, 131}, 2);
    CHECK(has(check_group(classify, test::random<matrix<float>>({1501, 3}), w), "rows (6 blocks of 264 rows"));
    CHECK(has(check_group(classify, test::random<matrix<float>>({40, 3}), w), "over 40 rows (as one block)"));
    check_group(classify, matrix<float>({0, 3}), w);
}

TEST_CASE("attention is cut along heads and queries, and keeps each head's packed keys") {
    for (const auto& [heads, queries, keys, blocks] :
         {std::tuple{3, 150, 530, "(6 blocks of 96"}, {85, 40, 50, "(5 blocks of 680"}}) {
        const std::string text =
            check_group(attend, test::random<cube<float>>({heads, queries, 2}, 1),
                        test::random<cube<float>>({heads, keys, 2}, 2), test::random<cube<float>>({heads, keys, 3}, 3));
        CHECK_MESSAGE(has(text, blocks), text);
    }
    // Keys and values that all heads share.
    check_group(attend, test::random<cube<float>>({2, 150, 2}, 1), test::random<cube<float>>({1, 530, 2}, 2),
                test::random<cube<float>>({1, 530, 19}, 3));
}

TEST_CASE("the workspace of attention grows with the length, and not with its square") {
    const auto bytes = [](int64_t length) {
        const to::view<float, dyn, dyn, dyn> x(nullptr, {4, length, 64});
        return to::workspace_bytes(to::host{.threads = 1}, attend, x, x, x, x);
    };
    CHECK(bytes(1024) < 2 << 20);
    CHECK(bytes(10240) <= 10 * bytes(1024));
}

TEST_CASE("bags run by blocks beside a query that is broadcast, or is not") {
    constexpr int bags = 1100;
    const auto table = test::random<matrix<float>>({20, 128}, 1);
    const auto tokens = test::random<test::vector<int>>({2 * bags}, 2, 0, 20);
    auto offsets = test::random<test::vector<int>>({bags}, 3, 0, 2 * bags);
    std::ranges::sort(offsets);
    offsets(0) = 0;
    const auto weights = test::random<test::vector<float>>({128}, 4);
    for (const int queries : {1, bags}) {
        const std::string text =
            check_group(score, table, tokens, offsets, test::random<matrix<int>>({queries, 2}, 5, 0, 20), weights);
        CHECK((has(text, " blocks of ") && has(text, "hoisted: ")));
    }
    offsets(bags - 1) = 2 * bags + 1;
    CHECK_REFUSED("embedding_bag: offset 2201 at position 1099",
                  to::run(to::host{}, score, table, tokens, offsets, matrix<int>({1, 2}), weights));
}

TEST_CASE("an output may overlap what an earlier stage of its group reads, and in place that costs no copy") {
    constexpr int rows = 9000, columns = 16;
    const auto w = test::random<matrix<float>>({columns, columns}, 2);
    const to::host one{.threads = 1};
    for (const int shift : {0, 3 * columns, -1}) {
        auto memory = test::random<test::vector<float>>({(rows + 8) * columns});
        const to::view<float, dyn, dyn> x(memory.data() + 1, {rows, columns});
        const to::view<float, dyn, dyn> y(x.data() + shift, {rows, columns});
        const auto wanted = to::run(one, classify, x, w);
        CHECK((to::workspace_bytes(one, classify, y, x, w) < x.size() * 4) == (shift == 0));
        to::run_into(to::host{.threads = 3}, classify, y, x, w);
        check_near(y, test::elements(wanted));
    }
}

TEST_CASE("a plan shows its groups, and why each stage ends") {
    const std::string text = printed(to::plan<matrix<float>, matrix<float>>(classify));
    CHECK(has(text, "group of stages 0 to 1, over dyn rows, on the host\nstage 0:\n"));
    CHECK(has(text, "for %2, a block at a time\n"));
    CHECK(has(text, "  ends at %2: a kernel op shares a stage with no other, and with no reduction\n"));
}
