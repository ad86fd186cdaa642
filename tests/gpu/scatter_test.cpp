// Scatters that fill the device, against the host, which makes updates one after another.
#include <gpu/launches.hpp>

namespace {

using std::int64_t;

/// Small whole numbers, whose sums are exact in any order.
template <class Tensor>
Tensor whole_numbers(const typename Tensor::extents_type& extents, int below = 9, int seed = 1) {
    auto x = test::random<Tensor>(extents, seed, 0, below);
    for (auto& element : x) element = static_cast<typename Tensor::value_type>(static_cast<int>(element));
    return x;
}

template <class F, class X, class... Rest>
void check_in_place(const char* path, F f, const X& x, const Rest&... rest) {
    auto target = to::to_device(x);
    const std::string plan = test::run_and_print(f, target, target, to::to_device(rest)...);
    CHECK_MESSAGE(test::launches(plan, path) == 1, plan);
    CHECK(test::elements(to::to_host(target)) == test::elements(to::run(to::host{}, f, x, rest...)));
}

template <to::scatter Reduction, bool Unique = false>
constexpr auto into_rows = [](value x, value rows, value updates) {
    return scatter_nd(x, rows, updates, {.reduction = Reduction, .unique = Unique});
};
constexpr auto add_rows = into_rows<to::scatter::add>;

} // namespace

TEST_CASE("unique rows are written all at once") {
    test::matrix<int64_t> rows({300, 1});
    for (int i = 0; i < 300; ++i) rows(i, 0) = i * 7 % 401 - (i % 2 == 0 ? 401 : 0);
    for (const int64_t columns : {24, 5})
        check_in_place(columns == 24 ? "unique updates, packs of 8, 4 x 256" : "unique updates, packs of 1",
                       into_rows<to::scatter::none, true>, whole_numbers<test::matrix<to::half>>({401, columns}), rows,
                       whole_numbers<test::matrix<to::half>>({300, columns}, 100));
}

TEST_CASE("repeated rows are sorted, whether their runs are short or long") {
    for (const int targets : {1, 7, 40, 5000}) {
        CAPTURE(targets);
        const auto rows = whole_numbers<test::matrix<int>>({targets == 40 ? 4500 : 700, 1}, targets);
        const auto x = whole_numbers<test::matrix<float>>({targets, 4});
        const auto updates = whole_numbers<test::matrix<float>>({rows.extent(0), 4}, 1000);
        check_in_place("sorted updates, packs of 4", add_rows, x, rows, updates);
        check_in_place("sorted updates, packs of 4", into_rows<to::scatter::none>, x, rows, updates);
    }
}

TEST_CASE("up to 64 updates of an element are added in order") {
    test::matrix<int> rows({640, 1});
    for (int i = 0; i < 640; ++i) rows(i, 0) = i == 0 ? 0 : 1 + i % 10;
    check_in_place("sorted updates, packs of 1", add_rows, test::random<test::matrix<float>>({11, 3}), rows,
                   test::random<test::matrix<float>>({640, 3}));
}

TEST_CASE("single elements are sorted too, along either axis, and indices that a row shares move packs") {
    constexpr auto along_rows = [](value x, value i, value u) {
        return scatter_elements(x, i, u, 1, {to::scatter::max});
    };
    check_in_place("sorted updates, packs of 1", along_rows, whole_numbers<test::matrix<int>>({4, 30}),
                   whole_numbers<test::matrix<int64_t>>({3, 200}, 30),
                   whole_numbers<test::matrix<int>>({3, 200}, 999, 2));
    constexpr auto index_add = [](value x, value i, value u) {
        return scatter_elements(x, broadcast_like(i, u), u, 0, {to::scatter::add});
    };
    check_in_place("sorted updates, packs of 4", index_add, whole_numbers<test::matrix<float>>({30, 12}),
                   whole_numbers<to::tensor<int, dyn, 1>>({200, 1}, 30), whole_numbers<test::matrix<float>>({200, 8}));
}

TEST_CASE("a sorted scatter skips a bad index, and with no room to sort it runs in lines") {
    auto rows = whole_numbers<test::matrix<int>>({200, 1}, 3);
    const auto updates = whole_numbers<test::matrix<float>>({200, 4});
    const test::matrix<float> zeros({3, 4});
    auto target = to::to_device(zeros);
    const auto on_device = to::to_device(updates);
    const auto good = to::to_device(rows);
    const auto call = to::prepare(to::with_workspace(to::gpu{}, nullptr, 0), add_rows, target, target, good, on_device);
    call();
    CHECK((std::ostringstream() << call).str().find("update in place") != std::string::npos);
    auto expected = to::run(to::host{}, add_rows, zeros, rows, updates);
    CHECK(test::elements(to::to_host(target)) == test::elements(expected));

    expected = to::run(to::host{}, add_rows, expected, rows, updates);
    for (int k = 0; k < 4; ++k) expected(rows(9, 0), k) -= updates(9, k);
    rows(9, 0) = 3;
    to::run_into(to::gpu{}, add_rows, target, target, to::to_device(rows), on_device);
    CHECK_THROWS_AS(to::gpu{}.synchronize(), to::invalid_argument);
    CHECK(test::elements(to::to_host(target)) == test::elements(expected));
}
