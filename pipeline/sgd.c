#include "pipeline/sgd.h"

#include <stdlib.h>

enum { FOR_USERS, FOR_ITEMS, FOR_LAYOUT, FOR_EPOCHS }; /* what a random stream is for */

static double knob(const char *name, double otherwise)
{
    return getenv(name) ? atof(getenv(name)) : otherwise;
}

/* The length of a starting row, at any rank. */
#define START_LENGTH knob("START", 0.15)

/* Predicting the mean has an RMSE of 1 on standardised values. */
static const double DIVERGED_RMSE = 3;

/* Cold rows start at zero, and no update reaches them. */
static void draw_start(mf_model_side *side, int32_t rank, uint64_t key)
{
    float spread = (float)(START_LENGTH * sqrt(3.0 / rank) * 0x1p-31);
#pragma omp parallel for
    for (int32_t row = 0; row < side->ids.count; row++) {
        uint64_t row_key = mf_random(key, row);
        float *factors = side->factors + (size_t)row * rank;
        for (int32_t f = 0; f < rank; f++)
            factors[f] = side->counts[row] ? spread * (float)(int32_t)(uint32_t)mf_random(row_key, f) : 0;
        side->bias[row] = 0;
    }
}

mf_status mf_sgd_begin(mf_sgd *out, mf_model *model, const mf_matrix *ratings, mf_pairs valid,
                       const mf_train_settings *settings, const mf_compute *compute, mf_error *err)
{
    uint64_t seed = (uint64_t)settings->seed;
    out->settings = settings;
    out->backend = compute->backend;
    out->job = (mf_train_job){.ratings = ratings,
                              .mean = (float)model->mean,
                              .scale = (float)model->scale,
                              .model = model,
                              .valid = valid,
                              .precision = (mf_precision)settings->precision,
                              .rounding = (mf_rounding)settings->rounding,
                              .lambda = (float)settings->lambda,
                              .seed = mf_random(seed, FOR_LAYOUT)};
    if (settings->precision == MF_MIXED)
        out->n_groups = ratings->user_groups.count + ratings->item_groups.count;
    out->watches = MF_NEW(&out->pool, mf_group_watch, out->n_groups);
    out->gradients = MF_NEW(&out->pool, mf_gradient_sums, out->n_groups);
    out->widened = MF_NEW(&out->pool, int32_t, out->n_groups);
    MF_TRY(mf_pool_check(&out->pool, err));
    draw_start(&model->users, model->rank, mf_random(seed, FOR_USERS));
    draw_start(&model->items, model->rank, mf_random(seed, FOR_ITEMS));
    return out->backend->train_begin(compute->device, &out->trainer, &out->job, err);
}

/* Judges the `count` groups of one axis, of which the first has the through number `first`. */
static mf_status widen_groups(mf_sgd *sgd, int32_t first, int32_t count, mf_group_list *list, mf_error *err)
{
    list->groups = sgd->widened + first;
    for (int32_t group = first; group < first + count; group++) {
        if (!mf_switch_decide(&sgd->settings->switching, &sgd->watches[group], sgd->gradients[group]))
            continue;
        MF_TRY(sgd->backend->train_widen(sgd->trainer, group, err));
        sgd->widened[first + list->count++] = group - first;
    }
    return MF_OK;
}

mf_status mf_sgd_step(mf_sgd *sgd, mf_epoch_record *record, mf_error *err)
{
    const mf_train_settings *s = sgd->settings;
    const mf_matrix *ratings = sgd->job.ratings;
    bool checks = s->precision == MF_MIXED && mf_switch_checks(&s->switching, record->epoch);
    record->lr = s->lr / (1 + s->decay * pow(record->epoch - 1, 1.5));
    mf_epoch epoch = {.key = mf_random(mf_random((uint64_t)s->seed, FOR_EPOCHS), record->epoch),
                      .lr = (float)record->lr,
                      .sample_share = checks ? (float)s->switching.sample_share : 0};
    mf_epoch_result result = {.gradients = sgd->gradients};
    MF_TRY(sgd->backend->train_epoch(sgd->trainer, &epoch, &result, err));

    double rmse = sqrt(result.squared_error / (double)ratings->n_entries);
    if (!(rmse < DIVERGED_RMSE)) return mf_sgd_diverged(s, record->epoch, err);
    record->train_rmse = rmse * sgd->job.model->scale;
    if (!checks) return MF_OK;
    MF_TRY(widen_groups(sgd, 0, ratings->user_groups.count, &record->widened_users, err));
    return widen_groups(sgd, ratings->user_groups.count, ratings->item_groups.count, &record->widened_items,
                        err);
}

mf_status mf_sgd_diverged(const mf_train_settings *settings, int32_t epoch, mf_error *err)
{
    return mf_fail(
        err, MF_EDATA,
        "training diverged in epoch %d: the step size %g is too large for this data; try --lr %.2g, or "
        "leave --lr out",
        epoch, settings->lr, fmin(0.05, settings->lr / 4));
}

void mf_sgd_end(mf_sgd *sgd)
{
    if (sgd->backend) sgd->backend->train_end(sgd->trainer);
    mf_pool_free(&sgd->pool);
    *sgd = (mf_sgd){0};
}
