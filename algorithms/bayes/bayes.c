/* Bayesian MF with diagonal priors, by Gibbs sampling. The model is the mean after a burn-in. */
#include <string.h>

#include "algorithms/bayes/blend.h"
#include "algorithms/bayes/centre.h"
#include "algorithms/bayes/days.h"
#include "algorithms/bayes/draws.h"
#include "algorithms/bayes/posterior.h"
#include "algorithms/bayes/prior.h"
#include "algorithms/bayes/refresh.h"
#include "algorithms/bayes/settling.h"
#include "algorithms/common/alternating.h"
#include "algorithms/common/standardised.h"
#include "algorithms/settings.h"
#include "base/yes_no.h"
#include "kernels/scoring.h"

static const mf_option options[] = {
    MF_OPTION_RANK(.initial = "64", .search = "16 32 64 128"),
    MF_OPTION_EPOCHS(.usual = "until the mean settles"),
    MF_OPTION_NO_BIASES,
    MF_OPTION_ROW_SOLVER,
    MF_OPTION_CG_STEPS("6"),
    MF_OPTION_ROW_PRECISION,
    {0},
};

enum { BURN_IN = 20, MOST_SWEEPS = 300, USUAL_SWEEPS = 200 };
enum { FOR_SWEEPS = 2, FOR_COMPONENTS };            /* the seed's streams */
enum { FOR_ROWS, FOR_PRIORS, FOR_NOISE, FOR_DAYS }; /* a sweep's streams */

/* The factors rotate as the chain runs, which would shrink their mean. So the device averages a block of
 * sweeps, and the host averages the blocks' scores. A sweep turns them by about the root of rank / rows.
 * What the rated sets explain has few weights however many the rows, so it turns faster. */
enum { SHORTEST_BLOCK = 5, BLOCK_PER_ROWS_OVER_RANK = 8, LONGEST_BLOCK_WITH_SETS = 300 };

static const double START_TAU = 2;

typedef struct {
    mf_alternating alternating;
    const mf_compute *compute;
    double tau, n_entries;
    mf_prior priors[2];
    mf_days days;
    mf_settling settling;
    double *errors;             /* [users] */
    int32_t block;              /* its length; 0 when a fixed side prevents rotation */
    int32_t n_kept;             /* sweeps in the device's mean */
    int32_t n_merged;           /* sweeps in `merged` */
    mf_factor_model merged;     /* factors and biases only, standardised */
    bool has_ended, is_settled; /* the last sweep has run; the model holds the result */
} bayes_state;

/* With a fixed side, the chain does without the features and the days. */
static mf_status begin_solver(bayes_state *b, const mf_fit *fit, mf_error *err)
{
    mf_alternating *a = &b->alternating;
    MF_TRY(mf_alternating_prepare(a, fit, MF_START_DEVIATION * sqrt(fit->model->rank), err));
    a->overflow_remedy = MF_BAYES_OVERFLOW_REMEDY;
    if (b->block) MF_TRY(mf_rated_sets_prepare(&a->job, fit->compute, err));
    if (b->block && a->job.biases) MF_TRY(mf_days_find(&b->days, fit, err));
    a->job.days = b->days.of_entries;
    a->job.sets_bytes += 4 * sizeof(float) * (size_t)b->days.count;
    MF_TRY(mf_alternating_begin(a, fit, err));
    return mf_days_begin(&b->days, fit, err);
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    bayes_state *b = state;
    mf_factor_model *model = fit->model;
    b->compute = fit->compute;
    b->tau = START_TAU;
    b->n_entries = (double)fit->n_entries;
    if (fit->settings->update == MF_UPDATE_BOTH) {
        int64_t rows = (int64_t)mf_side_warm_rows(&model->users) + mf_side_warm_rows(&model->items);
        b->block =
            (int32_t)mf_clamp(BLOCK_PER_ROWS_OVER_RANK * rows / model->rank, SHORTEST_BLOCK, INT32_MAX);
        model->users.prior = MF_NEW(&model->pool, float, 2 * (model->rank + 1));
        model->items.prior = MF_NEW(&model->pool, float, 2 * (model->rank + 1));
        MF_TRY(mf_pool_check(&model->pool, err));
    }
    b->errors = MF_NEW(&b->alternating.pool, double, model->users.ids.count);
    MF_TRY(begin_solver(b, fit, err));
    mf_settling_begin(&b->settling, fit);
    uint64_t key = mf_random((uint64_t)fit->settings->seed, FOR_COMPONENTS);
    for (int side = 0; side < 2; side++)
        MF_TRY(mf_prior_begin(&b->priors[side], &b->alternating, fit, side, mf_random(key, side), err));
    return MF_OK;
}

static mf_status draw_side(bayes_state *b, mf_side side, uint64_t sweep_key, bool is_first, mf_error *err)
{
    mf_als_half half = {.side = side,
                        .tau = (float)b->tau,
                        .draws = true,
                        .key = mf_random(mf_random(sweep_key, FOR_ROWS), side),
                        .day_biases = b->days.device.biases};
    MF_TRY(mf_prior_draw(&b->priors[side], &half, mf_random(mf_random(sweep_key, FOR_PRIORS), side), is_first,
                         err));
    return mf_alternating_solve(&b->alternating, half, err);
}

static mf_status draw_noise(bayes_state *b, uint64_t key, mf_epoch_record *record, mf_error *err)
{
    const mf_alternating *a = &b->alternating;
    double squares = 0, n = b->n_entries;
    size_t size = a->job.model->users.ids.count * sizeof *b->errors;
    memset(b->errors, 0, size);
    MF_TRY(b->days.count
               ? b->compute->backend->gibbs->errors_by_day(a->solver, &b->days.device, b->errors, err)
               : a->operations->squared_error(a->solver, b->errors, err));
    MF_TRY(mf_cluster_merge(a->cluster, b->errors, size, err));
    for (int32_t user = 0; user < a->job.model->users.ids.count; user++) squares += b->errors[user];
    if (!isfinite(squares)) return mf_alternating_overflow(a, err);
    record->train_rmse = sqrt(squares / n) * a->job.model->scale;
    b->tau = mf_draw_gamma(key, 1 + n / 2) / (1 + squares / 2);
    b->tau *= mf_yes_no_tempering(a->job.model);
    return MF_OK;
}

/* Moves a precision so that its variance is a running mean. */
static double average_variance(double stored, double present, double weight)
{
    return weight == 1 ? present : 1 / ((1 - weight) / stored + weight / present);
}

/* Moves the model's priors towards the present ones. As the chain runs, variance passes between the noise and
 * the dimensions, and between a dimension's two sides. So what is averaged is what adds up to a rating's
 * variance: the noise's, each bias's, and the product of each dimension's two. */
static void record_priors(const bayes_state *b, double weight)
{
    mf_factor_model *model = b->alternating.job.model;
    const mf_normal *users = &b->priors[MF_USER_SIDE].overall, *items = &b->priors[MF_ITEM_SIDE].overall;
    float *u = model->users.prior, *i = model->items.prior;
    int32_t rank = model->rank, n = rank + 1;
    model->noise_precision = average_variance(model->noise_precision, b->tau, weight);
    u[rank] = (float)average_variance(u[rank], users->precision[rank], weight);
    i[rank] = (float)average_variance(i[rank], items->precision[rank], weight);
    for (int32_t f = 0; f < rank; f++) {
        double product =
            average_variance((double)u[f] * i[f], (double)users->precision[f] * items->precision[f], weight);
        double ratio = pow((double)users->precision[f] / items->precision[f], weight);
        if (weight < 1) ratio *= pow((double)u[f] / i[f], 1 - weight);
        u[f] = (float)sqrt(product * ratio);
        i[f] = (float)sqrt(product / ratio);
    }
    for (int32_t f = 0; f < n; f++) {
        u[n + f] += (float)weight * (users->mean[f] - u[n + f]);
        i[n + f] += (float)weight * (items->mean[f] - i[n + f]);
    }
}

/* `to` has the shape of `from`. */
static void copy_rows(mf_factor_model *to, const mf_factor_model *from)
{
    size_t users = (size_t)from->users.ids.count * sizeof(float),
           items = (size_t)from->items.ids.count * sizeof(float);
    memcpy(to->users.factors, from->users.factors, users * from->rank);
    memcpy(to->users.bias, from->users.bias, users);
    memcpy(to->items.factors, from->items.factors, items * from->rank);
    memcpy(to->items.bias, from->items.bias, items);
}

static mf_status merge_block(bayes_state *b, mf_error *err)
{
    const mf_alternating *a = &b->alternating;
    const mf_factor_model *block = a->job.model;
    int32_t n = b->n_kept;
    MF_TRY(a->operations->fetch(a->solver, true, err));
    b->n_merged += n;
    b->n_kept = 0;
    if (b->n_merged > n) return mf_blend_scores(&b->merged, block, (double)n / b->n_merged, err);
    MF_TRY(mf_factors_alloc(&b->merged, &block->users.ids, &block->items.ids, block->rank, err));
    copy_rows(&b->merged, block);
    return MF_OK;
}

/* The priors are those of the first block, whose orientation the mean has. */
static mf_status add_sweep(bayes_state *b, mf_error *err)
{
    const mf_alternating *a = &b->alternating;
    double weight = 1.0 / ++b->n_kept;
    if (b->block && b->n_merged == 0) record_priors(b, weight);
    MF_TRY(a->operations->keep(a->solver, (float)weight, err));
    MF_TRY(mf_days_keep(&b->days, 1.0 / (b->n_merged + b->n_kept), err));
    int64_t block = b->priors[0].sets.shifts.at ? mf_min(b->block, LONGEST_BLOCK_WITH_SETS) : b->block;
    bool ends_block = b->has_ended ? b->n_merged > 0 : b->n_kept == block;
    return ends_block ? merge_block(b, err) : MF_OK;
}

/* Once there are blocks, the mean changes only at the end of one. So a run that stops here has the model that
 * --epochs would have given. */
static mf_status check_settled(bayes_state *b, mf_epoch_record *record, mf_error *err)
{
    const mf_alternating *a = &b->alternating;
    int32_t n = b->n_merged ? b->n_merged : b->n_kept;
    if (!mf_settling_is_due(&b->settling, n)) return MF_OK;
    if (!b->n_merged) MF_TRY(a->operations->fetch(a->solver, true, err));
    MF_TRY(mf_days_fetch(&b->days, err));
    b->has_ended = record->has_settled =
        mf_settling_look(&b->settling, b->n_merged ? &b->merged : a->job.model, &b->days, n, b->tau);
    return MF_OK;
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    bayes_state *b = state;
    const mf_settings *s = &b->alternating.settings->common;
    uint64_t key = mf_random(mf_random((uint64_t)s->seed, FOR_SWEEPS), record->epoch);
    MF_TRY(draw_side(b, MF_USER_SIDE, key, record->epoch == 1, err));
    MF_TRY(draw_side(b, MF_ITEM_SIDE, key, record->epoch == 1, err));
    MF_TRY(draw_noise(b, mf_random(key, FOR_NOISE), record, err));
    if (b->days.count) MF_TRY(mf_days_draw(&b->days, &b->alternating, b->tau, mf_random(key, FOR_DAYS), err));
    b->has_ended = record->epoch == s->epochs;
    if (record->epoch > mf_min(BURN_IN, s->epochs / 2)) MF_TRY(add_sweep(b, err));
    return s->may_settle && !b->has_ended ? check_settled(b, record, err) : MF_OK;
}

/* The chain shifts the factors freely, while a cold row is zero: centring makes that the prior's mean. */
static mf_status finish(void *state, mf_error *err)
{
    bayes_state *b = state;
    const mf_alternating *a = &b->alternating;
    mf_factor_model *model = a->job.model;
    if (b->is_settled) return MF_OK;
    b->is_settled = true;
    if (b->n_merged)
        copy_rows(model, &b->merged);
    else
        MF_TRY(a->operations->fetch(a->solver, true, err));
    if (b->block && a->job.biases) {
        int32_t means = model->rank + 1;
        double shift = mf_centre_rows(model, model->users.prior + means, model->items.prior + means);
        model->mean = (float)(model->mean + model->scale * shift);
    }
    MF_TRY(mf_alternating_restore(a, err));
    MF_TRY(mf_days_fetch(&b->days, err));
    return mf_days_store(&b->days, model, a->job.ratings, a->cluster, err);
}

/* Scores the mean so far, or in the burn-in the present draw. After the last sweep it is the very model. */
static mf_status score(void *state, float *scores, mf_error *err)
{
    bayes_state *b = state;
    const mf_als_job *job = &b->alternating.job;
    const mf_compute *compute = b->compute;
    if (b->has_ended && b->block) {
        MF_TRY(finish(state, err));
        return mf_score_pairs(scores, compute, job->model, &job->valid, err);
    }
    MF_TRY(mf_days_fetch(&b->days, err));
    mf_factor_model days = {.users.days = b->days.table};
    if (b->n_merged + b->n_kept == 0) days.users.days.values = b->days.biases;
    MF_TRY(b->n_merged ? mf_score_pairs(scores, compute, &b->merged, &job->valid, err)
                       : b->alternating.operations->score(b->alternating.solver, b->n_kept > 0, scores, err));
    mf_add_day_biases(scores, &days, &job->valid);
    return mf_restore_scores(scores, job->valid.count, job->model)
               ? MF_OK
               : mf_alternating_overflow(&b->alternating, err);
}

/* Every sweep has been added to the mean already. */
static mf_status keep(void *state, mf_error *err)
{
    (void)state;
    (void)err;
    return MF_OK;
}

static void transfer_side(bayes_state *b, mf_snapshot *s, mf_side side)
{
    const mf_factor_model *model = b->alternating.job.model;
    const mf_factor_side *merged = mf_side_of(&b->merged, side);
    float *prior = mf_side_of(model, side)->prior;
    if (b->block)
        mf_snapshot_held(s, mf_snapshot_name("bayes", side, "prior").text, MF_F32, 2, model->rank + 1, prior);
    if (b->n_merged == 0) return;
    mf_snapshot_held(s, mf_snapshot_name("merged", side, "factors").text, MF_F32, merged->ids.count,
                     model->rank, merged->factors);
    mf_snapshot_held(s, mf_snapshot_name("merged", side, "bias").text, MF_F32, merged->ids.count, 0,
                     merged->bias);
}

/* A chain that began without features and days, in release 1.0, goes on without them. */
static mf_status transfer_features(bayes_state *b, mf_snapshot *s, mf_error *err)
{
    static const char key[] = "bayes.has_features";
    bool has_features =
        b->priors[0].sets.shifts.at && (!mf_snapshot_restores(s) || mf_container_text(s->from, key));
    if (has_features) mf_snapshot_flag(s, key, &has_features);
    if (!has_features) {
        mf_prior_drop_features(&b->priors[MF_USER_SIDE]);
        mf_prior_drop_features(&b->priors[MF_ITEM_SIDE]);
        mf_days_end(&b->days);
        return MF_OK;
    }
    mf_settling_transfer(&b->settling, s);
    MF_TRY(mf_prior_transfer(&b->priors[MF_USER_SIDE], s, err));
    MF_TRY(mf_prior_transfer(&b->priors[MF_ITEM_SIDE], s, err));
    return mf_days_transfer(&b->days, s, err);
}

static mf_status transfer(void *state, mf_snapshot *s, bool has_kept, mf_error *err)
{
    (void)has_kept;
    bayes_state *b = state;
    mf_factor_model *model = b->alternating.job.model;
    mf_snapshot_real(s, "bayes.tau", &b->tau);
    mf_snapshot_real(s, "bayes.noise_precision", &model->noise_precision);
    mf_snapshot_count(s, "bayes.kept_sweeps", &b->n_kept, 0, b->alternating.settings->common.epochs);
    mf_snapshot_count(s, "bayes.merged_sweeps", &b->n_merged, 0, b->alternating.settings->common.epochs);
    if (mf_snapshot_restores(s) && b->n_merged)
        MF_TRY(mf_factors_alloc(&b->merged, &model->users.ids, &model->items.ids, model->rank, err));
    transfer_side(b, s, MF_USER_SIDE);
    transfer_side(b, s, MF_ITEM_SIDE);
    MF_TRY(transfer_features(b, s, err));
    return mf_alternating_transfer(state, s, b->n_kept > 0, err);
}

static void end(void *state)
{
    bayes_state *b = state;
    mf_prior_drop_features(&b->priors[MF_USER_SIDE]);
    mf_prior_drop_features(&b->priors[MF_ITEM_SIDE]);
    mf_days_end(&b->days);
    mf_factors_free(&b->merged);
    mf_alternating_end(state);
}

static void set_defaults(const mf_fit *fit)
{
    mf_settings *s = fit->settings;
    mf_alternating_defaults(fit, false);
    s->may_settle = s->epochs < 0;
    if (s->may_settle) s->epochs = MOST_SWEEPS;
}

static double core_seconds(const mf_matrix *ratings, const mf_settings *s)
{
    return 2 * mf_alternating_core_seconds(ratings, s, USUAL_SWEEPS);
}

/* An exported model has lost its priors, and a few new rows could not estimate them. */
static bool has_priors(const mf_factor_model *init, mf_update update)
{
    (void)update;
    return init->noise_precision > 0;
}

static void continue_from(mf_settings *s, const mf_factor_model *init)
{
    if (s->update != MF_UPDATE_BOTH && has_priors(init, s->update)) s->method = &mf_posterior;
    if (s->update == MF_UPDATE_BOTH && has_priors(init, s->update) && s->epochs < 0) s->method = &mf_refresh;
}

const mf_algorithm mf_bayes = {
    .name = "bayes",
    .summary = "ratings, by Bayesian MF with nothing to tune",
    .score_kind = MF_SCORE_RATING,
    .is_default = true,
    .uses_times = true,
    .options = options,
    .settings_size = sizeof(mf_alternating_settings),
    .check = mf_alternating_check,
    .can_continue = has_priors,
    .continue_from = continue_from,
    .core_seconds = core_seconds,
    .loads_libraries = true,
    .row_cost = mf_alternating_row_cost,
    .set_defaults = set_defaults,
    .state_size = sizeof(bayes_state),
    .begin = begin,
    .step = step,
    .score = score,
    .keep = keep,
    .transfer = transfer,
    .finish = finish,
    .end = end,
};
