/* The prior of one side's rows. In each dimension they are normal, with one precision, around m + F B: a mean
 * that all share, and weights times the row's features (Simm et al. 2015). The features are the rated sets,
 * and any that were given. */
#ifndef MF_ALGORITHMS_BAYES_PRIOR_H
#define MF_ALGORITHMS_BAYES_PRIOR_H

#include "algorithms/bayes/feature_weights.h"
#include "algorithms/bayes/rated_sets.h"

enum { MF_DIMENSIONS = MF_MAX_RANK + 1 };

#define MF_START_DEVIATION 0.1

typedef struct {
    float precision[MF_DIMENSIONS], mean[MF_DIMENSIONS];
} mf_normal;

typedef struct {
    const mf_alternating *alternating;
    mf_side side;
    double n_warm;     /* rows that have entries */
    mf_normal overall; /* of a row whose features are not known */
    mf_normal own;     /* of a row, less its shift */
    const mf_gibbs_operations *gibbs;
    /* Its shifts have the given features' part too. It has no memory if there are no features. */
    mf_rated_sets sets;
    mf_feature_weights given;
    mf_block residuals; /* where the given features need them: the shifts, or on a GPU the host's copy */
    mf_pool pool;
} mf_prior;

/* The solver has begun. If its job has room for the rated sets, the prior has features. */
MF_MUST_USE mf_status mf_prior_begin(mf_prior *out, const mf_alternating *a, const mf_fit *fit, mf_side side,
                                     uint64_t key, mf_error *err);

/* Goes on without features, or ends. */
void mf_prior_drop_features(mf_prior *p);

/* Draws it from the solver's present rows, and sets it in `half`. */
MF_MUST_USE mf_status mf_prior_draw(mf_prior *p, mf_als_half *half, uint64_t key, bool is_first,
                                    mf_error *err);

MF_MUST_USE mf_status mf_prior_transfer(mf_prior *p, mf_snapshot *s, mf_error *err);

#endif
