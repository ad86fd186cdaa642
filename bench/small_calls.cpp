// The 16 x 16 scaled sum through run_into, with nothing prepared.
#include "small_calls.hpp"

#include "functions.hpp"

namespace bench {
namespace {

namespace to = tensorops;

template <to::dim Side>
runner run_into(const problem& p) {
    if (!is_small_call(p)) return {};
    const auto in = [&](int i) {
        return to::view<const float, Side, Side>(static_cast<const float*>(p.inputs[i]), {p.rows, p.columns});
    };
    const to::view<float, Side, Side> out(static_cast<float*>(p.output), {p.rows, p.columns});
    return [out, s = p.scales, a = in(0), b = in(1), c = in(2), d = in(3)] {
        to::run_into(to::host{.threads = 1}, functions::scaled_sum, out, s[0], s[1], s[2], s[3], a, b, c, d);
    };
}

} // namespace

runner prepare_static_run_into(const problem& p) { return run_into<small_side>(p); }
runner prepare_dynamic_run_into(const problem& p) { return run_into<to::dyn>(p); }

} // namespace bench
