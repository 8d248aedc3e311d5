/* The back-end table: coarse operations, one call for each pass over the data. The CPU and CUDA each fill it,
 * and tests/conformance holds both against float64 references. All pointers here are to host memory. */
#ifndef MF_KERNELS_BACKEND_H
#define MF_KERNELS_BACKEND_H

#include "base/model.h"

enum { MF_BACKEND_ABI = 1, MF_DEVICE_NAME_SIZE = 128 };

typedef struct mf_device mf_device; /* private to each back end */

typedef struct {
    uint32_t abi;     /* MF_BACKEND_ABI; the loader refuses any other */
    const char *name; /* "cpu", "cuda" */

    /* `description` becomes "NVIDIA H100" or "16 threads, avx512". */
    mf_status (*open)(mf_device **out, char description[MF_DEVICE_NAME_SIZE], mf_error *err);
    void (*close)(mf_device *dev);
} mf_backend;

extern const mf_backend mf_cpu_backend;

/* The only symbol that a module exports. */
const mf_backend *mf_backend_entry(void);

#endif
