// Calls so large that their stores bypass the caches, around the ends of cache lines.
#include <host/layouts.hpp>

TEST_CASE("streamed rows of any length and alignment are right, and touch nothing beside them") {
    constexpr int size = 1900000; // 27 MB in all
    test::vector<double> in({size});
    for (int i = 0; i < size; ++i) in(i) = i % 251;
    test::vector<float> wide({size + 4});
    test::vector<std::int16_t> narrow({size + 4});
    for (const auto& [columns, skipped, threads] :
         {std::tuple{3, 1, 1}, {32, 0, 2}, {127, 3, 3}, {999, 1, 1}, {1001, 3, 3}}) {
        const int rows = size / columns;
        const auto factors = test::random<test::vector<double>>({columns}, 1, 1, 2);
        std::fill(wide.begin(), wide.end(), -1.0F);
        std::fill(narrow.begin(), narrow.end(), -1);
        to::run_into(
            to::host{threads}, [](value x, value y) { return std::tuple{x * y, x}; },
            std::tuple{to::view<float, dyn, dyn>(wide.data() + skipped, {rows, columns}),
                       to::view<std::int16_t, dyn, dyn>(narrow.data() + skipped, {rows, columns})},
            to::view<const double, dyn, dyn>(in.data(), {rows, columns}), factors);
        int wrong = 0;
        for (int i = -skipped; i < size + 4 - skipped; ++i) {
            const bool inside = i >= 0 && i < rows * columns;
            wrong += wide.data()[i + skipped] !=
                         (inside ? static_cast<float>(in.data()[i] * factors.data()[i % columns]) : -1) ||
                     narrow.data()[i + skipped] != (inside ? i % 251 : -1);
        }
        CHECK(wrong == 0);
    }
}

TEST_CASE("rows that are reduced and then streamed are right in place") {
    constexpr int size = 3300000;
    test::vector<float> x({size + 1});
    for (const auto& [columns, threads] : {std::pair{16, 1}, {127, 2}, {1031, 1}}) {
        const int rows = size / columns;
        for (int i = 0; i <= size; ++i) x.data()[i] = static_cast<float>(i % 251);
        const to::view<float, dyn, dyn> all(x.data() + (columns & 1), {rows, columns});
        to::run_into(to::host{threads}, [](value v) { return sqrt(v * v) - reduce_sum(sqrt(v * v), {1}); }, all, all);
        int wrong = 0;
        for (int first = columns & 1; first < rows * columns; first += columns) {
            int sum = 0;
            for (int i = first; i < first + columns; ++i) sum += i % 251;
            for (int i = first; i < first + columns; ++i) wrong += x.data()[i] != static_cast<float>(i % 251 - sum);
        }
        CHECK(wrong == 0);
    }
}
