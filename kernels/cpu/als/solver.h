/* The state of the CPU's row solver, which the operations of Gibbs sampling work on too. */
#ifndef MF_KERNELS_CPU_ALS_SOLVER_H
#define MF_KERNELS_CPU_ALS_SOLVER_H

#include "kernels/cpu/als/als.h"

enum { MF_ALS_BLOCKS = 64 }; /* of rows, whose sums are added in order */

struct mf_als_solver {
    mf_als_job job;
    mf_simd_level simd;
    int rank, stride, width;
    mf_matrix entries[2];                /* by side */
    const int32_t *days[2];              /* of those entries, or NULL */
    int32_t n_rows[2], first[2], end[2]; /* this process solves rows first..end-1 */
    mf_als_rows present[2], kept[2];
    int n_grams;
    float *grams;         /* [n_grams * stride * stride]; the first becomes G */
    float *gram_diagonal; /* [width] */
    float *scratch;       /* for each thread */
    double *block_sums;   /* [MF_ALS_BLOCKS * 2 * (rank + 1)] */
    mf_pool pool;
};

/* Of a side's rows that are not cold. Factors are `stride` floats apart, and biases `bias_stride`. */
void mf_als_sum_moments(const mf_als_moments *out, mf_als_solver *s, int side, mf_als_rows rows,
                        size_t stride, size_t bias_stride);

/* `by_day` goes with the day biases, which may be NULL. */
void mf_als_sum_errors(const mf_als_solver *s, const float *day_biases, double *by_user, float *by_day);

#endif
