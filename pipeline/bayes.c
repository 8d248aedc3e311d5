/* Bayesian MF with diagonal priors, by Gibbs sampling. The model is the mean of the sweeps after a burn-in.
 */
#include <stdlib.h>
#include <string.h>

#include "pipeline/alternating.h"

enum { CG_STEPS = 4, SWEEPS = 120, BURN_IN = 20, DIMENSIONS = MF_MAX_RANK + 1 };
enum { FOR_SWEEPS = 2 };                  /* the seed's stream */
enum { FOR_ROWS, FOR_PRIORS, FOR_NOISE }; /* a sweep's streams */

static const double START_DEVIATION = 0.1, START_TAU = 2;

static double knob(const char *name, double otherwise)
{
    return getenv(name) ? atof(getenv(name)) : otherwise;
}

typedef struct {
    mf_alternating alternating;
    bool samples;   /* false when an earlier model's priors are given: then a row is its posterior mean */
    int32_t n_kept; /* sweeps in the mean */
    double tau, n_rows[2];
    float precision[2][DIMENSIONS], mean[2][DIMENSIONS];
    double sums[DIMENSIONS], squares[DIMENSIONS];
} bayes_state;

/* Marsaglia and Tsang's method, for a shape of at least 1 and rate 1. */
static double draw_gamma(uint64_t key, double shape)
{
    double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (uint64_t attempt = 0;; attempt++) {
        uint64_t own = mf_random(key, attempt);
        double x = mf_random_normal(own, 0), v = pow(1 + c * x, 3);
        if (v > 0 && log(mf_random_uniform(own, 2)) < x * x / 2 + d * (1 - v + log(v))) return d * v;
    }
}

static bool repeats_priors(const mf_fit *fit)
{
    return fit->settings->update != MF_UPDATE_BOTH && fit->init->noise_precision > 0;
}

static void load_prior(bayes_state *b, mf_side side, const float *stored, size_t n)
{
    memcpy(b->precision[side], stored, n * sizeof *stored);
    memcpy(b->mean[side], stored + n, n * sizeof *stored);
}

/* Moves the model's priors towards the present ones. */
static void record_priors(const bayes_state *b, double weight)
{
    mf_model *model = b->alternating.job.model;
    int32_t n = model->rank + 1;
    model->noise_precision += weight * (b->tau - model->noise_precision);
    for (int side = 0; side < 2; side++) {
        float *stored = side == MF_USER_SIDE ? model->users.prior : model->items.prior;
        for (int32_t f = 0; f < n; f++) {
            stored[f] += (float)weight * (b->precision[side][f] - stored[f]);
            stored[n + f] += (float)weight * (b->mean[side][f] - stored[n + f]);
        }
    }
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    bayes_state *b = state;
    mf_model *model = fit->model;
    size_t n = (size_t)model->rank + 1;
    MF_TRY(
        mf_alternating_prepare(&b->alternating, fit, knob("BLEN", START_DEVIATION * sqrt(model->rank)), err));
    model->users.prior = MF_NEW(&model->pool, float, 2 * n);
    model->items.prior = MF_NEW(&model->pool, float, 2 * n);
    MF_TRY(mf_pool_check(&model->pool, err));
    b->n_rows[MF_USER_SIDE] = mf_model_warm_rows(&model->users);
    b->n_rows[MF_ITEM_SIDE] = mf_model_warm_rows(&model->items);
    b->samples = !repeats_priors(fit);
    b->tau = b->samples ? START_TAU : fit->init->noise_precision;
    if (!b->samples) {
        load_prior(b, MF_USER_SIDE, fit->init->users.prior, n);
        load_prior(b, MF_ITEM_SIDE, fit->init->items.prior, n);
    }
    return mf_alternating_begin(&b->alternating, fit, err);
}

/* In the first sweep a dimension may be all zero: the biases, or one that an earlier model left unused. Its
 * precision would be about half the number of rows, which the chain takes thousands of sweeps to leave. */
static mf_status draw_prior(bayes_state *b, mf_side side, uint64_t key, bool is_first, mf_error *err)
{
    const mf_alternating *a = &b->alternating;
    double n = b->n_rows[side], most = is_first ? 1 / (START_DEVIATION * START_DEVIATION) : INFINITY;
    MF_TRY(a->operations->moments(a->solver, side, &(mf_als_moments){b->sums, b->squares}, err));
    for (int32_t f = 0; f <= a->job.model->rank; f++) {
        uint64_t own = mf_random(key, f);
        double centre = b->sums[f] / n, spread = fmax(0, b->squares[f] - centre * b->sums[f]);
        double precision = fmin(most, draw_gamma(mf_random(own, 0), 1 + n / 2) / (1 + spread / 2));
        b->precision[side][f] = (float)precision;
        b->mean[side][f] = (float)(centre + mf_random_normal(own, 1) / sqrt(n * precision));
    }
    return MF_OK;
}

static mf_status draw_side(bayes_state *b, mf_side side, uint64_t sweep_key, bool is_first, mf_error *err)
{
    if (b->samples)
        MF_TRY(draw_prior(b, side, mf_random(mf_random(sweep_key, FOR_PRIORS), side), is_first, err));
    mf_als_half half = {.side = side,
                        .tau = (float)b->tau,
                        .precision = b->precision[side],
                        .mean = b->mean[side],
                        .draws = b->samples,
                        .key = mf_random(mf_random(sweep_key, FOR_ROWS), side)};
    return mf_alternating_solve(&b->alternating, half, err);
}

static mf_status draw_noise(bayes_state *b, uint64_t key, mf_epoch_record *record, mf_error *err)
{
    const mf_alternating *a = &b->alternating;
    double squares, n = (double)a->job.ratings->n_entries;
    MF_TRY(a->operations->squared_error(a->solver, &squares, err));
    if (!isfinite(squares))
        return mf_fail(err, MF_EDATA,
                       "sweep %d outgrew 32-bit floats; remove the far outliers among the values",
                       record->epoch);
    record->train_rmse = sqrt(squares / n) * a->job.model->scale;
    if (b->samples) b->tau = draw_gamma(key, 1 + n / 2) / (1 + squares / 2);
    return MF_OK;
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    bayes_state *b = state;
    const mf_alternating *a = &b->alternating;
    uint64_t key = mf_random(mf_random((uint64_t)a->settings->seed, FOR_SWEEPS), record->epoch);
    MF_TRY(draw_side(b, MF_USER_SIDE, key, record->epoch == 1, err));
    MF_TRY(draw_side(b, MF_ITEM_SIDE, key, record->epoch == 1, err));
    MF_TRY(draw_noise(b, mf_random(key, FOR_NOISE), record, err));
    if (b->samples && record->epoch <= mf_min(knob("BURN", BURN_IN), a->settings->epochs / 2)) return MF_OK;
    double weight = b->samples ? 1.0 / (b->n_kept + 1) : 1;
    b->n_kept++;
    record_priors(b, weight);
    return a->operations->keep(a->solver, (float)weight, err);
}

static mf_status score(void *state, float *scores, mf_error *err)
{
    bayes_state *b = state;
    return mf_alternating_score(&b->alternating, b->n_kept > 0, scores, err);
}

/* Every sweep has been added to the mean already. */
static mf_status keep(void *state, mf_error *err)
{
    (void)state;
    (void)err;
    return MF_OK;
}

static void set_defaults(const mf_fit *fit)
{
    mf_train_settings *s = fit->settings;
    mf_alternating_defaults(fit, CG_STEPS, repeats_priors(fit));
    if (s->epochs < 0) s->epochs = SWEEPS;
}

static double core_seconds(const mf_matrix *ratings, const mf_train_settings *s)
{
    return 1.5 * mf_alternating_core_seconds(ratings, s, SWEEPS);
}

const mf_algorithm mf_bayes_algorithm = {
    .score_kind = MF_SCORE_RATING,
    .core_seconds = core_seconds,
    .set_defaults = set_defaults,
    .state_size = sizeof(bayes_state),
    .begin = begin,
    .step = step,
    .score = score,
    .keep = keep,
    .finish = mf_alternating_finish,
    .end = mf_alternating_end,
};
