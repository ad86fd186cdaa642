// The library's own bandwidth measurement, kept apart so that the rest of the report need not include the library.
#include "bandwidth.hpp"

#include <tensorops/bench/host.hpp>

namespace bench {

double measure_bandwidth(int threads) { return tensorops::bench::bandwidth(tensorops::host{.threads = threads}); }

} // namespace bench
