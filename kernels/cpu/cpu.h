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
mf_status mf_cpu_train_begin(mf_device *dev, mf_trainer **out, const mf_train_job *job, mf_error *err);
mf_status mf_cpu_train_epoch(mf_trainer *t, const mf_epoch *epoch, mf_epoch_result *result, mf_error *err);
mf_status mf_cpu_train_widen(mf_trainer *t, int32_t group, mf_error *err);
mf_status mf_cpu_train_score(mf_trainer *t, float *scores, mf_error *err);
mf_status mf_cpu_train_keep(mf_trainer *t, mf_error *err);
mf_status mf_cpu_train_fetch(mf_trainer *t, mf_error *err);
void mf_cpu_train_end(mf_trainer *t);
mf_status mf_cpu_score(mf_device *dev, const mf_model *model, const mf_pairs *pairs, float *scores,
                       mf_error *err);

#endif
