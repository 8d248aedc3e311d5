#include "pipeline/train_loop.h"

#include "base/clock.h"
#include "pipeline/validation.h"

/* A run stops after PATIENCE epochs in which the best RMSE or NDCG gained less than this share. */
enum { PATIENCE = 5 };
static const double WORTHWHILE_GAIN = 5e-4;

typedef struct {
    const mf_train_run *run;
    mf_fit fit;
    const mf_algorithm *algorithm;
    void *state; /* the algorithm's */
    mf_validation validation;
    mf_pool pool;
} loop;

/* Lower is better. */
static double loss_of(const mf_epoch_record *record)
{
    return isnan(record->valid_ndcg) ? record->valid_rmse : -record->valid_ndcg;
}

static mf_status run_epoch(loop *l, mf_epoch_record *record, mf_train_outcome *outcome, mf_error *err)
{
    *record = (mf_epoch_record){.epoch = ++outcome->epochs_run,
                                .lr = NAN,
                                .train_rmse = NAN,
                                .valid_rmse = NAN,
                                .valid_ndcg = NAN,
                                .loss = NAN,
                                .relative_error = NAN};
    double start = mf_seconds();
    MF_TRY(l->algorithm->step(l->state, record, err));
    record->seconds = mf_seconds() - start;
    outcome->seconds += record->seconds;
    outcome->n_widened += record->widened_users.count + record->widened_items.count;
    const mf_epoch_listener *listener = &l->run->listener;
    bool wants_loss = listener->wants_loss || record->epoch == l->fit.settings->epochs;
    if (l->algorithm->watch) MF_TRY(l->algorithm->watch(l->state, record, wants_loss, err));
    if (record->left_fp16) outcome->left_fp16 = record->epoch;
    if (l->run->valid) MF_TRY(mf_validate(record, &l->validation, &l->fit, l->state, err));
    if (!listener->report) return MF_OK;
    int32_t planned = l->fit.settings->epochs, most = l->run->valid ? MF_MOST_EPOCHS : MF_MOST_WATCHED_EPOCHS;
    return listener->report(listener->context, record, planned > 0 ? planned : -most, err);
}

static mf_status keep(loop *l, const mf_epoch_record *record, mf_train_outcome *outcome, mf_error *err)
{
    outcome->epoch_kept = record->epoch;
    outcome->valid_rmse = record->valid_rmse;
    outcome->valid_ndcg = record->valid_ndcg;
    outcome->loss = record->loss;
    outcome->relative_error = record->relative_error;
    outcome->has_settled = record->has_settled;
    return l->run->only_counts_epochs ? MF_OK : l->algorithm->keep(l->state, err);
}

static mf_status run_to_the_end(loop *l, mf_train_outcome *outcome, mf_error *err)
{
    mf_epoch_record record = {0};
    int32_t most = l->fit.settings->epochs > 0 ? l->fit.settings->epochs : MF_MOST_WATCHED_EPOCHS;
    while (record.epoch < most && !record.has_settled) MF_TRY(run_epoch(l, &record, outcome, err));
    return keep(l, &record, outcome, err);
}

static mf_status run_until_no_gain(loop *l, mf_train_outcome *outcome, mf_error *err)
{
    mf_epoch_record record = {0};
    double best = INFINITY, to_beat = INFINITY;
    for (int32_t last_gain = 0; record.epoch < mf_min(last_gain + PATIENCE, MF_MOST_EPOCHS);) {
        MF_TRY(run_epoch(l, &record, outcome, err));
        double loss = loss_of(&record);
        if (record.epoch == 1 || loss < best) MF_TRY(keep(l, &record, outcome, err));
        best = fmin(best, loss);
        if (loss >= to_beat) continue;
        to_beat = loss - fabs(loss) * WORTHWHILE_GAIN;
        last_gain = record.epoch;
    }
    return MF_OK;
}

static mf_status fit(loop *l, mf_train_outcome *outcome, mf_error *err)
{
    const mf_train_run *run = l->run;
    if (run->valid) MF_TRY(mf_validation_start(&l->validation, run->valid, &l->fit, err));
    l->fit.valid = l->validation.own;
    l->fit.has_valid = run->valid != NULL;
    l->state = mf_pool_alloc(&l->pool, 1, l->algorithm->state_size);
    MF_TRY(mf_pool_check(&l->pool, err));
    MF_TRY(l->algorithm->begin(l->state, &l->fit, err));
    MF_TRY(l->fit.settings->epochs > 0 || !run->valid ? run_to_the_end(l, outcome, err)
                                                      : run_until_no_gain(l, outcome, err));
    return run->only_counts_epochs ? MF_OK : l->algorithm->finish(l->state, err);
}

mf_status mf_train_loop(const mf_train_run *run, mf_train_outcome *outcome, mf_error *err)
{
    loop l = {.run = run, .fit = run->fit, .algorithm = mf_algorithm_of(run->fit.settings)};
    *outcome = (mf_train_outcome){0};
    mf_status status = fit(&l, outcome, err);
    if (l.state) l.algorithm->end(l.state);
    mf_pool_free(&l.validation.pool);
    mf_pool_free(&l.pool);
    return status;
}
