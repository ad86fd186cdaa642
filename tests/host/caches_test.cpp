// The sizes of the caches choose blocks, prefetches and streaming stores. None of those may change a result.
#include <host/layouts.hpp>
#include <op/checks.hpp>

namespace {

constexpr to::cache_sizes unusual[] = {{1, 1, 1}, {3000, 70000, 1}, {1LL << 40, 1LL << 40, 1LL << 40}};

/// Checks that every set of caches gives the bits that the machine's do.
template <class F, class... Arguments>
void check_same_bits(F f, const Arguments&... arguments) {
    const auto usual = to::run(to::host{.threads = 1}, f, arguments...);
    for (const to::cache_sizes& caches : unusual) {
        for (const int threads : {1, 2}) {
            INFO("an L1 of ", caches.l1, " bytes on ", threads, " threads");
            const auto other = to::run(to::host{threads, caches}, f, arguments...);
            CHECK(std::memcmp(usual.data(), other.data(), usual.size() * sizeof(*usual.data())) == 0);
        }
    }
}

constexpr auto multiplied = [](value a, value b) { return matmul(a, b); };

} // namespace

TEST_CASE("reduced rows have the same bits for any caches") {
    for (const auto& [rows, columns] : {std::pair{1, 1}, {700, 5}, {301, 67}, {9, 9001}})
        check_same_bits(test::along_rows, test::random<matrix<float>>({rows, columns}));
}

TEST_CASE("a product has the same bits for any caches") {
    for (const auto& [rows, depth, columns] : {std::tuple{71, 263, 279}, {20, 131, 531}, {9, 40, 1100}, {1, 530, 210}})
        check_same_bits(multiplied, test::random<matrix<float>>({rows, depth}, 1),
                        test::random<matrix<float>>({depth, columns}, 2));
}

TEST_CASE("bags have the same bits for any caches") {
    for (const int columns : {8, 16, 100})
        check_same_bits([](value table, value indices) { return embedding_bag(table, indices); },
                        test::random<matrix<float>>({50, columns}), test::random<matrix<int>>({9, 40}, 2, 0, 50));
}

TEST_CASE("the sizes that are set are the ones that are used, and a negative one is refused") {
    const matrix<float> a({300, 300});
    matrix<float> out({300, 300});
    const auto scratch = [&](std::int64_t l2) {
        return to::workspace_bytes(to::host{1, {.l2 = l2}}, multiplied, out, a, a);
    };
    CHECK(scratch(64 << 10) < scratch(1 << 20));
    CHECK_REFUSED("host: a cache's size is -1 bytes", scratch(-1));
}
