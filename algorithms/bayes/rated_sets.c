#include "algorithms/bayes/rated_sets.h"

#include "algorithms/bayes/components.h"
#include "algorithms/bayes/draws.h"
#include "algorithms/common/block_snapshot.h"
#include "base/quick_normal.h"

/* With twice the rank, they cost less than the rows' own draws. */
static int32_t count_components(const mf_factor_model *model)
{
    enum { FEWEST = 32, MOST = 128 };
    return (int32_t)mf_min(mf_clamp(2 * (int64_t)model->rank, FEWEST, MOST),
                           mf_min(model->users.ids.count, model->items.ids.count));
}

/* A weight's prior variance follows its component's singular value, which trusts the weak ones more than the
 * features themselves would. Together they give a row the variance 1. */
static void share_variance(double *strengths, int32_t n, double n_rows)
{
    double sum = 0;
    for (int32_t c = 0; c < n; c++) sum += strengths[c] = sqrt(strengths[c]);
    for (int32_t c = 0; c < n && sum > 0; c++) strengths[c] *= n_rows / sum;
}

mf_status mf_rated_sets_prepare(mf_als_job *job, mf_compute *compute, mf_error *err)
{
    const mf_factor_model *model = job->model;
    size_t rows = (size_t)model->users.ids.count + (size_t)model->items.ids.count;
    job->sets_bytes =
        rows * sizeof(float) * (size_t)(count_components(model) + model->rank + MF_BLOCK_ALIGNMENT);
    return mf_compute_require(compute, MF_NEEDS_SOLVER, err);
}

mf_status mf_rated_sets_begin(mf_rated_sets *out, const mf_alternating *a, mf_side side,
                              const mf_compute *compute, uint64_t key, mf_error *err)
{
    const mf_factor_model *model = a->job.model;
    const mf_block_operations *blocks = out->operations = compute->backend->blocks;
    int32_t dimensions = model->rank + 1, n = count_components(model);
    MF_TRY(blocks->begin(compute->device, &out->session, err));
    int32_t n_rows = mf_side_of(model, side)->ids.count;
    MF_TRY(blocks->make_anywhere(out->session, &out->passing, n, dimensions, err));
    MF_TRY(blocks->make_anywhere(out->session, &out->shifts, n_rows, dimensions, err));
    MF_TRY(blocks->make_anywhere(out->session, &out->components, n_rows, n, err));
    out->weights = mf_block_new(&out->pool, n, dimensions);
    out->changes = mf_block_new(&out->pool, n, dimensions);
    out->strengths = MF_NEW(&out->pool, double, n);
    out->variances = MF_NEW(&out->pool, double, dimensions);
    MF_TRY(mf_pool_check(&out->pool, err));
    for (int32_t f = 0; f < dimensions; f++) out->variances[f] = mf_typical_variance(f, model->rank);
    MF_TRY(mf_find_components(out->components, out->strengths, a, side, compute, key, err));
    share_variance(out->strengths, n, mf_side_warm_rows(mf_side_of(model, side)));
    return MF_OK;
}

void mf_rated_sets_end(mf_rated_sets *sets)
{
    if (sets->operations) sets->operations->end(sets->session);
    mf_pool_free(&sets->pool);
    *sets = (mf_rated_sets){0};
}

/* One dimension. A component's least-squares weight is its true one plus noise of this variance. */
typedef struct {
    const mf_rated_sets *sets;
    int32_t dimension;
    double noise;
} projection;

static double fitted_weight(const projection *p, int64_t component)
{
    int64_t at = component * p->sets->weights.stride + p->dimension;
    return (double)p->sets->weights.at[at] + p->sets->changes.at[at];
}

/* The weights are integrated out, so a variance that is far off is left in a few sweeps. */
static double likelihood(double variance, const void *evidence)
{
    const projection *p = evidence;
    double sum = 0;
    for (int64_t c = 0; c < p->sets->weights.rows; c++) {
        double total = p->noise + variance * p->sets->strengths[c], fitted = fitted_weight(p, c);
        sum -= fitted * fitted / total + logf((float)total);
    }
    return sum / 2;
}

/* `changes` comes with the residuals' projections, and leaves with what was added to the weights. */
static void draw_dimension(mf_rated_sets *sets, int32_t f, double precision, uint64_t key)
{
    projection p = {sets, f, 1 / precision};
    double typical = mf_typical_variance(f, sets->weights.columns - 1);
    sets->variances[f] = mf_draw_variance(mf_random(key, 0), sets->variances[f], typical, likelihood, &p);
    for (int64_t c = 0; c < sets->weights.rows; c++) {
        int64_t at = c * sets->weights.stride + f;
        double prior = sets->variances[f] * sets->strengths[c], share = prior / (prior + p.noise);
        float weight = (float)(share * fitted_weight(&p, c) +
                               sqrt(share * p.noise) * mf_quick_normal(mf_random(key, 1), (uint32_t)c));
        sets->changes.at[at] = weight - sets->weights.at[at];
        sets->weights.at[at] = weight;
    }
}

/* `out`, on the host, gets the projections of `rows` onto the components. */
static mf_status project(mf_block out, const mf_rated_sets *sets, mf_block rows, mf_error *err)
{
    MF_TRY(sets->operations->cross_product(sets->session, sets->passing, sets->components, rows, err));
    return sets->operations->read(sets->session, out.at, out.stride, sets->passing, err);
}

/* Sets `rows` to the components times the host's `weights`, or subtracts that. */
static mf_status expand(mf_block rows, const mf_rated_sets *sets, mf_block weights, bool subtracts,
                        mf_error *err)
{
    MF_TRY(sets->operations->write(sets->session, sets->passing, weights.at, weights.stride, err));
    return sets->operations->product(sets->session, rows, sets->components, sets->passing, subtracts, err);
}

mf_status mf_rated_sets_project(mf_rated_sets *sets, mf_error *err)
{
    MF_TRY(project(sets->weights, sets, sets->shifts, err));
    return expand(sets->shifts, sets, sets->weights, false, err);
}

mf_status mf_rated_sets_draw(mf_rated_sets *sets, const mf_residuals *r, mf_error *err)
{
    MF_TRY(project(sets->changes, sets, r->rows, err));
#pragma omp parallel for if (sets->weights.rows * sets->weights.columns > 1 << 10)
    for (int32_t f = 0; f < sets->weights.columns; f++)
        draw_dimension(sets, f, r->precision[f], mf_random(r->key, f));
    return expand(r->rows, sets, sets->changes, true, err);
}

mf_status mf_rated_sets_transfer(mf_rated_sets *sets, mf_snapshot *s, mf_side side, mf_error *err)
{
    mf_snapshot_held(s, mf_snapshot_name("sets", side, "weights").text, MF_F32, sets->weights.rows,
                     sets->weights.stride, sets->weights.at);
    mf_snapshot_held(s, mf_snapshot_name("sets", side, "variances").text, MF_F64, sets->weights.columns, 0,
                     sets->variances);
    return mf_snapshot_block(s, mf_snapshot_name("sets", side, "shifts").text, sets->operations,
                             sets->session, sets->shifts, err);
}

mf_status mf_rated_sets_start(mf_rated_sets *sets, double variance, uint64_t key, mf_error *err)
{
    for (int64_t c = 0; c < sets->weights.rows; c++) {
        float *weights = sets->weights.at + c * sets->weights.stride;
        for (int32_t f = 0; f < sets->weights.columns - 1; f++)
            weights[f] = (float)(sqrt(variance * sets->strengths[c]) *
                                 mf_quick_normal(mf_random(key, f), (uint32_t)c));
    }
    return expand(sets->shifts, sets, sets->weights, false, err);
}
