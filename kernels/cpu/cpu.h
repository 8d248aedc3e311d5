/* The CPU's device, and its operations; backend.h says what they do. */
#ifndef MF_KERNELS_CPU_CPU_H
#define MF_KERNELS_CPU_CPU_H

#include "kernels/backend.h"
#include "kernels/cpu/simd.h"

struct mf_device {
    mf_simd_level simd;
};

#endif
