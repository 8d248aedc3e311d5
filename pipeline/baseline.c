#include "pipeline/baseline.h"

#include "base/dense.h"
#include "base/numbers.h"

/* The ridge is the noise's variance over the biases': a row counts as having RIDGE more entries, all at the
 * mean. A few alternating sweeps settle the fit to well within its statistical error. */
enum { RIDGE = 5, SWEEPS = 4 };

/* Items sum their residuals as integers, this many to the range of the values, because integers add up the
 * same in any order. */
static const double UNITS_PER_RANGE = 0x1p28;

/* Solves users first..end-1, and adds what they leave unexplained to the items' sums. */
static void sweep_users(mf_model *model, const mf_matrix *m, int32_t first, int32_t end, double unit,
                        int64_t *item_sums)
{
    const float *item_bias = model->items.baseline_bias;
    for (int32_t user = first; user < end; user++) {
        int64_t begin = m->indptr[user], n = m->indptr[user + 1] - begin;
        const int32_t *items = m->indices + begin;
        const float *values = m->values + begin;
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = 0; j < n; j++) sum += values[j] - model->baseline_mean - item_bias[items[j]];
        double bias = sum / (double)(n + RIDGE), expected = model->baseline_mean + bias, per_unit = 1 / unit;
        model->users.baseline_bias[user] = (float)bias;
        for (int64_t j = 0; j < n; j++) item_sums[items[j]] += (int64_t)((values[j] - expected) * per_unit);
    }
}

mf_status mf_baseline_fit(mf_model *model, const mf_matrix *ratings, mf_error *err)
{
    if (model->max == model->min) return MF_OK;
    int32_t n_users = ratings->users.count, n_items = ratings->items.count;
    int n_slices = mf_slice_count(ratings->n_entries, n_items);
    int n_sweeps = mf_matrix_is_complete(ratings) ? 1 : SWEEPS; /* then the sides are orthogonal */
    double unit = (model->max - model->min) / UNITS_PER_RANGE;
    mf_pool pool = {0};
    int64_t *sums = MF_NEW(&pool, int64_t, (size_t)n_slices * n_items);
    MF_TRY(mf_pool_check(&pool, err));
#pragma omp parallel num_threads(n_slices)
    for (int sweep = 0; sweep < n_sweeps; sweep++) {
#pragma omp for
        for (int s = 0; s < n_slices; s++)
            sweep_users(model, ratings, mf_slice_start(ratings->indptr, n_users, s, n_slices),
                        mf_slice_start(ratings->indptr, n_users, s + 1, n_slices), unit,
                        sums + (size_t)s * n_items);
#pragma omp for
        for (int32_t item = 0; item < n_items; item++) {
            int64_t total = 0;
            for (int s = 0; s < n_slices; s++) {
                total += sums[(size_t)s * n_items + item];
                sums[(size_t)s * n_items + item] = 0;
            }
            model->items.baseline_bias[item] =
                (float)((double)total * unit / (double)(model->items.counts[item] + RIDGE));
        }
    }
    mf_pool_free(&pool);
    return MF_OK;
}
