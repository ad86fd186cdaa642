// Appending to a key-value cache in place, so that the cost follows the new tokens and not the cache.
#include "check.hpp"

#include <tensorops/tensorops.hpp>

#include <sstream>

namespace to = tensorops;

// The cache is [head, position, feature], and `keys` is [head, token, feature].
constexpr auto append = [](to::value cache, to::value keys, to::value positions) {
    return scatter_elements(cache, broadcast_like(unsqueeze(positions, -1), keys), keys, 1);
};

constexpr int features = 64;
using cache_type = to::tensor<to::half, to::dyn, to::dyn, features>;
using keys_type = to::tensor<float, to::dyn, to::dyn, features>;
using ids = to::tensor<std::int64_t, to::dyn>;
constexpr auto plan = to::plan<cache_type, keys_type, ids>(append);
static_assert(plan.stage_count() == 1 && !plan.uses_workspace());

int main() {
    const int heads = 4;
    const int capacity = 512;
    const int tokens = 3;
    const int start = 100;
    cache_type cache({heads, capacity, features});
    keys_type keys({heads, tokens, features});
    example::randomize(cache, 1);
    example::randomize(keys, 2);
    const cache_type before = cache.clone();
    ids positions({tokens});
    for (int t = 0; t < tokens; ++t) positions(t) = start + t;

    auto call = to::prepare(to::host{}, append, cache, cache, keys, positions);
    call();

    // With any other output, this would say "copy, then update".
    std::ostringstream description;
    description << call;
    std::cout << description.str();
    if (description.str().find("update in place") == std::string::npos) return 1;

    example::worst_error error;
    for (int h = 0; h < heads; ++h)
        for (int p = 0; p < capacity; ++p)
            for (int i = 0; i < features; ++i)
                error.note(cache(h, p, i),
                           p >= start && p < start + tokens ? to::half(keys(h, p - start, i)) : before(h, p, i));
    return error.report(0);
}
