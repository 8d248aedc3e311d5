#include "algorithms/nmf/together.h"

#include "algorithms/nmf/settings.h"
#include "algorithms/nmf/start.h"
#include "algorithms/nmf/stopping.h"
#include "base/dense.h"
#include "base/layout.h"
#include "base/random.h"

enum { WIDTH = MF_NMF_MOST_FP16_RANK };

/* The tensor cores take this many cells in the time of one gathered entry. */
enum { CELLS_PER_ENTRY = 48, MOST_CELLS = 1 << 29 };

static bool can_share(const mf_fit *fit)
{
    const mf_nmf_settings *s = mf_nmf_settings_of(fit);
    return fit->compute->is_gpu && s->solver == MF_SOLVER_HALS && s->common.precision < MF_FP32 &&
           (s->missing != MF_MISSING_SKIP || mf_fit_is_complete(fit));
}

static mf_status sum_held_squares(mf_together *t, const mf_matrix *sample, mf_error *err)
{
    mf_nmf_restarts folds = mf_restart_folds(sample, 0);
    double unit = mf_nmf_loss_unit(&t->problem);
    t->held_squares = MF_NEW(&t->problem.pool, double, folds.n_folds);
    MF_TRY(mf_pool_check(&t->problem.pool, err));
    for (int32_t row = 0; row < folds.held_end; row++)
        for (int64_t j = sample->indptr[row]; j < sample->indptr[row + 1]; j++)
            t->held_squares[row % folds.n_folds] += pow(mf_matrix_value(sample, j), 2) / unit;
    return MF_OK;
}

mf_status mf_together_begin(mf_together *out, const mf_fit *fit, const mf_matrix *sample, mf_error *err)
{
    if (!can_share(fit)) return MF_OK;
    mf_nmf_settings settings = *mf_nmf_settings_of(fit);
    mf_matrix view = mf_matrix_view(sample);
    int64_t cells = (int64_t)view.users.count * view.items.count;
    settings.common.rank = WIDTH;
    view.is_dense |= cells <= mf_min(CELLS_PER_ENTRY * view.n_entries, MOST_CELLS);
    mf_fit own = {fit->model, &view, .settings = &settings.common, .compute = fit->compute,
                  .n_entries = view.n_entries};
    MF_TRY(mf_nmf_prepare(&out->problem, &own, MF_MISSING_ZERO, err));
    if (out->problem.division.starts[MF_USER_SIDE]) return MF_OK; /* the sides have different penalties */
    MF_TRY(sum_held_squares(out, sample, err));
    return mf_nmf_problem_open(&out->problem, fit->compute, err);
}

int32_t mf_together_room(const mf_together *t, int32_t rank)
{
    return t->problem.solver && rank <= MF_NMF_MOST_RESTART_RANK ? WIDTH / rank : 0;
}

static void draw_starts(mf_nmf_problem *p, const mf_restart *first, const mf_nmf_restarts *r)
{
    double level = sqrt(p->sum / p->job.rows[MF_USER_SIDE] / p->job.rows[MF_ITEM_SIDE] / r->rank);
    for (int side = 0; side < 2; side++) {
        uint64_t keys[WIDTH];
        for (int32_t i = 0; i < r->count; i++)
            keys[i] = mf_random(mf_restart_seed(first->fit, r->rank, first->number + i), side);
#pragma omp parallel for if (p->job.rows[side] > 512)
        for (int64_t row = 0; row < p->job.rows[side]; row++) {
            double *x = p->factors[side] + row * WIDTH, *end = x + WIDTH;
            for (int32_t i = 0; i < r->count; i++) {
                double most = side == MF_USER_SIDE && mf_nmf_is_held(r, i, row) ? 0 : 2 * level;
                for (int32_t f = 0; f < r->rank; f++)
                    *x++ = most * mf_random_uniform(keys[i], row * r->rank + f);
            }
            while (x < end) *x++ = 0;
        }
    }
}

static void take_items(float *items, const mf_nmf_problem *p, int64_t rank, int64_t restart)
{
    items += restart * p->job.rows[MF_ITEM_SIDE] * rank;
    for (int64_t row = 0; row < p->job.rows[MF_ITEM_SIDE]; row++)
        for (int64_t f = 0; f < rank; f++)
            items[row * rank + f] =
                (float)(p->root * p->factors[MF_ITEM_SIDE][row * WIDTH + restart * rank + f]);
}

/* Each restart is taken when it has settled, whatever the others still need. */
mf_status mf_together_fit(float *items, mf_together *t, const mf_restart *first, int32_t count, mf_error *err)
{
    mf_nmf_problem *p = &t->problem;
    mf_nmf_restarts r = mf_restart_folds(first->sample, first->number);
    mf_nmf_gains gains[WIDTH];
    bool is_taken[WIDTH] = {0};
    double objectives[WIDTH];
    r.rank = first->rank;
    r.count = count;
    for (int32_t i = 0; i < count; i++) gains[i] = MF_NMF_NO_GAINS;
    draw_starts(p, first, &r);
    MF_TRY(mf_nmf_problem_load(p, err));
    for (int32_t epoch = 1, n_left = count; n_left > 0; epoch++) {
        bool is_check = epoch % MF_NMF_CHECK_INTERVAL == 0;
        for (int side = MF_ITEM_SIDE; side >= MF_USER_SIDE; side--)
            MF_TRY(p->operations->update_restarts(
                p->solver, &(mf_nmf_half){side, true, epoch > 1 ? MF_NMF_MOMENTUM : 0}, &r,
                is_check && side == MF_USER_SIDE ? objectives : NULL, err));
        for (int32_t i = 0, before = n_left; is_check && i < count; i++) {
            double loss = objectives[i] + (p->squares - t->held_squares[(r.first_fold + i) % r.n_folds]) / 2;
            if (is_taken[i] ||
                (!mf_nmf_has_settled(&gains[i], loss, MF_RESTART_TOLERANCE) && epoch < MF_RESTART_EPOCHS))
                continue;
            if (n_left-- == before)
                MF_TRY(p->operations->fetch(p->solver, MF_ITEM_SIDE, p->factors[MF_ITEM_SIDE], err));
            take_items(items, p, r.rank, i);
            is_taken[i] = true;
        }
    }
    return MF_OK;
}
