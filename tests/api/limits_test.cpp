// The public names for the machine's caches and for an op's limits of size. Lines here are only added.
#include <tensorops/tensorops.hpp>

#include <doctest/doctest.h>

namespace to = tensorops;

static_assert(requires(to::check_shapes check) { check.countable(to::extent(1)); });

TEST_CASE("the sizes of the caches are the machine's until they are set") {
    const to::host executor{.caches = to::cache_sizes{.l2 = 1 << 20}};
    CHECK((executor.caches.l1 == 0 && executor.caches.l2 == 1 << 20 && executor.caches.l3 == 0));
}
