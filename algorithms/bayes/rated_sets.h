/* Who rated what, as features: a user is described by the set of items that they rated, and an item by the
 * set of its users, whatever the ratings were (Rendle, Zhang and Koren 2019).
 *
 * Those features are as many as the entries. So they are replaced, once, by their leading principal
 * components, and a sweep then makes no pass over the entries for them. The components are orthogonal, which
 * gives all their weights an exact draw from two dense products. */
#ifndef MF_ALGORITHMS_BAYES_RATED_SETS_H
#define MF_ALGORITHMS_BAYES_RATED_SETS_H

#include "algorithms/bayes/residuals.h"
#include "algorithms/common/alternating.h"

typedef struct {
    const mf_block_operations *operations;
    mf_blocks *session;
    mf_block shifts;     /* rows x dimensions: F B, for the caller to turn into residuals and back */
    mf_block components; /* rows x components; each has length 1 and sum 0 over the rows that are not cold, or
                            is zero */
    double *strengths;   /* the prior variances of their weights, relative to `variances` */
    mf_block weights, changes; /* components x dimensions, on the host */
    mf_block passing;          /* the same on the device, for either on its way */
    double *variances;         /* one for each dimension */
    mf_pool pool;
} mf_rated_sets;

/* Before the solver begins: sees to the libraries and the memory that the sets of both sides will need. */
MF_MUST_USE mf_status mf_rated_sets_prepare(mf_als_job *job, mf_compute *compute, mf_error *err);

/* After the solver has begun. The caller ends it even if this fails. */
MF_MUST_USE mf_status mf_rated_sets_begin(mf_rated_sets *out, const mf_alternating *a, mf_side side,
                                          const mf_compute *compute, uint64_t key, mf_error *err);

/* Draws the factors' weights afresh, so that they give a row's factors that variance, and sets the shifts.
 * From weights of zero on both sides, a chain on sparse data takes hundreds of sweeps to find any
 * interaction. */
MF_MUST_USE mf_status mf_rated_sets_start(mf_rated_sets *sets, double variance, uint64_t key, mf_error *err);

/* Replaces the shifts by their projection onto the components, and sets the weights to match. */
MF_MUST_USE mf_status mf_rated_sets_project(mf_rated_sets *sets, mf_error *err);

void mf_rated_sets_end(mf_rated_sets *sets);

/* The residuals are on the device. */
MF_MUST_USE mf_status mf_rated_sets_draw(mf_rated_sets *sets, const mf_residuals *r, mf_error *err);

MF_MUST_USE mf_status mf_rated_sets_transfer(mf_rated_sets *sets, mf_snapshot *s, mf_side side,
                                             mf_error *err);

#endif
