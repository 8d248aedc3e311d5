/* Non-negative factorization on a back end: A ~ V = X Y', where X is one side's factors and Y the other's.
 *
 * The objective is the sum over the cells of the beta-divergence d(a, v), plus l1 sum x + l2 / 2 sum x^2 on
 * both sides. With Y fixed, the divergence's gradient in X is D - N, and every update is built from those:
 *
 *     N = (A * V^(beta - 2)) Y        D = V^(beta - 1) Y
 *
 * For beta 2 they are A Y and X (Y'Y); for beta 1, D is Y's column sums. V is never stored whole.
 * Results are the same bytes on every run and at any thread count. */
#ifndef MF_KERNELS_NMF_H
#define MF_KERNELS_NMF_H

#include "base/numbers.h"
#include "kernels/als.h"

/* Compressed rows. */
typedef struct {
    const int64_t *indptr;
    const int32_t *indices;
    const void *values;
} mf_nmf_rows;

/* Values are doubles under MF_FP64 and floats otherwise; all are finite and at least 0. Everything named
 * here must outlive the solver. */
typedef struct {
    int32_t rows[2]; /* by side */
    int32_t rank;
    mf_precision precision; /* MF_FP16 only where mf_nmf_takes_fp16; its sums and factors are fp32 */
    const void *dense;      /* [users * items], row by row; NULL if the matrix is sparse */
    mf_nmf_rows sparse[2];  /* by side: CSR, and CSC if solves_items */
    bool skips_absent;      /* sparse only: a cell without an entry is unknown, not zero */
    bool solves_items;      /* false if the items are only ever the fixed side */
    double beta, l1, l2;
    double floor; /* a smaller v counts as this where a negative power of it is taken */
} mf_nmf_job;

enum { MF_NMF_MOST_FP16_RANK = 128 };

/* A sparse matrix gains only where a row of factors in fp32 is longer than a cache line. */
static inline bool mf_nmf_takes_fp16(const mf_nmf_job *job)
{
    if (!job->dense) return job->beta == 2 && !job->skips_absent && job->rank > 32;
    return (job->beta == 1 || job->beta == 2) && job->rank <= MF_NMF_MOST_FP16_RANK;
}

/* On a GPU, the job goes through cuBLAS. */
static inline bool mf_nmf_needs_blas(const mf_nmf_job *job)
{
    if (job->dense) return job->precision != MF_FP16;
    return !job->skips_absent && job->beta != 1 && job->beta != 2;
}

enum { MF_HALS_SWEEPS = 2 }; /* a second sweep costs little beside N, and saves about a third of the epochs */

typedef struct {
    mf_side side;
    /* False: x *= (n / (d + l1 + l2 x))^gamma. True, for beta 2: each row minimises over one component after
     * another, MF_HALS_SWEEPS times. */
    bool hals;
    /* HALS without skips_absent: a row then goes on by this share of the way that it came, and is clipped at
     * 0, unless that would leave its objective above where it started. */
    double momentum;
} mf_nmf_half;

typedef struct {
    double divergence, penalty;
} mf_nmf_loss;

enum { MF_NMF_MOST_RESTART_RANK = 32 };

/* Fits of one rank whose factors stand side by side in a solver's, so that a pass over the matrix serves all.
 */
typedef struct {
    int32_t rank, count;
    int32_t first_fold, n_folds, held_end; /* which users each leaves out */
} mf_nmf_restarts;

MF_INLINE bool mf_nmf_is_held(const mf_nmf_restarts *r, int32_t restart, int64_t user)
{
    return user < r->held_end && user % r->n_folds == (r->first_fold + restart) % r->n_folds;
}

typedef struct mf_nmf_solver mf_nmf_solver; /* the matrix and the factors, resident on the device */

/* Factors are passed as [rows * rank] doubles. Every call returns once the device is done. */
typedef struct {
    /* The factors start as zeros. The caller ends a solver even when `begin` failed. */
    mf_status (*begin)(mf_device *dev, mf_nmf_solver **out, const mf_nmf_job *job, mf_error *err);
    mf_status (*load)(mf_nmf_solver *s, mf_side side, const double *factors, mf_error *err);
    mf_status (*fetch)(mf_nmf_solver *s, mf_side side, double *factors, mf_error *err);
    mf_status (*update)(mf_nmf_solver *s, const mf_nmf_half *half, mf_error *err);
    /* A step of subspace iteration, on factors of any sign: X = A Y mix, and then gram = X'X. Both are
     * [rank * rank]. */
    mf_status (*multiply)(mf_nmf_solver *s, mf_side side, const double *mix, double *gram, mf_error *err);
    mf_status (*loss)(mf_nmf_solver *s, mf_nmf_loss *out, mf_error *err);
    void (*end)(mf_nmf_solver *s);
    /* Only in fp32 on a GPU, and otherwise NULL: HALS without skips_absent, for each restart by itself. A
     * user who is left out becomes zero. Unless `objectives` is NULL, it gets each restart's afterwards, less
     * half the sum of the squared values. */
    mf_status (*update_restarts)(mf_nmf_solver *s, const mf_nmf_half *half, const mf_nmf_restarts *restarts,
                                 double *objectives, mf_error *err);
} mf_nmf_operations;

#endif
