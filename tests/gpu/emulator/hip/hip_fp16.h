// Stands in for HIP's half type, which rocPRIM names and tensorops does not use.
#pragma once

struct __half { // NOLINT(readability-identifier-naming)
    _Float16 value;
};
