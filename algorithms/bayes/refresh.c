#include "algorithms/bayes/refresh.h"

#include "algorithms/bayes/days.h"
#include "algorithms/bayes/posterior.h"
#include "algorithms/common/alternating.h"
#include "base/layout.h"
#include "kernels/scoring.h"

typedef struct {
    const mf_fit *fit;
} refresh_state;

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    mf_factor_model *model = fit->model;
    ((refresh_state *)state)->fit = fit;
    model->mean = fit->init->mean; /* the priors are in these units */
    model->scale = fit->init->scale;
    return mf_copy_priors(model, fit->init, err);
}

static mf_status run_posterior(const mf_fit *fit, mf_error *err)
{
    void *state = mf_pool_alloc(&fit->model->pool, 1, mf_posterior.state_size);
    MF_TRY(mf_pool_check(&fit->model->pool, err));
    mf_posterior.set_defaults(fit);
    mf_status status = mf_posterior_begin_with_sets(state, fit, err);
    if (status == MF_OK) status = mf_posterior.step(state, NULL, err);
    if (status == MF_OK) status = mf_posterior.keep(state, err);
    if (status == MF_OK) status = mf_posterior.finish(state, err);
    mf_posterior.end(state);
    return status;
}

/* The solution only approximates the chain's mean. So a row moves towards it by the root of the share of its
 * entries that are new, which is how far they can have moved that mean. It always moves a little, for ratings
 * that changed. */
static mf_status move_rows(const mf_fit *fit, mf_side side, const mf_factor_side *solved, mf_error *err)
{
    static const double SHORTEST_STEP = 0.25;
    mf_factor_side *to = mf_side_of(fit->model, side);
    const mf_factor_side *old = mf_side_of(fit->init, side);
    size_t rank = (size_t)fit->model->rank;
    int32_t *old_rows = MF_NEW(&fit->model->pool, int32_t, to->ids.count);
    MF_TRY(mf_pool_check(&fit->model->pool, err));
    MF_TRY(mf_side_match(old_rows, &to->ids, old, err));
#pragma omp parallel for
    for (int32_t row = 0; row < to->ids.count; row++) {
        size_t at = (size_t)mf_max(old_rows[row], 0);
        double before = old_rows[row] < 0 ? 0 : (double)old->counts[at], now = (double)to->counts[row];
        if (now == 0) continue;
        float step = (float)fmax(SHORTEST_STEP, sqrt(fabs(now - before) / fmax(now, before)));
        for (size_t f = 0; f < rank; f++)
            to->factors[row * rank + f] =
                (1 - step) * old->factors[at * rank + f] + step * solved->factors[row * rank + f];
        to->bias[row] = (1 - step) * old->bias[at] + step * solved->bias[row];
    }
    mf_pool_release(&fit->model->pool, old_rows);
    return MF_OK;
}

/* Solves one side of the model against the other side of `from`. The solver uses up a scratch model. */
static mf_status solve_side(const mf_fit *fit, mf_side side, const mf_factor_model *from, mf_error *err)
{
    mf_factor_model *model = fit->model, scratch = {.mean = model->mean};
    mf_alternating_settings settings = *(const mf_alternating_settings *)fit->settings;
    settings.common.method = &mf_posterior;
    settings.common.update = side == MF_USER_SIDE ? MF_UPDATE_USERS : MF_UPDATE_ITEMS;
    settings.solver = settings.cg_steps = MF_UNSET;
    settings.common.precision = MF_FP32;
    mf_matrix untimed = mf_matrix_view(fit->ratings);
    untimed.times = NULL;
    mf_fit half = {&scratch,
                   &untimed,
                   .settings = &settings.common,
                   .compute = fit->compute,
                   .init = from,
                   .cluster = fit->cluster,
                   .n_entries = fit->n_entries};
    mf_status status = mf_factors_alloc(&scratch, &model->users.ids, &model->items.ids, model->rank, err);
    scratch.scale = model->scale;
    scratch.users.counts = model->users.counts;
    scratch.items.counts = model->items.counts;
    if (status == MF_OK) status = run_posterior(&half, err);
    if (status == MF_OK) status = move_rows(fit, side, mf_side_of(&scratch, side), err);
    mf_factors_free(&scratch);
    return status;
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    (void)record;
    const mf_fit *fit = ((refresh_state *)state)->fit;
    mf_factor_model halfway = *fit->init;
    halfway.users = fit->model->users;
    MF_TRY(solve_side(fit, MF_USER_SIDE, fit->init, err));
    MF_TRY(solve_side(fit, MF_ITEM_SIDE, &halfway, err));
    return mf_days_fit(fit, fit->model, err);
}

static mf_status score(void *state, float *scores, mf_error *err)
{
    const mf_fit *fit = ((refresh_state *)state)->fit;
    return mf_score_pairs(scores, fit->compute, fit->model, &fit->valid, err);
}

static void set_defaults(const mf_fit *fit)
{
    mf_alternating_defaults(fit, false);
    fit->settings->epochs = 1;
}

static double core_seconds(const mf_matrix *ratings, const mf_settings *s)
{
    mf_alternating_settings exact = {*s, .solver = MF_SOLVER_EXACT};
    exact.common.epochs = 1;
    return mf_alternating_core_seconds(ratings, &exact.common, 1);
}

const mf_algorithm mf_refresh = {
    .score_kind = MF_SCORE_RATING,
    .uses_times = true,
    .core_seconds = core_seconds,
    .row_cost = mf_alternating_row_cost,
    .set_defaults = set_defaults,
    .state_size = sizeof(refresh_state),
    .begin = begin,
    .step = step,
    .score = score,
};
