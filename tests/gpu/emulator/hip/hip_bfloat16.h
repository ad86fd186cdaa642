// Stands in for HIP's bfloat16 type, as storage only.
#pragma once

struct hip_bfloat16 {
    unsigned short data;
};
