// The library's version. CMake reads it from here.
#pragma once

#define TENSOROPS_VERSION_MAJOR 0
#define TENSOROPS_VERSION_MINOR 2
#define TENSOROPS_VERSION_PATCH 0

/// The version as one number, for `#if`: 1.2.3 is 10203.
#define TENSOROPS_VERSION (TENSOROPS_VERSION_MAJOR * 10000 + TENSOROPS_VERSION_MINOR * 100 + TENSOROPS_VERSION_PATCH)
