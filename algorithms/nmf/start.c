#include "algorithms/nmf/start.h"

#include "algorithms/nmf/nndsvd.h"
#include "algorithms/nmf/settings.h"
#include "base/random.h"

static const char *const axes[] = {"user", "item"};
static const double NEAR_ZERO = 0.01; /* of a typical factor */

static double penalty_of(const double by_side[2], double both, mf_side side)
{
    return isnan(by_side[side]) ? fmax(both, 0) : by_side[side];
}

/* Mixed precision is what the tensor cores take; elsewhere there is only fp32 to stand for it. */
mf_status mf_nmf_prepare(mf_nmf_problem *p, const mf_fit *fit, mf_missing missing, mf_error *err)
{
    mf_nmf_settings *s = mf_nmf_settings_of(fit);
    mf_side side = s->common.update == MF_UPDATE_ITEMS ? MF_ITEM_SIDE : MF_USER_SIDE;
    mf_nmf_job wanted = {.rank = s->common.rank,
                         .precision = s->common.precision == MF_FP64 ? MF_FP64 : MF_FP32,
                         .solves_items = mf_updates(&s->common, MF_ITEM_SIDE),
                         .beta = s->beta,
                         .l1 = penalty_of(s->side_l1, s->l1, side),
                         .l2 = penalty_of(s->side_lambda, s->lambda, side)};
    if (s->common.update == MF_UPDATE_BOTH) {
        p->division.more_item_l1 = penalty_of(s->side_l1, s->l1, MF_ITEM_SIDE) - wanted.l1;
        p->division.more_item_l2 = penalty_of(s->side_lambda, s->lambda, MF_ITEM_SIDE) - wanted.l2;
    }
    MF_TRY(mf_nmf_problem_make(p, fit, &wanted, missing, err));
    if (s->common.precision < MF_FP32)
        s->common.precision = fit->compute->is_gpu && mf_nmf_takes_fp16(&p->job) ? MF_MIXED : MF_FP32;
    if (s->common.precision == MF_MIXED) p->job.precision = MF_FP16;
    return MF_OK;
}

static double cell_count(const mf_nmf_problem *p)
{
    return (double)p->job.rows[MF_USER_SIDE] * p->job.rows[MF_ITEM_SIDE];
}

/* Factors that all equal this give the mean value. */
static double typical_factor(const mf_nmf_problem *p, const mf_fit *fit)
{
    return sqrt(p->sum / (p->job.skips_absent ? (double)fit->n_entries : cell_count(p)) / p->job.rank);
}

/* factor = kept * factor, or where that is 0, a draw from 0 to twice `fill`. Cold rows become 0. */
static void fill_zeros(mf_nmf_problem *p, const mf_fit *fit, double kept, double fill)
{
    int64_t rank = p->job.rank;
    for (int side = 0; side < 2; side++) {
        const int64_t *counts = mf_side_of(fit->model, side)->counts;
        uint64_t key = mf_random((uint64_t)fit->settings->seed, side);
#pragma omp parallel for if (p->job.rows[side] * rank > 1 << 16)
        for (int64_t row = 0; row < p->job.rows[side]; row++) {
            double *x = p->factors[side] + row * rank;
            for (int64_t f = 0; f < rank; f++)
                x[f] = !counts[row] ? 0
                       : x[f] > 0   ? kept * x[f]
                                    : 2 * fill * mf_random_uniform(key, row * rank + f);
        }
    }
}

static mf_status check_signs(const mf_factor_model *init, mf_side side, mf_error *err)
{
    const mf_factor_side *rows = mf_side_of(init, side);
    for (int64_t i = 0; i < (int64_t)rows->ids.count * init->rank; i++)
        if (rows->exact ? rows->exact[i] < 0 : rows->factors[i] < 0)
            return mf_fail(err, MF_EDATA,
                           "%s '%s' has a negative factor, which nmf cannot start from; clip it at 0",
                           axes[side], mf_excerpt_of(mf_ids_get(&rows->ids, (int32_t)(i / init->rank))).text);
    return MF_OK;
}

/* A row of zeros adds nothing to the loss or to its gradient, so it stands for one that the new data did not
 * measure. A list of entries names only the IDs that occur, and so says nothing of the kind. */
static mf_status hold_side(mf_nmf_problem *p, const mf_fit *fit, mf_side side, mf_error *err)
{
    const mf_factor_side *from = mf_side_of(fit->init, side);
    const mf_matrix *given = fit->given;
    int32_t *map = NULL;
    if (given->absent == MF_ABSENT_ZERO || given->absent == MF_ABSENT_UNKNOWN) {
        map = MF_NEW(&p->pool, int32_t, from->ids.count);
        MF_TRY(mf_pool_check(&p->pool, err));
        MF_TRY(mf_ids_match(map, &from->ids, side == MF_USER_SIDE ? &given->users : &given->items, err));
        for (int32_t row = 0; row < from->ids.count; row++) map[row] = map[row] < 0 ? -1 : row;
    }
    mf_nmf_problem_take(p, side, from, map);
    return MF_OK;
}

/* Rows that the earlier model lacks start level, as new samples do in scikit-learn. So do all the rows of a
 * projection: a name that recurs need not be the same sample. */
static mf_status continue_side(mf_nmf_problem *p, const mf_fit *fit, mf_side side, mf_error *err)
{
    const mf_factor_side *from = mf_side_of(fit->init, side), *to = mf_side_of(fit->model, side);
    int64_t rank = p->job.rank;
    MF_TRY(check_signs(fit->init, side, err));
    if (!mf_updates(fit->settings, side)) return hold_side(p, fit, side, err);
    double level = typical_factor(p, fit), *x = p->factors[side];
    for (int64_t i = 0; i < to->ids.count * rank; i++) x[i] = to->counts[i / rank] ? level : 0;
    if (fit->settings->update != MF_UPDATE_BOTH) return MF_OK;
    int32_t *map = MF_NEW(&p->pool, int32_t, to->ids.count);
    MF_TRY(mf_pool_check(&p->pool, err));
    MF_TRY(mf_side_join(map, &to->ids, from, axes[side], err));
    mf_nmf_problem_take(p, side, from, map);
    /* A multiplicative update never leaves 0. The zeros of a user's own start are meant to stay, but those
     * of a trained model only suited the earlier data. */
    if (mf_nmf_settings_of(fit)->solver == MF_SOLVER_MU && !mf_factors_is_bare(fit->init))
        for (int64_t i = 0; i < to->ids.count * rank; i++)
            if (to->counts[i / rank]) x[i] = fmax(x[i], NEAR_ZERO * level);
    return MF_OK;
}

/* The users are solved against the consensus before it may move. */
static mf_status start_from_consensus(mf_nmf_problem *p, const mf_fit *fit, const float *consensus,
                                      mf_error *err)
{
    enum { USER_UPDATES = 10 };
    int64_t rank = p->job.rank, n_items = p->job.rows[MF_ITEM_SIDE];
    double level = typical_factor(p, fit);
    mf_nmf_half half = {MF_USER_SIDE, .hals = mf_nmf_settings_of(fit)->solver == MF_SOLVER_HALS};
    for (int64_t i = 0; i < p->job.rows[MF_USER_SIDE] * rank; i++) p->factors[MF_USER_SIDE][i] = level;
    for (int64_t i = 0; i < n_items * rank; i++)
        p->factors[MF_ITEM_SIDE][i] = consensus[i] * level * sqrt((double)n_items);
    fill_zeros(p, fit, 1, NEAR_ZERO * level);
    MF_TRY(mf_nmf_problem_open(p, fit->compute, err));
    MF_TRY(mf_nmf_problem_load(p, err));
    for (int i = 0; i < USER_UPDATES; i++) MF_TRY(p->operations->update(p->solver, &half, err));
    return MF_OK;
}

mf_status mf_nmf_start(mf_nmf_problem *p, const mf_fit *fit, const float *consensus, mf_error *err)
{
    const mf_nmf_settings *s = mf_nmf_settings_of(fit);
    if (consensus) return start_from_consensus(p, fit, consensus, err);
    if (fit->init) {
        MF_TRY(mf_error_at(continue_side(p, fit, MF_USER_SIDE, err), "--init", err));
        MF_TRY(mf_error_at(continue_side(p, fit, MF_ITEM_SIDE, err), "--init", err));
    } else if (s->start == MF_START_NNDSVD) {
        /* Unknown cells went in as zeros, which shrank the product by the density. A multiplicative update
         * never leaves 0, and is slow to leave its neighbourhood. */
        double shrinkage = p->job.skips_absent ? (double)fit->n_entries / cell_count(p) : 1;
        MF_TRY(mf_nndsvd(p, fit->compute, mf_random((uint64_t)s->common.seed, 2), err));
        fill_zeros(p, fit, 1 / sqrt(shrinkage),
                   typical_factor(p, fit) * (s->solver == MF_SOLVER_MU ? 0.5 : NEAR_ZERO));
    } else {
        fill_zeros(p, fit, 0, typical_factor(p, fit));
    }
    MF_TRY(mf_nmf_problem_open(p, fit->compute, err));
    return mf_nmf_problem_load(p, err);
}
