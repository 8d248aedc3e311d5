/* The GPU's operations; backend.h says what they do. */
#pragma once

#include "kernels/cuda/device.cuh"

namespace mf
{

mf_status group(mf_device *dev, mf_matrix *out, const mf_matrix *in, const mf_grouping *users,
                const mf_grouping *items, mf_error *err);
extern const mf_sgd_operations sgd;
mf_status top_begin(mf_device *dev, mf_top **out, const mf_top_job *job, int32_t *batch_size, mf_error *err);
mf_status top_select(mf_top *top, const mf_top_batch *batch, mf_pick *picks, double *seconds, mf_error *err);
void top_end(mf_top *top);
mf_status score(mf_device *dev, const mf_model *model, const mf_pairs *pairs, float *scores, mf_error *err);

} // namespace mf
