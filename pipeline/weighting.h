/* How ials turns values into weights: as they are, by log(1 + x), or by BM25. A weight has its value's sign.
 */
#ifndef MF_PIPELINE_WEIGHTING_H
#define MF_PIPELINE_WEIGHTING_H

#include "pipeline/algorithm.h"

/* Sets weights[j] for each entry of fit->ratings. BM25's terms are left in the model; those of a fixed side
 * come from the earlier model. A value of 0 gets a negligible negative weight: it is an absent entry. */
MF_MUST_USE mf_status mf_weigh(float *weights, const mf_fit *fit, mf_error *err);

#endif
