#include "pipeline/synth.h"

#include "base/random.h"

enum { ACTIVITY, POPULARITY, USER_TRAITS, ITEM_TRAITS, CHOICES, NOISE, TIMES };

static const double MEAN_STARS = 3.5, BIAS_DEVIATION = 0.4, TASTE_DEVIATION = 0.7;
static const double FIRST_SECOND = 1420070400, END_SECOND = 1735689600; /* 2015 to 2024 */

typedef struct {
    const mf_synth_options *opt;
    float *user_traits, *item_traits; /* a bias and then `rank` factors in each row */
    double *activity;                 /* [users] */
    int64_t *popularity;              /* [items + 1] running sums of the items' weights */
} world;

static uint64_t stream(const world *w, int purpose)
{
    return mf_random((uint64_t)w->opt->seed, (uint64_t)purpose);
}

static void draw_traits(float *traits, int32_t count, int32_t rank, uint64_t key)
{
    double factor_deviation = sqrt(TASTE_DEVIATION / sqrt(rank));
#pragma omp parallel for
    for (int64_t i = 0; i < (int64_t)count * (rank + 1); i++)
        traits[i] = (float)(mf_random_normal(key, i) * (i % (rank + 1) ? factor_deviation : BIAS_DEVIATION));
}

/* Activity is log-normal, and popularity follows Zipf's law with a flattened head. */
static void draw_weights(world *w)
{
    const mf_synth_options *opt = w->opt;
#pragma omp parallel for
    for (int32_t user = 0; user < opt->users; user++)
        w->activity[user] = exp(opt->skew * mf_random_normal(stream(w, ACTIVITY), user));
    double head = 1 + opt->items / 200.0;
#pragma omp parallel for
    for (int32_t item = 0; item < opt->items; item++) {
        double place = (double)mf_random_shuffle(stream(w, POPULARITY), item, opt->items);
        w->popularity[item + 1] = 1 + (int64_t)(0x1p30 * pow(1 + place / head, -opt->skew));
    }
    for (int32_t item = 0; item < opt->items; item++) w->popularity[item + 1] += w->popularity[item];
}

static int64_t row_length(const world *w, int32_t user, double scale)
{
    return mf_max(w->opt->entries >= w->opt->users, (int64_t)fmin(scale * w->activity[user], w->opt->items));
}

static int64_t total_length(const world *w, double scale)
{
    int64_t total = 0;
#pragma omp parallel for reduction(+ : total) if (w->opt->users > 1 << 14)
    for (int32_t user = 0; user < w->opt->users; user++) total += row_length(w, user, scale);
    return total;
}

/* Brackets the scale of activity that gives the total, then lets the first users take the larger scale. */
static void size_rows(int64_t *indptr, const world *w)
{
    double low = 0x1p-64, high = 0x1p96;
    for (int step = 0; step < 32; step++) {
        double middle = sqrt(low * high);
        *(total_length(w, middle) < w->opt->entries ? &low : &high) = middle;
    }
    int64_t missing = w->opt->entries - total_length(w, low);
    for (int32_t user = 0; user < w->opt->users; user++) {
        int64_t length = row_length(w, user, low), more = mf_min(missing, row_length(w, user, high) - length);
        indptr[user + 1] = indptr[user] + length + more;
        missing -= more;
    }
}

static const float *traits_of(const float *traits, const world *w, int32_t row)
{
    return traits + (size_t)row * (w->opt->rank + 1);
}

static float taste(const world *w, int32_t user, int32_t item)
{
    const float *p = traits_of(w->user_traits, w, user), *q = traits_of(w->item_traits, w, item);
    float sum = 0;
    for (int32_t d = 1; d <= w->opt->rank; d++) sum += p[d] * q[d];
    return sum;
}

/* The item at `share` of the total popularity, held within first..last. */
static int32_t item_at(const world *w, double share, int32_t first, int32_t last)
{
    int64_t at = (int64_t)(share * (double)w->popularity[w->opt->items]);
    return first + (int32_t)mf_range_of(w->popularity + first, last - first + 1, at);
}

/* The k-th of n items comes from the k-th n-th of the popularity, so a row is distinct and in order with no
 * sort. Of two candidates there, the user takes the one that suits them better. */
static void choose_items(int32_t *items, int32_t n, const world *w, int32_t user)
{
    uint64_t key = mf_random(stream(w, CHOICES), user);
    for (int32_t k = 0; k < n; k++) {
        int32_t first = k ? items[k - 1] + 1 : 0, last = w->opt->items - (n - k);
        int32_t a = item_at(w, (k + mf_random_uniform(key, 2 * (uint64_t)k)) / n, first, last);
        int32_t b = item_at(w, (k + mf_random_uniform(key, 2 * (uint64_t)k + 1)) / n, first, last);
        items[k] = taste(w, user, a) >= taste(w, user, b) ? a : b;
    }
}

static float draw_value(const world *w, int32_t user, int32_t item, uint64_t key)
{
    if (w->opt->value_kind == MF_VALUES_NONE) return 1;
    double liking = (double)*traits_of(w->user_traits, w, user) + *traits_of(w->item_traits, w, item) +
                    taste(w, user, item) + w->opt->noise * mf_random_normal(key, item);
    if (w->opt->value_kind == MF_VALUES_COUNT) return (float)(1 + floor(exp(fmin(liking, 16))));
    return (float)mf_clamp(llrint(MEAN_STARS + liking), 1, 5);
}

static void fill_row(mf_matrix *m, const world *w, int32_t user)
{
    int64_t begin = m->indptr[user], end = m->indptr[user + 1];
    uint64_t noise = mf_random(stream(w, NOISE), user), times = mf_random(stream(w, TIMES), user);
    double joined = FIRST_SECOND + (END_SECOND - FIRST_SECOND) * 0.9 * mf_random_uniform(times, 0);
    choose_items(m->indices + begin, (int32_t)(end - begin), w, user);
    for (int64_t j = begin; j < end; j++) {
        m->values[j] = draw_value(w, user, m->indices[j], noise);
        if (!m->times) continue;
        double second = joined + (END_SECOND - joined) * mf_random_uniform(times, 1 + j - begin);
        m->times[j] = (int64_t)second * 1000000;
    }
}

static mf_status generate(mf_matrix *out, const mf_synth_options *opt, mf_pool *scratch, mf_error *err)
{
    world w = {.opt = opt,
               .user_traits = MF_NEW(scratch, float, (opt->rank + 1) * (size_t)opt->users),
               .item_traits = MF_NEW(scratch, float, (opt->rank + 1) * (size_t)opt->items),
               .activity = MF_NEW(scratch, double, opt->users),
               .popularity = MF_NEW(scratch, int64_t, (size_t)opt->items + 1)};
    MF_TRY(mf_pool_check(scratch, err));
    out->value_kind = opt->value_kind;
    MF_TRY(mf_ids_numbered(&out->users, &out->pool, opt->users, 1, err));
    MF_TRY(mf_ids_numbered(&out->items, &out->pool, opt->items, 1, err));
    MF_TRY(mf_matrix_alloc_entries(out, opt->entries, !opt->no_times, err));
    draw_traits(w.user_traits, opt->users, opt->rank, stream(&w, USER_TRAITS));
    draw_traits(w.item_traits, opt->items, opt->rank, stream(&w, ITEM_TRAITS));
    draw_weights(&w);
    size_rows(out->indptr, &w);
#pragma omp parallel for schedule(dynamic, 64)
    for (int32_t user = 0; user < opt->users; user++) fill_row(out, &w, user);
    return MF_OK;
}

mf_status mf_synth(mf_matrix *out, const mf_synth_options *opt, mf_error *err)
{
    if (opt->entries > (int64_t)opt->users * opt->items)
        return mf_fail(err, MF_EUSAGE, "%d users and %d items make only %lld pairs; ask for fewer --entries",
                       opt->users, opt->items, (long long)opt->users * opt->items);
    mf_pool scratch = {0};
    mf_status status = generate(out, opt, &scratch, err);
    mf_pool_free(&scratch);
    return status;
}
