/* Non-negative matrix factorization, as an algorithm of the training loop. docs/nmf.md is its manual. */
#include "algorithms/nmf/missing.h"
#include "algorithms/nmf/order.h"
#include "algorithms/nmf/search.h"
#include "algorithms/nmf/settings.h"
#include "algorithms/nmf/start.h"
#include "algorithms/nmf/stopping.h"
#include "algorithms/settings.h"
#include "base/dense.h"

enum { TRIAL_EPOCHS = 10 };
static const double SHARE_OF_NOISE = 0.2;

typedef struct {
    mf_fit fit;
    mf_nmf_settings *settings;
    mf_nmf_problem problem;
    mf_nmf_gains last;
    double *kept[2];
    mf_pool pool;
} nmf_state;

static double core_seconds(const mf_matrix *ratings, const mf_settings *settings)
{
    const mf_nmf_settings *s = (const mf_nmf_settings *)settings;
    double cells = (double)ratings->users.count * ratings->items.count, passes = s->beta == 2 ? 1 : 3;
    bool is_tiled =
        ratings->is_dense || (passes > 1 && s->beta != 1 && mf_will_fit_zeros(settings, ratings, NULL));
    int32_t rank = s->lowest_rank > 0 ? (int32_t)mf_min(s->common.rank, s->lowest_rank + 8) : s->common.rank;
    double epoch = passes * (rank + 8) * (is_tiled ? 6e-11 * cells : 3e-10 * (double)ratings->n_entries);
    return epoch *
           ((s->common.epochs > 0 ? s->common.epochs : 110) + mf_nmf_search_epochs(ratings, settings));
}

static mf_row_cost row_cost(const mf_settings *s)
{
    return mf_nmf_row_cost(s->rank);
}

/* The items go first, as H does in Lee and Seung's paper. Momentum pays only while the other side moves. */
static mf_status run_epoch(nmf_state *n, int32_t epoch, bool hals, mf_error *err)
{
    const mf_nmf_settings *s = n->settings;
    double momentum = epoch > 1 && s->common.update == MF_UPDATE_BOTH ? MF_NMF_MOMENTUM : 0;
    for (int side = MF_ITEM_SIDE; side >= MF_USER_SIDE; side--)
        if (mf_updates(&s->common, side))
            MF_TRY(
                n->problem.operations->update(n->problem.solver, &(mf_nmf_half){side, hals, momentum}, err));
    return MF_OK;
}

static mf_status change_job(mf_nmf_problem *p, double beta, double l2, mf_error *err)
{
    p->job.beta = beta;
    p->job.l2 = l2;
    MF_TRY(mf_nmf_problem_open(p, p->compute, err));
    return mf_nmf_problem_load(p, err);
}

/* Without a penalty, a row's few known cells are fitted with huge factors, which fill the unknown ones with
 * nonsense. Lambda shrinks every singular value by that much, so it is set to a share of the largest that the
 * errors of a short trial of HALS would have as noise. Data without noise thus stays all but unpenalised.
 * Near a value v, another divergence is v^(beta - 2) times the squared one. The penalty bears mostly on
 * the large values, so v is their mean weighted by size. */
static mf_status choose_lambda(nmf_state *n, mf_error *err)
{
    mf_nmf_problem *p = &n->problem;
    mf_nmf_loss loss;
    double beta = p->job.beta, scale = p->root * p->root;
    if (beta != 2) MF_TRY(change_job(p, 2, 0, err));
    for (int32_t epoch = 1; epoch <= TRIAL_EPOCHS; epoch++) MF_TRY(run_epoch(n, epoch, true, err));
    MF_TRY(p->operations->loss(p->solver, &loss, err));
    double squares = 2 * loss.divergence, typical = scale * p->squares / p->sum;
    double noise = sqrt(squares / p->job.rows[MF_USER_SIDE]) + sqrt(squares / p->job.rows[MF_ITEM_SIDE]);
    double lambda = SHARE_OF_NOISE * noise * scale * pow(typical, beta - 2);
    n->settings->lambda = isnormal(lambda) ? mf_tidy(lambda) : 0;
    return change_job(p, beta, n->settings->lambda * pow(scale, 1 - beta), err);
}

static mf_status begin(void *state, const mf_fit *fit, mf_error *err)
{
    nmf_state *n = state;
    const mf_nmf_settings *s = mf_nmf_settings_of(fit);
    *n = (nmf_state){*fit, mf_nmf_settings_of(fit), .last = MF_NMF_NO_GAINS};
    if (s->start >= 0 && fit->init) return mf_fail(err, MF_EUSAGE, "--init is the start; leave out --start");
    if (mf_nmf_searches(s) && fit->init)
        return mf_fail(err, MF_EUSAGE, "--init is the start; leave out --restarts, and a range of ranks");
    if (s->tolerance >= 0 && fit->has_valid)
        return mf_fail(err, MF_EUSAGE, "--valid decides when to stop; leave out --tolerance");
    if (fit->has_valid && s->common.epochs < 0 && s->missing == MF_MISSING_ZERO && !mf_fit_is_complete(fit))
        return mf_fail(
            err, MF_EUSAGE,
            "the validation entries would be fitted as zeros, so their RMSE cannot tell when to stop; "
            "leave out --valid, or give --missing skip if absent entries are unknown");
    if (s->solver == MF_SOLVER_HALS && s->beta != 2)
        return mf_fail(err, MF_EUSAGE, "--solver hals needs beta 2, and beta is %g; use --solver mu",
                       s->beta);
    mf_missing missing = s->missing == MF_MISSING_SKIP ? MF_MISSING_SKIP : MF_MISSING_ZERO;
    float *consensus = NULL;
    MF_TRY(mf_nmf_check_values(fit, s->beta, missing, err));
    if (mf_nmf_searches(s)) MF_TRY(mf_nmf_search(&consensus, &n->pool, fit, err));
    MF_TRY(mf_nmf_prepare(&n->problem, fit, missing, err));
    MF_TRY(mf_nmf_start(&n->problem, fit, s->start == MF_START_CONSENSUS ? consensus : NULL, err));
    bool needs_lambda = n->problem.job.skips_absent && s->common.update == MF_UPDATE_BOTH;
    bool has_lambda = !isnan(s->lambda) || !isnan(s->side_lambda[0]) || !isnan(s->side_lambda[1]);
    return needs_lambda && !has_lambda ? choose_lambda(n, err) : MF_OK;
}

static mf_status step(void *state, mf_epoch_record *record, mf_error *err)
{
    nmf_state *n = state;
    return run_epoch(n, record->epoch, n->settings->solver == MF_SOLVER_HALS, err);
}

/* fp16 disturbs a cell by about 2e-4 / sqrt(rank) of its size. That adds 0.02% to an error of 50 times as
 * much, so from there on the run continues in fp32. */
static mf_status widen_if_needed(mf_nmf_problem *p, double divergence, mf_epoch_record *record, mf_error *err)
{
    double error = sqrt(2 * fmax(divergence, 0) / (p->job.beta == 2 ? p->squares : p->sum));
    if (p->job.precision != MF_FP16 || !(error < 1e-2 / sqrt(p->job.rank))) return MF_OK;
    MF_TRY(mf_nmf_problem_fetch(p, err));
    p->job.precision = MF_FP32;
    record->left_fp16 = true;
    MF_TRY(mf_nmf_problem_open(p, p->compute, err));
    return mf_nmf_problem_load(p, err);
}

static mf_status refuse_overflow(mf_error *err)
{
    return mf_fail(
        err, MF_EDATA,
        "the factors overflowed; use --precision fp64, a beta nearer to 1, or a start of the data's scale");
}

static mf_status watch(void *state, mf_epoch_record *record, bool wants_loss, mf_error *err)
{
    nmf_state *n = state;
    mf_nmf_problem *p = &n->problem;
    bool may_stop = n->settings->tolerance >= 0;
    bool is_check = record->epoch % MF_NMF_CHECK_INTERVAL == 0 && (may_stop || p->job.precision == MF_FP16);
    if (!is_check && !wants_loss) return MF_OK;
    mf_nmf_loss loss;
    MF_TRY(p->operations->loss(p->solver, &loss, err));
    loss.divergence = loss.divergence < 0 ? 0 : loss.divergence;
    record->loss = (loss.divergence + loss.penalty) * mf_nmf_loss_unit(p);
    if (!isfinite(record->loss)) return refuse_overflow(err);
    if (p->job.beta == 2 && p->squares > 0) record->relative_error = sqrt(2 * loss.divergence / p->squares);
    if (!is_check) return MF_OK;
    if (record->epoch != n->fit.settings->epochs) MF_TRY(widen_if_needed(p, loss.divergence, record, err));
    if (record->left_fp16) n->last = MF_NMF_NO_GAINS;
    record->has_settled =
        may_stop && !record->left_fp16 &&
        mf_nmf_has_settled(&n->last, loss.divergence + loss.penalty, n->settings->tolerance);
    return MF_OK;
}

/* Writes factors of the solver into the model, in the input's units. */
static mf_status publish(nmf_state *n, double *const factors[2], mf_error *err)
{
    mf_factor_model *model = n->fit.model;
    int64_t rank = model->rank;
    for (int side = 0; side < 2; side++) {
        mf_factor_side *to = mf_side_of(model, side);
        if (n->fit.settings->precision == MF_FP64 && !to->exact)
            to->exact = MF_NEW(&model->pool, double, to->ids.count *rank);
        MF_TRY(mf_pool_check(&model->pool, err));
        if (!mf_updates(n->fit.settings, side)) continue;
#pragma omp parallel for if (to->ids.count * rank > 1 << 16)
        for (int64_t row = 0; row < to->ids.count; row++) {
            for (int64_t i = row * rank; i < (row + 1) * rank; i++) {
                double factor = to->counts[row] ? factors[side][i] * n->problem.root : 0;
                to->factors[i] = (float)factor;
                if (to->exact) to->exact[i] = factor;
            }
        }
        if (!mf_all_finite(to->factors, to->ids.count * rank)) return refuse_overflow(err);
    }
    return MF_OK;
}

static mf_status score(void *state, float *scores, mf_error *err)
{
    nmf_state *n = state;
    const mf_compute *compute = n->fit.compute;
    MF_TRY(mf_nmf_problem_fetch(&n->problem, err));
    MF_TRY(publish(n, n->problem.factors, err));
    return compute->backend->score(compute->device, n->fit.model, &n->fit.valid, scores, err);
}

static mf_status keep(void *state, mf_error *err)
{
    nmf_state *n = state;
    mf_nmf_problem *p = &n->problem;
    for (int side = 0; side < 2; side++) {
        if (!n->kept[side])
            n->kept[side] = n->fit.has_valid
                                ? MF_NEW(&p->pool, double, (size_t)p->job.rows[side] * p->job.rank)
                                : p->factors[side];
        MF_TRY(mf_pool_check(&p->pool, err));
        MF_TRY(p->operations->fetch(p->solver, side, n->kept[side], err));
    }
    return MF_OK;
}

static void transfer_factors(mf_snapshot *s, const char *stage, const mf_nmf_job *job,
                             double *const factors[2])
{
    for (int side = 0; side < 2; side++)
        mf_snapshot_held(s, mf_snapshot_name(stage, side, "factors").text, MF_F64, job->rows[side], job->rank,
                         factors[side]);
}

static mf_status transfer(void *state, mf_snapshot *s, bool has_kept, mf_error *err)
{
    nmf_state *n = state;
    mf_nmf_problem *p = &n->problem;
    bool restores = mf_snapshot_restores(s), in_fp16 = p->job.precision == MF_FP16;
    if (!restores) MF_TRY(mf_nmf_problem_fetch(p, err));
    if (restores && has_kept) MF_TRY(keep(state, err)); /* for its arrays */
    mf_snapshot_real(s, "nmf.last_loss", &n->last.loss);
    mf_snapshot_real(s, "nmf.last_gain", &n->last.gain);
    mf_snapshot_flag(s, "nmf.in_fp16", &in_fp16);
    transfer_factors(s, "present", &p->job, p->factors);
    if (has_kept) transfer_factors(s, "kept", &p->job, n->kept);
    if (!restores) return MF_OK;
    if (p->job.precision == MF_FP16 && !in_fp16) {
        p->job.precision = MF_FP32;
        MF_TRY(mf_nmf_problem_open(p, p->compute, err));
    }
    return mf_nmf_problem_load(p, err);
}

static mf_status finish(void *state, mf_error *err)
{
    nmf_state *n = state;
    mf_absent absent = n->fit.ratings->absent;
    if (n->settings->missing >= 0 && (absent == MF_ABSENT_ZERO || absent == MF_ABSENT_UNKNOWN))
        mf_factors_add_setting(n->fit.model, "absent", "%s", mf_absent_names[absent]);
    MF_TRY(publish(n, n->kept, err));
    if (!n->fit.init) mf_order_components(n->fit.model);
    return MF_OK;
}

static void end(void *state)
{
    nmf_state *n = state;
    mf_nmf_problem_free(&n->problem);
    mf_pool_free(&n->pool);
}

static void summarise(const mf_fit *fit, const mf_outcome *outcome, const mf_notes *notes)
{
    const mf_nmf_settings *s = mf_nmf_settings_of(fit);
    const mf_matrix *m = fit->ratings;
    mf_nmf_say_search(fit, notes);
    if (outcome->left_fp16)
        mf_say(notes, "went on in fp32 after epoch %d, as the error neared fp16's rounding",
               outcome->left_fp16);
    if (!isnan(outcome->relative_error))
        mf_say(notes, "loss %.7g, relative error %.6g", outcome->loss, outcome->relative_error);
    else if (!isnan(outcome->loss))
        mf_say(notes, "loss %.7g", outcome->loss);
    if (s->tolerance >= 0 && !outcome->has_settled)
        mf_warn(notes, "the loss was still falling after %d epochs; --epochs N runs longer",
                outcome->epochs_run);
    if (s->guessed_missing && s->missing == MF_MISSING_ZERO && m->absent == MF_ABSENT_UNSTATED &&
        m->value_kind == MF_VALUES_RATING && !m->users.positional && !m->items.positional)
        mf_warn(
            notes,
            "absent entries were fitted as zeros; if they are unknown, as with ratings, give --missing skip");
}

const mf_algorithm mf_nmf = {
    .name = "nmf",
    .summary = "non-negative components",
    .score_kind = MF_SCORE_RECONSTRUCTION,
    .is_default = true,
    .stands_in = true,
    .keeps_order = true,
    .options = mf_nmf_options,
    .settings_size = sizeof(mf_nmf_settings),
    .check = mf_nmf_check,
    .continue_from = mf_nmf_continue_from,
    .core_seconds = core_seconds,
    .row_cost = row_cost,
    .set_defaults = mf_nmf_set_defaults,
    .state_size = sizeof(nmf_state),
    .begin = begin,
    .step = step,
    .watch = watch,
    .score = score,
    .keep = keep,
    .transfer = transfer,
    .finish = finish,
    .end = end,
    .summarise = summarise,
};
