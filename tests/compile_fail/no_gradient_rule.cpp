// An op that is differentiated, and has no rule.
// expect: mystery: it has no gradient rule
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

struct mystery {
    static constexpr auto kind = to::kind::pointwise;
    static constexpr std::string_view name() { return "mystery"; }
    static constexpr to::shape compute_shape(to::shapes in) { return in[0]; }
};

constexpr auto f = [](to::value x) { return to::apply(mystery{}, x); };

int main() { to::run(to::host{}, to::grad(f), 1.0F); }
