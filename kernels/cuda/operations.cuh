/* The GPU's operations; backend.h says what they do. */
#pragma once

#include "kernels/cuda/runtime/device.cuh"

namespace mf
{

mf_status group(mf_device *dev, mf_matrix *out, const mf_matrix *in, const mf_grouping *users,
                const mf_grouping *items, mf_error *err);
extern const mf_sgd_operations sgd;
extern const mf_block_operations block_operations;
extern const mf_top_operations top_operations;
const mf_nmf_operations *nmf_operations(const mf_device *dev, mf_precision precision);
extern const mf_als_operations als_operations;
extern const mf_gibbs_operations gibbs_operations;
mf_status neighbours(mf_device *dev, mf_pick *picks, const mf_neighbours_job *job, mf_error *err);
mf_status score(mf_device *dev, const mf_factor_model *model, const mf_pairs *pairs, float *scores,
                mf_error *err);

} // namespace mf
