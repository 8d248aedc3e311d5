/* The back-end table: coarse operations, one call for each pass over the data. The CPU and CUDA each fill it,
 * and tests/conformance holds both against float64 references. All pointers here are to host memory. */
#ifndef MF_KERNELS_BACKEND_H
#define MF_KERNELS_BACKEND_H

#include "kernels/train.h"

enum { MF_BACKEND_ABI = 1, MF_DEVICE_NAME_SIZE = 128 };

typedef struct mf_device mf_device;   /* private to each back end */
typedef struct mf_trainer mf_trainer; /* likewise: ratings and factors resident on the device */

/* One axis of `group`. Rows go by ascending count, equal counts in their old order. A group closes once it
 * has ceil(rows / wanted) members, but never between equal counts. */
typedef struct {
    int32_t wanted;
    int32_t *order;    /* [rows]; filled with the old number of each new row */
    mf_groups *groups; /* filled; `ends` has room for min(wanted, rows) */
} mf_grouping;

typedef struct {
    uint32_t abi;     /* MF_BACKEND_ABI; the loader refuses any other */
    const char *name; /* "cpu", "cuda" */

    /* `description` becomes "NVIDIA H100" or "16 threads, avx512". */
    mf_status (*open)(mf_device **out, char description[MF_DEVICE_NAME_SIZE], mf_error *err);
    void (*close)(mf_device *dev);

    /* Renumbers a CSR matrix into the allocated entries of `out`. Every back end gives the same bytes. */
    mf_status (*group)(mf_device *dev, mf_matrix *out, const mf_matrix *in, const mf_grouping *users,
                       const mf_grouping *items, mf_error *err);

    /* The caller ends a trainer even when train_begin failed. train_epoch returns once the device is done. */
    mf_status (*train_begin)(mf_device *dev, mf_trainer **out, const mf_train_job *job, mf_error *err);
    mf_status (*train_epoch)(mf_trainer *t, const mf_epoch *epoch, mf_epoch_result *result, mf_error *err);
    /* Mixed precision: moves one group to fp32, keeping every value. */
    mf_status (*train_widen)(mf_trainer *t, int32_t group, mf_error *err);
    /* The standardised scores of the job's validation pairs. */
    mf_status (*train_score)(mf_trainer *t, float *scores, mf_error *err);
    /* train_keep remembers the present factors and biases; train_fetch leaves those in the job's model. */
    mf_status (*train_keep)(mf_trainer *t, mf_error *err);
    mf_status (*train_fetch)(mf_trainer *t, mf_error *err);
    void (*train_end)(mf_trainer *t);

    /* scores[j] = the unclipped score of pair j. */
    mf_status (*score)(mf_device *dev, const mf_model *model, const mf_pairs *pairs, float *scores,
                       mf_error *err);
} mf_backend;

extern const mf_backend mf_cpu_backend;

/* The only symbol that a module exports. */
const mf_backend *mf_backend_entry(void);

#endif
