#include "algorithms/nmf/restart.h"

#include <float.h>
#include <string.h>

#include "algorithms/nmf/missing.h"
#include "algorithms/nmf/settings.h"
#include "base/dense.h"
#include "base/random.h"
#include "kernels/nmf_terms.h"

enum { ROW_FOLDS = 10, COLUMN_FOLDS = 5, NARROW_FOLDS = 10, NARROW = 100 };
enum { MOST_JUDGED_CELLS = 1 << 22, ENOUGH_JUDGED_ROWS = 256 };
enum { PROJECTION_EPOCHS = 20, MU_SLOWNESS = 3 }; /* at most, for hals */
enum { FOR_ROWS = 16, FOR_COLUMNS, FOR_STARTS };  /* keys of random numbers */

/* Below beta 2, one guess near 0 can outweigh all other cells. So this share of a guess is the mean cell. */
static const double BACKGROUND = 0.02;

typedef struct {
    const mf_restart *restart;
    mf_nmf_settings settings;
    double mean_cell;
    mf_compute cpu;
    mf_matrix kept, held;
    mf_factor_model fitted, masked, projected;
    mf_pool pool;
} workspace;

static uint64_t key_of(const mf_fit *fit, int purpose)
{
    return mf_random((uint64_t)fit->settings->seed, (uint64_t)purpose);
}

/* Row r gets room for counts[r] entries, if there are counts. It stays zeros if `m` does not have them. */
static mf_status copy_rows(mf_matrix *out, const mf_matrix *m, const int64_t *counts, const int32_t *rows,
                           int32_t count, mf_error *err)
{
    int64_t n_entries = 0;
    *out = (mf_matrix){
        .is_dense = m->is_dense, .value_kind = m->value_kind, .absent = m->absent, .items = m->items};
    for (int32_t i = 0; i < count; i++)
        n_entries += counts ? counts[rows[i]] : m->indptr[rows[i] + 1] - m->indptr[rows[i]];
    MF_TRY(mf_ids_select(&out->users, &out->pool, &m->users, rows, count, err));
    if (m->exact) out->exact = MF_NEW(&out->pool, double, n_entries);
    MF_TRY(mf_matrix_alloc_entries(out, n_entries, false, err));
    for (int32_t i = 0; i < count; i++) {
        int64_t from = m->indptr[rows[i]], length = m->indptr[rows[i] + 1] - from, to = out->indptr[i];
        memcpy(out->indices + to, m->indices + from, (size_t)length * sizeof *m->indices);
        memcpy(out->values + to, m->values + from, (size_t)length * sizeof *m->values);
        if (m->exact) memcpy(out->exact + to, m->exact + from, (size_t)length * sizeof *m->exact);
        out->indptr[i + 1] = to + (counts ? counts[rows[i]] : length);
    }
    return MF_OK;
}

mf_status mf_restart_sample(mf_matrix *out, mf_pool *pool, const mf_fit *fit, int32_t n_rows, mf_error *err)
{
    const mf_matrix *m = fit->ratings;
    int32_t *rows = MF_NEW(pool, int32_t, n_rows);
    MF_TRY(mf_pool_check(pool, err));
    for (int32_t i = 0; i < n_rows; i++)
        rows[i] = (int32_t)mf_random_shuffle(key_of(fit, FOR_ROWS), (uint64_t)i, (uint64_t)m->users.count);
    MF_TRY(copy_rows(out, m, fit->cluster ? fit->model->users.counts : NULL, rows, n_rows, err));
    size_t n = (size_t)out->n_entries;
    MF_TRY(mf_cluster_merge(fit->cluster, out->indices, n * sizeof *out->indices, err));
    MF_TRY(mf_cluster_merge(fit->cluster, out->values, n * sizeof *out->values, err));
    return m->exact ? mf_cluster_merge(fit->cluster, out->exact, n * sizeof *out->exact, err) : MF_OK;
}

mf_nmf_restarts mf_restart_folds(const mf_matrix *sample, int32_t number)
{
    int32_t n_folds = (int32_t)mf_min(ROW_FOLDS, sample->users.count);
    int64_t most_held = mf_max(ENOUGH_JUDGED_ROWS, MOST_JUDGED_CELLS / sample->items.count);
    return (mf_nmf_restarts){.first_fold = number,
                             .n_folds = n_folds,
                             .held_end = (int32_t)mf_min(most_held * n_folds, sample->users.count)};
}

uint64_t mf_restart_seed(const mf_fit *fit, int32_t rank, int32_t number)
{
    return mf_random(mf_random(key_of(fit, FOR_STARTS), (uint64_t)rank), (uint64_t)number) >> 1;
}

static mf_status split_rows(workspace *w, mf_error *err)
{
    const mf_matrix *m = w->restart->sample;
    int32_t n_rows = m->users.count, *kept = MF_NEW(&w->pool, int32_t, n_rows),
            *held = MF_NEW(&w->pool, int32_t, n_rows);
    int32_t n_kept = 0, n_held = 0;
    mf_nmf_restarts folds = mf_restart_folds(m, w->restart->number);
    MF_TRY(mf_pool_check(&w->pool, err));
    for (int32_t row = 0; row < n_rows; row++) {
        if (mf_nmf_is_held(&folds, 0, row))
            held[n_held++] = row;
        else
            kept[n_kept++] = row;
    }
    if (!w->restart->items) MF_TRY(copy_rows(&w->kept, m, NULL, kept, n_kept, err));
    return copy_rows(&w->held, m, NULL, held, n_held, err);
}

static mf_status run_epochs(void *state, const mf_fit *fit, int32_t most_epochs, mf_error *err)
{
    const mf_algorithm *nmf = fit->settings->method;
    mf_epoch_record record = {0};
    if (mf_nmf_settings_of(fit)->solver == MF_SOLVER_MU) most_epochs *= MU_SLOWNESS;
    MF_TRY(nmf->begin(state, fit, err));
    while (record.epoch < most_epochs && !record.has_settled) {
        record = (mf_epoch_record){.epoch = record.epoch + 1};
        MF_TRY(nmf->step(state, &record, err));
        MF_TRY(nmf->watch(state, &record, false, err));
    }
    MF_TRY(nmf->keep(state, err));
    return nmf->finish(state, err);
}

/* Makes fit->model anew, as the training loop would. */
static mf_status train(const mf_fit *fit, int32_t most_epochs, mf_error *err)
{
    mf_factor_model *model = fit->model;
    const mf_matrix *m = fit->ratings;
    mf_factors_free(model);
    void *state = mf_pool_alloc(&model->pool, 1, fit->settings->method->state_size);
    MF_TRY(mf_factors_alloc(model, &m->users, &m->items, fit->settings->rank, err));
    MF_TRY(mf_matrix_count(model->users.counts, model->items.counts, m, err));
    mf_status status = run_epochs(state, fit, most_epochs, err);
    fit->settings->method->end(state);
    return status;
}

static mf_status adopt_items(workspace *w, mf_error *err)
{
    const mf_restart *r = w->restart;
    mf_factor_side *items = &w->fitted.items;
    MF_TRY(mf_factors_alloc(&w->fitted, &w->held.users, &w->held.items, r->rank, err));
    memcpy(items->factors, r->items, (size_t)items->ids.count * r->rank * sizeof(float));
    memcpy(items->counts, r->item_counts, items->ids.count * sizeof *items->counts);
    for (int64_t j = 0; j < w->held.n_entries; j++) items->counts[w->held.indices[j]]--;
    return MF_OK;
}

static void take_components(float *out, const mf_factor_model *model)
{
    int64_t length = model->items.ids.count;
    for (int64_t f = 0; f < model->rank; f++) {
        double squares = 0;
        for (int64_t i = 0; i < length; i++)
            squares += pow(mf_factor_at(&model->items, i * model->rank + f), 2);
        for (int64_t i = 0; i < length; i++)
            out[f * length + i] =
                squares > 0 ? (float)(mf_factor_at(&model->items, i * model->rank + f) / sqrt(squares)) : 0;
    }
}

/* Adds the cells of the hidden columns, which ascend. A column that the fit never saw says nothing of it. */
static void judge_row(mf_held_out *out, const workspace *w, int32_t row, const int32_t *hidden,
                      int32_t n_hidden)
{
    const mf_matrix *m = &w->held;
    const double *usages = w->projected.users.exact + (int64_t)row * w->fitted.rank;
    double beta = w->settings.beta, background = beta < 2 ? BACKGROUND : 0;
    int64_t j = m->indptr[row], end = m->indptr[row + 1];
    for (const int32_t *column = hidden; column < hidden + n_hidden; column++) {
        while (j < end && m->indices[j] < *column) j++;
        bool has_entry = j < end && m->indices[j] == *column;
        if (!w->fitted.items.counts[*column] || (!has_entry && w->settings.missing == MF_MISSING_SKIP))
            continue;
        double value = has_entry ? mf_matrix_value(m, j) : 0, guess = 0;
        for (int64_t f = 0; f < w->fitted.rank; f++)
            guess += usages[f] * mf_factor_at(&w->fitted.items, (int64_t)*column * w->fitted.rank + f);
        out->divergence +=
            mf_nmf_divergence(value, guess + background * (w->mean_cell - guess), beta, DBL_MIN);
        out->size += mf_nmf_power(value, beta);
    }
}

/* A column whose factors are zeros takes no part in solving a row. The work is small, so it stays on the CPU.
 */
static mf_status judge(mf_held_out *out, workspace *w, mf_error *err)
{
    const mf_factor_model *fitted = &w->fitted;
    int64_t n = fitted->items.ids.count, rank = fitted->rank,
            n_folds = mf_min(n, n < NARROW ? NARROW_FOLDS : COLUMN_FOLDS);
    uint64_t key = mf_random(key_of(w->restart->fit, FOR_COLUMNS), (uint64_t)w->restart->number);
    mf_nmf_settings settings = w->settings;
    settings.common.update = MF_UPDATE_USERS;
    settings.common.precision = MF_FP64;
    settings.start = MF_UNSET;
    settings.tolerance = NAN;
    mf_fit fit = {&w->projected,      &w->held,           .settings = &settings.common,
                  .compute = &w->cpu, .init = &w->masked, .n_entries = w->held.n_entries,
                  .given = &w->held};
    w->masked = *fitted;
    w->masked.items.exact = MF_NEW(&w->pool, double, n *rank);
    int32_t *hidden = MF_NEW(&w->pool, int32_t, n), *folds = MF_NEW(&w->pool, int32_t, n);
    MF_TRY(mf_pool_check(&w->pool, err));
    for (int64_t i = 0; i < n; i++)
        folds[i] = (int32_t)((int64_t)mf_random_shuffle(key, (uint64_t)i, (uint64_t)n) % n_folds);
    for (int32_t fold = 0; fold < n_folds; fold++) {
        int32_t n_hidden = 0;
        for (int64_t i = 0; i < n * rank; i++)
            w->masked.items.exact[i] = folds[i / rank] == fold ? 0 : mf_factor_at(&fitted->items, i);
        for (int32_t i = 0; i < n; i++)
            if (folds[i] == fold) hidden[n_hidden++] = i;
        MF_TRY(train(&fit, PROJECTION_EPOCHS, err));
        for (int32_t row = 0; row < w->held.users.count; row++) judge_row(out, w, row, hidden, n_hidden);
    }
    return MF_OK;
}

static mf_status run(float *components, mf_held_out *held_out, workspace *w, mf_error *err)
{
    const mf_restart *r = w->restart;
    mf_nmf_settings *s = &w->settings;
    s->common.rank = r->rank;
    s->common.epochs = s->lowest_rank = s->restarts = MF_UNSET;
    s->common.seed = (int64_t)mf_restart_seed(r->fit, r->rank, r->number);
    s->start = MF_START_RANDOM;
    s->tolerance = MF_RESTART_TOLERANCE;
    const mf_matrix *m = r->fit->ratings;
    double density = (double)r->fit->n_entries / m->users.count / m->items.count;
    w->mean_cell = r->fit->model->baseline_mean * (s->missing == MF_MISSING_SKIP ? 1 : density);
    MF_TRY(split_rows(w, err));
    if (w->held.n_entries == r->sample->n_entries) return MF_OK;
    mf_fit fit = {&w->fitted, &w->kept, .settings = &s->common, .compute = r->fit->compute,
                  .n_entries = w->kept.n_entries};
    MF_TRY(r->items ? adopt_items(w, err) : train(&fit, MF_RESTART_EPOCHS, err));
    take_components(components, &w->fitted);
    MF_TRY(mf_compute_open(&w->cpu, MF_DEVICE_CPU, 0, 0, err));
    return w->held.n_entries ? judge(held_out, w, err) : MF_OK;
}

mf_status mf_restart_run(float *components, mf_held_out *held_out, const mf_restart *restart, mf_error *err)
{
    workspace w = {restart, .settings = *mf_nmf_settings_of(restart->fit)};
    mf_status status = run(components, held_out, &w, err);
    mf_compute_close(&w.cpu);
    mf_factors_free(&w.projected);
    mf_factors_free(&w.fitted);
    mf_matrix_free(&w.held);
    mf_matrix_free(&w.kept);
    mf_pool_free(&w.pool);
    return status;
}
