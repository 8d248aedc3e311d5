/* Alternating least squares on ratings, with a ridge of lambda times each row's count. */
#include "algorithms/als/als.h"

#include "algorithms/common/alternating.h"
#include "algorithms/settings.h"

enum { USUAL_EPOCHS = 35 }; /* on the hold-out and in the fit together */

static const mf_option options[] = {
    MF_OPTION_RANK(.initial = "64", .search = "16 32 64 128"),
    MF_OPTION_EPOCHS(.usual = "chosen on --valid or a hold-out"),
    MF_OPTION_LAMBDA,
    MF_OPTION_NO_BIASES,
    MF_OPTION_ROW_SOLVER,
    MF_OPTION_CG_STEPS("3"),
    MF_OPTION_ROW_PRECISION,
    {0},
};

static const double START_LENGTH = 0.5;

/* A bias is fitted as if its row had this many more entries, all at the mean. It fades as lambda does. */
static const double BIAS_RIDGE = 3, MOST_BIAS_RIDGE_PER_LAMBDA = 100;

/* Lambda removes the directions whose singular value, in the count-weighted matrix, lies below it. Noise
 * reaches the sparseness times its deviation, which is below 1; half of that also spares the weak real
 * directions. */
static const double LAMBDA_PER_SPARSENESS = 0.5;

typedef struct {
    mf_alternating alternating;
    float precision[MF_MAX_RANK + 1], mean[MF_MAX_RANK + 1]; /* only the bias has a prior */
} als_state;

static void set_ridge(float *ridge, const mf_factor_side *side, double lambda)
{
    for (int32_t row = 0; row < side->ids.count; row++)
        ridge[row] = (float)(lambda * (double)mf_max(side->counts[row], 1));
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    als_state *als = state;
    mf_alternating *a = &als->alternating;
    MF_TRY(mf_alternating_prepare(a, fit, START_LENGTH, err));
    double lambda = a->settings->lambda;
    set_ridge(a->ridge[MF_USER_SIDE], &fit->model->users, lambda);
    set_ridge(a->ridge[MF_ITEM_SIDE], &fit->model->items, lambda);
    als->precision[fit->model->rank] = (float)fmin(BIAS_RIDGE, MOST_BIAS_RIDGE_PER_LAMBDA * lambda);
    return mf_alternating_begin(a, fit, err);
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    (void)record;
    als_state *als = state;
    mf_als_half half = {.side = MF_USER_SIDE, .tau = 1, .precision = als->precision, .mean = als->mean};
    MF_TRY(mf_alternating_solve(&als->alternating, half, err));
    half.side = MF_ITEM_SIDE;
    return mf_alternating_solve(&als->alternating, half, err);
}

static mf_status score(void *state, float *scores, mf_error *err)
{
    return mf_alternating_score(state, false, scores, err);
}

static void set_defaults(const mf_fit *fit)
{
    mf_alternating_settings *s = (mf_alternating_settings *)fit->settings;
    bool both = s->common.update == MF_UPDATE_BOTH;
    if (isnan(s->lambda))
        s->lambda = mf_tidy(LAMBDA_PER_SPARSENESS * mf_factors_sparseness(both ? fit->model : fit->init));
    mf_alternating_defaults(fit, !both);
}

static double core_seconds(const mf_matrix *ratings, const mf_settings *s)
{
    return mf_alternating_core_seconds(ratings, s, USUAL_EPOCHS);
}

const mf_algorithm mf_als = {
    .name = "als",
    .summary = "ratings, by alternating least squares",
    .score_kind = MF_SCORE_RATING,
    .stands_in = true,
    .options = options,
    .settings_size = sizeof(mf_alternating_settings),
    .check = mf_alternating_check,
    .core_seconds = core_seconds,
    .row_cost = mf_alternating_row_cost,
    .set_defaults = set_defaults,
    .state_size = sizeof(als_state),
    .begin = begin,
    .step = step,
    .score = score,
    .keep = mf_alternating_keep,
    .transfer = mf_alternating_transfer,
    .finish = mf_alternating_finish,
    .end = mf_alternating_end,
};
