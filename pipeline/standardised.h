/* Rating algorithms fit (value - mean) / scale. These bring their results back to the input's units. */
#ifndef MF_PIPELINE_STANDARDISED_H
#define MF_PIPELINE_STANDARDISED_H

#include "base/model.h"

/* Each returns false if a result is not finite. */
bool mf_restore_scores(float *scores, int64_t count, const mf_model *model);
bool mf_restore_side(mf_model_side *side, const mf_model *model);

#endif
