// A costly value that a stage would evaluate many times is computed ahead of it.
#include <op/checks.hpp>
#include <reference/functions.hpp>
#include <reference/reference.hpp>

#include <sstream>

namespace {

using row = test::vector<float>;

template <class V>
constexpr V costly(const V& x) {
    return sin(exp(tanh(x)));
}
constexpr auto under_broadcast = [](const auto& x, const auto& v) { return x * costly(v); };

static_assert(test::stages<matrix<float>, row>(under_broadcast) == 1);
static_assert(!to::plan<matrix<float>, row>(under_broadcast).uses_workspace());

int64_t lanes_counted = 0;

struct counted {
    static constexpr auto kind = to::kind::pointwise;
    static constexpr std::string_view name() { return "counted"; }
    constexpr auto compute_shape(to::shapes in) const { return to::check_shapes{in, *this}.has(1).broadcast(); }
    template <class V>
    V compute(V x) const {
        lanes_counted += sizeof x / sizeof(float);
        return x + 1.0F;
    }
};

constexpr auto counted_rows = [](value x, value v) { return x * to::apply(counted{}, v); };

/// How many elements the op is evaluated on in a call.
template <class F, class... Arguments>
int64_t evaluations(F f, const Arguments&... arguments) {
    lanes_counted = 0;
    to::run(to::host{.threads = 1}, f, arguments...);
    return lanes_counted;
}

} // namespace

TEST_CASE("a costly value is evaluated once under a broadcast, a gather or a window") {
    CHECK(evaluations(counted_rows, matrix<float>({100, 64}), row({64})) == 64);
    CHECK(evaluations([](value table, value i) { return gather(to::apply(counted{}, table), i, 0); },
                      matrix<float>({8, 16}), test::vector<int>({500})) == 128);
    CHECK(evaluations([](value x) { return reduce_sum(sliding_windows(to::apply(counted{}, x), 0, 16), 1); },
                      row({256})) == 256);
}

TEST_CASE("a large table is not computed ahead for a few of its rows") {
    CHECK(evaluations([](value table, value i) { return gather(to::apply(counted{}, table), i, 0); },
                      matrix<float>({5000, 16}), test::vector<int>({3})) == 48);
}

TEST_CASE("hoisting keeps the results, for many rows and for one") {
    for (const int rows : {1, 70}) {
        const auto x = test::random<matrix<float>>({rows, 45}, 1);
        const auto v = test::random<row>({45}, 2);
        CHECK(reference::difference(test::run(under_broadcast, x, v),
                                    under_broadcast(reference::from(x), reference::from(v))) == "");
    }
}

TEST_CASE("with too small a lent workspace, the value is recomputed") {
    const auto x = test::random<matrix<float>>({100, 64}, 1);
    const auto v = test::random<row>({64}, 2);
    matrix<float> y({100, 64});
    const to::host one{.threads = 1};
    REQUIRE(to::workspace_bytes(one, counted_rows, y, x, v) == 256);
    alignas(to::workspace_alignment) char memory[256];
    for (const int lent : {0, 255, 256}) {
        lanes_counted = 0;
        to::run_into(to::with_workspace(one, memory, lent), counted_rows, y, x, v);
        CHECK(lanes_counted == (lent == 256 ? 64 : 6400));
        CHECK(y(99, 63) == x(99, 63) * (v(63) + 1));
    }
}

TEST_CASE("a plan and a call say what is hoisted") {
    const matrix<float> x({100, 64});
    const row v({64});
    matrix<float> y({100, 64});
    const auto call = to::prepare(to::host{}, counted_rows, y, x, v);
    CHECK(call.stage_count() == 1);
    std::ostringstream text;
    text << to::plan<matrix<float>, row>(counted_rows) << call;
    CHECK(text.str().find("  hoists %2, if it is used often enough\n") != std::string::npos);
    CHECK(text.str().find("stage 0 (hoisted: pointwise") != std::string::npos);
}
