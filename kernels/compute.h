/* Chooses a back end and opens its device. */
#ifndef MF_KERNELS_COMPUTE_H
#define MF_KERNELS_COMPUTE_H

#include "kernels/backend.h"

typedef enum { MF_DEVICE_AUTO, MF_DEVICE_CPU, MF_DEVICE_CUDA } mf_device_choice;
extern const char *const mf_device_names[]; /* in the enum's order, then NULL */

typedef struct {
    const mf_backend *backend;
    mf_device *device;
    bool is_gpu;
    bool may_fall_back;                        /* auto chose the GPU */
    char description[2 * MF_DEVICE_NAME_SIZE]; /* "cpu (2 threads, avx2; the job is too small for a GPU)" */
    char arithmetic[MF_DEVICE_NAME_SIZE];      /* what decides the last bits: the GPU's model, or "avx2" */
} mf_compute;

/* MF_DEVICE_CUDA never falls back: it fails and says why. MF_DEVICE_AUTO takes the GPU if there is one and
 * it should save more time than it takes to start, given rough estimates of the job: its seconds on one
 * core, and the bytes that would cross to the GPU and back. The thread that opens a GPU also closes it, and
 * other threads wait for it meanwhile. */
MF_MUST_USE mf_status mf_compute_open_at(mf_compute *out, int place, mf_device_choice choice,
                                         double core_seconds, double bytes_moved, mf_error *err);

/* For a process that is alone on its host. */
static inline MF_MUST_USE mf_status mf_compute_open(mf_compute *out, mf_device_choice choice,
                                                    double core_seconds, double bytes_moved, mf_error *err)
{
    return mf_compute_open_at(out, 0, choice, core_seconds, bytes_moved, err);
}

/* Starts the first GPU, if there is one, so that opening it later is quick. It is a thread's whole work. */
void *mf_compute_warm(void *unused);

/* For work that takes cuBLAS on a GPU. If that is not installed, a GPU that auto chose is closed and replaced
 * by the CPU, so nothing may be left on it; one that was asked for is an error. */
MF_MUST_USE mf_status mf_compute_require(mf_compute *compute, mf_library library, mf_error *err);

/* These do nothing on the CPU, where all is zero but the room. */
void mf_compute_limit_memory(const mf_compute *compute, size_t bytes);
mf_memory_use mf_compute_memory_use(const mf_compute *compute);

void mf_compute_close(mf_compute *compute); /* accepts a zeroed one */

#endif
