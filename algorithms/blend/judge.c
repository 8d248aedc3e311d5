#include "algorithms/blend/judge.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/scoring.h"

/* Sums over users are taken as integers, so that threads do not change them. */
static const double UNIT = 0x1p32;

static int compare_items(const void *a, const void *b)
{
    int32_t x = *(const int32_t *)a, y = *(const int32_t *)b;
    return (x > y) - (x < y);
}

static bool is_held(const mf_judge *j, int32_t user, int32_t item)
{
    return bsearch(&item, j->held + j->starts[user], (size_t)(j->starts[user + 1] - j->starts[user]),
                   sizeof item, compare_items) != NULL;
}

typedef struct {
    double at[MF_JUDGED_LENGTH], ideal[MF_JUDGED_LENGTH + 1];
} discounts;

static discounts make_discounts(void)
{
    discounts d = {0};
    for (int place = 0; place < MF_JUDGED_LENGTH; place++) {
        d.at[place] = 1 / log2(place + 2);
        d.ideal[place + 1] = d.ideal[place] + d.at[place];
    }
    return d;
}

static int64_t in_units(double gain, const discounts *d, const mf_judge *j, int32_t user)
{
    return (int64_t)(UNIT * gain / d->ideal[mf_min(j->starts[user + 1] - j->starts[user], MF_JUDGED_LENGTH)]);
}

mf_status mf_shortlists_make(mf_shortlists *out, mf_pool *pool, const mf_judge *judge, mf_error *err)
{
    size_t n = (size_t)judge->n_users;
    *out = (mf_shortlists){MF_NEW(pool, int32_t, n * MF_SHORTLIST), MF_NEW(pool, int32_t, n),
                           MF_NEW(pool, int32_t, n)};
    return mf_pool_check(pool, err);
}

static void add_to_shortlist(mf_shortlists *s, int32_t user, int32_t item)
{
    int32_t *items = s->items + (size_t)user * MF_SHORTLIST, n = s->lengths[user];
    bool is_listed = false;
    for (int32_t i = 0; i < n; i++) is_listed |= items[i] == item;
    if (!is_listed && n < MF_SHORTLIST) items[s->lengths[user]++] = item;
}

/* Rows without gaps. Without vectors, each is a single zero. */
static const float *pack(mf_pool *pool, mf_vectors v, const int32_t *rows, int32_t count)
{
    if (!v.at) return MF_NEW(pool, float, count);
    if (!rows && v.rank == v.stride) return v.at;
    float *packed = MF_NEW(pool, float, (size_t)count *v.rank);
    if (!packed) return NULL;
#pragma omp parallel for
    for (int32_t i = 0; i < count; i++)
        memcpy(packed + (size_t)i * v.rank, mf_vector_of(v, rows ? rows[i] : i), v.rank * sizeof *packed);
    return packed;
}

static mf_status select_all(mf_pick *picks, mf_top **top, mf_pool *pool, const mf_judge *j,
                            const mf_scorer *s, int32_t length, mf_error *err)
{
    const mf_top_operations *op = j->compute->backend->top;
    int32_t n_items = j->kept.items.count, rank = s->vectors[0].at ? s->vectors[0].rank : 1, batch_size;
    const float *users = pack(pool, s->vectors[MF_USER_SIDE], j->users, j->n_users);
    mf_top_job job = {rank,
                      n_items,
                      length,
                      pack(pool, s->vectors[MF_ITEM_SIDE], NULL, n_items),
                      s->bias ? s->bias : MF_NEW(pool, float, n_items),
                      j->n_users,
                      .neighbours = s->neighbours};
    mf_sparse_rows kept = mf_matrix_rows(&j->kept), seen;
    double seconds = 0;
    if (j->repeats) kept.indptr = MF_NEW(pool, int64_t, (size_t)kept.rows + 1);
    MF_TRY(mf_pool_check(pool, err));
    job.query_limit = mf_largest_size(users, (int64_t)j->n_users * rank);
    job.term_limit = (float)mf_term_limit(&s->profiles, &s->neighbours);
    MF_TRY(op->begin(j->compute->device, top, &job, &batch_size, err));
    for (int32_t first = 0; first < j->n_users; first += batch_size) {
        mf_top_batch batch = {(int32_t)mf_min(batch_size, j->n_users - first),
                              .factors = users + (size_t)first * rank};
        MF_TRY(mf_sparse_rows_select(&seen, pool, &kept, j->users + first, batch.count, err));
        if (s->neighbours.rows)
            MF_TRY(mf_sparse_rows_select(&batch.profiles, pool, &s->profiles, j->users + first, batch.count,
                                         err));
        batch.barred_starts = seen.indptr;
        batch.barred = seen.indices;
        MF_TRY(op->select(*top, &batch, picks + (size_t)first * length, &seconds, err));
    }
    return MF_OK;
}

static double judge_picks(mf_shortlists *shortlists, const mf_judge *j, const mf_pick *picks, int32_t length)
{
    discounts d = make_discounts();
    int64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int32_t user = 0; user < j->n_users; user++) {
        const mf_pick *list = picks + (size_t)user * length;
        double gain = 0;
        for (int32_t place = 0; place < length && list[place].item >= 0; place++) {
            if (place < MF_JUDGED_LENGTH && is_held(j, user, list[place].item)) gain += d.at[place];
            if (shortlists) add_to_shortlist(shortlists, user, list[place].item);
        }
        sum += in_units(gain, &d, j, user);
    }
    return (double)sum / UNIT / j->n_users;
}

mf_status mf_judge_lists(double *ndcg, mf_shortlists *shortlists, const mf_judge *judge,
                         const mf_scorer *scorer, int32_t length, mf_error *err)
{
    mf_pool pool = {0};
    mf_top *top = NULL;
    length = (int32_t)mf_min(length, judge->kept.items.count);
    mf_pick *picks = MF_NEW(&pool, mf_pick, (size_t)judge->n_users * length);
    mf_status status = select_all(picks, &top, &pool, judge, scorer, length, err);
    judge->compute->backend->top->end(top);
    double found = status == MF_OK ? judge_picks(shortlists, judge, picks, length) : 0;
    if (ndcg) *ndcg = found;
    mf_pool_free(&pool);
    return status;
}

void mf_shortlists_close(mf_shortlists *shortlists, const mf_judge *judge)
{
#pragma omp parallel for
    for (int32_t user = 0; user < judge->n_users; user++) {
        int32_t *items = shortlists->items + (size_t)user * MF_SHORTLIST, n_hits = 0;
        for (int32_t i = 0; i < shortlists->lengths[user]; i++) {
            int32_t item = items[i];
            if (!is_held(judge, user, item)) continue;
            items[i] = items[n_hits];
            items[n_hits++] = item;
        }
        shortlists->n_hits[user] = n_hits;
        if (n_hits == 0) shortlists->lengths[user] = 0;
    }
}

float *mf_feature_new(mf_pool *pool, const mf_judge *judge)
{
    return MF_NEW(pool, float, (size_t)judge->n_users *MF_SHORTLIST);
}

void mf_feature_copy(float *to, const float *from, const mf_shortlists *shortlists, const mf_judge *judge)
{
#pragma omp parallel for
    for (int32_t user = 0; user < judge->n_users; user++)
        for (size_t at = (size_t)user * MF_SHORTLIST, end = at + shortlists->lengths[user]; at < end; at++)
            to[at] = from ? from[at] : 0;
}

/* Goes through the user's rows of neighbours, and finds the shortlist's items by a small hash table. */
static void add_terms(float *scores, const int32_t *items, int32_t count, const mf_scorer *s, int32_t row)
{
    enum { SLOTS = 4096 };
    _Static_assert(MF_SHORTLIST < UINT8_MAX, "a place fits a byte");
    uint8_t heads[SLOTS] = {0}, next[MF_SHORTLIST + 1]; /* places from 1 */
    for (int32_t i = 0; i < count; i++) {
        next[i + 1] = heads[items[i] % SLOTS];
        heads[items[i] % SLOTS] = (uint8_t)(i + 1);
    }
    for (int64_t entry = s->profiles.indptr[row]; entry < s->profiles.indptr[row + 1]; entry++) {
        const int64_t *span = s->neighbours.indptr + s->profiles.indices[entry];
        for (int64_t j = span[0]; j < span[1]; j++)
            for (int at = heads[s->neighbours.indices[j] % SLOTS]; at; at = next[at])
                if (items[at - 1] == s->neighbours.indices[j])
                    scores[at - 1] += s->profiles.values[entry] * s->neighbours.values[j];
    }
}

void mf_features_add(float *const *features, const float *const *gains, int n_gains,
                     const mf_shortlists *shortlists, const mf_judge *judge, const mf_vectors *vectors)
{
    enum { AHEAD = 4, PREFETCHED = 128, LINE = 16 };
    int32_t rank = vectors[0].rank;
#pragma omp parallel for schedule(dynamic, 16)
    for (int32_t user = 0; user < judge->n_users; user++) {
        size_t first = (size_t)user * MF_SHORTLIST;
        const int32_t *items = shortlists->items + first, count = shortlists->lengths[user];
        const float *plain = mf_vector_of(vectors[MF_USER_SIDE], judge->users[user]);
        float own[MF_MOST_GAINS][MF_MAX_MODEL_RANK];
        for (int g = 0; g < n_gains && count; g++)
            for (int32_t f = 0; f < rank; f++) own[g][f] = plain[f] * (gains[g] ? gains[g][f] : 1);
        for (int32_t i = 0; i < count; i++) {
            for (int32_t f = 0; f < mf_min(rank, PREFETCHED) && i + AHEAD < count; f += LINE)
                __builtin_prefetch(mf_vector_of(vectors[MF_ITEM_SIDE], items[i + AHEAD]) + f);
            for (int g = 0; g < n_gains; g++)
                features[g][first + i] += mf_dot(own[g], mf_vector_of(vectors[MF_ITEM_SIDE], items[i]), rank);
        }
    }
}

void mf_feature_add(float *feature, const mf_shortlists *shortlists, const mf_judge *judge,
                    const mf_scorer *s)
{
    if (s->vectors[0].at)
        mf_features_add(&feature, (const float *[]){NULL}, 1, shortlists, judge, s->vectors);
#pragma omp parallel for schedule(dynamic, 16)
    for (int32_t user = 0; user < judge->n_users; user++) {
        const int32_t *items = shortlists->items + (size_t)user * MF_SHORTLIST,
                      count = shortlists->lengths[user];
        float *scores = feature + (size_t)user * MF_SHORTLIST;
        for (int32_t i = 0; i < count && s->bias; i++) scores[i] += s->bias[items[i]];
        if (count && s->neighbours.rows) add_terms(scores, items, count, s, judge->users[user]);
    }
}

double mf_feature_spread(const float *feature, const mf_shortlists *shortlists, const mf_judge *judge)
{
    double total = 0, n_lists = 0;
    for (int32_t user = 0; user < judge->n_users; user++) {
        const float *scores = feature + (size_t)user * MF_SHORTLIST;
        double sum = 0, squares = 0, n = shortlists->lengths[user];
        if (n == 0) continue;
        for (int32_t i = 0; i < n; i++) sum += scores[i], squares += (double)scores[i] * scores[i];
        total += sqrt(fmax(squares / n - sum / n * sum / n, 0));
        n_lists++;
    }
    return n_lists ? total / n_lists : 0;
}

/* A hit loses its ties, so that a constant score earns nothing. */
double mf_judge_features(const mf_judge *judge, const mf_shortlists *shortlists, int count,
                         const float *const *features, const double *weights, float *by_user)
{
    discounts d = make_discounts();
    int64_t sum = 0;
#pragma omp parallel for schedule(static, 32) reduction(+ : sum)
    for (int32_t user = 0; user < judge->n_users; user++) {
        int32_t n = shortlists->lengths[user];
        float scores[MF_SHORTLIST];
        double gain = 0;
        memset(scores, 0, n * sizeof *scores);
        for (int k = 0; k < count; k++) {
            if (weights[k] == 0) continue;
            const float *feature = features[k] + (size_t)user * MF_SHORTLIST, weight = (float)weights[k];
#pragma omp simd
            for (int32_t i = 0; i < n; i++) scores[i] += weight * feature[i];
        }
        for (int32_t hit = 0; hit < shortlists->n_hits[user]; hit++) {
            int32_t ahead = -1;
#pragma omp simd reduction(+ : ahead)
            for (int32_t i = 0; i < n; i++) ahead += scores[i] >= scores[hit];
            if (ahead >= 0 && ahead < MF_JUDGED_LENGTH) gain += d.at[ahead];
        }
        int64_t units = in_units(gain, &d, judge, user);
        if (by_user) by_user[user] = (float)((double)units / UNIT);
        sum += units;
    }
    return (double)sum / UNIT / judge->n_users;
}
