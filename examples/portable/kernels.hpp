// The entry points of kernels.cpp.
#pragma once

#include <tensorops/tensorops.hpp>

namespace to = tensorops;

/// RMS norm of each row, in place.
void normalize(const to::pooled_host& executor, to::view<float, to::dyn, to::dyn> x,
               to::view<const float, to::dyn> scale);
/// The floats in a register, in the build that runs.
int lanes();
