// Stands in for HIP's bfloat16 type, which rocPRIM names and tensorops does not use.
#pragma once

struct hip_bfloat16 {
    unsigned short data;
};
