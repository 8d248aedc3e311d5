/* The row solver of kernels/als.h, plainly and in float64. */
#ifndef MF_TESTS_SUPPORT_ALS_REFERENCE_H
#define MF_TESTS_SUPPORT_ALS_REFERENCE_H

#include "kernels/als.h"

/* One row's A x = b. With biases, the last of the n unknowns is the bias. */
typedef struct {
    int n;
    int64_t n_entries;
    double *a; /* [n * n] */
    double *b, *x;
    mf_pool pool;
} row_system;

/* The lower triangle of an implicit job's G, [rank * rank]; NULL for an explicit one. */
double *reference_gram(mf_pool *pool, const mf_als_job *job, const mf_factor_side *fixed);

/* Without the noise of a draw. x starts as the row is in `solved`. */
row_system reference_system(const mf_als_job *job, const mf_als_half *half, const mf_factor_side *solved,
                            const mf_factor_side *fixed, const double *gram, int32_t row);

void reference_cg(row_system *s, int steps);
void reference_cg_in_blocks(row_system *s, int steps);

/* Solves, and returns the lower triangle L of A = L L', [n * n]. */
const double *reference_cholesky(row_system *s);

/* Unknown f of a row: a factor or, for f = rank, the bias. */
static inline double unknown_of(const mf_factor_side *side, int32_t rank, int32_t row, int f)
{
    return f < rank ? side->factors[(size_t)row * rank + f] : side->bias[row];
}

#endif
