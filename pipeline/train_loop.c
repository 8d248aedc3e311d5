#include "pipeline/train_loop.h"

#include "base/clock.h"
#include "pipeline/algorithm.h"
#include "pipeline/errors.h"

/* A run stops after PATIENCE epochs in which the best RMSE fell by less than this share. */
enum { PATIENCE = 5 };
static const double WORTHWHILE_GAIN = 5e-4;

typedef struct {
    const mf_train_run *run;
    mf_model *model;
    const mf_algorithm *algorithm;
    void *state; /* the algorithm's */
    mf_pairs pairs;
    float *scores; /* [pairs.count] */
    mf_pool pool;
} loop;

static mf_status join_validation(loop *l, mf_error *err)
{
    MF_TRY(mf_model_pairs(&l->pairs, &l->pool, l->model, l->run->valid, err));
    l->scores = MF_NEW(&l->pool, float, l->pairs.count);
    MF_TRY(mf_pool_check(&l->pool, err));
    for (int64_t j = 0; j < l->pairs.count; j++)
        if (l->pairs.users[j] >= 0 && l->pairs.items[j] >= 0) return MF_OK;
    return mf_fail(
        err, MF_EDATA,
        "no validation entry has both its user and its item in the training data, so it cannot judge the "
        "factors; check that both files use the same IDs, or leave --valid out");
}

static mf_status validate(loop *l, mf_epoch_record *record, mf_error *err)
{
    MF_TRY(l->algorithm->score(l->state, l->scores, err));
    record->valid_rmse = mf_rating_errors(l->model, l->scores, l->run->valid->values, l->pairs.count).rmse;
    return MF_OK;
}

static mf_status run_epoch(loop *l, mf_epoch_record *record, mf_train_outcome *outcome, mf_error *err)
{
    *record =
        (mf_epoch_record){.epoch = ++outcome->epochs_run, .lr = NAN, .train_rmse = NAN, .valid_rmse = NAN};
    double start = mf_seconds();
    MF_TRY(l->algorithm->step(l->state, record, err));
    record->seconds = mf_seconds() - start;
    outcome->seconds += record->seconds;
    outcome->n_widened += record->widened_users.count + record->widened_items.count;
    if (l->run->valid) MF_TRY(validate(l, record, err));
    const mf_epoch_listener *listener = &l->run->listener;
    return listener->report(listener->context, record, l->run->settings->epochs, err);
}

static mf_status keep(loop *l, const mf_epoch_record *record, mf_train_outcome *outcome, mf_error *err)
{
    outcome->epoch_kept = record->epoch;
    outcome->valid_rmse = record->valid_rmse;
    return l->run->only_counts_epochs ? MF_OK : l->algorithm->keep(l->state, err);
}

static mf_status run_given_epochs(loop *l, mf_train_outcome *outcome, mf_error *err)
{
    mf_epoch_record record = {0};
    while (record.epoch < l->run->settings->epochs) MF_TRY(run_epoch(l, &record, outcome, err));
    return keep(l, &record, outcome, err);
}

static mf_status run_until_no_gain(loop *l, mf_train_outcome *outcome, mf_error *err)
{
    mf_epoch_record record = {0};
    double to_beat = INFINITY;
    for (int32_t last_gain = 0; record.epoch < mf_min(last_gain + PATIENCE, MF_MOST_EPOCHS);) {
        MF_TRY(run_epoch(l, &record, outcome, err));
        if (record.epoch == 1 || record.valid_rmse < outcome->valid_rmse)
            MF_TRY(keep(l, &record, outcome, err));
        if (record.valid_rmse >= to_beat) continue;
        to_beat = record.valid_rmse * (1 - WORTHWHILE_GAIN);
        last_gain = record.epoch;
    }
    return MF_OK;
}

static mf_status fit(loop *l, mf_train_outcome *outcome, mf_error *err)
{
    const mf_train_run *run = l->run;
    if (run->valid) MF_TRY(join_validation(l, err));
    l->state = mf_pool_alloc(&l->pool, 1, l->algorithm->state_size);
    MF_TRY(mf_pool_check(&l->pool, err));
    MF_TRY(l->algorithm->begin(
        l->state, &(mf_fit){l->model, run->ratings, l->pairs, run->settings, run->compute}, err));
    MF_TRY(run->settings->epochs > 0 ? run_given_epochs(l, outcome, err)
                                     : run_until_no_gain(l, outcome, err));
    return run->only_counts_epochs ? MF_OK : l->algorithm->finish(l->state, err);
}

mf_status mf_train_loop(mf_model *model, const mf_train_run *run, mf_train_outcome *outcome, mf_error *err)
{
    loop l = {.run = run, .model = model, .algorithm = mf_algorithm_of(run->settings)};
    *outcome = (mf_train_outcome){0};
    mf_status status = fit(&l, outcome, err);
    if (l.state) l.algorithm->end(l.state);
    mf_pool_free(&l.pool);
    return status;
}
