// What `reflect` gives for each kind of attribute: printing, equality, hashing, and the trip into a kernel.
#include <op/checks.hpp>

#include <optional>
#include <sstream>

namespace {

enum class side : std::uint8_t { left, right };
constexpr const char* name_of(side s) { return s == side::left ? "left" : "right"; }

struct dressed {
    static constexpr auto kind = to::kind::pointwise;
    float gain = 0.1F;
    double offset = 0;
    bool flips = false;
    side from = side::left;
    std::optional<int> limit;
    to::axis_list terms;

    static constexpr std::string_view name() { return "dressed"; }
    template <class Self, class F>
    static constexpr auto reflect(Self& self, F f) {
        return to::pack(f(self.gain, "gain"), f(self.offset, "offset"), f(self.flips, "flips"), f(self.from, "from"),
                        f(self.limit, "limit"), f(self.terms, "terms"));
    }
    constexpr auto compute_shape(to::shapes in) const { return to::check_shapes{in, *this}.has(1).broadcast(); }
    template <class V>
    constexpr V compute(V x) const {
        double sum = offset + (flips ? 10 : 0) + (from == side::right ? 100 : 0) + limit.value_or(0);
        for (const int64_t term : terms) sum += static_cast<double>(term);
        return x * gain + static_cast<float>(sum);
    }
};

constexpr dressed full{2, 0.5, true, side::right, 1000, {20000, -10000}};

} // namespace

TEST_CASE("every kind of attribute prints") {
    std::ostringstream text;
    text << full << " " << dressed{} << " " << to::op::add{};
    CHECK(text.str() == "dressed[gain=2,offset=0.5,flips=true,from=right,limit={1000},terms={20000, -10000}] "
                        "dressed[gain=0.1,offset=0,flips=false,from=left,limit={},terms={}] add");
}

TEST_CASE("ops that differ in any one attribute are unequal and hash apart") {
    std::vector<dressed> all(9);
    all[1].gain = 0.2F;
    all[2].offset = -0.0;
    all[3].flips = true;
    all[4].from = side::right;
    all[5].limit = 0;
    all[6].terms = {0};
    all[7].terms = {0, 0};
    all[8].offset = test::nan;
    for (const dressed& a : all) {
        for (const dressed& b : all) {
            CHECK((a == b) == (&a == &b));
            CHECK((to::hash(a) == to::hash(b)) == (&a == &b));
        }
    }
    static_assert(to::op::add{} == to::op::add{} && !(to::op::add{} == to::op::sub{}));
    static_assert(to::hash(to::op::add{}) != to::hash(to::op::sub{}));
}

TEST_CASE("attributes reach the kernel, and ops that differ in them are not merged") {
    const auto [a, b] = test::run(
        [](value x) { return std::tuple{to::apply(full, x), to::apply(dressed{3, 0, false, side::left, {}, {}}, x)}; },
        vector_of({1.0F}));
    CHECK(a(0) == 11112.5F);
    CHECK(b(0) == 3);
}
