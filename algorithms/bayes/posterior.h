/* bayes with one side fixed and the priors known: each row of the other side is its posterior mean. */
#ifndef MF_ALGORITHMS_BAYES_POSTERIOR_H
#define MF_ALGORITHMS_BAYES_POSTERIOR_H

#include "algorithms/algorithm.h"

#define MF_BAYES_OVERFLOW_REMEDY "remove the far outliers among the values"

extern const mf_algorithm mf_posterior; /* only a method, for the settings of bayes */

/* In place of `begin`, for entries that are all that the solved rows have: centres each row's prior on what
 * its rated set predicts, as the chain did. The weights are found again from the earlier rows. */
MF_MUST_USE mf_status mf_posterior_begin_with_sets(void *state, const mf_fit *fit, mf_error *err);

/* Gives `model` the priors and the noise precision of `init`. */
MF_MUST_USE mf_status mf_copy_priors(mf_factor_model *model, const mf_factor_model *init, mf_error *err);

#endif
