#include "algorithms/common/half_lives.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/latest.h"
#include "base/numbers.h"
#include "base/select.h"

enum { LENGTH = 20, MOST_JUDGED = 20000, LEADERS = 500 };

/* The half-lives that are tried are the usual one times 2 to these powers. */
enum { SHORTEST = -7, LONGEST = 6, STEPS = LONGEST - SHORTEST + 1 };

mf_status mf_usual_half_life(double *days, const mf_matrix *csr, mf_error *err)
{
    int64_t now, cut;
    *days = 0;
    if (!csr->times || csr->n_entries == 0) return MF_OK;
    MF_TRY(mf_find_now(&now, csr, err));
    MF_TRY(mf_rough_cut(&cut, csr->times, csr->n_entries, 0.1, err));
    double span =
        cut < now ? (double)now - (double)cut : ((double)now - (double)mf_matrix_time_span(csr).first) / 10;
    if (span > 0) *days = exp2(round(log2(span / MF_DAY)));
    return MF_OK;
}

static double nearest_good_step(const double ndcg[STEPS], double usual, double tolerance)
{
    double best = 0;
    int chosen = 2 * STEPS;
    for (int step = 0; step < STEPS; step++) best = fmax(best, ndcg[step]);
    for (int power = LONGEST; power >= SHORTEST; power--)
        if (ndcg[power - SHORTEST] >= (1 - tolerance) * best && abs(power) < abs(chosen)) chosen = power;
    return ldexp(usual, chosen);
}

static int compare_keys(const void *first, const void *second)
{
    const mf_sortable *a = first, *b = second;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return (a->tie > b->tie) - (a->tie < b->tie);
}

/* Puts the `wanted` items with the highest scores first, in order, and returns how many there are. The scores
 * are not negative. Without `items`, they are numbered from 0. */
static int64_t find_leaders(mf_sortable *leaders, const float *scores, const int32_t *items, int64_t count,
                            int64_t wanted)
{
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &scores[i], sizeof bits);
        leaders[i] = (mf_sortable){UINT32_MAX - bits, (uint64_t)i, items ? items[i] : i};
    }
    wanted = mf_min(wanted, count);
    mf_select_smallest(leaders, count, wanted);
    qsort(leaders, (size_t)wanted, sizeof *leaders, compare_keys);
    return wanted;
}

static double judge_list(const mf_future *f, int32_t user, const mf_sortable *leaders, int64_t count)
{
    int64_t possible = mf_min(f->held.indptr[user + 1] - f->held.indptr[user], LENGTH);
    double gain = 0, ideal = 0;
    for (int64_t i = 0, place = 0; i < count && place < LENGTH; i++) {
        int32_t item = (int32_t)leaders[i].index;
        if (!f->counting.each_repeat && mf_find_entry(&f->kept, user, item) >= 0) continue;
        if (mf_find_entry(&f->held, user, item) >= 0) gain += 1 / log2((double)place + 2);
        place++;
    }
    for (int64_t place = 0; place < possible; place++) ideal += 1 / log2((double)place + 2);
    return gain / ideal;
}

typedef struct {
    const mf_future *future;
    int32_t *users, n_users; /* that are judged */
    float *scores;           /* of the items, or of the kept pairs */
    mf_sortable *leaders;    /* [items] */
    mf_pool pool;
} chooser;

static mf_status start(chooser *c, int64_t n_scores, mf_error *err)
{
    const mf_matrix *held = &c->future->held;
    c->users = MF_NEW(&c->pool, int32_t, held->users.count);
    c->scores = MF_NEW(&c->pool, float, n_scores);
    c->leaders = MF_NEW(&c->pool, mf_sortable, held->items.count);
    MF_TRY(mf_pool_check(&c->pool, err));
    int32_t count = 0;
    for (int32_t user = 0; user < held->users.count && c->future->kept.n_entries; user++)
        if (held->indptr[user + 1] > held->indptr[user]) c->users[count++] = user;
    c->n_users = (int32_t)mf_min(count, MOST_JUDGED);
    for (int32_t i = 0; i < c->n_users; i++) c->users[i] = c->users[(int64_t)i * count / c->n_users];
    return MF_OK;
}

static mf_status try_item_fadings(double ndcg[STEPS], chooser *c, double usual, mf_error *err)
{
    const mf_future *f = c->future;
    MF_TRY(start(c, f->kept.items.count, err));
    for (int step = 0; step < STEPS && c->n_users; step++) {
        MF_TRY(mf_fade_items(c->scores, &f->kept, f->counting, ldexp(usual, SHORTEST + step), err));
        int64_t count = find_leaders(c->leaders, c->scores, NULL, f->kept.items.count, LEADERS);
        int64_t units = 0; /* an integer, so that threads do not change the sum */
#pragma omp parallel for schedule(dynamic, 64) reduction(+ : units)
        for (int32_t i = 0; i < c->n_users; i++)
            units += (int64_t)(0x1p32 * judge_list(f, c->users[i], c->leaders, count));
        ndcg[step] = 0x1p-32 * (double)units;
    }
    return MF_OK;
}

/* One list serves everyone, so a few items decide its NDCG, and small differences are chance. */
mf_status mf_choose_item_fading(double *days, const mf_future *future, double usual, mf_error *err)
{
    chooser c = {.future = future};
    double ndcg[STEPS] = {0};
    mf_status status = try_item_fadings(ndcg, &c, usual, err);
    *days = nearest_good_step(ndcg, usual, 0.01);
    mf_pool_free(&c.pool);
    return status;
}

static mf_status try_own_fading(double *ndcg, chooser *c, mf_fading fading, mf_error *err)
{
    const mf_matrix *kept = &c->future->kept;
    *ndcg = 0;
    MF_TRY(mf_fade_histories(c->scores, kept, c->future->counting, fading, err));
    for (int32_t i = 0; i < c->n_users; i++) {
        int64_t first = kept->indptr[c->users[i]], n = kept->indptr[c->users[i] + 1] - first;
        int64_t count = find_leaders(c->leaders, c->scores + first, kept->indices + first, n, LENGTH);
        *ndcg += judge_list(c->future, c->users[i], c->leaders, count);
    }
    return MF_OK;
}

/* A short half-life leaves all but the latest entries with next to nothing. The root lifts them to where the
 * usual one would, so that they still count beside other scores. */
static void set_days(mf_fading *fading, double days, double usual)
{
    fading->days = days;
    fading->root = fmax(usual / days, 1);
}

static mf_status choose_own(mf_fading *out, chooser *c, double usual, mf_error *err)
{
    double ndcg[STEPS] = {0}, plain, by_values;
    MF_TRY(start(c, c->future->kept.n_entries, err));
    if (c->n_users == 0) return MF_OK;
    MF_TRY(try_own_fading(&plain, c, (mf_fading){.days = usual}, err));
    MF_TRY(try_own_fading(&by_values, c, (mf_fading){.days = usual, .is_log = true}, err));
    out->is_log = by_values > plain;
    for (int step = 0; step < STEPS; step++) {
        set_days(out, ldexp(usual, SHORTEST + step), usual);
        MF_TRY(try_own_fading(&ndcg[step], c, *out, err));
    }
    set_days(out, nearest_good_step(ndcg, usual, 0), usual);
    return MF_OK;
}

mf_status mf_choose_own_fading(mf_fading *out, const mf_future *future, double usual, mf_error *err)
{
    chooser c = {.future = future};
    *out = (mf_fading){.days = usual};
    mf_status status = choose_own(out, &c, usual, err);
    mf_pool_free(&c.pool);
    return status;
}

mf_status mf_find_trend(float **counts, double *days, mf_pool *pool, const mf_matrix *csr, mf_split_kind by,
                        mf_counting counting, mf_error *err)
{
    mf_future future = {0};
    *counts = NULL;
    MF_TRY(mf_usual_half_life(days, csr, err));
    if (*days == 0) return MF_OK;
    mf_status status =
        mf_future_make(&future, csr, (mf_future_request){by, counting, MF_ENTRIES_FOR_HALF_LIVES, 0}, err);
    if (status == MF_OK) status = mf_choose_item_fading(days, &future, *days, err);
    mf_future_free(&future);
    MF_TRY(status);
    *counts = MF_NEW(pool, float, csr->items.count);
    MF_TRY(mf_pool_check(pool, err));
    return mf_fade_items(*counts, csr, counting, *days, err);
}
