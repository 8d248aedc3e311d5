/* What every family of operations shares. */
#ifndef MF_KERNELS_TYPES_H
#define MF_KERNELS_TYPES_H

#include "base/model.h"

typedef struct mf_device mf_device; /* private to each back end */

typedef enum {
    MF_FP16,
    MF_MIXED,
    MF_FP32
} mf_precision; /* of the factors; biases and sums are at least fp32 */

#endif
