/* The GPU's operations; backend.h says what they do. */
#pragma once

#include "kernels/cuda/device.cuh"

namespace mf
{

mf_status group(mf_device *dev, mf_matrix *out, const mf_matrix *in, const mf_grouping *users,
                const mf_grouping *items, mf_error *err);
mf_status train_begin(mf_device *dev, mf_trainer **out, const mf_train_job *job, mf_error *err);
mf_status train_epoch(mf_trainer *t, const mf_epoch *epoch, mf_epoch_result *result, mf_error *err);
mf_status train_widen(mf_trainer *t, int32_t group, mf_error *err);
mf_status train_score(mf_trainer *t, float *scores, mf_error *err);
mf_status train_keep(mf_trainer *t, mf_error *err);
mf_status train_fetch(mf_trainer *t, mf_error *err);
void train_end(mf_trainer *t);
mf_status score(mf_device *dev, const mf_model *model, const mf_pairs *pairs, float *scores, mf_error *err);

} // namespace mf
