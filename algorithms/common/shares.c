#include "algorithms/common/shares.h"

#include <string.h>

#include "base/layout.h"
#include "base/numbers.h"

/* What one process sends to another: its users' entries for that one's items. */
typedef struct {
    int64_t *firsts, *lengths; /* for each of its users */
    int64_t n_users, n_entries;
} parcel;

static void measure_parcel(parcel *out, const mf_matrix *partition, int64_t first_user,
                           const int64_t items[2])
{
    out->n_entries = 0;
    for (int64_t u = 0; u < out->n_users; u++) {
        out->firsts[u] = mf_matrix_seek(partition, first_user + u, items[0]);
        out->lengths[u] = mf_matrix_seek(partition, first_user + u, items[1]) - out->firsts[u];
        out->n_entries += out->lengths[u];
    }
}

/* In round r each process sends to the r-th after it. Measures that parcel. */
static mf_swap start_round(parcel *sent, const mf_shares *s, const mf_matrix *partition, const mf_cluster *c,
                           int round)
{
    mf_swap swap = {.to = (c->self + round) % c->count, .from = (c->self + c->count - round) % c->count};
    measure_parcel(sent, partition, s->starts[MF_USER_SIDE][c->self], s->starts[MF_ITEM_SIDE] + swap.to);
    return swap;
}

static mf_status exchange_lengths(mf_shares *s, parcel *sent, const mf_matrix *partition, mf_cluster *c,
                                  mf_error *err)
{
    const int64_t *users = s->starts[MF_USER_SIDE];
    int64_t *indptr = s->columns.indptr;
    for (int round = 0; round < c->count; round++) {
        mf_swap swap = start_round(sent, s, partition, c, round);
        swap.sent = sent->lengths;
        swap.sent_size = sent->n_users * sizeof *indptr;
        swap.received = indptr + 1 + users[swap.from];
        swap.received_size = (users[swap.from + 1] - users[swap.from]) * sizeof *indptr;
        MF_TRY(mf_cluster_swap(c, &swap, err));
    }
    for (int32_t user = 0; user < partition->users.count; user++) indptr[user + 1] += indptr[user];
    return MF_OK;
}

/* Fills one array of s->columns from the same array of every partition. Both have elements of `unit` bytes.
 */
static mf_status exchange_array(mf_shares *s, void *to, const void *from, size_t unit, parcel *sent,
                                const mf_matrix *partition, mf_cluster *c, mf_error *err)
{
    const int64_t *users = s->starts[MF_USER_SIDE], *indptr = s->columns.indptr;
    for (int round = 0; round < c->count; round++) {
        mf_swap swap = start_round(sent, s, partition, c, round);
        char *packed = mf_pool_alloc(&s->pool, (size_t)sent->n_entries, unit);
        MF_TRY(mf_pool_check(&s->pool, err));
        for (int64_t u = 0; u < sent->n_users; swap.sent_size += sent->lengths[u++] * unit)
            memcpy(packed + swap.sent_size, (const char *)from + sent->firsts[u] * unit,
                   sent->lengths[u] * unit);
        swap.sent = packed;
        swap.received = (char *)to + indptr[users[swap.from]] * unit;
        swap.received_size = (indptr[users[swap.from + 1]] - indptr[users[swap.from]]) * unit;
        MF_TRY(mf_cluster_swap(c, &swap, err));
        mf_pool_release(&s->pool, packed);
    }
    return MF_OK;
}

/* The parcels, in the order of their senders, are a CSR matrix of all the users by this process's items. */
static mf_status collect_columns(mf_shares *s, const mf_matrix *partition, const int32_t *days,
                                 const int64_t *item_counts, mf_cluster *c, mf_error *err)
{
    const int64_t *users = s->starts[MF_USER_SIDE] + c->self, *items = s->starts[MF_ITEM_SIDE] + c->self;
    int64_t n_entries = 0, n_users = users[1] - users[0];
    for (int64_t item = items[0]; item < items[1]; item++) n_entries += item_counts[item];
    parcel sent = {MF_NEW(&s->pool, int64_t, n_users), MF_NEW(&s->pool, int64_t, n_users), n_users, 0};
    MF_TRY(mf_pool_check(&s->pool, err));
    s->columns = (mf_matrix){.layout = MF_CSR, .users = partition->users, .items = partition->items};
    if (partition->exact) s->columns.exact = MF_NEW(&s->columns.pool, double, n_entries);
    MF_TRY(mf_matrix_alloc_entries(&s->columns, n_entries, false, err));
    MF_TRY(exchange_lengths(s, &sent, partition, c, err));
    MF_TRY(
        exchange_array(s, s->columns.indices, partition->indices, sizeof(int32_t), &sent, partition, c, err));
    MF_TRY(exchange_array(s, s->columns.values, partition->values, sizeof(float), &sent, partition, c, err));
    if (partition->exact)
        MF_TRY(
            exchange_array(s, s->columns.exact, partition->exact, sizeof(double), &sent, partition, c, err));
    if (!days) return MF_OK;
    s->column_days = mf_matrix_view(&s->columns);
    s->column_days.values = MF_NEW(&s->column_days.pool, float, n_entries);
    MF_TRY(mf_pool_check(&s->column_days.pool, err));
    return exchange_array(s, s->column_days.values, days, sizeof *days, &sent, partition, c, err);
}

/* A change of layout only moves the values, so the days can go as such. */
static mf_status turn_columns(mf_shares *s, mf_error *err)
{
    if (s->column_days.values) {
        MF_TRY(mf_matrix_to_layout(&s->column_days, MF_CSC, err));
        mf_pool_release(&s->column_days.pool, s->column_days.indices);
    }
    return mf_matrix_to_layout(&s->columns, MF_CSC, err);
}

static mf_als_share share_of(const mf_matrix *m, const int32_t *days, const int64_t range[2])
{
    return (mf_als_share){(int32_t)range[0], (int32_t)range[1], m->indptr + range[0],
                          m->indices,        m->values,         days};
}

mf_status mf_shares_make(mf_shares *out, const mf_als_job *job, mf_row_cost cost, mf_cluster *cluster,
                         mf_error *err)
{
    int self = mf_cluster_self(cluster);
    for (int side = 0; side < 2; side++)
        out->starts[side] = MF_NEW(&out->pool, int64_t, mf_cluster_count(cluster) + 1);
    MF_TRY(mf_pool_check(&out->pool, err));
    MF_TRY(mf_partition_find_users(out->starts[MF_USER_SIDE], job->ratings, cluster, err));
    if (!cluster) out->starts[MF_ITEM_SIDE][1] = job->ratings->items.count;
    mf_matrix ratings = mf_matrix_view(job->ratings);
    if (job->precision != MF_FP64) ratings.exact = NULL;
    out->own[MF_USER_SIDE] = share_of(job->ratings, job->days, out->starts[MF_USER_SIDE] + self);
    if (!mf_als_reads_columns(job)) return MF_OK;
    if (cluster) {
        const mf_factor_side *items = &job->model->items;
        MF_TRY(
            mf_divide_rows(out->starts[MF_ITEM_SIDE], items->counts, items->ids.count, cost, cluster, err));
        MF_TRY(collect_columns(out, &ratings, job->days, items->counts, cluster, err));
    } else {
        out->columns = ratings;
        out->columns.times = NULL;
    }
    MF_TRY(turn_columns(out, err));
    out->own[MF_ITEM_SIDE] =
        share_of(&out->columns, (const int32_t *)out->column_days.values, out->starts[MF_ITEM_SIDE] + self);
    return MF_OK;
}

void mf_shares_free(mf_shares *shares)
{
    mf_matrix_free(&shares->column_days);
    mf_matrix_free(&shares->columns);
    mf_pool_free(&shares->pool);
}
