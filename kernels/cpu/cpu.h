/* The CPU's device, and its operations; backend.h says what they do. */
#ifndef MF_KERNELS_CPU_CPU_H
#define MF_KERNELS_CPU_CPU_H

#include "kernels/backend.h"
#include "kernels/cpu/simd.h"

struct mf_device {
    mf_simd_level simd;
};

mf_status mf_cpu_group(mf_device *dev, mf_matrix *out, const mf_matrix *in, const mf_grouping *users,
                       const mf_grouping *items, mf_error *err);
extern const mf_sgd_operations mf_cpu_sgd;
extern const mf_als_operations mf_cpu_als;
extern const mf_gibbs_operations mf_cpu_gibbs;
extern const mf_block_operations mf_cpu_blocks;
extern const mf_top_operations mf_cpu_top;
MF_SIMD_DECLARE(const mf_nmf_operations, mf_cpu_nmf_fp32);
MF_SIMD_DECLARE(const mf_nmf_operations, mf_cpu_nmf_fp64);
mf_status mf_cpu_neighbours(mf_device *dev, mf_pick *picks, const mf_neighbours_job *job, mf_error *err);
mf_status mf_cpu_score(mf_device *dev, const mf_factor_model *model, const mf_pairs *pairs, float *scores,
                       mf_error *err);

#endif
