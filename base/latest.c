#include "base/latest.h"

#include <omp.h>

#include "base/random.h"
#include "base/select.h"

mf_time_span mf_matrix_time_span(const mf_matrix *m)
{
    int64_t first = INT64_MAX, last = INT64_MIN, count = m->n_entries, *times = m->times;
    for (int64_t k = 0; k < m->repeats.count; k++) first = mf_min(first, m->repeats.times[k]);
#pragma omp parallel for reduction(min : first) reduction(max : last) if (count > 1 << 18)
    for (int64_t j = 0; j < count; j++) {
        first = mf_min(first, times[j]);
        last = mf_max(last, times[j]);
    }
    return (mf_time_span){first, last};
}

static void time_keys(uint64_t *keys, int64_t begin, int64_t end, const void *times)
{
    for (int64_t j = begin; j < end; j++) *keys++ = mf_time_key(((const int64_t *)times)[j]);
}

mf_status mf_latest_cut(int64_t *cut, const int64_t *times, int64_t count, double share, mf_error *err)
{
    uint64_t bound;
    int64_t wanted = mf_clamp(llround(share * (double)count), 1, count);
    MF_TRY(mf_select_bound(&bound, count, wanted, time_keys, times, err));
    int64_t first = INT64_MAX;
#pragma omp parallel for reduction(min : first) if (count > 1 << 18)
    for (int64_t j = 0; j < count; j++)
        if (mf_time_key(times[j]) <= bound) first = mf_min(first, times[j]);
    *cut = first;
    return MF_OK;
}

mf_status mf_rough_cut(int64_t *cut, const int64_t *times, int64_t count, double share, mf_error *err)
{
    enum { SAMPLE = 1 << 18, MOST_EXACT = 8 * SAMPLE };
    if (count <= MOST_EXACT) return mf_latest_cut(cut, times, count, share, err);
    mf_pool pool = {0};
    int64_t *sample = MF_NEW(&pool, int64_t, SAMPLE);
    MF_TRY(mf_pool_check(&pool, err));
#pragma omp parallel for
    for (int64_t i = 0; i < SAMPLE; i++)
        sample[i] = times[(int64_t)(((double)i + mf_random_uniform(0, i)) / SAMPLE * (double)(count - 1))];
    mf_status status = mf_latest_cut(cut, sample, SAMPLE, share, err);
    mf_pool_free(&pool);
    return status;
}

mf_cut_counts mf_count_around_cut(const mf_matrix *events, int64_t cut)
{
    int64_t later = 0, of_newcomers = 0;
#pragma omp parallel for schedule(dynamic, 1024) reduction(+ : later, of_newcomers)
    for (int32_t user = 0; user < events->users.count; user++) {
        int64_t begin = events->indptr[user], end = events->indptr[user + 1], own = 0;
        for (int64_t j = begin; j < end; j++) own += events->times[j] >= cut;
        later += own;
        if (own == end - begin) of_newcomers += own;
    }
    return (mf_cut_counts){events->n_entries - later, later, of_newcomers};
}

mf_split_kind mf_split_for_counts(mf_cut_counts c)
{
    if (c.earlier == 0) return MF_BY_RANDOM;
    return 2 * c.of_newcomers > c.later || c.later > c.earlier ? MF_BY_USER_TIME : MF_BY_TIME;
}

mf_status mf_split_choose(mf_split_kind *out, const mf_matrix *events, mf_error *err)
{
    int64_t cut;
    *out = MF_BY_RANDOM;
    if (!events->times || events->n_entries == 0) return MF_OK;
    MF_TRY(mf_latest_cut(&cut, events->times, events->n_entries, MF_AUTO_SHARE, err));
    *out = mf_split_for_counts(mf_count_around_cut(events, cut));
    return MF_OK;
}

void mf_mark_from_cut(uint8_t *is_late, const mf_matrix *events, int64_t cut)
{
#pragma omp parallel for if (events->n_entries > 1 << 18)
    for (int64_t j = 0; j < events->n_entries; j++) is_late[j] = events->times[j] >= cut;
}

/* The number is rounded at random, so that short rows lend their share too. */
static void mark_user(uint8_t *is_late, const mf_matrix *m, int32_t user, double share, uint64_t key,
                      mf_sortable *row)
{
    int64_t begin = m->indptr[user], n = m->indptr[user + 1] - begin;
    int64_t n_late = mf_min((int64_t)(share * (double)n + mf_random_uniform(key, UINT32_MAX)), n - 1);
    for (int64_t j = begin; j < begin + n; j++)
        row[j - begin] = (mf_sortable){mf_time_key(m->times[j]), mf_random(key, m->indices[j]), j};
    mf_select_smallest(row, n, n_late);
    for (int64_t i = 0; i < n; i++) is_late[row[i].index] = i < n_late;
}

mf_status mf_mark_users_latest(uint8_t *is_late, const mf_matrix *events, double share, uint64_t key,
                               mf_error *err)
{
    mf_pool pool = {0};
    int64_t longest = 0;
    for (int32_t user = 0; user < events->users.count; user++)
        longest = mf_max(longest, events->indptr[user + 1] - events->indptr[user]);
    int n_threads = mf_slice_count(events->n_entries, longest);
    mf_sortable *rows = MF_NEW(&pool, mf_sortable, longest * n_threads);
    MF_TRY(mf_pool_check(&pool, err));
#pragma omp parallel for schedule(dynamic, 64) num_threads(n_threads)
    for (int32_t user = 0; user < events->users.count; user++)
        mark_user(is_late, events, user, share, mf_random(key, user), rows + longest * omp_get_thread_num());
    mf_pool_free(&pool);
    mf_keep_ties_together(is_late, events);
    return MF_OK;
}

void mf_keep_ties_together(uint8_t *part, const mf_matrix *events)
{
    if (!events->is_events) return;
#pragma omp parallel for schedule(dynamic, 1024)
    for (int32_t user = 0; user < events->users.count; user++)
        for (int64_t j = events->indptr[user] + 1; j < events->indptr[user + 1]; j++)
            if (events->indices[j] == events->indices[j - 1] && events->times[j] == events->times[j - 1])
                part[j] = part[j - 1];
}
