/* Training moved the priors' means out of the factors (mf_centre_rows), which put a row's product with the
 * other side's centre into its bias. The prior is diagonal without that term, so it is taken out for the
 * solve. */
#include "algorithms/bayes/posterior.h"

#include <string.h>

#include "algorithms/bayes/centre.h"
#include "algorithms/bayes/days.h"
#include "algorithms/bayes/rated_sets.h"

enum { CG_EPOCHS = 5 };

typedef struct {
    mf_alternating alternating;
    const mf_fit *fit;
    mf_als_half half;
    mf_factor_side *solved, *fixed;
    const float *fixed_centre; /* NULL without biases: then nothing was moved */
    mf_rated_sets sets;
    float zeros[MF_MAX_RANK + 1], precision[MF_MAX_RANK + 1];
} posterior_state;

mf_status mf_copy_priors(mf_factor_model *model, const mf_factor_model *init, mf_error *err)
{
    size_t n = 2 * ((size_t)model->rank + 1);
    model->noise_precision = init->noise_precision;
    model->day_precision = init->day_precision;
    model->stranger_bias = init->stranger_bias;
    model->stranger_until = init->stranger_until;
    model->users.prior = mf_pool_copy(&model->pool, init->users.prior, n, sizeof(float));
    model->items.prior = mf_pool_copy(&model->pool, init->items.prior, n, sizeof(float));
    return mf_pool_check(&model->pool, err);
}

/* Sets each solved row's ridge to the sum of its entries' terms, which are by fixed row. They are added as
 * integers, so that neither their order nor their process matters. */
static mf_status sum_over_entries(posterior_state *p, const float *terms, const mf_fit *fit, mf_error *err)
{
    const mf_matrix *m = fit->ratings;
    bool users = p->half.side == MF_USER_SIDE;
    double largest = 0, units = 0x1p31;
    int64_t *sums = MF_NEW(&p->alternating.pool, int64_t, p->solved->ids.count);
    MF_TRY(mf_pool_check(&p->alternating.pool, err));
    for (int32_t row = 0; row < p->fixed->ids.count; row++)
        if (p->fixed->counts[row]) largest = fmax(largest, terms[row]);
    for (int32_t user = 0; user < m->users.count; user++) {
        for (int64_t j = m->indptr[user]; j < m->indptr[user + 1]; j++) {
            double share = terms[users ? m->indices[j] : user] / largest;
            if (share > 0) sums[users ? user : m->indices[j]] += (int64_t)(share * units);
        }
    }
    MF_TRY(mf_cluster_add(fit->cluster, sums, (size_t)p->solved->ids.count, err));
    for (int32_t row = 0; row < p->solved->ids.count; row++)
        p->alternating.ridge[p->half.side][row] = (float)((double)sums[row] * largest / units);
    return MF_OK;
}

/* The fixed rows are themselves uncertain, and their means are shrunk. Taken as exact they would inflate the
 * solution, so each entry adds its row's variance to the ridge, as in the variational update. */
static mf_status add_uncertainty(posterior_state *p, const mf_fit *fit, mf_error *err)
{
    int32_t rank = fit->model->rank;
    double tau = fit->model->noise_precision;
    float *variances = MF_NEW(&p->alternating.pool, float, p->fixed->ids.count);
    MF_TRY(mf_pool_check(&p->alternating.pool, err));
#pragma omp parallel for
    for (int32_t row = 0; row < p->fixed->ids.count; row++) {
        double sum = 0;
        for (int32_t f = 0; f < rank; f++)
            sum += 1 / (p->fixed->prior[f] + tau * (double)p->fixed->counts[row] / p->solved->prior[f]);
        variances[row] = (float)(tau * sum / rank);
    }
    return sum_over_entries(p, variances, fit, err);
}

static mf_status prepare(posterior_state *p, const mf_fit *fit, mf_error *err)
{
    mf_factor_model *model = fit->model;
    bool users = fit->settings->update == MF_UPDATE_USERS;
    bool no_biases = ((const mf_alternating_settings *)fit->settings)->no_biases;
    if (no_biases != (mf_factors_setting(fit->init, "no-biases") != NULL))
        return mf_fail(err, MF_EUSAGE,
                       "the earlier model's priors are for rows with biases; leave out --no-biases");
    MF_TRY(mf_alternating_prepare(&p->alternating, fit, 0, err));
    p->alternating.overflow_remedy = MF_BAYES_OVERFLOW_REMEDY;
    MF_TRY(mf_copy_priors(model, fit->init, err));
    p->fit = fit;
    p->solved = users ? &model->users : &model->items;
    p->fixed = users ? &model->items : &model->users;
    p->half = (mf_als_half){.side = users ? MF_USER_SIDE : MF_ITEM_SIDE,
                            .tau = (float)model->noise_precision,
                            .precision = p->solved->prior,
                            .mean = p->solved->prior + model->rank + 1};
    if (!no_biases) {
        p->half.mean = p->zeros;
        p->fixed_centre = p->fixed->prior + model->rank + 1;
        mf_shift_factors(p->fixed, p->fixed_centre, 1, model->rank);
    }
    return add_uncertainty(p, fit, err);
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    posterior_state *p = state;
    MF_TRY(prepare(p, fit, err));
    return mf_alternating_begin(&p->alternating, fit, err);
}

/* The earlier rows, as the solver sees them. */
static void list_rows(mf_block out, const posterior_state *p)
{
    int32_t rank = out.columns - 1;
    for (int64_t row = 0; row < out.rows; row++) {
        float *x = memcpy(out.at + row * out.stride, p->solved->factors + row * rank, rank * sizeof(float));
        x[rank] = p->solved->bias[row];
        for (int32_t f = 0; f < rank && p->fixed_centre; f++) x[rank] -= x[f] * p->fixed_centre[f];
    }
}

/* The stored prior's variance includes that of the shifts. The weights are uncertain, so some of it stays. */
static void narrow_prior(posterior_state *p, mf_block weights)
{
    static const double LEAST_SHARE = 0.25;
    double n = mf_side_warm_rows(p->solved);
    for (int32_t f = 0; f < weights.columns; f++) {
        double explained = 0;
        for (int64_t c = 0; c < weights.rows; c++)
            explained += pow(weights.at[c * weights.stride + f], 2) / n;
        p->precision[f] =
            (float)(p->solved->prior[f] / fmax(LEAST_SHARE, 1 - explained * p->solved->prior[f]));
    }
    p->half.precision = p->precision;
}

mf_status mf_posterior_begin_with_sets(void *state, const mf_fit *fit, mf_error *err)
{
    posterior_state *p = state;
    mf_alternating *a = &p->alternating;
    mf_rated_sets *sets = &p->sets;
    MF_TRY(prepare(p, fit, err));
    MF_TRY(mf_rated_sets_prepare(&a->job, fit->compute, err));
    MF_TRY(mf_alternating_begin(a, fit, err));
    MF_TRY(mf_rated_sets_begin(sets, a, p->half.side, fit->compute, (uint64_t)fit->settings->seed, err));
    mf_block rows = mf_block_new(&a->pool, p->solved->ids.count, fit->model->rank + 1);
    MF_TRY(mf_pool_check(&a->pool, err));
    list_rows(rows, p);
    MF_TRY(sets->operations->write(sets->session, sets->shifts, rows.at, rows.stride, err));
    MF_TRY(mf_rated_sets_project(sets, err));
    narrow_prior(p, sets->weights);
    p->half.shifts = sets->shifts.at;
    p->half.shift_stride = sets->shifts.stride;
    return MF_OK;
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    (void)record;
    posterior_state *p = state;
    return mf_alternating_solve(&p->alternating, p->half, err);
}

static mf_status score(void *state, float *scores, mf_error *err)
{
    return mf_alternating_score(state, false, scores, err);
}

static mf_status finish(void *state, mf_error *err)
{
    posterior_state *p = state;
    const mf_alternating *a = &p->alternating;
    MF_TRY(a->operations->fetch(a->solver, true, err));
    if (p->fixed_centre) mf_shear_biases(p->solved, p->fixed_centre, a->job.model->rank);
    MF_TRY(mf_alternating_restore(a, err));
    const mf_sparse_rows *days = &p->fit->init->users.days;
    if (p->half.side == MF_ITEM_SIDE)
        return days->rows ? mf_sparse_rows_copy(&p->fixed->days, &a->job.model->pool, days, err) : MF_OK;
    /* The days explain the errors of the finished model, whose items are not shifted. */
    mf_factor_model finished = *a->job.model;
    finished.items = p->fit->init->items;
    return mf_days_fit(p->fit, &finished, err);
}

static void end(void *state)
{
    mf_rated_sets_end(&((posterior_state *)state)->sets);
    mf_alternating_end(state);
}

static void set_defaults(const mf_fit *fit)
{
    mf_alternating_defaults(fit, true);
    if (fit->settings->epochs < 0) fit->settings->epochs = CG_EPOCHS;
}

static double core_seconds(const mf_matrix *ratings, const mf_settings *s)
{
    return mf_alternating_core_seconds(ratings, s, CG_EPOCHS);
}

const mf_algorithm mf_posterior = {
    .score_kind = MF_SCORE_RATING,
    .uses_times = true,
    .core_seconds = core_seconds,
    .row_cost = mf_alternating_row_cost,
    .set_defaults = set_defaults,
    .state_size = sizeof(posterior_state),
    .begin = begin,
    .step = step,
    .score = score,
    .keep = mf_alternating_keep,
    .transfer = mf_alternating_transfer,
    .finish = finish,
    .end = end,
};
