// One function, which is built with several sets of flags, each time under the name PART.
#include <tensorops/tensorops.hpp>

#include <sstream>

namespace to = tensorops;

/// It has one name in every object, as a function in a shared header would.
struct less_one {
    constexpr to::value operator()(const to::value& x) const { return x - reduce_mean(exp(x - x), {1}); }
};

/// Runs the function, and says whether the code that ran has this object's width and threads.
bool PART(to::tensor<float, to::dyn, to::dyn>& x) { // NOLINT(readability-identifier-naming)
    const auto call = to::prepare(to::host{.threads = 2}, less_one{}, x, x);
    call();
    std::ostringstream plan;
    std::ostringstream own;
    plan << call;
#ifdef _OPENMP
    own << " " << TENSOROPS_LANES << " lanes, threads up to 2";
#else
    own << " " << TENSOROPS_LANES << " lanes, threads up to 1";
#endif
    return plan.str().find(own.str()) != std::string::npos;
}
