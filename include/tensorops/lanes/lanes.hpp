// Everything an op computes with: simd, and the functions that take both it and plain scalars.
#pragma once

#include <tensorops/core/config.hpp>

TENSOROPS_BEGIN_IEEE
#include <tensorops/lanes/activation.hpp>
#include <tensorops/lanes/memory.hpp>
#include <tensorops/lanes/power.hpp>
#include <tensorops/lanes/trigonometric.hpp>
TENSOROPS_END_IEEE
