/* SGD as the training loop sees it: a start, and one step for each epoch. */
#ifndef MF_PIPELINE_SGD_H
#define MF_PIPELINE_SGD_H

#include "formats/train_log.h"
#include "kernels/compute.h"
#include "pipeline/train_settings.h"

typedef struct {
    const mf_train_settings *settings;
    const mf_backend *backend;
    mf_train_job job;
    mf_trainer *trainer;
    int32_t n_groups;            /* the users' and the items' together; 0 unless the precision is mixed */
    mf_group_watch *watches;     /* [n_groups] */
    mf_gradient_sums *gradients; /* [n_groups] */
    int32_t *widened;            /* [n_groups], behind the lists in the latest record */
    mf_pool pool;
} mf_sgd;

/* Draws the starting factors into `model`, whose counts, mean and scale are set, and starts a trainer. */
MF_MUST_USE mf_status mf_sgd_begin(mf_sgd *out, mf_model *model, const mf_matrix *ratings, mf_pairs valid,
                                   const mf_train_settings *settings, const mf_compute *compute,
                                   mf_error *err);

/* Runs epoch record->epoch and fills in what it did. Fails if the run has diverged. */
MF_MUST_USE mf_status mf_sgd_step(mf_sgd *sgd, mf_epoch_record *record, mf_error *err);

/* Sets the message for a run that diverged, and gives its status. */
MF_MUST_USE mf_status mf_sgd_diverged(const mf_train_settings *settings, int32_t epoch, mf_error *err);

void mf_sgd_end(mf_sgd *sgd); /* accepts a zeroed one */

#endif
