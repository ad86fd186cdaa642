// The library on the host: tensors, ops, and running functions of them.
#pragma once

#include <tensorops/core/config.hpp>

// nvcc warns that it does not know `#pragma GCC unroll`, and then passes it to the host compiler as it should.
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675
#endif

TENSOROPS_BEGIN_IEEE
// These two come first, since an error in one is shown with each include that led to it.
#include <tensorops/core/no_arithmetic.hpp>
#include <tensorops/execute/compile_error.hpp>

#include <tensorops/core/print.hpp>
#include <tensorops/execute/plan.hpp>
#include <tensorops/execute/prepare.hpp>
#include <tensorops/execute/work.hpp>
#include <tensorops/execute/workspace.hpp>
#include <tensorops/gradient/transforms.hpp>
#include <tensorops/host/executor.hpp>
#include <tensorops/host/pool.hpp>
#include <tensorops/host/prepack.hpp>
#include <tensorops/op/ops.hpp>
#include <tensorops/version.hpp>
TENSOROPS_END_IEEE

#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
