// @param, @literal, @outline and @return, as plans show them and as calls use them.
#include <op/checks.hpp>

#include <sstream>

namespace {

template <class Printable>
std::string printed(const Printable& x) {
    std::ostringstream text;
    text << x;
    return text.str();
}

} // namespace

TEST_CASE("a plan lists its parameters in order, with their names, then its stages and its results") {
    constexpr auto f = [](value x, value unused, value like) {
        named(unused, "unused");
        const value sum = named(x, "x") + to::literal<float>({2}, {1.5, -2});
        return std::tuple{sum * extent_of(like, 0), x};
    };
    CHECK(printed(to::plan<to::tensor<float, to::dim{1, 4}, 2>, int, to::outline<bool, 3>>(f)) ==
          "%0 = @param:x -> f32[1..4, 2]\n"
          "%1 = @param:unused -> i32[]\n"
          "%2 = @outline:2 -> bool[3]\n"
          "%3 = @literal{1.5, -2} -> f32[2]\n"
          "%5 = @literal{3} -> i64[]\n"
          "stage 0:\n"
          "  %4 = add(%0, %3) -> f32[1..4, 2]\n"
          "  %6 = mul(%4, %5) -> f32[1..4, 2]\n"
          "@return(%6, %0)\n");
}

TEST_CASE("an outline stands for a tensor whose elements are not read") {
    const auto y =
        test::run([](value like) { return iota(like, 1) + extent_of(like, 0); }, to::outline<float, dyn, dyn>({2, 3}));
    check_near(y, {2, 3, 4, 2, 3, 4});
}

TEST_CASE("every builtin says what it is when it is computed or applied") {
    CHECK_REFUSED("@literal: it is a builtin", to::builtin::literal{}.compute());
    CHECK_REFUSED("@param: it is a builtin", to::builtin::param{}.compute());
    CHECK_REFUSED("@outline: it is a builtin", to::builtin::outline{}.compute());
    CHECK_REFUSED("@return: it is a builtin", to::builtin::returns{}.compute(1.0F));
    static_assert(test::rejects([] { return to::apply(to::builtin::param{}); }, "@param: it is a builtin"));
}

TEST_CASE("parameters are told apart by their order and by the text of their names") {
    const char name[] = {'x', 0};
    CHECK(to::builtin::param{{}, 0, "x"} == to::builtin::param{{}, 0, name});
    CHECK_FALSE(to::builtin::param{{}, 0, "x"} == to::builtin::param{{}, 0, "y"});
    CHECK_FALSE(to::builtin::param{{}, 0, "x"} == to::builtin::param{{}, 1, "x"});
    CHECK(printed(to::builtin::param{{}, 1, "x"}) == "@param[order=1,label=x,type=f32,dims={}]");
}

static_assert(test::rejects([] { return to::literal<float>({2, 2}, {1, 2, 3}); }, "need 4 elements, but 3 are given"));
static_assert(test::rejects([] { return std::tuple{}; }, "a function must return at least one value"));
