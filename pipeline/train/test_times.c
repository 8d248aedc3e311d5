#include "pipeline/train/test_times.h"

#include "base/numbers.h"

/* A random split leaves at most half of the test entries after their users' others. */
static const double MOSTLY = 0.75;
static const int64_t NEVER = INT64_MIN;

/* Returns the latest of all. */
static int64_t find_latest(int64_t *latest, const mf_matrix *m)
{
    int64_t last = NEVER;
    for (int32_t user = 0; user < m->users.count; user++) latest[user] = NEVER;
    int32_t row = 0;
    for (int64_t j = 0; j < m->n_entries; j++) {
        while (m->layout == MF_CSR && m->indptr[row + 1] <= j) row++;
        int32_t user = m->layout == MF_CSR ? row : m->layout == MF_COO ? m->rows[j] : m->indices[j];
        latest[user] = mf_max(latest[user], m->times[j]);
        last = mf_max(last, m->times[j]);
    }
    return last;
}

static mf_split_kind compare(const mf_matrix *test, const int32_t *rows, const int64_t *latest, int64_t last)
{
    double n_known = 0, after_own = 0, after_all = 0;
    for (int64_t j = 0; j < test->n_entries; j++) {
        int32_t user, item;
        mf_matrix_locate(&user, &item, test, j);
        if (rows[user] < 0 || latest[rows[user]] == NEVER) continue;
        n_known++;
        after_own += test->times[j] >= latest[rows[user]];
        after_all += test->times[j] >= last;
    }
    if (n_known == 0) return MF_BY_AUTO;
    if (after_all >= MOSTLY * n_known) return MF_BY_TIME;
    return after_own >= MOSTLY * n_known ? MF_BY_USER_TIME : MF_BY_RANDOM;
}

mf_status mf_split_of_test(mf_split_kind *by, const mf_matrix *test, const mf_matrix *data, mf_error *err)
{
    *by = MF_BY_AUTO;
    if (!test->times || !data->times) return MF_OK;
    mf_pool pool = {0};
    int32_t *rows = MF_NEW(&pool, int32_t, test->users.count);
    int64_t *latest = MF_NEW(&pool, int64_t, data->users.count);
    mf_status status = mf_pool_check(&pool, err);
    if (status == MF_OK) status = mf_ids_match(rows, &test->users, &data->users, err);
    if (status == MF_OK) *by = compare(test, rows, latest, find_latest(latest, data));
    mf_pool_free(&pool);
    return status;
}
