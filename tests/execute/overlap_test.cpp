// Outputs that share memory with inputs: the test for overlap against brute force, and what calls do about it.
#include <op/checks.hpp>
#include <property/dice.hpp>

#include <set>

namespace {

struct layout {
    std::vector<int64_t> extents, strides;
    int64_t size, first;

    explicit layout(property::dice& roll) : size(roll.among({1, 2, 4, 4, 8})), first(size * roll.below(20)) {
        for (int k = roll.below(4); k > 0; --k) {
            extents.push_back(roll.one_in(20) ? 0 : roll.between(1, 4));
            strides.push_back(roll.between(-9, 9));
        }
    }
    to::detail::region in(const char* memory) const {
        return {memory + first, size, static_cast<int>(extents.size()), extents.data(), strides.data()};
    }
    /// Each byte, once for each index that reaches it.
    std::multiset<int64_t> bytes() const {
        std::multiset<int64_t> all;
        for (int64_t byte = 0; byte < size; ++byte) all.insert(first + byte);
        for (std::size_t k = 0; k < extents.size(); ++k) {
            std::multiset<int64_t> repeated;
            for (int64_t i = 0; i < extents[k]; ++i)
                for (const int64_t byte : all) repeated.insert(byte + i * strides[k] * size);
            all = repeated;
        }
        return all;
    }
};

constexpr auto sum = [](value a, value b) { return a + b; };

} // namespace

TEST_CASE("overlap is decided exactly, byte by byte") {
    const char memory[2048]{};
    int overlapping = 0;
    int wrong = 0;
    for (int seed = 0; seed < 5000; ++seed) {
        property::dice roll(seed);
        const layout a(roll);
        const layout b(roll);
        const std::multiset<int64_t> of_a = a.bytes();
        bool shared = false;
        bool repeated = false;
        for (const int64_t byte : b.bytes()) shared = shared || of_a.contains(byte);
        for (const int64_t byte : of_a) repeated = repeated || of_a.count(byte) > 1;
        overlapping += shared;
        wrong += overlap(a.in(memory + 1024), b.in(memory + 1024)) != shared;
        const to::detail::span_of_bytes x(a.in(memory + 1024));
        const to::detail::span_of_bytes y(b.in(memory + 1024));
        wrong += !x.empty() && !y.empty() && x.may_meet(y) != x.meets(y);
        wrong += overlaps_itself(a.in(memory + 1024)) != repeated;
    }
    CHECK(wrong == 0);
    CHECK(overlapping > 1000);
}

TEST_CASE("an output may be its input, or another block of columns of the same buffer") {
    auto x = test::counting<matrix<float>>({2, 6});
    const auto block = [&](int first) { return x.subview(1, first, first + 2); };
    test::run_into(sum, block(0), block(0), block(2));
    test::run_into(sum, block(4), block(0), block(2));
    check_near(x, {2, 4, 2, 3, 4, 7, 14, 16, 8, 9, 22, 25});
}

TEST_CASE("an overlap that would change the result is refused, and nothing is written") {
    auto x = test::counting<matrix<float>>({3, 3});
    using strided = test::strided_matrix<float>;
    const strided whole = x;
    const char* const refusal = "output 0 overlaps argument";
    CHECK_REFUSED(refusal, test::run_into(sum, x.subview(1, 1, 3), x.subview(1, 0, 2), x.subview(1, 0, 2)));
    CHECK_REFUSED(refusal, test::run_into(sum, whole, whole, strided(x.data(), {3, 3}, {1, 3})));
    CHECK_REFUSED(refusal, test::run_into(sum, whole, whole, x.subview(0, 0, 1)));
    CHECK_REFUSED("output 0 overlaps itself", test::run_into(sum, strided(x.data(), {3, 3}, {1, 1}), whole, whole));
    check_near(x, {0, 1, 2, 3, 4, 5, 6, 7, 8});
}

TEST_CASE("inputs are read before any output replaces them") {
    auto a = vector_of({1.0F, 2.0F});
    auto b = vector_of({3.0F, 4.0F});
    constexpr auto swap = [](value x, value y) { return std::tuple{y, x}; };
    using pair = to::view<float, 2>;
    test::run_into(swap, std::tuple{pair(a), pair(b)}, pair(a), pair(b));
    check_near(a, {3, 4});
    check_near(b, {1, 2});
    CHECK_REFUSED("outputs 0 and 1 overlap", test::run_into(swap, std::tuple{pair(a), pair(a)}, pair(b), pair(b)));
}

TEST_CASE("a row and its running maximum are both updated in place") {
    auto x = filled<matrix<float>>({2, 3}, {1, 5, 2, 0, 1, 2});
    auto most = filled<to::tensor<float, dyn, 1>>({2, 1}, {3, 4});
    test::run_into([](value v, value m) { return std::tuple{v - m - reduce_max(v, {1}), max(m, reduce_max(v, {1}))}; },
                   std::tie(x, most), x, most);
    check_near(x, {-7, -3, -6, -6, -5, -4});
    check_near(most, {5, 4});
}
