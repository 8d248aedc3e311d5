#include "algorithms/bayes/prior.h"

#include <string.h>

#include "algorithms/bayes/draws.h"

enum { FOR_SETS = MF_DIMENSIONS, FOR_GIVEN, FOR_OWN }; /* the streams after those of the dimensions */

static mf_factor_side *rows_of(const mf_prior *p)
{
    return mf_side_of(p->alternating->job.model, p->side);
}

mf_status mf_prior_begin(mf_prior *out, const mf_alternating *a, const mf_fit *fit, mf_side side,
                         uint64_t key, mf_error *err)
{
    int32_t rank = fit->model->rank;
    out->alternating = a;
    out->side = side;
    out->n_warm = mf_side_warm_rows(rows_of(out));
    out->gibbs = fit->compute->backend->gibbs;
    if (!a->job.sets_bytes) return MF_OK;
    MF_TRY(mf_rated_sets_begin(&out->sets, a, side, fit->compute, key, err));
    if (!fit->init)
        MF_TRY(mf_rated_sets_start(&out->sets, MF_START_DEVIATION * MF_START_DEVIATION,
                                   mf_random(key, FOR_SETS), err));
    bool copies = fit->compute->is_gpu && fit->features[side];
    out->residuals = copies ? mf_block_new(&out->pool, rows_of(out)->ids.count, rank + 1) : out->sets.shifts;
    MF_TRY(mf_pool_check(&out->pool, err));
    return mf_feature_weights_begin(&out->given, fit->features[side], rows_of(out), rank, err);
}

void mf_prior_drop_features(mf_prior *p)
{
    mf_rated_sets_end(&p->sets);
    mf_pool_free(&p->given.pool);
    mf_pool_free(&p->pool);
    p->given = (mf_feature_weights){0};
}

/* A dimension that nothing needs keeps a variance of 2 rate / n. With few rows for the rank, those would
 * together drown the signal, so the rate is lowered until they hold 1/4. */
static double prior_rate(double n, int32_t f, int32_t rank)
{
    return f == rank ? 1 : fmin(1, n / (8.0 * rank));
}

/* Nothing but a side's rows holds their mean. With only a few, the two would wander off together, so the mean
 * is drawn as if there were this many more rows, at zero. */
static double anchoring_rows(double n)
{
    enum { ENOUGH_ROWS = 32 };
    return fmax(0, ENOUGH_ROWS - n);
}

/* In the first sweep a dimension may be all zero: the biases, or one that an earlier model left unused. Its
 * precision would be about half the number of rows, which the chain takes thousands of sweeps to leave. */
static void draw_normal(mf_normal *out, const mf_prior *p, const mf_als_moments *m, uint64_t key,
                        bool is_first)
{
    int32_t rank = p->alternating->job.model->rank;
    double n = p->n_warm, n_for_mean = n + anchoring_rows(n);
    double most = is_first ? 1 / (MF_START_DEVIATION * MF_START_DEVIATION) : INFINITY;
    for (int32_t f = 0; f <= rank; f++) {
        uint64_t own = mf_random(key, f);
        double centre = m->sums[f] / n_for_mean, spread = fmax(0, m->squares[f] - centre * m->sums[f]);
        double precision =
            fmin(most, mf_draw_gamma(mf_random(own, 0), 1 + n / 2) / (prior_rate(n, f, rank) + spread / 2));
        out->precision[f] = (float)precision;
        out->mean[f] = (float)(centre + mf_random_normal(own, 1) / sqrt(n_for_mean * precision));
    }
}

/* A weight depends on the one before it, so they are drawn on the host. */
static mf_status draw_given(mf_prior *p, uint64_t key, mf_error *err)
{
    const mf_rated_sets *sets = &p->sets;
    mf_block host = p->residuals;
    bool copies = host.at != sets->shifts.at;
    if (copies) MF_TRY(sets->operations->read(sets->session, host.at, host.stride, sets->shifts, err));
    mf_feature_weights_draw(&p->given, &(mf_residuals){host, p->own.precision, key});
    return copies ? sets->operations->write(sets->session, sets->shifts, host.at, host.stride, err) : MF_OK;
}

/* Also takes the moments of X - F B. */
static mf_status draw_weights(mf_prior *p, const mf_als_moments *moments, uint64_t key, mf_error *err)
{
    mf_als_solver *solver = p->alternating->solver;
    mf_block rows = p->sets.shifts;
    double n = p->n_warm;
    MF_TRY(p->gibbs->reflect(solver, p->side, rows, p->own.mean, NULL, err));
    MF_TRY(
        mf_rated_sets_draw(&p->sets, &(mf_residuals){rows, p->own.precision, mf_random(key, FOR_SETS)}, err));
    MF_TRY(draw_given(p, mf_random(key, FOR_GIVEN), err));
    MF_TRY(p->gibbs->reflect(solver, p->side, rows, p->own.mean, moments, err));
    for (int32_t f = 0; f < rows.columns; f++) {
        double mean = p->own.mean[f];
        moments->squares[f] += mean * (2 * moments->sums[f] + n * mean);
        moments->sums[f] += n * mean;
    }
    return MF_OK;
}

mf_status mf_prior_draw(mf_prior *p, mf_als_half *half, uint64_t key, bool is_first, mf_error *err)
{
    const mf_alternating *a = p->alternating;
    double sums[MF_DIMENSIONS], squares[MF_DIMENSIONS];
    mf_als_moments moments = {sums, squares};
    MF_TRY(a->operations->moments(a->solver, p->side, &moments, err));
    draw_normal(&p->overall, p, &moments, key, is_first);
    if (p->sets.shifts.at && !is_first) {
        MF_TRY(draw_weights(p, &moments, key, err));
        draw_normal(&p->own, p, &moments, mf_random(key, FOR_OWN), false);
    } else {
        p->own = p->overall;
    }
    half->precision = p->own.precision;
    half->mean = p->own.mean;
    half->shifts = p->sets.shifts.at;
    half->shift_stride = p->sets.shifts.stride;
    return MF_OK;
}

/* `overall` is not among the state, since each sweep draws it afresh. */
mf_status mf_prior_transfer(mf_prior *p, mf_snapshot *s, mf_error *err)
{
    mf_snapshot_held(s, mf_snapshot_name("own", p->side, "precision").text, MF_F32, p->sets.shifts.columns, 0,
                     p->own.precision);
    mf_snapshot_held(s, mf_snapshot_name("own", p->side, "mean").text, MF_F32, p->sets.shifts.columns, 0,
                     p->own.mean);
    mf_feature_weights_transfer(&p->given, s, p->side);
    return mf_rated_sets_transfer(&p->sets, s, p->side, err);
}
