#include "algorithms/nmf/search.h"

#include <omp.h>
#include <string.h>

#include "algorithms/nmf/consensus.h"
#include "algorithms/nmf/settings.h"
#include "algorithms/nmf/together.h"

enum { NARROW_RANGE = 16, FEWEST_ROWS = 500, DENSE_CELLS_PER_ENTRY = 4, GPU_ENTRIES_PER_ENTRY = 16 };

/* By mf_nmf_effort. */
static const struct {
    int64_t entries; /* of the rows that the restarts use, on a CPU */
    int patience;    /* a wide range is left after so many ranks in a row that were not the best so far */
} budgets[] = {{250000, 2}, {1000000, 3}, {8000000, 5}};

static const double STABLE = 0.8;              /* the silhouette from which restarts count as agreeing */
static const double STABILITY_PER_RANK = 0.05; /* losing so much costs as one more component does */
static const double LEAST_ERROR = 3e-3; /* below this, an error tells only how far the restarts converged */

double mf_least_gain(int64_t n_rows, int64_t n_columns)
{
    return 1 / (double)n_rows + 1 / (double)n_columns;
}

static double cost_of(const mf_rank_trial *t, double least_gain)
{
    return 2 * log(fmax(t->error, LEAST_ERROR)) +
           least_gain * (t->rank + (1 - t->stability) / STABILITY_PER_RANK);
}

int mf_best_rank(const mf_rank_trial *trials, int count, double least_gain)
{
    int best = 0;
    for (int i = 1; i < count; i++) {
        double own = fmin(trials[i].stability, STABLE), other = fmin(trials[best].stability, STABLE);
        if (own > other ||
            (own == other && cost_of(&trials[i], least_gain) < cost_of(&trials[best], least_gain)))
            best = i;
    }
    return best;
}

static int32_t rows_to_use(const mf_matrix *m, int64_t n_entries, const mf_nmf_settings *s, bool is_gpu)
{
    double entries = (double)budgets[mf_nmf_effort_of(s)].entries *
                     (m->is_dense ? DENSE_CELLS_PER_ENTRY : 1) * (is_gpu ? GPU_ENTRIES_PER_ENTRY : 1);
    return (int32_t)fmin(m->users.count, fmax(FEWEST_ROWS, m->users.count * entries / (double)n_entries));
}

double mf_nmf_search_epochs(const mf_matrix *m, const mf_settings *settings)
{
    enum { USUAL_RANKS = 10, USUAL_EPOCHS = 26 };
    const mf_nmf_settings *s = (const mf_nmf_settings *)settings;
    int64_t n_ranks = s->lowest_rank > 0 ? mf_min(settings->rank - s->lowest_rank + 1, USUAL_RANKS) : 1;
    if (!mf_nmf_searches(s)) return 0;
    return (double)(n_ranks * mf_nmf_restarts_of(s) * USUAL_EPOCHS) * rows_to_use(m, m->n_entries, s, false) /
           m->users.count;
}

typedef struct {
    const mf_fit *fit;
    int32_t lowest, highest, n_rows, restarts;
    mf_matrix sample;
    int64_t *item_counts; /* of the sample */
    mf_together together;
    double least_gain;
    mf_rank_trial *trials; /* by rising rank */
    int count;
    float *medians[MF_MAX_RANK + 1]; /* by rank */
    mf_pool pool;
} search;

typedef struct {
    mf_held_out held_out;
    mf_status status;
    mf_error error;
} result;

/* Processes take the restarts in turn, or whole groups of those that are fitted together. A CPU's threads
 * take one each, which gives the same bytes as sharing each one. */
static mf_status run_own_restarts(search *s, const mf_pooled_components *pooled, result *results,
                                  mf_error *err)
{
    size_t size = (size_t)pooled->rank * pooled->length;
    int self = mf_cluster_self(s->fit->cluster), n_processes = mf_cluster_count(s->fit->cluster);
    int32_t room = mf_together_room(&s->together, pooled->rank), group = (int32_t)mf_max(room, 1);
    float *items = room ? MF_NEW(&s->pool, float, s->restarts *size) : NULL;
    MF_TRY(mf_pool_check(&s->pool, err));
    for (int32_t first = self * group; room && first < s->restarts; first += n_processes * group)
        MF_TRY(mf_together_fit(items + first * size, &s->together,
                               &(mf_restart){s->fit, &s->sample, pooled->rank, .number = first},
                               (int32_t)mf_min(room, s->restarts - first), err));
    bool side_by_side = (room || !s->fit->compute->is_gpu) && omp_get_max_threads() > 1;
#pragma omp parallel for schedule(dynamic) if (side_by_side)
    for (int32_t i = 0; i < s->restarts; i++) {
        mf_restart restart = {s->fit,        &s->sample, pooled->rank, i, room ? items + i * size : NULL,
                              s->item_counts};
        if (i / group % n_processes != self) continue;
        if (side_by_side) omp_set_num_threads(1);
        results[i].status =
            mf_restart_run(pooled->components + i * size, &results[i].held_out, &restart, &results[i].error);
    }
    mf_pool_release(&s->pool, items);
    return MF_OK;
}

static mf_status run_restarts(double *error, search *s, const mf_pooled_components *pooled, result *results,
                              mf_error *err)
{
    mf_cluster *cluster = s->fit->cluster;
    size_t size = (size_t)pooled->rank * pooled->length;
    MF_TRY(run_own_restarts(s, pooled, results, err));
    for (const result *r = results; r < results + s->restarts; r++) {
        if (r->status != MF_OK) *err = r->error;
        MF_TRY(r->status);
    }
    MF_TRY(mf_cluster_merge(cluster, pooled->components, s->restarts * size * sizeof(float), err));
    MF_TRY(mf_cluster_merge(cluster, results, s->restarts * sizeof *results, err));
    mf_held_out all = {0};
    for (const result *r = results; r < results + s->restarts; r++)
        all = (mf_held_out){all.divergence + r->held_out.divergence, all.size + r->held_out.size};
    *error = all.size > 0 ? fmin(sqrt(2 * fmax(all.divergence, 0) / all.size), 1e30) : 0;
    return MF_OK;
}

static mf_status try_rank(search *s, int32_t rank, mf_error *err)
{
    int64_t length = s->fit->ratings->items.count;
    mf_rank_trial trial = {.rank = rank};
    MF_TRY(mf_check_cancelled(s->fit->notes, err));
    mf_progress(s->fit->notes, (double)s->count / (s->highest - s->lowest + 1), "nmf: %d restarts at rank %d",
                s->restarts, rank);
    mf_pooled_components pooled = {s->restarts, rank, (int32_t)length,
                                   MF_NEW(&s->pool, float, length *rank * s->restarts)};
    result *results = MF_NEW(&s->pool, result, s->restarts);
    s->medians[rank] = MF_NEW(&s->pool, float, length *rank);
    MF_TRY(mf_pool_check(&s->pool, err));
    MF_TRY(run_restarts(&trial.error, s, &pooled, results, err));
    MF_TRY(mf_consensus(s->medians[rank], &trial.stability, &pooled, err));
    mf_pool_release(&s->pool, results);
    mf_pool_release(&s->pool, pooled.components);
    int at = s->count++;
    for (; at > 0 && s->trials[at - 1].rank > rank; at--) s->trials[at] = s->trials[at - 1];
    s->trials[at] = trial;
    return MF_OK;
}

static int32_t best_so_far(const search *s)
{
    return (int32_t)s->trials[mf_best_rank(s->trials, s->count, s->least_gain)].rank;
}

/* Unstable ranks often lie below the right one, so the climb goes on for as long as the error falls. */
static mf_status climb(search *s, int patience, mf_error *err)
{
    bool is_narrow = s->highest - s->lowest < NARROW_RANGE;
    double least = INFINITY;
    for (int32_t rank = s->lowest, n_vain = 0; n_vain < patience || is_narrow;) {
        MF_TRY(try_rank(s, rank, err));
        double cost = cost_of(&(mf_rank_trial){rank, s->trials[s->count - 1].error, 1}, s->least_gain);
        n_vain = cost < least ? 0 : n_vain + 1;
        least = fmin(least, cost);
        if (rank == s->highest) break;
        rank = (int32_t)mf_min(rank + (is_narrow ? 1 : 1 + rank / 8), s->highest);
    }
    return MF_OK;
}

/* Tries the ranks beside the best that the climb stepped over. */
static mf_status refine(search *s, mf_error *err)
{
    for (;;) {
        int32_t best = best_so_far(s), last = (int32_t)s->trials[s->count - 1].rank;
        int32_t next = best > s->lowest && !s->medians[best - 1] ? best - 1
                       : best < last && !s->medians[best + 1]    ? best + 1
                                                                 : 0;
        if (!next) return MF_OK;
        MF_TRY(try_rank(s, next, err));
    }
}

static mf_status run(float **consensus, mf_pool *pool, search *s, mf_error *err)
{
    mf_factor_model *model = s->fit->model;
    s->trials = MF_NEW(&model->pool, mf_rank_trial, s->highest - s->lowest + 1);
    MF_TRY(mf_pool_check(&model->pool, err));
    MF_TRY(mf_restart_sample(&s->sample, &s->pool, s->fit, s->n_rows, err));
    s->item_counts = MF_NEW(&s->pool, int64_t, model->items.ids.count);
    MF_TRY(mf_pool_check(&s->pool, err));
    MF_TRY(mf_count_indices(s->item_counts, model->items.ids.count, s->sample.indices, s->sample.n_entries,
                            err));
    MF_TRY(mf_together_begin(&s->together, s->fit, &s->sample, err));
    s->least_gain = mf_least_gain(s->n_rows, model->items.ids.count);
    MF_TRY(climb(s, budgets[mf_nmf_effort_of(mf_nmf_settings_of(s->fit))].patience, err));
    MF_TRY(refine(s, err));
    model->rank = s->fit->settings->rank = best_so_far(s);
    model->rank_trials = s->trials;
    model->n_rank_trials = s->count;
    *consensus = mf_pool_copy(pool, s->medians[model->rank],
                              (size_t)model->items.ids.count * (size_t)model->rank, sizeof(float));
    return mf_pool_check(pool, err);
}

mf_status mf_nmf_search(float **consensus, mf_pool *pool, const mf_fit *fit, mf_error *err)
{
    const mf_matrix *m = fit->ratings;
    mf_nmf_settings *settings = mf_nmf_settings_of(fit);
    int32_t lowest = settings->lowest_rank > 0 ? settings->lowest_rank : settings->common.rank;
    int32_t shorter_side = (int32_t)mf_min(m->users.count, m->items.count);
    search s = {fit, lowest, (int32_t)mf_max(lowest, mf_min(settings->common.rank, shorter_side)),
                rows_to_use(m, fit->n_entries, settings, fit->compute->is_gpu),
                .restarts = settings->restarts};
    *consensus = NULL;
    if (shorter_side < 2) {
        fit->model->rank = fit->settings->rank = lowest;
        return MF_OK;
    }
    mf_status status = run(consensus, pool, &s, err);
    mf_nmf_problem_free(&s.together.problem);
    mf_matrix_free(&s.sample);
    mf_pool_free(&s.pool);
    return status;
}

void mf_nmf_say_search(const mf_fit *fit, const mf_notes *notes)
{
    const mf_factor_model *model = fit->model;
    const mf_rank_trial *first = model->rank_trials, *end = first + model->n_rank_trials;
    if (!model->n_rank_trials) return;
    const mf_rank_trial *best = first;
    while (best->rank != model->rank) best++;
    mf_say(notes, "rank  held-out error  stability");
    for (const mf_rank_trial *t = first; t < end; t++)
        mf_say(notes, "%4.0f %15.5f %10.3f%s", t->rank, t->error, t->stability,
               t == best && end - first > 1 ? "  <- chosen" : "");
    if (best->stability < STABLE)
        mf_warn(notes, "the restarts disagree, so some components may be accidents; try a lower --rank, or "
                       "leave it out");
    else if (end - first > 1 && best == end - 1 &&
             best->rank < fmin(model->users.ids.count, model->items.ids.count))
        mf_warn(notes, "the highest rank that was tried is the best; try a range above it");
}
