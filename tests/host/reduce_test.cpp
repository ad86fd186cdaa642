// Stages with reductions around the ends of vectors, blocks and pieces, and their bits at any number of threads.
#include <host/layouts.hpp>

#include <thread>

namespace {

template <class F>
std::vector<float> bits_from(F f, const test::matrix<float>& x, int threads) {
    std::vector<float> y(x.size());
    using view = to::strided_view<float, dyn, dyn>;
    to::run_into(to::host{threads}, f, view(y.data(), x.extents(), x.view().strides()),
                 to::strided_view<const float, dyn, dyn>(x));
    return y;
}

} // namespace

TEST_CASE("rows and columns of every short length are reduced") {
    for (int length = 0; length <= 70; ++length) {
        CHECK(test::in_layouts<float, float>(test::along_rows, {1 + length % 19, length}, 1) == "");
        CHECK(test::in_layouts<float, float>(test::along_columns, {length % 7, length}, 1) == "");
    }
}

TEST_CASE("reductions are right across blocks and pieces, and when their kept values outgrow the stack") {
    for (const auto& [groups, length] : {std::pair{131, 3}, {1030, 9}, {65, 257}, {2, 4097}, {1, 9000}}) {
        CHECK(test::in_layouts<float, float>(test::along_rows, {groups, length}, 2) == "");
        CHECK(test::in_layouts<float, float>(test::along_columns, {length, groups}, 2) == "");
    }
}

TEST_CASE("axes that are not neighbours are reduced together, into wider lanes") {
    constexpr auto positives = [](const auto& x) { return reduce_sum(x > 0, {0, 2}) + reduce_max(x, {0, 2}); };
    for (const int length : {0, 1, 7, 33, 130})
        CHECK(test::in_layouts<std::int16_t, std::int64_t>(positives, {3, 18, length}, 6) == "");
}

TEST_CASE("results have the same bits at 1 to 8 threads, whether they share blocks or pieces") {
    for (const auto& [rows, columns] : {std::pair{3, 44000}, {44000, 3}, {363, 363}}) {
        const auto x = test::random<test::matrix<float>>({rows, columns});
        const std::vector<float> by_rows = bits_from(test::along_rows, x, 1);
        const std::vector<float> by_columns = bits_from(test::along_columns, x, 1);
        for (int threads = 2; threads <= 8; ++threads) {
            CHECK(bits_from(test::along_rows, x, threads) == by_rows);
            CHECK(bits_from(test::along_columns, x, threads) == by_columns);
        }
    }
}

// LLVM's OpenMP runtime does not free all of a team when the thread that started it ends.
extern "C" const char* __lsan_default_suppressions() { return "leak:libomp.so"; }

TEST_CASE("several user threads may call at once") {
    std::vector<test::matrix<float>> inputs;
    std::vector<std::vector<float>> alone;
    for (int i = 0; i < 4; ++i) {
        inputs.push_back(test::random<test::matrix<float>>({3, 11000 + i}, i));
        alone.push_back(bits_from(test::along_rows, inputs.back(), 1));
    }
    int wrong[4]{};
    {
        std::vector<std::jthread> users;
        users.reserve(4);
        for (int i = 0; i < 4; ++i)
            users.emplace_back([&, i] {
                for (int round = 0; round < 6; ++round)
                    wrong[i] += bits_from(test::along_rows, inputs[i], 1 + round % 2) != alone[i];
            });
    }
    CHECK(wrong[0] + wrong[1] + wrong[2] + wrong[3] == 0);
}
