// The library on the host: tensors, ops, and running functions of them.
#pragma once

#include <tensorops/execute/plan.hpp>
#include <tensorops/execute/prepare.hpp>
#include <tensorops/host/executor.hpp>
#include <tensorops/op/ops.hpp>
#include <tensorops/version.hpp>
