// Stands in for HIP's half type, as storage only.
#pragma once

struct __half { // NOLINT(readability-identifier-naming)
    _Float16 value;
};
