// One function, which is built with several sets of flags, each time under the name PART.
#include <tensorops/any_view.hpp>
#include <tensorops/tensorops.hpp>

#include <cstring>
#include <sstream>

namespace to = tensorops;
using to::dyn;
using to::value;

// They have one name in every object, as functions in a shared header would.
struct less_one {
    constexpr value operator()(const value& x) const { return x - reduce_mean(exp(x - x), {1}); }
};
struct moved {
    constexpr value operator()(const value& x, const value& indices) const {
        return scatter_elements(x, indices, gather(x, indices), 0);
    }
};

namespace {

template <class F>
bool throws(const char* text, F f) {
    try {
        f();
    } catch (const to::error& e) {
        return std::strstr(e.what(), text) != nullptr;
    }
    return false;
}

bool refuses_mistakes() {
    to::tensor<to::half, dyn> x({40});
    to::tensor<to::half, dyn> shorter({39});
    to::tensor<int, dyn> indices({3});
    x(1) = 2;
    const auto run = [&](to::view<to::half, dyn> out) { to::run_into(to::host{}, moved{}, out, x, indices); };
    const to::any_view erased = x;
    bool all =
        throws("the result is f16[40]", [&] { run(shorter); }) &&
        throws("null pointer", [&] { run({nullptr, {40}}); }) &&
        throws("is negative", [] { to::tensor<float, dyn, dyn>({2, -1}); }) &&
        throws("is not within", [&] { x.subview(0, 2, 41); }) &&
        throws("but must be", [&] { erased.as<to::view<float, dyn>>(); }) &&
        throws("cannot broadcast", [&] { to::output_shapes([](value a, value b) { return a + b; }, x, shorter); });
    run(x);
    std::tuple<to::tensor<float, 2, 2, 2, 2, 2>> held;
    auto taken = std::move(held);
    held = std::move(taken);
    indices(2) = 40;
    all = all && throws("index 40", [&] { run(x); });
    return all && x.clone()(1) == 2 && erased.shape() == x.shape() &&
           to::work_of(less_one{}, to::outline<float, 2, 2>()).stages == 1;
}

} // namespace

/// Runs the function, and says whether the code that ran has this object's width and threads, and can refuse.
bool PART(to::tensor<float, dyn, dyn>& x) { // NOLINT(readability-identifier-naming)
    const auto call = to::prepare(to::host{.threads = 2}, less_one{}, x, x);
    call();
    std::ostringstream plan;
    std::ostringstream own;
    plan << call << x << x.shape();
#ifdef _OPENMP
    own << " " << TENSOROPS_LANES << " lanes, threads up to 2";
#else
    own << " " << TENSOROPS_LANES << " lanes, threads up to 1";
#endif
    return plan.str().find(own.str()) != std::string::npos && refuses_mistakes();
}
