// The library with its GPU side: the executor, device tensors, and the scopes for users' own kernels.
#pragma once

#include <tensorops/gpu/executor.hpp>
#include <tensorops/gpu/scope/run.hpp>
#include <tensorops/gpu/transfer.hpp>
#include <tensorops/tensorops.hpp>
