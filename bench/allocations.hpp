// Counts what C++ code allocates.
#pragma once

#include <cstdint>
#include <functional>

namespace bench {

struct allocations {
    std::int64_t count = 0;
    std::int64_t bytes = 0;
};

/// The calls of `operator new` that any thread makes while `f` runs.
allocations allocations_in(const std::function<void()>& f);

} // namespace bench
