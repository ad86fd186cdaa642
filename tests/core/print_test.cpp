// Printing tensors. Each expected text is what NumPy 2.4 prints.
#include <op/checks.hpp>

#include <sstream>

namespace {

template <class X>
std::string printed(const X& x) {
    std::ostringstream out;
    out << x;
    return out.str();
}

} // namespace

TEST_CASE("elements share a width and a notation") {
    CHECK(printed(filled<matrix<float>>({2, 2}, {1, -2.5, 30, 0.125})) == "[[ 1.    -2.5  ]\n [30.     0.125]]");
    CHECK(printed(vector_of({1.0 / 3, test::nan, -test::inf})) == "[0.33333333        nan       -inf]");
    CHECK(printed(vector_of({1e-5, 1.5, 1e100})) == "[1.0e-005 1.5e+000 1.0e+100]");
    CHECK(printed(vector_of({to::half(0.1F), to::half(2.0F)})) == "[0.1 2. ]");
    CHECK(printed(vector_of<std::int8_t>({-128, 7})) == "[-128    7]");
    CHECK(printed(vector_of({true, false})) == "[ True False]");
}

TEST_CASE("scalars, empty tensors and views print") {
    CHECK(printed(filled<to::tensor<float>>({}, {2})) == "2.0");
    CHECK(printed(matrix<float>({2, 0})) == "[]");
    const auto x = test::counting<cube<int>>({2, 2, 2});
    CHECK(printed(x) == "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]");
    CHECK(printed(to::strided_view<const int, dyn>(x.data() + 7, {3}, {-2})) == "[7 5 3]");
    CHECK_REFUSED("null pointer", printed(to::view<int, 2>(nullptr)));
}

TEST_CASE("long rows wrap, and large tensors are shortened") {
    CHECK(printed(test::counting<test::vector<int>>({26})) ==
          "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]");
    CHECK(printed(test::counting<matrix<int>>({7, 200})) == "[[   0    1    2 ...  197  198  199]\n"
                                                            " [ 200  201  202 ...  397  398  399]\n"
                                                            " [ 400  401  402 ...  597  598  599]\n"
                                                            " ...\n"
                                                            " [ 800  801  802 ...  997  998  999]\n"
                                                            " [1000 1001 1002 ... 1197 1198 1199]\n"
                                                            " [1200 1201 1202 ... 1397 1398 1399]]");
}
