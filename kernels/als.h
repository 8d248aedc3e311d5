/* The fused row solver behind als, ials, bayes and fold-in, on a back end.
 *
 * With the other side's rows y held fixed, each row x of one side solves A x = b:
 *
 *   explicit  A = tau sum y y' + R      b = tau sum t y + prior      t = (value - mean) / scale - y's bias
 *   implicit  A = G + sum w y y' + R    b = sum c y                  G = Y'Y over all rows of the other side
 *
 * Sums run over the row's entries. R is diagonal: the row's ridge, plus the prior's precision in each
 * dimension; prior is that precision times the prior's mean. With biases, x has one more dimension, its bias,
 * where y is 1 and R is the prior's precision alone: the row's ridge is for its factors. An implicit value v
 * gives w = |v| and, if v >= 0, c = 1 + w; a negative one is a confident zero, with c = 0.
 *
 * A half's `shifts` give each row its own prior mean. Of its `day_biases`, an entry's own is taken from t.
 *
 * A row with no entries becomes zero. Results are the same bytes on every run and at any thread count. */
#ifndef MF_KERNELS_ALS_H
#define MF_KERNELS_ALS_H

#include "kernels/types.h"

/* One process's part of a side: rows first..end-1, which it alone solves. */
typedef struct {
    int32_t first, end;
    const int64_t *indptr; /* [end - first + 1]; positions in the two arrays, which need not start at 0 */
    const int32_t *indices;
    const float *values;
    const int32_t *days; /* a third such array: as the job's days; or NULL */
} mf_als_share;

enum { MF_ALS_BLOCK = 128 };

/* Everything named here must outlive the solver. */
typedef struct {
    const mf_matrix *ratings; /* CSR; the back end builds the other orientation itself */
    const int32_t *days;      /* for each of its entries, the place among the days of all users; or NULL */
    bool implicit;
    bool biases;            /* explicit only; without it the biases stay as they are, and still count in t */
    float mean, scale;      /* explicit: see above. Implicit: v = value / scale */
    mf_factor_model *model; /* on the ratings' axes: the counts, and the starting factors and biases */
    const float *ridge[2];  /* by side, [rows]; at least 0 */
    bool solves[2];         /* by side: false if it will only ever be the fixed one, and is never written */
    mf_pairs valid;         /* what `score` scores; may be empty */
    mf_precision precision; /* MF_FP16: y may be gathered in fp16, sums are fp32. MF_FP32: fp32 throughout */
    /* [2] by side, or NULL for all the rows. With shares, `ratings` is not read, and the model's counts stay
     * those of the whole data. The items' share is read only if mf_als_reads_columns. */
    const mf_als_share *shares;
    /* What the rated sets and the days will take of the device, if kernels/gibbs.h is to sum those; or 0. */
    size_t sets_bytes;
    /* Only on a GPU, for implicit values under MF_FP16, and halves that have steps of CG and no prior: those
     * steps go to one block of MF_ALS_BLOCK coordinates after another. */
    bool in_blocks;
} mf_als_job;

static inline bool mf_als_reads_columns(const mf_als_job *job)
{
    return job->solves[MF_ITEM_SIDE] || job->sets_bytes;
}

/* One half of an iteration. */
typedef struct {
    mf_side side;
    int32_t cg_steps;       /* from the row's present value, preconditioned by A's diagonal; 0 is exact */
    float tau;              /* explicit only; 1 for plain ALS */
    const float *precision; /* [rank + 1], the bias's last; NULL for no prior */
    const float *mean;      /* likewise */
    /* Explicit only: draws x from N(A^-1 b, A^-1), by adding N(0, 1 / tau) to each t and N(0, R) to b, or by
     * any equivalent way. The noise is named by (key, row, other row or dimension). */
    bool draws;
    uint64_t key;
    const float *shifts; /* on the device: rank + 1 floats for each row, which are added to `mean`; or NULL */
    int32_t shift_stride;
    const float *day_biases; /* on the device, for entries that have days; or NULL */
} mf_als_half;

/* What Gibbs sampling needs of the present state, summed in a fixed order. */
typedef struct {
    double *sums,
        *squares; /* the caller's, [rank + 1]: of x_f and x_f^2 over the side's rows that have entries */
} mf_als_moments;

typedef struct mf_als_solver mf_als_solver; /* ratings and factors resident on the device */

typedef struct {
    /* The caller ends a solver even when `begin` failed. Every call returns once the device is done. */
    mf_status (*begin)(mf_device *dev, mf_als_solver **out, const mf_als_job *job, mf_error *err);
    /* Changes only the share's rows. */
    mf_status (*solve)(mf_als_solver *s, const mf_als_half *half, mf_error *err);
    mf_status (*moments)(mf_als_solver *s, mf_side side, const mf_als_moments *out, mf_error *err);
    /* Explicit only: for each user of the share, the sum over its entries of (t - x . y - x's bias)^2.
     * by_user is [users], so the caller can add them in an order that does not depend on the shares. */
    mf_status (*squared_error)(mf_als_solver *s, double *by_user, mf_error *err);
    /* The standardised scores of the job's validation pairs, from the kept rows or from the present ones. */
    mf_status (*score)(mf_als_solver *s, bool kept, float *scores, mf_error *err);
    /* kept += weight (present - kept), for the sides that are solved: 1 copies, and 1 / n keeps a running
     * mean. */
    mf_status (*keep)(mf_als_solver *s, float weight, mf_error *err);
    /* Writes the kept rows of the solved sides, or the present ones, into the job's model. */
    mf_status (*fetch)(mf_als_solver *s, bool kept, mf_error *err);
    /* Standardised, unpadded rows first..end-1, where the pointers are to row `first`. */
    mf_status (*read_rows)(mf_als_solver *s, mf_side side, bool kept, int32_t first, int32_t end,
                           float *factors, float *bias, mf_error *err);
    mf_status (*write_rows)(mf_als_solver *s, mf_side side, bool kept, int32_t first, int32_t end,
                            const float *factors, const float *bias, mf_error *err);
    void (*end)(mf_als_solver *s);
} mf_als_operations;

#endif
