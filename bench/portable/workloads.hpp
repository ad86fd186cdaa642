// The fused workloads, which workloads.cpp defines twice in one program: for this processor, and as a portable file.
#pragma once

#include "../workloads.hpp"

namespace bench {

runner prepare_native(const problem& p);
runner prepare_portable(const problem& p);

} // namespace bench
