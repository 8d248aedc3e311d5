#include "pipeline/holdout.h"

#include "base/random.h"

enum { ONE_IN = 20, FEWEST_HELD = 200, MOST_HELD = 200000 };

/* Draws one entry from each window of entries, and returns how many it held. */
static int64_t choose(uint8_t *is_held, const mf_matrix *m, int64_t *user_counts, int64_t *item_counts,
                      uint64_t seed)
{
    int64_t window = mf_max(ONE_IN, m->n_entries / MOST_HELD), n_held = 0;
    int32_t user = 0;
    for (int64_t start = 0; start + window <= m->n_entries; start += window) {
        int64_t j = start + (int64_t)(mf_random(seed, start) % window);
        while (m->indptr[user + 1] <= j) user++;
        if (user_counts[user] == 1 || item_counts[m->indices[j]] == 1) continue;
        user_counts[user]--;
        item_counts[m->indices[j]]--;
        is_held[j] = 1;
        n_held++;
    }
    return n_held;
}

static mf_status split(mf_matrix *kept, mf_matrix *held, const mf_matrix *m, uint64_t seed, mf_pool *pool,
                       mf_error *err)
{
    uint8_t *is_held = MF_NEW(pool, uint8_t, m->n_entries);
    int64_t *user_counts = MF_NEW(pool, int64_t, m->users.count),
            *item_counts = MF_NEW(pool, int64_t, m->items.count);
    MF_TRY(mf_pool_check(pool, err));
    MF_TRY(mf_matrix_count(user_counts, item_counts, m, err));
    if (choose(is_held, m, user_counts, item_counts, seed) < FEWEST_HELD) return MF_OK;
    MF_TRY(mf_matrix_select(kept, m, is_held, 0, err));
    return mf_matrix_select(held, m, is_held, 1, err);
}

mf_status mf_hold_out(mf_matrix *kept, mf_matrix *held, const mf_matrix *ratings, uint64_t seed,
                      mf_error *err)
{
    mf_pool pool = {0};
    mf_matrix timeless = *ratings;
    timeless.times = NULL;
    mf_status status = split(kept, held, &timeless, seed, &pool, err);
    mf_pool_free(&pool);
    return status;
}
