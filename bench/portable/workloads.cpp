// The fused workloads in f32.
#include "workloads.hpp"

#include "../functions.hpp"

#ifdef TENSOROPS_PORTABLE_BUILD
bench::runner bench::prepare_portable(const problem& p) {
#else
bench::runner bench::prepare_native(const problem& p) {
#endif
    return functions::prepare_on<float>(tensorops::host{.threads = 1}, p);
}
