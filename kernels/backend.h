/* The back-end table: coarse operations, one call for each pass over the data. The CPU and CUDA each fill it,
 * and tests/conformance holds both against float64 references. All pointers here are to host memory. */
#ifndef MF_KERNELS_BACKEND_H
#define MF_KERNELS_BACKEND_H

#include "kernels/als.h"
#include "kernels/blocks.h"
#include "kernels/gibbs.h"
#include "kernels/neighbours.h"
#include "kernels/nmf.h"
#include "kernels/sgd.h"
#include "kernels/top.h"

enum { MF_BACKEND_ABI = 3, MF_DEVICE_NAME_SIZE = 128 };

/* One axis of `group`. Rows go by ascending count, equal counts in their old order. A group closes once it
 * has ceil(rows / wanted) members, but never between equal counts. */
typedef struct {
    int32_t wanted;
    int32_t *order;    /* [rows]; filled with the old number of each new row */
    mf_groups *groups; /* filled; `ends` has room for min(wanted, rows) */
} mf_grouping;

/* In bytes, without the GPU's context. */
typedef struct {
    size_t room;     /* how much more the device can take */
    size_t resident; /* the most that it has held */
    size_t streamed; /* the most that stayed on the host, for lack of room */
} mf_memory_use;

/* The CUDA toolkit's libraries, which only some jobs need. cuSOLVER brings cuBLAS with it. */
typedef enum { MF_NEEDS_BLAS, MF_NEEDS_SOLVER } mf_library;

typedef struct {
    uint32_t abi;     /* MF_BACKEND_ABI; the loader refuses any other */
    const char *name; /* "cpu", "cuda" */

    /* `description` becomes "NVIDIA H100" or "16 threads, avx512". `place` is the process's among
     * those on its host, which take the GPUs in turn. */
    mf_status (*open)(mf_device **out, int place, char description[MF_DEVICE_NAME_SIZE], mf_error *err);
    void (*close)(mf_device *dev);

    /* Both NULL on the CPU. A limit also starts the count of the most afresh. */
    void (*limit_memory)(mf_device *dev, size_t bytes);
    mf_memory_use (*memory_use)(mf_device *dev);

    bool (*has_library)(mf_library library); /* whether it can be loaded; NULL on the CPU */

    /* Renumbers a CSR matrix into the allocated entries of `out`. Every back end gives the same bytes. */
    mf_status (*group)(mf_device *dev, mf_matrix *out, const mf_matrix *in, const mf_grouping *users,
                       const mf_grouping *items, mf_error *err);

    /* Training, one table for each family of algorithms. */
    const mf_sgd_operations *sgd;
    const mf_als_operations *als;
    const mf_gibbs_operations *gibbs;
    const mf_nmf_operations *(*nmf)(const mf_device *dev, mf_precision precision);

    const mf_block_operations *blocks;

    const mf_top_operations *top; /* top-N lists */

    /* Fills `count` picks for each item, in any order, with an item of -1 where it has no more. An item is
     * not its own neighbour, and of equal scores the lower item is kept. */
    mf_status (*neighbours)(mf_device *dev, mf_pick *picks, const mf_neighbours_job *job, mf_error *err);

    /* scores[j] = the unclipped score of pair j. */
    mf_status (*score)(mf_device *dev, const mf_factor_model *model, const mf_pairs *pairs, float *scores,
                       mf_error *err);
} mf_backend;

/* The only symbol that a module exports. */
const mf_backend *mf_backend_entry(void);

#endif
