/* The errors of predicted ratings. */
#ifndef MF_PIPELINE_ERRORS_H
#define MF_PIPELINE_ERRORS_H

#include "base/model.h"

typedef struct {
    double rmse, mae;
} mf_errors;

/* Scores are clipped as `model` says. Sums run in fixed blocks, so threads do not change them. count > 0. */
mf_errors mf_rating_errors(const mf_model *model, const float *scores, const float *values, int64_t count);

#endif
