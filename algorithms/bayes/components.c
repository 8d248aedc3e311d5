/* The features F have 1 / sqrt(the row's count) for each entry, and are centred inside the products. */
#include "algorithms/bayes/components.h"

#include "base/quick_normal.h"

/* Any subspace gives valid features, so it need not have converged. */
enum { PASSES = 3 };

/* A weaker component is mostly rounding error. A row of F has length 1. */
static const double LEAST_STRENGTH = 1e-2, LEAST_SHARE = 1e-4;

typedef struct {
    const mf_alternating *a;
    const mf_block_operations *operations;
    const mf_gibbs_operations *gibbs;
    mf_blocks *session;
    mf_side side;
    mf_block basis[2], image[2]; /* by side */
    mf_block warm, means; /* a column with the root of 1 / n for each of the n rows that are not cold */
    float *host;          /* room for any one block */
    mf_pool pool;
} search;

static const int64_t *counts_of(const search *s)
{
    return mf_side_of(s->a->job.model, s->side)->counts;
}

static mf_status start_search(search *s, mf_block out, mf_error *err)
{
    const mf_block_operations *op = s->operations;
    const mf_factor_model *model = s->a->job.model;
    int32_t n[] = {model->users.ids.count, model->items.ids.count};
    s->host = MF_NEW(&s->pool, float, (size_t)mf_max(n[0], n[1]) * out.columns);
    MF_TRY(mf_pool_check(&s->pool, err));
    s->basis[s->side] = out;
    MF_TRY(op->make_anywhere(s->session, &s->basis[!s->side], n[!s->side], out.columns, err));
    for (int side = 0; side < 2; side++)
        MF_TRY(op->make_anywhere(s->session, &s->image[side], n[side], out.columns, err));
    MF_TRY(op->make_anywhere(s->session, &s->means, 1, out.columns, err));
    MF_TRY(op->make_anywhere(s->session, &s->warm, out.rows, 1, err));
    float share = 1 / sqrtf((float)mf_side_warm_rows(mf_side_of(model, s->side)));
    for (int64_t row = 0; row < out.rows; row++) s->host[row] = counts_of(s)[row] ? share : 0;
    return op->write(s->session, s->warm, s->host, 1, err);
}

static mf_status centre(const search *s, mf_block b, mf_error *err)
{
    MF_TRY(s->operations->cross_product(s->session, s->means, s->warm, b, err));
    return s->operations->product(s->session, b, s->warm, s->means, true, err);
}

static mf_status gather_rows(const search *s, mf_side side, mf_block b, mf_error *err)
{
    MF_TRY(s->operations->read(s->session, s->host, b.columns, b, err));
    MF_TRY(
        mf_cluster_gather(s->a->cluster, s->host, b.columns * sizeof(float), s->a->shares.starts[side], err));
    return s->operations->write(s->session, b, s->host, b.columns, err);
}

/* Sets a side's image to F or F' times the other side's basis, which it uses up. */
static mf_status multiply(const search *s, mf_side side, mf_error *err)
{
    mf_als_solver *solver = s->a->solver;
    mf_block out = s->image[side];
    if (side != s->side) MF_TRY(s->gibbs->divide_by_roots(solver, s->side, s->basis[s->side], err));
    MF_TRY(s->gibbs->sum_sets(solver, side, out, s->basis[!side], err));
    if (s->a->cluster) MF_TRY(gather_rows(s, side, out, err));
    if (side != s->side) return MF_OK;
    MF_TRY(s->gibbs->divide_by_roots(solver, side, out, err));
    return centre(s, out, err);
}

/* How often an item was rated says something about it too. Two curves of that count, each about as strong as
 * a leading component, replace the last columns. A user's count is no such guide: a newcomer's is still
 * growing. */
static mf_status add_counts(const search *s, mf_block image, mf_error *err)
{
    const int64_t *counts = counts_of(s);
    if (s->side != MF_ITEM_SIDE || image.columns <= 2) return MF_OK;
    for (int64_t row = 0; row < image.rows; row++) {
        s->host[2 * row] = counts[row] ? 0.5F / (float)counts[row] : 0;
        s->host[2 * row + 1] = counts[row] ? 0.2F * logf((float)counts[row]) : 0;
    }
    MF_TRY(s->operations->write(s->session, mf_block_columns(image, image.columns - 2, 2), s->host, 2, err));
    return centre(s, image, err);
}

/* The image is F times a basis. Its own eigenvectors make it orthonormal, even where F has a low rank. */
static mf_status finish_search(const search *s, double *strengths, mf_error *err)
{
    mf_block image = s->image[s->side], mix;
    MF_TRY(s->operations->make_anywhere(s->session, &mix, image.columns, image.columns, err));
    MF_TRY(s->operations->cross_product(s->session, mix, image, image, err));
    MF_TRY(s->operations->diagonalise(s->session, mix, strengths, true, err));
    MF_TRY(s->operations->read(s->session, s->host, mix.columns, mix, err));
    double least = fmax(LEAST_STRENGTH, LEAST_SHARE * strengths[0]);
    for (int32_t c = 0; c < mix.columns; c++) {
        if (!(strengths[c] >= least)) strengths[c] = 0;
        float times = strengths[c] > 0 ? (float)(1 / sqrt(strengths[c])) : 0;
        for (int64_t row = 0; row < mix.rows; row++) s->host[row * mix.columns + c] *= times;
    }
    MF_TRY(s->operations->write(s->session, mix, s->host, mix.columns, err));
    return s->operations->product(s->session, s->basis[s->side], image, mix, false, err);
}

static mf_status run_search(search *s, mf_block out, double *strengths, uint64_t key, mf_error *err)
{
    MF_TRY(start_search(s, out, err));
    mf_block start = s->basis[!s->side];
#pragma omp parallel for if (start.rows * start.columns > 1 << 16)
    for (int64_t row = 0; row < start.rows; row++)
        for (int32_t c = 0; c < start.columns; c++)
            s->host[row * start.columns + c] = mf_quick_normal(mf_random(key, row), (uint32_t)c);
    MF_TRY(s->operations->write(s->session, start, s->host, start.columns, err));
    for (int half = 0; half < 2 * PASSES; half++) {
        mf_side side = half % 2 ? !s->side : s->side;
        MF_TRY(multiply(s, side, err));
        MF_TRY(s->operations->orthonormalise(s->session, s->basis[side], s->image[side], err));
    }
    MF_TRY(multiply(s, s->side, err));
    MF_TRY(add_counts(s, s->image[s->side], err));
    return finish_search(s, strengths, err);
}

mf_status mf_find_components(mf_block out, double *strengths, const mf_alternating *a, mf_side side,
                             const mf_compute *compute, uint64_t key, mf_error *err)
{
    search s = {a, compute->backend->blocks, compute->backend->gibbs, .side = side};
    mf_status status = s.operations->begin(compute->device, &s.session, err);
    if (status == MF_OK) status = run_search(&s, out, strengths, key, err);
    s.operations->end(s.session);
    mf_pool_free(&s.pool);
    return status;
}
