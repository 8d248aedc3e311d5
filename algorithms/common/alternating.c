#include "algorithms/common/alternating.h"

#include "algorithms/common/standardised.h"
#include "algorithms/common/start.h"
#include "algorithms/settings.h"

const char *const mf_row_solver_names[] = {"cg", "exact", NULL};
const char *const mf_row_precision_names[] = {[MF_FP16] = "fp16", [MF_MIXED] = "", [MF_FP32] = "fp32", NULL};

mf_status mf_alternating_prepare(mf_alternating *a, const mf_fit *fit, double length, mf_error *err)
{
    mf_factor_model *model = fit->model;
    const mf_settings *s = fit->settings;
    a->settings = (const mf_alternating_settings *)s;
    a->overflow_remedy = "raise --lambda";
    a->ridge[MF_USER_SIDE] = MF_NEW(&a->pool, float, model->users.ids.count);
    a->ridge[MF_ITEM_SIDE] = MF_NEW(&a->pool, float, model->items.ids.count);
    MF_TRY(mf_pool_check(&a->pool, err));
    a->job = (mf_als_job){.ratings = fit->ratings,
                          .biases = !a->settings->no_biases,
                          .mean = (float)model->mean,
                          .scale = (float)model->scale,
                          .model = model,
                          .ridge = {a->ridge[MF_USER_SIDE], a->ridge[MF_ITEM_SIDE]},
                          .solves = {mf_updates(s, MF_USER_SIDE), mf_updates(s, MF_ITEM_SIDE)},
                          .valid = fit->valid,
                          .precision = (mf_precision)s->precision};
    return mf_start_rows(fit, length, a->job.biases, err);
}

mf_status mf_alternating_begin(mf_alternating *a, const mf_fit *fit, mf_error *err)
{
    a->cluster = fit->cluster;
    a->operations = fit->compute->backend->als;
    if (!fit->compute->is_gpu) /* it may have been one until a library was found missing */
        fit->settings->precision = a->job.precision = MF_FP32;
    if (a->cluster) {
        mf_row_cost cost = fit->settings->method->row_cost(fit->settings);
        if (fit->compute->is_gpu) cost.cached = 0;
        MF_TRY(mf_shares_make(&a->shares, &a->job, cost, a->cluster, err));
        a->job.shares = a->shares.own;
    }
    return a->operations->begin(fit->compute->device, &a->solver, &a->job, err);
}

/* The rows pass through the model's arrays, which hold nothing of use between epochs. */
static mf_status gather_rows(mf_alternating *a, mf_side side, mf_error *err)
{
    const mf_factor_side *rows = mf_side_of(a->job.model, side);
    const int64_t *starts = a->shares.starts[side];
    size_t rank = (size_t)a->job.model->rank;
    int32_t first = a->shares.own[side].first, end = a->shares.own[side].end;
    MF_TRY(a->operations->read_rows(a->solver, side, false, first, end, rows->factors + first * rank,
                                    rows->bias + first, err));
    MF_TRY(mf_cluster_gather(a->cluster, rows->factors, rank * sizeof(float), starts, err));
    MF_TRY(mf_cluster_gather(a->cluster, rows->bias, sizeof(float), starts, err));
    MF_TRY(a->operations->write_rows(a->solver, side, false, 0, first, rows->factors, rows->bias, err));
    return a->operations->write_rows(a->solver, side, false, end, rows->ids.count, rows->factors + end * rank,
                                     rows->bias + end, err);
}

mf_status mf_alternating_solve(mf_alternating *a, mf_als_half half, mf_error *err)
{
    half.cg_steps = a->settings->solver == MF_SOLVER_CG ? a->settings->cg_steps : 0;
    if (!a->job.solves[half.side]) return MF_OK;
    MF_TRY(a->operations->solve(a->solver, &half, err));
    return a->cluster ? gather_rows(a, half.side, err) : MF_OK;
}

mf_status mf_alternating_overflow(const mf_alternating *a, mf_error *err)
{
    return mf_fail(err, MF_EDATA, "the factors outgrew 32-bit floats; %s", a->overflow_remedy);
}

mf_status mf_alternating_score(mf_alternating *a, bool kept, float *scores, mf_error *err)
{
    MF_TRY(a->operations->score(a->solver, kept, scores, err));
    return mf_restore_scores(scores, a->job.valid.count, a->job.model) ? MF_OK
                                                                       : mf_alternating_overflow(a, err);
}

mf_status mf_alternating_restore(const mf_alternating *a, mf_error *err)
{
    mf_factor_model *model = a->job.model;
    if (a->job.solves[MF_USER_SIDE] && !mf_restore_side(&model->users, model))
        return mf_alternating_overflow(a, err);
    if (a->job.solves[MF_ITEM_SIDE] && !mf_restore_side(&model->items, model))
        return mf_alternating_overflow(a, err);
    return MF_OK;
}

static mf_status fetch(mf_alternating *a, bool kept, mf_error *err)
{
    MF_TRY(a->operations->fetch(a->solver, kept, err));
    return mf_alternating_restore(a, err);
}

mf_status mf_alternating_show(void *state, mf_error *err)
{
    return fetch(state, false, err);
}

mf_status mf_alternating_keep(void *state, mf_error *err)
{
    mf_alternating *a = state;
    return a->operations->keep(a->solver, 1, err);
}

static mf_status transfer_rows(const mf_alternating *a, mf_snapshot *s, mf_side side, bool kept,
                               mf_error *err)
{
    mf_snapshot_rows rows;
    MF_TRY(mf_snapshot_side(&rows, s, kept ? "kept" : "present", side, a->job.model, err));
    if (mf_snapshot_restores(s))
        return a->operations->write_rows(a->solver, side, kept, 0, rows.count, rows.factors, rows.bias, err);
    return a->operations->read_rows(a->solver, side, kept, 0, rows.count, rows.factors, rows.bias, err);
}

mf_status mf_alternating_transfer(void *state, mf_snapshot *s, bool has_kept, mf_error *err)
{
    const mf_alternating *a = state;
    for (int side = 0; side < 2; side++) {
        if (!a->job.solves[side]) continue;
        MF_TRY(transfer_rows(a, s, side, false, err));
        if (has_kept) MF_TRY(transfer_rows(a, s, side, true, err));
    }
    return MF_OK;
}

mf_status mf_alternating_finish(void *state, mf_error *err)
{
    return fetch(state, true, err);
}

void mf_alternating_end(void *state)
{
    mf_alternating *a = state;
    if (a->solver) a->operations->end(a->solver);
    mf_shares_free(&a->shares);
    mf_pool_free(&a->pool);
}

mf_status mf_alternating_check(const mf_settings *settings, mf_error *err)
{
    const mf_alternating_settings *s = (const mf_alternating_settings *)settings;
    if (s->cg_steps < 0 || s->solver != MF_SOLVER_EXACT) return MF_OK;
    return mf_fail(err, MF_EUSAGE, "--cg-steps needs --solver cg");
}

void mf_alternating_defaults(const mf_fit *fit, bool is_one_solve)
{
    mf_settings *common = fit->settings;
    mf_alternating_settings *s = (mf_alternating_settings *)common;
    if (s->solver < 0) s->solver = is_one_solve && s->cg_steps < 0 ? MF_SOLVER_EXACT : MF_SOLVER_CG;
    if (s->solver == MF_SOLVER_CG) mf_settings_default(common, &s->cg_steps);
    if (s->solver == MF_SOLVER_EXACT && is_one_solve && common->epochs < 0) common->epochs = 1;
    if (common->precision < 0) common->precision = is_one_solve ? MF_FP32 : MF_FP16;
    if (!fit->compute->is_gpu) common->precision = MF_FP32;
}

bool mf_alternating_is_exact(const mf_settings *settings)
{
    int solver = ((const mf_alternating_settings *)settings)->solver;
    return settings->update == MF_UPDATE_BOTH ? solver == MF_SOLVER_EXACT : solver != MF_SOLVER_CG;
}

/* Factoring a row's matrix grows with the rank faster than an entry does. CG passes
 * over a row's entries several times, which is quicker while their factors fit a core's cache. */
mf_row_cost mf_alternating_row_cost(const mf_settings *s)
{
    enum { OVERHEAD = 8, CACHED_FLOATS = 1 << 20 };
    if (mf_alternating_is_exact(s)) return (mf_row_cost){OVERHEAD + s->rank / 2, 0};
    return (mf_row_cost){OVERHEAD, CACHED_FLOATS / s->rank};
}

double mf_alternating_core_seconds(const mf_matrix *ratings, const mf_settings *s, int32_t usual_epochs)
{
    bool both = s->update == MF_UPDATE_BOTH, exact = mf_alternating_is_exact(s);
    double rank = s->rank, rows = (mf_updates(s, MF_USER_SIDE) ? ratings->users.count : 0.0) +
                                  (mf_updates(s, MF_ITEM_SIDE) ? ratings->items.count : 0.0);
    double entries = (double)ratings->n_entries * (both ? 2 : 1);
    double nanoseconds = exact ? (entries + rows * rank) * (20 + rank * rank / 80)
                               : (entries + rows * rank / 8) * (25 + rank / 2);
    return 1e-9 * nanoseconds * (s->epochs > 0 ? s->epochs : both ? usual_epochs : 1);
}
