// A function of NODES nodes, none of which is dead or equal to another, for timing the compiler.
#include <tensorops/tensorops.hpp>

namespace to = tensorops;

// A literal, a product, a sum and a difference to each turn.
constexpr auto recurrence = [](to::value x) {
    to::value now = x;
    to::value before = x * x;
    for (int turn = 1; turn <= NODES / 4; ++turn) {
        const to::value next = now * (1.0F / static_cast<float>(turn + 2)) + before;
        before = now - next;
        now = next;
    }
    return now + before;
};

void chain(to::view<float, to::dyn, to::dyn> out, to::view<const float, to::dyn, to::dyn> in) {
    to::run_into(to::host{}, recurrence, out, in);
}
