/* SGD as an algorithm of the training loop. */
#include "algorithms/als/als.h"
#include "algorithms/common/standardised.h"
#include "algorithms/common/start.h"
#include "algorithms/sgd/one_side.h"
#include "algorithms/sgd/settings.h"
#include "base/random.h"

typedef struct {
    const mf_sgd_settings *settings;
    const mf_sgd_operations *operations;
    mf_sgd_job job;
    mf_sgd_trainer *trainer;
    int32_t epoch;
    double diverged_loss; /* of an entry, on average */
    /* Mixed precision: one element for each group, the users' and then the items'. */
    mf_group_watch *watches;
    mf_gradient_sums *gradients;
    int32_t *widened; /* behind the lists in the latest record */
    mf_pool pool;
} sgd_state;

enum { FOR_LAYOUT = 2, FOR_EPOCHS }; /* what a random stream is for */

/* The length of a starting row, at any rank. */
static const double START_LENGTH = 0.15;

/* Predicting the mean has an RMSE of 1 on standardised values. */
static const double DIVERGED_RMSE = 3;

/* Three times the error of predicting the mean, or even odds. */
static double diverged_loss(const mf_sgd_job *job)
{
    if (job->loss == MF_LOSS_SQUARED) return DIVERGED_RMSE * DIVERGED_RMSE;
    if (job->loss == MF_LOSS_LOGISTIC) return DIVERGED_RMSE * M_LN2;
    double sum = 0;
    for (int64_t j = 0; j < job->ratings->n_entries; j++)
        sum += fabsf(mf_sgd_target(job, job->ratings->values[j]));
    return DIVERGED_RMSE * fmax(1, sum / (double)job->ratings->n_entries);
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    sgd_state *sgd = state;
    mf_factor_model *model = fit->model;
    const mf_sgd_settings *s = sgd->settings = (const mf_sgd_settings *)fit->settings;
    uint64_t seed = (uint64_t)fit->settings->seed;
    sgd->operations = fit->compute->backend->sgd;
    sgd->job =
        (mf_sgd_job){.ratings = fit->ratings,
                     .mean = (float)model->mean,
                     .scale = (float)model->scale,
                     .model = model,
                     .valid = fit->valid,
                     .precision = (mf_precision)fit->settings->precision,
                     .rounding = s->rounding == MF_ROUND_NEAREST ? MF_ROUND_NEAREST : MF_ROUND_STOCHASTIC,
                     .lambda = (float)s->rows.lambda,
                     .seed = mf_random(seed, FOR_LAYOUT),
                     .loss = mf_loss_of(fit->settings),
                     .yes = (float)model->max,
                     .first_lr = (float)s->lr};
    sgd->diverged_loss = diverged_loss(&sgd->job);
    int64_t n_groups = (int64_t)fit->ratings->user_groups.count + fit->ratings->item_groups.count;
    sgd->watches = MF_NEW(&sgd->pool, mf_group_watch, n_groups);
    sgd->gradients = MF_NEW(&sgd->pool, mf_gradient_sums, n_groups);
    sgd->widened = MF_NEW(&sgd->pool, int32_t, n_groups);
    MF_TRY(mf_pool_check(&sgd->pool, err));
    MF_TRY(mf_start_rows(fit, START_LENGTH, true, err));
    return sgd->operations->begin(fit->compute->device, &sgd->trainer, &sgd->job, err);
}

static mf_status diverged(const sgd_state *sgd, mf_error *err)
{
    return mf_fail(
        err, MF_EDATA,
        "training diverged in epoch %d: the step size %g is too large for this data; try --lr %.2g",
        sgd->epoch, sgd->settings->lr, fmin(0.05, sgd->settings->lr / 4));
}

/* Judges the `count` groups of one axis, of which the first has the through number `first`. */
static mf_status widen_groups(sgd_state *sgd, int32_t first, int32_t count, mf_group_list *list,
                              mf_error *err)
{
    list->groups = sgd->widened + first;
    for (int32_t group = first; group < first + count; group++) {
        if (!mf_switch_decide(&sgd->settings->switching, &sgd->watches[group], sgd->gradients[group]))
            continue;
        MF_TRY(sgd->operations->widen(sgd->trainer, group, err));
        sgd->widened[first + list->count++] = group - first;
    }
    return MF_OK;
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    sgd_state *sgd = state;
    const mf_sgd_settings *s = sgd->settings;
    const mf_matrix *ratings = sgd->job.ratings;
    bool checks = sgd->job.precision == MF_MIXED && mf_switch_checks(&s->switching, record->epoch);
    sgd->epoch = record->epoch;
    record->lr = s->lr / (1 + s->decay * pow(record->epoch - 1, 1.5));
    mf_epoch epoch = {.key = mf_random(mf_random((uint64_t)s->rows.common.seed, FOR_EPOCHS), record->epoch),
                      .lr = (float)record->lr,
                      .sample_share = checks ? (float)s->switching.sample_share : 0};
    mf_epoch_result result = {.gradients = sgd->gradients};
    MF_TRY(sgd->operations->epoch(sgd->trainer, &epoch, &result, err));

    double loss = result.squared_error / (double)ratings->n_entries, scale = sgd->job.model->scale;
    if (!(loss < sgd->diverged_loss)) return diverged(sgd, err);
    if (sgd->job.loss == MF_LOSS_SQUARED) record->train_rmse = sqrt(loss) * scale;
    if (sgd->job.loss == MF_LOSS_ABSOLUTE) record->train_mae = loss * scale;
    if (sgd->job.loss == MF_LOSS_LOGISTIC) record->train_log_loss = loss;
    if (!checks) return MF_OK;
    MF_TRY(widen_groups(sgd, 0, ratings->user_groups.count, &record->widened_users, err));
    return widen_groups(sgd, ratings->user_groups.count, ratings->item_groups.count, &record->widened_items,
                        err);
}

static mf_status score(void *state, float *scores, mf_error *err)
{
    sgd_state *sgd = state;
    MF_TRY(sgd->operations->score(sgd->trainer, scores, err));
    return mf_restore_scores(scores, sgd->job.valid.count, sgd->job.model) ? MF_OK : diverged(sgd, err);
}

static mf_status keep(void *state, mf_error *err)
{
    sgd_state *sgd = state;
    return sgd->operations->keep(sgd->trainer, err);
}

static mf_status transfer_groups(sgd_state *sgd, mf_snapshot *s, mf_error *err)
{
    int32_t n_groups = sgd->job.ratings->user_groups.count + sgd->job.ratings->item_groups.count;
    double *first_d = mf_snapshot_array(s, "groups.first_d", MF_F64, n_groups, 0);
    uint8_t *is_wide = mf_snapshot_array(s, "groups.is_wide", MF_U8, n_groups, 0);
    MF_TRY(mf_snapshot_check(s, err));
    for (int32_t group = 0; group < n_groups; group++) {
        if (mf_snapshot_restores(s)) {
            sgd->watches[group] = (mf_group_watch){first_d[group], is_wide[group]};
            if (is_wide[group]) MF_TRY(sgd->operations->widen(sgd->trainer, group, err));
        } else {
            first_d[group] = sgd->watches[group].first_d;
            is_wide[group] = sgd->watches[group].is_wide;
        }
    }
    return MF_OK;
}

static mf_status transfer_rows(const sgd_state *sgd, mf_snapshot *s, mf_side side, bool kept, mf_error *err)
{
    mf_snapshot_rows rows;
    MF_TRY(mf_snapshot_side(&rows, s, kept ? "kept" : "present", side, sgd->job.model, err));
    if (mf_snapshot_restores(s))
        return sgd->operations->write_rows(sgd->trainer, side, kept, rows.factors, rows.bias, err);
    return sgd->operations->read_rows(sgd->trainer, side, kept, rows.factors, rows.bias, err);
}

/* Groups are widened first, so that their rows lose no digits. */
static mf_status transfer(void *state, mf_snapshot *s, bool has_kept, mf_error *err)
{
    sgd_state *sgd = state;
    if (sgd->job.precision == MF_MIXED) MF_TRY(transfer_groups(sgd, s, err));
    for (int side = 0; side < 2; side++) {
        MF_TRY(transfer_rows(sgd, s, side, false, err));
        if (has_kept) MF_TRY(transfer_rows(sgd, s, side, true, err));
    }
    return MF_OK;
}

static mf_status finish(void *state, mf_error *err)
{
    sgd_state *sgd = state;
    mf_factor_model *model = sgd->job.model;
    MF_TRY(sgd->operations->fetch(sgd->trainer, err));
    return mf_restore_side(&model->users, model) && mf_restore_side(&model->items, model)
               ? MF_OK
               : diverged(sgd, err);
}

static void end(void *state)
{
    sgd_state *sgd = state;
    sgd->operations->end(sgd->trainer);
    mf_pool_free(&sgd->pool);
}

/* With one side fixed, SGD's objective is a ridge regression for each row of the other, if the loss is
 * squared. */
static void continue_from(mf_settings *settings, const mf_factor_model *init)
{
    (void)init;
    mf_sgd_settings *s = (mf_sgd_settings *)settings;
    if (settings->update == MF_UPDATE_BOTH) return;
    settings->method = mf_loss_of(settings) == MF_LOSS_SQUARED ? &mf_als : &mf_sgd_one_side;
    s->rows.solver = s->rows.cg_steps = MF_UNSET;
}

static double core_seconds(const mf_matrix *ratings, const mf_settings *s)
{
    enum { USUAL_EPOCHS = 75 }; /* on the hold-out and in the fit together */
    return (double)ratings->n_entries * (s->epochs > 0 ? s->epochs : USUAL_EPOCHS) * (20 + 0.5 * s->rank) *
           1e-9;
}

static bool is_mixed(const mf_settings *s)
{
    return s->precision == MF_MIXED;
}

static void summarise(const mf_fit *fit, const mf_outcome *outcome, const mf_notes *notes)
{
    if (is_mixed(fit->settings))
        mf_say(notes, "widened %d group%s to fp32", outcome->n_widened, outcome->n_widened == 1 ? "" : "s");
}

const mf_algorithm mf_sgd = {
    .name = "sgd",
    .summary = "ratings, by stochastic gradient descent",
    .score_kind = MF_SCORE_RATING,
    .options = mf_sgd_options,
    .settings_size = sizeof(mf_sgd_settings),
    .check = mf_sgd_check,
    .continue_from = continue_from,
    .needs_groups = is_mixed,
    .core_seconds = core_seconds,
    .set_defaults = mf_sgd_set_defaults,
    .state_size = sizeof(sgd_state),
    .begin = begin,
    .step = step,
    .score = score,
    .keep = keep,
    .transfer = transfer,
    .finish = finish,
    .end = end,
    .summarise = summarise,
};
