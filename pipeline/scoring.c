#include "pipeline/scoring.h"

#include "base/numbers.h"

/* Rough rates of one core. A pair waits for its rows; a list works from the cache. */
static const double PAIR_FACTORS_PER_SECOND = 2e9, LIST_FACTORS_PER_SECOND = 30e9, OVERHEAD_IN_FACTORS = 16;

mf_status mf_scoring_open(mf_compute *out, mf_device_choice choice, const mf_model *model, int64_t n_pairs,
                          int64_t n_lists, mf_error *err)
{
    double n_items = model->items.ids.count, n_users = n_pairs ? model->users.ids.count : (double)n_lists;
    double seconds =
        (model->rank + OVERHEAD_IN_FACTORS) *
        ((double)n_pairs / PAIR_FACTORS_PER_SECOND + (double)n_lists * n_items / LIST_FACTORS_PER_SECOND);
    double words = (n_users + n_items) * model->rank + 3 * (double)n_pairs;
    return mf_compute_open(out, choice, seconds, words * sizeof(float), err);
}

mf_status mf_score_pairs(float *scores, const mf_compute *compute, const mf_model *model,
                         const mf_pairs *pairs, mf_error *err)
{
    MF_TRY(compute->backend->score(compute->device, model, pairs, scores, err));
    return mf_all_finite(scores, pairs->count) ? MF_OK : mf_fail(err, MF_EDATA, MF_OVERFLOW_MESSAGE);
}
