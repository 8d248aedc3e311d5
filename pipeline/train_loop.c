#include "pipeline/train_loop.h"

#include <float.h>

#include "base/clock.h"
#include "base/layout.h"
#include "pipeline/algorithm.h"
#include "pipeline/errors.h"
#include "pipeline/ranking_metrics.h"

/* A run stops after PATIENCE epochs in which the best RMSE or NDCG gained less than this share. */
enum { PATIENCE = 5 };
static const double WORTHWHILE_GAIN = 5e-4;

typedef struct {
    const mf_train_run *run;
    mf_model *model;
    const mf_algorithm *algorithm;
    void *state; /* the algorithm's */
    mf_pairs pairs;
    float *scores;       /* [pairs.count] */
    int32_t *same_items; /* takes the ratings' items to the model's: 0, 1, 2... */
    mf_pool pool;
} loop;

static mf_status join_validation(loop *l, mf_error *err)
{
    if (l->run->valid->value_kind == MF_VALUES_NONE && l->run->ratings->value_kind != MF_VALUES_NONE &&
        l->model->score_kind != MF_SCORE_PREFERENCE)
        return mf_fail(
            err, MF_EDATA,
            "--valid has no values, so it cannot judge predictions; convert it with its value column");
    MF_TRY(mf_model_pairs(&l->pairs, &l->pool, l->model, l->run->valid, err));
    l->scores = MF_NEW(&l->pool, float, l->pairs.count);
    l->same_items = MF_NEW(&l->pool, int32_t, l->model->items.ids.count);
    MF_TRY(mf_pool_check(&l->pool, err));
    for (int32_t item = 0; item < l->model->items.ids.count; item++) l->same_items[item] = item;
    for (int64_t j = 0; j < l->pairs.count; j++)
        if (l->pairs.users[j] >= 0 && l->pairs.items[j] >= 0) return MF_OK;
    return mf_fail(
        err, MF_EDATA,
        "no validation entry has both its user and its item in the training data, so it cannot judge the "
        "factors; check that both files use the same IDs, or leave --valid out");
}

/* As mf-eval --seen TRAIN would, but that only values above 0 are relevant. */
static mf_status validate_ranking(loop *l, mf_epoch_record *record, mf_error *err)
{
    const mf_train_run *run = l->run;
    mf_seen_file training = {mf_matrix_view(run->ratings), l->same_items};
    mf_ranking setup = {run->compute, l->model, .seen = &(mf_seen){.count = 1, .files = &training}};
    mf_ranking_test test = {run->valid, FLT_MIN, {1, {MF_VALID_CUTOFF}}};
    mf_ranking_report report = {0};
    MF_TRY(l->algorithm->show(l->state, err));
    MF_TRY(mf_error_at(mf_evaluate_ranking(&report, &setup, &test, err), "--valid", err));
    record->valid_ndcg = report.model[0][MF_NDCG];
    return MF_OK;
}

/* Lower is better. */
static double loss_of(const mf_epoch_record *record)
{
    return isnan(record->valid_ndcg) ? record->valid_rmse : -record->valid_ndcg;
}

static mf_status validate(loop *l, mf_epoch_record *record, mf_error *err)
{
    if (l->model->score_kind == MF_SCORE_PREFERENCE) return validate_ranking(l, record, err);
    MF_TRY(l->algorithm->score(l->state, l->scores, err));
    record->valid_rmse = mf_rating_errors(l->model, l->scores, l->run->valid->values, l->pairs.count).rmse;
    return MF_OK;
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
    bool wants_loss = listener->wants_loss || record->epoch == l->run->settings->epochs;
    if (l->algorithm->watch) MF_TRY(l->algorithm->watch(l->state, record, wants_loss, err));
    if (record->left_fp16) outcome->left_fp16 = record->epoch;
    if (l->run->valid) MF_TRY(validate(l, record, err));
    if (!listener->report) return MF_OK;
    int32_t planned = l->run->settings->epochs,
            most = l->run->valid ? MF_MOST_EPOCHS : MF_MOST_WATCHED_EPOCHS;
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
    int32_t most = l->run->settings->epochs > 0 ? l->run->settings->epochs : MF_MOST_WATCHED_EPOCHS;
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
    if (run->valid) MF_TRY(join_validation(l, err));
    l->state = mf_pool_alloc(&l->pool, 1, l->algorithm->state_size);
    MF_TRY(mf_pool_check(&l->pool, err));
    MF_TRY(l->algorithm->begin(l->state,
                               &(mf_fit){l->model, run->ratings, l->pairs, run->settings, run->compute,
                                         run->init, run->valid != NULL},
                               err));
    MF_TRY(run->settings->epochs > 0 || !run->valid ? run_to_the_end(l, outcome, err)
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
