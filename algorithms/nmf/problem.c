#include "algorithms/nmf/problem.h"

#include <float.h>

#include "base/dense.h"
#include "base/layout.h"

static mf_status refuse_cell(const mf_matrix *m, int32_t user, int32_t item, double value, const char *why,
                             mf_error *err)
{
    bool numbered = m->users.positional || m->items.positional;
    return mf_fail(
        err, MF_EDATA, "row '%s', column '%s'%s is %g: %s", mf_excerpt_of(mf_ids_get(&m->users, user)).text,
        mf_excerpt_of(mf_ids_get(&m->items, item)).text, numbered ? " (counting from 0)" : "", value, why);
}

/* The process that has the first row with a gap speaks. */
static mf_status refuse_gap(const mf_fit *fit, mf_error *err)
{
    const mf_matrix *m = fit->ratings;
    const int64_t *counts = fit->cluster ? fit->model->users.counts : NULL;
    int32_t user = 0, item = 0;
    while ((counts ? counts[user] : m->indptr[user + 1] - m->indptr[user]) == m->items.count) user++;
    if (counts && counts[user] != m->indptr[user + 1] - m->indptr[user]) return MF_OK;
    for (int64_t j = m->indptr[user]; j < m->indptr[user + 1] && m->indices[j] == item; j++) item++;
    return refuse_cell(m, user, item, 0,
                       "it has no entry, and a beta of 0 or less needs values above 0; use --missing skip, "
                       "or a larger --beta",
                       err);
}

mf_status mf_nmf_check_values(const mf_fit *fit, double beta, mf_missing missing, mf_error *err)
{
    const mf_matrix *m = fit->ratings;
    int64_t bad = m->n_entries;
    double least = beta > 0 ? 0 : DBL_MIN;
#pragma omp parallel for reduction(min : bad) if (m->n_entries > 1 << 18)
    for (int64_t j = 0; j < m->n_entries; j++)
        if (__builtin_expect(mf_matrix_value(m, j) < least, 0)) bad = mf_min(bad, j);
    if (bad == m->n_entries)
        return beta > 0 || missing == MF_MISSING_SKIP || mf_fit_is_complete(fit) ? MF_OK
                                                                                 : refuse_gap(fit, err);
    double value = mf_matrix_value(m, bad);
    return refuse_cell(
        m, (int32_t)mf_range_of(m->indptr, m->users.count, bad), m->indices[bad], value,
        value < 0 ? "nmf takes no negative value; shift or clip the values, or use --algo svd"
                  : "a beta of 0 or less needs values above 0; add a small constant, or use a larger --beta",
        err);
}

typedef struct {
    double sum, squares, largest, smallest; /* the smallest above 0 */
} extent;

static extent extent_of_range(const mf_matrix *m, int64_t begin, int64_t end)
{
    double sum = 0, squares = 0, largest = 0, smallest = DBL_MAX;
    for (int64_t j = begin; j < end; j++) {
        double value = mf_matrix_value(m, j), positive = value > 0 ? value : DBL_MAX;
        sum += value;
        squares += value * value;
        largest = fabs(value) > largest ? fabs(value) : largest;
        smallest = positive < smallest ? positive : smallest;
    }
    return (extent){sum, squares, largest, smallest};
}

static extent joined(const extent *parts, int count)
{
    extent all = {.smallest = DBL_MAX};
    for (const extent *b = parts; b < parts + count; b++)
        all = (extent){all.sum + b->sum, all.squares + b->squares, fmax(all.largest, b->largest),
                       fmin(all.smallest, b->smallest)};
    return all;
}

static mf_status measure(extent *out, mf_pool *pool, const mf_matrix *m, mf_cluster *cluster, mf_error *err)
{
    enum { BLOCKS = 256 };
    extent blocks[BLOCKS], *partitions = MF_NEW(pool, extent, mf_cluster_count(cluster));
    MF_TRY(mf_pool_check(pool, err));
#pragma omp parallel for if (m->n_entries > 1 << 18)
    for (int b = 0; b < BLOCKS; b++)
        blocks[b] = extent_of_range(m, m->n_entries * b / BLOCKS, m->n_entries * (b + 1) / BLOCKS);
    partitions[mf_cluster_self(cluster)] = joined(blocks, BLOCKS);
    MF_TRY(mf_cluster_merge(cluster, partitions, mf_cluster_count(cluster) * sizeof *partitions, err));
    *out = joined(partitions, mf_cluster_count(cluster));
    return MF_OK;
}

/* Scaling takes a copy of the values, so those of ordinary size are left as they are. */
static void choose_scale(mf_nmf_problem *p, extent values)
{
    mf_nmf_job *job = &p->job;
    int exponent = values.largest > 0 ? ilogb(values.largest) : 0;
    bool is_ordinary = exponent >= -10 && exponent <= 20 && job->beta >= 0 && job->beta <= 3;
    p->root = is_ordinary ? 1 : ldexp(1, exponent / 2);
    double scale = p->root * p->root;
    p->sum = values.sum / scale;
    p->squares = values.squares / scale / scale;
    job->l1 *= p->root / mf_nmf_loss_unit(p);
    job->l2 *= scale / mf_nmf_loss_unit(p);
    p->division.more_item_l1 *= p->root / mf_nmf_loss_unit(p);
    p->division.more_item_l2 *= scale / mf_nmf_loss_unit(p);
    /* scikit-learn's floor, unless the data come near it. */
    job->floor =
        fmax(fmin(FLT_EPSILON, values.smallest / scale / 1024), job->precision == MF_FP64 ? 1e-100 : 1e-12);
}

/* Gives `view` its values in the job's precision and scale, and no others. */
static void convert_values(mf_matrix *view, mf_nmf_problem *p)
{
    const mf_matrix m = *view;
    bool wide = p->job.precision == MF_FP64;
    double factor = 1 / (p->root * p->root);
    if (!wide) view->exact = NULL;
    if (factor == 1 && (!wide || m.exact)) return;
    if (wide)
        view->exact = MF_NEW(&p->pool, double, m.n_entries);
    else
        view->values = MF_NEW(&p->pool, float, m.n_entries);
    if (p->pool.refused) return;
#pragma omp parallel for if (m.n_entries > 1 << 18)
    for (int64_t j = 0; j < m.n_entries; j++) {
        if (wide)
            view->exact[j] = mf_matrix_value(&m, j) * factor;
        else
            view->values[j] = (float)(mf_matrix_value(&m, j) * factor);
    }
}

static mf_nmf_rows rows_of(const mf_matrix *m)
{
    return (mf_nmf_rows){m->indptr, m->indices, m->exact ? (const void *)m->exact : m->values};
}

/* Gives the job this process's rows of one side. */
static mf_status take_rows(mf_nmf_problem *p, mf_side side, const mf_matrix *m, bool is_dense, mf_error *err)
{
    static const double no_cells;
    mf_matrix own = mf_partition_rows(m, p->shares.starts[side] + mf_cluster_self(p->division.cluster));
    const void **cells = side == MF_USER_SIDE ? &p->job.dense : &p->division.dense_items;
    if (is_dense)
        *cells =
            own.users.count ? mf_matrix_cells(&p->pool, &own, p->job.precision == MF_FP64, 0) : &no_cells;
    else
        p->job.sparse[side] = rows_of(&own);
    return mf_pool_check(&p->pool, err);
}

mf_status mf_nmf_problem_make(mf_nmf_problem *out, const mf_fit *fit, const mf_nmf_job *wanted,
                              mf_missing missing, mf_error *err)
{
    mf_nmf_job *job = &out->job;
    mf_nmf_division *division = &out->division;
    mf_matrix view = mf_matrix_view(fit->ratings);
    extent values;
    *job = *wanted;
    job->rows[MF_USER_SIDE] = view.users.count;
    job->rows[MF_ITEM_SIDE] = view.items.count;
    job->skips_absent = missing == MF_MISSING_SKIP && !mf_fit_is_complete(fit);
    MF_TRY(measure(&values, &out->pool, &view, fit->cluster, err));
    choose_scale(out, values);
    for (int side = 0; side < 2; side++)
        out->factors[side] = MF_NEW(&out->pool, double, (size_t)job->rows[side] * job->rank);
    view.times = NULL;
    convert_values(&view, out);
    MF_TRY(mf_pool_check(&out->pool, err));

    bool is_dense = mf_fit_is_complete(fit) || (view.is_dense && !job->skips_absent);
    bool is_divided = fit->cluster || division->more_item_l1 != 0 || division->more_item_l2 != 0;
    bool needs_columns = job->solves_items && (is_divided || !is_dense); /* one solver turns cells itself */
    mf_als_job shared = {
        .ratings = &view, .model = fit->model, .solves = {true, needs_columns}, .precision = job->precision};
    division->cluster = fit->cluster;
    MF_TRY(mf_shares_make(&out->shares, &shared, mf_nmf_row_cost(job->rank), fit->cluster, err));
    for (int side = 0; side < 2 && is_divided; side++) division->starts[side] = out->shares.starts[side];
    MF_TRY(take_rows(out, MF_USER_SIDE, &view, is_dense, err));
    return needs_columns ? take_rows(out, MF_ITEM_SIDE, &out->shares.columns, is_dense, err) : MF_OK;
}

static void close_solver(mf_nmf_problem *p)
{
    if (p->solver) p->operations->end(p->solver);
    p->solver = NULL;
}

mf_status mf_nmf_problem_open(mf_nmf_problem *p, mf_compute *compute, mf_error *err)
{
    close_solver(p);
    if (mf_nmf_needs_blas(&p->job)) MF_TRY(mf_compute_require(compute, MF_NEEDS_BLAS, err));
    p->compute = compute;
    if (p->division.starts[MF_USER_SIDE]) {
        p->operations = &mf_nmf_sides;
        return mf_nmf_sides_begin(&p->solver, compute, &p->job, &p->division, err);
    }
    p->operations = compute->backend->nmf(compute->device, p->job.precision);
    return p->operations->begin(compute->device, &p->solver, &p->job, err);
}

mf_status mf_nmf_problem_load(mf_nmf_problem *p, mf_error *err)
{
    MF_TRY(p->operations->load(p->solver, MF_USER_SIDE, p->factors[MF_USER_SIDE], err));
    return p->operations->load(p->solver, MF_ITEM_SIDE, p->factors[MF_ITEM_SIDE], err);
}

mf_status mf_nmf_problem_fetch(mf_nmf_problem *p, mf_error *err)
{
    MF_TRY(p->operations->fetch(p->solver, MF_USER_SIDE, p->factors[MF_USER_SIDE], err));
    return p->operations->fetch(p->solver, MF_ITEM_SIDE, p->factors[MF_ITEM_SIDE], err);
}

void mf_nmf_problem_take(mf_nmf_problem *p, mf_side side, const mf_factor_side *from, const int32_t *map)
{
    int64_t rank = p->job.rank;
    for (int64_t row = 0; row < p->job.rows[side]; row++) {
        int64_t at = (map ? map[row] : row) * rank;
        for (int64_t f = 0; at >= 0 && f < rank; f++)
            p->factors[side][row * rank + f] =
                (from->exact ? from->exact[at + f] : from->factors[at + f]) / p->root;
    }
}

double mf_nmf_loss_unit(const mf_nmf_problem *p)
{
    return pow(p->root, 2 * p->job.beta);
}

void mf_nmf_problem_free(mf_nmf_problem *p)
{
    close_solver(p);
    mf_shares_free(&p->shares);
    mf_pool_free(&p->pool);
    *p = (mf_nmf_problem){0};
}
