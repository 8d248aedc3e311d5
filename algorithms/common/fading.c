#include "algorithms/common/fading.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/latest.h"
#include "base/layout.h"
#include "base/numbers.h"
#include "base/repeats.h"

mf_status mf_find_now(int64_t *now, const mf_matrix *csr, mf_error *err)
{
    return mf_rough_cut(now, csr->times, csr->n_entries, 0.001, err);
}

static mf_status counted_events(mf_matrix *out, const mf_matrix *csr, mf_counting counting, mf_error *err)
{
    *out = mf_matrix_view(csr);
    return counting.each_repeat ? mf_repeats_expand(out, csr, err) : MF_OK;
}

static double weight_at(int64_t time, int64_t now, double days)
{
    return exp2(fmin((double)time - (double)now, 0) / (days * MF_DAY));
}

/* The slices depend on the sizes alone, so threads do not change the sums. */
static mf_status add_up_items(float *counts, mf_matrix *events, float lowest, int64_t now, double days,
                              mf_error *err)
{
    int64_t n = events->n_entries, n_items = events->items.count;
    int n_slices = (int)mf_clamp(n / (4 * n_items + 65536), 1, 32);
    double *sums = MF_NEW(&events->pool, double, n_slices *n_items);
    MF_TRY(mf_pool_check(&events->pool, err));
#pragma omp parallel for if (n_slices > 1)
    for (int s = 0; s < n_slices; s++)
        for (int64_t j = n * s / n_slices, end = n * (s + 1) / n_slices; j < end; j++)
            if (events->values[j] >= lowest)
                sums[s * n_items + events->indices[j]] += weight_at(events->times[j], now, days);
    for (int64_t item = 0; item < n_items; item++) {
        for (int s = 1; s < n_slices; s++) sums[item] += sums[s * n_items + item];
        counts[item] = (float)sums[item];
    }
    return MF_OK;
}

mf_status mf_fade_items(float *counts, const mf_matrix *csr, mf_counting counting, double days, mf_error *err)
{
    mf_matrix events = {0};
    int64_t now;
    MF_TRY(mf_find_now(&now, csr, err));
    mf_status status = counted_events(&events, csr, counting, err);
    if (status == MF_OK) status = add_up_items(counts, &events, counting.lowest, now, days, err);
    mf_matrix_free(&events);
    return status;
}

/* Arithmetic on floats that are nearly zero is slow. */
static const double FAINTEST = 1e-18;

typedef struct {
    const mf_matrix *pairs;
    mf_matrix events;
    mf_counting counting;
    mf_fading fading;
} fader;

static int compare_times(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* `times` has the user's n counted times. They ascend if the fading is by entries, and the last is the
 * latest. */
static double fade(const fader *f, int64_t j, const int64_t *times, int64_t n)
{
    if (n == 0) return 1;
    int64_t time = f->events.times[j];
    if (f->fading.days > 0) return weight_at(time, times[n - 1], f->fading.days);
    return exp2((double)(mf_range_of(times, n, time) - (n - 1)) / f->fading.entries);
}

static int64_t list_times(int64_t *times, const fader *f, int32_t user)
{
    const mf_matrix *m = &f->events;
    int64_t n = 0;
    if (!m->times || !(f->fading.days > 0 || f->fading.entries > 0)) return 0;
    for (int64_t j = m->indptr[user]; j < m->indptr[user + 1]; j++) {
        if (m->values[j] < f->counting.lowest) continue;
        if (f->fading.days > 0 && n > 0)
            times[0] = mf_max(times[0], m->times[j]);
        else
            times[n++] = m->times[j];
    }
    qsort(times, (size_t)n, sizeof *times, compare_times);
    return n;
}

static double amount_of(const fader *f, float value)
{
    if (f->fading.is_log) return log2(1 + fmax(value, 0));
    return f->counting.each_repeat && !f->events.times && f->events.value_kind == MF_VALUES_COUNT ? value : 1;
}

static void fade_row(float *weights, const fader *f, int32_t user, int64_t *times)
{
    const mf_matrix *m = &f->events;
    int64_t n = list_times(times, f, user), j = m->indptr[user];
    for (int64_t pair = f->pairs->indptr[user]; pair < f->pairs->indptr[user + 1]; pair++) {
        double sum = 0;
        for (; j < m->indptr[user + 1] && m->indices[j] == f->pairs->indices[pair]; j++)
            if (m->values[j] >= f->counting.lowest) sum += amount_of(f, m->values[j]) * fade(f, j, times, n);
        if (f->fading.root > 1) sum = pow(sum, 1 / f->fading.root);
        weights[pair] = sum > FAINTEST ? (float)sum : 0;
    }
}

static mf_status fade_rows(float *weights, fader *f, mf_error *err)
{
    const mf_matrix *m = &f->events;
    int64_t longest = 0;
    for (int32_t user = 0; user < m->users.count; user++)
        longest = mf_max(longest, m->indptr[user + 1] - m->indptr[user]);
    int n_threads = mf_slice_count(m->n_entries, longest);
    int64_t *times = MF_NEW(&f->events.pool, int64_t, longest * n_threads);
    MF_TRY(mf_pool_check(&f->events.pool, err));
#pragma omp parallel for schedule(dynamic, 64) num_threads(n_threads)
    for (int32_t user = 0; user < m->users.count; user++)
        fade_row(weights, f, user, times + longest * omp_get_thread_num());
    return MF_OK;
}

mf_status mf_fade_histories(float *weights, const mf_matrix *csr, mf_counting counting, mf_fading fading,
                            mf_error *err)
{
    fader f = {csr, .counting = counting, .fading = fading};
    mf_status status = counted_events(&f.events, csr, counting, err);
    if (status == MF_OK) status = fade_rows(weights, &f, err);
    mf_matrix_free(&f.events);
    return status;
}
