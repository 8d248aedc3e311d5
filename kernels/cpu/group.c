#include <omp.h>

#include "base/sort.h"
#include "kernels/cpu/cpu.h"
#include "kernels/group_ends.h"

static mf_status group_axis(const mf_grouping *axis, const int64_t *counts, int32_t n, mf_pool *pool,
                            mf_error *err)
{
    int64_t *sorted = MF_NEW(pool, int64_t, n);
    MF_TRY(mf_pool_check(pool, err));
    MF_TRY(mf_order_by_count(axis->order, counts, n, err));
    for (int32_t row = 0; row < n; row++) sorted[row] = counts[axis->order[row]];
    axis->groups->count = mf_group_ends(axis->groups->ends, sorted, n, axis->wanted);
    return MF_OK;
}

static void copy_row(mf_matrix *out, int32_t user, const mf_matrix *in, int32_t old_user,
                     const int32_t *new_item, mf_keyed *scratch)
{
    int64_t to = out->indptr[user], from = in->indptr[old_user], n = out->indptr[user + 1] - to;
    for (int64_t j = 0; j < n; j++)
        scratch[j] = (mf_keyed){(uint32_t)new_item[in->indices[from + j]], (uint32_t)j};
    const mf_keyed *sorted = mf_sort_keyed(scratch, scratch + n, n);
    for (int64_t j = 0; j < n; j++) {
        out->indices[to + j] = (int32_t)sorted[j].key;
        out->values[to + j] = in->values[from + sorted[j].place];
        if (in->times) out->times[to + j] = in->times[from + sorted[j].place];
    }
}

static mf_status renumber(mf_matrix *out, const mf_matrix *in, const mf_grouping *users,
                          const mf_grouping *items, mf_pool *pool, mf_error *err)
{
    int32_t n_users = in->users.count, n_items = in->items.count;
    int64_t *user_counts = MF_NEW(pool, int64_t, n_users), *item_counts = MF_NEW(pool, int64_t, n_items);
    int32_t *new_item = MF_NEW(pool, int32_t, n_items);
    MF_TRY(mf_pool_check(pool, err));
    MF_TRY(mf_matrix_count(user_counts, item_counts, in, err));
    MF_TRY(group_axis(users, user_counts, n_users, pool, err));
    MF_TRY(group_axis(items, item_counts, n_items, pool, err));
    for (int32_t item = 0; item < n_items; item++) new_item[items->order[item]] = item;
    for (int32_t user = 0; user < n_users; user++)
        out->indptr[user + 1] = out->indptr[user] + user_counts[users->order[user]];

    int64_t per_thread = n_users ? mf_round_up(2 * user_counts[users->order[n_users - 1]], 8) : 0;
    int n_slices = 16 * omp_get_max_threads();
    mf_keyed *scratch = MF_NEW(pool, mf_keyed, per_thread * omp_get_max_threads());
    MF_TRY(mf_pool_check(pool, err));
#pragma omp parallel for schedule(dynamic)
    for (int s = 0; s < n_slices; s++) {
        int32_t end = mf_slice_start(out->indptr, n_users, s + 1, n_slices);
        for (int32_t user = mf_slice_start(out->indptr, n_users, s, n_slices); user < end; user++)
            copy_row(out, user, in, users->order[user], new_item,
                     scratch + per_thread * omp_get_thread_num());
    }
    return MF_OK;
}

mf_status mf_cpu_group(mf_device *dev, mf_matrix *out, const mf_matrix *in, const mf_grouping *users,
                       const mf_grouping *items, mf_error *err)
{
    (void)dev;
    mf_pool pool = {0};
    mf_status status = renumber(out, in, users, items, &pool, err);
    mf_pool_free(&pool);
    return status;
}
