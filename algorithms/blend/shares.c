/* The members' shares. The best mixture on a small hold-out is mostly luck, and loses to an even one on new
 * entries. So this starts from even shares, and moves to the mean of the mixtures nearby, each weighted by
 * how likely it is to be the best. */
#include <stdio.h>

#include "algorithms/blend/trials.h"
#include "algorithms/settings.h"
#include "base/options.h"

enum { POPULARITY = MF_MEMBERS, FEATURES, LISTED = MF_SHORTLIST / (FEATURES - 1), ROUNDS = 4, SAMPLES = 32 };

static const char *const names[FEATURES] = {"spectral",   "softmax", "ials",
                                            "neighbours", "repeats", "popularity"};
static const double POPULARITY_POWER = 0.5;

/* A member's share is its part of the scores' spread. One below the second of these is left out. */
static const double FIRST_POPULARITY = 0.1, LEAST_SHARE = 0.04;

/* A mixture that is this many standard errors behind has 1 / e of the weight. */
static const double CAUTION = 1;

/* Of a spectral member that the lists do not need. */
static const double IDLE_SHARE = 1e-4;
enum { IDLE_RANK = 32 };

typedef struct {
    double shares[FEATURES], ndcg;
} blend;

typedef struct {
    const mf_judge *judge;
    mf_shortlists shortlists;
    const float *features[FEATURES]; /* NULL for a member that was not tried */
    double spreads[FEATURES];
    float *by_user[2];
    mf_pool pool;
} mixer;

/* Makes the shares add up to 1, and judges them. */
static blend judged(const mixer *m, blend b, float *by_user)
{
    double weights[FEATURES], total = 0;
    for (int k = 0; k < FEATURES; k++) total += b.shares[k] = m->spreads[k] > 0 ? b.shares[k] : 0;
    for (int k = 0; k < FEATURES; k++) {
        b.shares[k] = total > 0 ? b.shares[k] / total : 0;
        weights[k] = b.shares[k] > 0 ? b.shares[k] / m->spreads[k] : 0;
    }
    b.ndcg = mf_judge_features(m->judge, &m->shortlists, FEATURES, m->features, weights, by_user);
    return b;
}

static double variance_of_difference(float *const by_user[2], int32_t n)
{
    double sum = 0, squares = 0;
    for (int32_t user = 0; user < n; user++) {
        double difference = by_user[0][user] - by_user[1][user];
        sum += difference;
        squares += difference * difference;
    }
    return fmax(squares - sum * sum / n, 0) / n / n;
}

/* The samples come in opposite pairs, so that without evidence their mean is where they started. */
static blend move(const mixer *m, blend from, uint64_t key)
{
    blend samples[SAMPLES], mean = {0};
    double variance = 1e-12, best = 0, total = 0;
    from = judged(m, from, m->by_user[0]);
    for (int s = 0; s < SAMPLES; s++) {
        for (int k = 0; k < FEATURES; k++)
            samples[s].shares[k] =
                from.shares[k] * exp((s % 2 ? -0.8 : 0.8) * mf_random_normal(key, s / 2 * FEATURES + k));
        samples[s] = judged(m, samples[s], m->by_user[1]);
        variance += variance_of_difference(m->by_user, m->judge->n_users) / SAMPLES;
        best = fmax(best, samples[s].ndcg);
    }
    for (int s = 0; s < SAMPLES; s++) {
        double weight = exp((samples[s].ndcg - best) / (CAUTION * sqrt(variance)));
        total += weight;
        for (int k = 0; k < FEATURES; k++) mean.shares[k] += weight * log(samples[s].shares[k] + 1e-30);
    }
    for (int k = 0; k < FEATURES; k++) mean.shares[k] = exp(mean.shares[k] / total);
    return mean;
}

/* In the future, trends or repeats can matter far more than the short moves would find. So each of the two in
 * turn takes the best of a wide range of shares. */
static blend take_leaders(const mixer *m, blend even)
{
    static const int turns[] = {MF_REPEATS, POPULARITY, MF_REPEATS};
    blend best = judged(m, even, NULL);
    for (const int *k = turns; k < turns + MF_COUNT(turns); k++) {
        blend from = best;
        for (int power = 1; power <= 7 && from.shares[*k] > 0; power++) {
            blend led = from;
            led.shares[*k] = ldexp(from.shares[*k], power);
            led = judged(m, led, NULL);
            if (led.ndcg > best.ndcg) best = led;
        }
    }
    return best;
}

/* Entries that are held out at random share their moments with entries that are kept, and later ones will
 * not. No size of hold-out shows that error, and even shares suffer less from it. So this goes back towards
 * them for as long as the hold-out surely loses little. */
static blend hedge(const mixer *m, blend best, blend even)
{
    enum { STEPS = 10 };
    static const double MOST_LOST = 0.01;
    blend kept = judged(m, best, m->by_user[0]), next = kept;
    for (int step = 1; step <= STEPS; step++) {
        for (int k = 0; k < FEATURES; k++)
            next.shares[k] = best.shares[k] + (even.shares[k] - best.shares[k]) * step / STEPS;
        next = judged(m, next, m->by_user[1]);
        double doubt = 2 * sqrt(variance_of_difference(m->by_user, m->judge->n_users));
        if (next.ndcg - doubt < (1 - MOST_LOST) * best.ndcg) break;
        kept = next;
    }
    return kept;
}

static blend first_blend(const mixer *m)
{
    blend even = {0};
    for (int k = 0; k < FEATURES; k++)
        even.shares[k] = k == POPULARITY ? FIRST_POPULARITY : k == MF_NEIGHBOURS ? 0.5 : 1;
    return m->judge->repeats || m->judge->kept.times ? take_leaders(m, even) : judged(m, even, NULL);
}

static blend without_small_shares(const mixer *m, blend b)
{
    /* Popularity costs nothing, and fills the lists of those who have few items to repeat. */
    double least_popularity = LEAST_SHARE / 4 * (1 - b.shares[MF_REPEATS]);
    for (int k = 0; k < FEATURES; k++)
        if (b.shares[k] < (k == POPULARITY ? least_popularity : LEAST_SHARE)) b.shares[k] = 0;
    return judged(m, b, NULL);
}

static mf_status note_blend(mf_trials *t, const char *role, const blend *b, mf_error *err)
{
    char list[128] = "", word[32];
    for (int k = 0; k < FEATURES; k++) {
        snprintf(word, sizeof word, "%.0f%% %s", 100 * b->shares[k], names[k]);
        if (b->shares[k] > 0) mf_append_word(list, sizeof list, ", ", word);
    }
    return mf_trials_note(t, b->ndcg, err, "the blend that %s: %s", role, list);
}

static mf_status mix(blend *out, mf_trials *t, const mixer *m, mf_error *err)
{
    blend first = first_blend(m), b = first;
    for (int round = 0; round < ROUNDS; round++)
        b = move(m, b, mf_random((uint64_t)t->recipe->common.seed, round));
    b = judged(m, b, NULL);
    if (!m->judge->kept.times) {
        blend favoured = without_small_shares(m, b);
        MF_TRY(note_blend(t, "the hold-out favours", &favoured, err));
        b = hedge(m, b, first);
    }
    *out = without_small_shares(m, b);
    return MF_OK;
}

static mf_status add_feature(mixer *m, int k, const mf_scorer *scorer, mf_error *err)
{
    float *feature = mf_feature_new(&m->pool, m->judge);
    MF_TRY(mf_pool_check(&m->pool, err));
    mf_feature_add(feature, &m->shortlists, m->judge, scorer);
    m->features[k] = feature;
    m->spreads[k] = mf_feature_spread(feature, &m->shortlists, m->judge);
    return MF_OK;
}

static bool was_tried(const mf_scorer *member)
{
    return member->vectors[0].at || member->neighbours.rows;
}

/* Scales the shares so that the scores' spread is about 1, and rounds them as the model will record them. */
static mf_status write_recipe(mf_trials *t, const mixer *m, const blend *best, mf_error *err)
{
    mf_recipe *r = t->recipe;
    double *shares[FEATURES] = {&r->shares[0],        &r->shares[1],     &r->shares[2],
                                &r->neighbours_share, &r->repeats.share, &r->popularity_share};
    for (int k = 0; k < FEATURES; k++)
        *shares[k] = best->shares[k] > 0 ? mf_tidy(best->shares[k] / m->spreads[k]) : 0;
    r->popularity_power = POPULARITY_POWER;
    if (r->shares[MF_SPECTRAL] == 0) {
        r->shares[MF_SPECTRAL] = mf_tidy(IDLE_SHARE / fmax(m->spreads[MF_SPECTRAL], IDLE_SHARE));
        r->ranks[MF_SPECTRAL] = (int32_t)mf_min(r->ranks[MF_SPECTRAL], IDLE_RANK);
    }
    return note_blend(t, "was chosen", best, err);
}

static mf_status choose(mf_trials *t, mixer *m, mf_error *err)
{
    float *bias = MF_NEW(&m->pool, float, t->judge.kept.items.count);
    mf_scorer popularity = {.bias = bias};
    double ndcg;
    for (int i = 0; i < 2; i++) m->by_user[i] = MF_NEW(&m->pool, float, t->judge.n_users);
    MF_TRY(mf_shortlists_make(&m->shortlists, &m->pool, m->judge, err));
    mf_member_popularity(bias, &t->judge.shape.items, 1, POPULARITY_POWER);
    MF_TRY(mf_judge_lists(&ndcg, &m->shortlists, m->judge, &popularity, LISTED, err));
    MF_TRY(mf_trials_note(t, ndcg, err, "popularity"));
    for (int k = MF_MEMBERS - 1; k >= 0; k--)
        if (was_tried(&t->members[k]))
            MF_TRY(mf_judge_lists(NULL, &m->shortlists, m->judge, &t->members[k], LISTED, err));
    mf_shortlists_close(&m->shortlists, m->judge);
    for (int k = 0; k < MF_MEMBERS; k++)
        if (was_tried(&t->members[k])) MF_TRY(add_feature(m, k, &t->members[k], err));
    MF_TRY(add_feature(m, POPULARITY, &popularity, err));
    blend best;
    MF_TRY(mix(&best, t, m, err));
    /* The moves are short, so a hold-out that popularity wins outright needs a rule of its own. */
    if (ndcg > best.ndcg) best = judged(m, (blend){.shares[POPULARITY] = 1}, NULL);
    return write_recipe(t, m, &best, err);
}

mf_status mf_choose_shares(mf_trials *t, mf_error *err)
{
    mixer m = {.judge = &t->judge};
    mf_status status = choose(t, &m, err);
    mf_pool_free(&m.pool);
    return status;
}
