#include "algorithms/nmf/sides.h"

#include <math.h>
#include <string.h>

/* To its solver, a side's rows are the users. */
static const mf_side OWN = MF_USER_SIDE, FIXED = MF_ITEM_SIDE;

typedef struct {
    const mf_nmf_division *division;
    const mf_nmf_operations *operations;
    int64_t rank;
    struct {
        mf_nmf_job job;
        mf_nmf_solver *solver; /* NULL if the process has no rows to solve */
        double *all, *own;     /* the factors, and where this process's start among them */
        int64_t size;          /* of `all` */
    } of[2];
    mf_pool pool;
} sides;

static mf_status begin_side(sides *s, mf_side side, mf_device *device, const mf_nmf_job *whole, mf_error *err)
{
    const mf_nmf_division *d = s->division;
    const int64_t *range = d->starts[side] + mf_cluster_self(d->cluster);
    mf_nmf_job *job = &s->of[side].job;
    *job = *whole;
    job->rows[OWN] = (int32_t)(range[1] - range[0]);
    job->rows[FIXED] = whole->rows[!side];
    job->sparse[OWN] = whole->sparse[side];
    job->sparse[FIXED] = (mf_nmf_rows){0};
    job->solves_items = false;
    if (side == MF_ITEM_SIDE) {
        job->dense = d->dense_items;
        job->l1 = fmax(job->l1 + d->more_item_l1, 0);
        job->l2 = fmax(job->l2 + d->more_item_l2, 0);
    }
    s->of[side].size = whole->rows[side] * s->rank;
    s->of[side].all = MF_NEW(&s->pool, double, s->of[side].size);
    MF_TRY(mf_pool_check(&s->pool, err));
    s->of[side].own = s->of[side].all + range[0] * s->rank;
    if (job->rows[OWN] == 0 || (side == MF_ITEM_SIDE && !whole->solves_items)) return MF_OK;
    return s->operations->begin(device, &s->of[side].solver, job, err);
}

mf_status mf_nmf_sides_begin(mf_nmf_solver **out, const mf_compute *compute, const mf_nmf_job *job,
                             const mf_nmf_division *division, mf_error *err)
{
    mf_pool pool = {0};
    sides *s = MF_NEW(&pool, sides, 1);
    if (!s) return mf_pool_check(&pool, err);
    *s = (sides){division, compute->backend->nmf(compute->device, job->precision), job->rank, .pool = pool};
    *out = (mf_nmf_solver *)s;
    MF_TRY(begin_side(s, MF_USER_SIDE, compute->device, job, err));
    return begin_side(s, MF_ITEM_SIDE, compute->device, job, err);
}

static mf_status hold_fixed(const sides *s, mf_side side, mf_error *err)
{
    mf_nmf_solver *other = s->of[!side].solver;
    return other ? s->operations->load(other, FIXED, s->of[side].all, err) : MF_OK;
}

/* Takes the rows that were just solved to every process, and to the other side's solver. */
static mf_status hand_over(const sides *s, mf_side side, mf_error *err)
{
    if (s->of[side].solver) MF_TRY(s->operations->fetch(s->of[side].solver, OWN, s->of[side].own, err));
    MF_TRY(mf_cluster_gather(s->division->cluster, s->of[side].all, (size_t)s->rank * sizeof(double),
                             s->division->starts[side], err));
    return hold_fixed(s, side, err);
}

static mf_status load(mf_nmf_solver *handle, mf_side side, const double *factors, mf_error *err)
{
    const sides *s = (sides *)handle;
    memcpy(s->of[side].all, factors, (size_t)s->of[side].size * sizeof *factors);
    if (s->of[side].solver) MF_TRY(s->operations->load(s->of[side].solver, OWN, s->of[side].own, err));
    return hold_fixed(s, side, err);
}

static mf_status fetch(mf_nmf_solver *handle, mf_side side, double *factors, mf_error *err)
{
    (void)err;
    const sides *s = (sides *)handle;
    memcpy(factors, s->of[side].all, (size_t)s->of[side].size * sizeof *factors);
    return MF_OK;
}

static mf_status update(mf_nmf_solver *handle, const mf_nmf_half *half, mf_error *err)
{
    const sides *s = (sides *)handle;
    mf_nmf_half own = {OWN, half->hals, half->momentum};
    if (s->of[half->side].solver) MF_TRY(s->operations->update(s->of[half->side].solver, &own, err));
    return hand_over(s, half->side, err);
}

static mf_status multiply(mf_nmf_solver *handle, mf_side side, const double *mix, double *gram, mf_error *err)
{
    const sides *s = (sides *)handle;
    size_t size = (size_t)(s->rank * s->rank);
    if (s->of[side].solver)
        MF_TRY(s->operations->multiply(s->of[side].solver, OWN, mix, gram, err));
    else
        memset(gram, 0, size * sizeof *gram);
    MF_TRY(mf_cluster_sum(s->division->cluster, gram, size, err));
    return hand_over(s, side, err);
}

static mf_status loss(mf_nmf_solver *handle, mf_nmf_loss *out, mf_error *err)
{
    const sides *s = (sides *)handle;
    *out = (mf_nmf_loss){0, 0};
    if (s->of[MF_USER_SIDE].solver) MF_TRY(s->operations->loss(s->of[MF_USER_SIDE].solver, out, err));
    out->penalty = 0;
    for (int side = 0; side < 2; side++) {
        const double *x = s->of[side].all, l1 = s->of[side].job.l1, l2 = s->of[side].job.l2;
        for (int64_t i = 0; i < s->of[side].size; i++) out->penalty += x[i] * (l1 + l2 / 2 * x[i]);
    }
    return mf_cluster_sum(s->division->cluster, &out->divergence, 1, err);
}

static void end(mf_nmf_solver *handle)
{
    const sides *s = (sides *)handle;
    for (int side = 0; side < 2; side++)
        if (s->of[side].solver) s->operations->end(s->of[side].solver);
    mf_pool pool = s->pool; /* it holds `s` too */
    mf_pool_free(&pool);
}

const mf_nmf_operations mf_nmf_sides = {NULL, load, fetch, update, multiply, loss, end, NULL};
