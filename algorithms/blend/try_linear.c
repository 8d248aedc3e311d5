/* The search over the spectral model and the neighbours. Each pair of powers takes a decomposition, which
 * starts from the last one. It then serves every lower rank, every sharpness and every share of neighbours,
 * which are compared on shortlists. */
#include <string.h>

#include "algorithms/blend/trials.h"
#include "algorithms/neighbours/weights.h"

enum { LOWEST_RANK = 8, HIGHEST_RANK = 1024, N_SHARPNESSES = MF_MOST_GAINS, LISTED = 64, FEWEST_TRIALS = 3 };
static const double SHARPNESSES[N_SHARPNESSES] = {0, 0.35, 1};
static const double NEIGHBOUR_SHARES[] = {0, 0.7, 2, 6};

/* The share of the budget that this stage may take, if the others could use the rest. */
static const double MOST_SPENT = 0.55;

typedef struct {
    mf_feedback_weight weight;
    mf_filter_shape shape;
    int32_t rank;
    double neighbours_share, ndcg;
    double tapered_ndcg;            /* the best of the models that taper */
    mf_scorer spectral, neighbours; /* the users are on the blend's scale */
    float *values;                  /* singular */
    mf_pool vectors, weights;
} trial;

typedef struct {
    mf_trials *t;
    mf_spectrum spectrum;
    int32_t rank; /* of the decompositions */
    double floor; /* of the budget */
    trial best, latest;
    mf_pool pool; /* of one trial */
} searcher;

static void free_trial(trial *t)
{
    mf_pool_free(&t->vectors);
    mf_pool_free(&t->weights);
}

static int32_t highest_rank(const mf_trials *t)
{
    double most = fmin(fmin(t->trial.users, t->trial.items) / 2, 2 * sqrt(t->trial.entries));
    return 1 << ilogb(fmin(fmax(most, 1), HIGHEST_RANK));
}

static double cost_of_trial(const mf_trials *t, int32_t rank, int32_t passes)
{
    double features =
        (double)N_SHARPNESSES * LISTED / 4; /* as lists of that many times the users would cost the host */
    return mf_cost_of_spectrum(&t->budget, t->trial, rank, passes) +
           1.3 * mf_cost_of_lists(&t->budget, t->trial, rank, t->judge.n_users) +
           mf_cost_of_lists(&t->budget, (mf_sizes){0}, rank, t->judge.n_users) * features / 16;
}

static double cost_of_fit(const mf_trials *t, int32_t rank)
{
    return mf_cost_of_spectrum(&t->budget, t->all, rank, MF_SPECTRAL_PASSES);
}

/* Where the highest rank that the trials could afford clearly beats the lower ones, the last fit doubles it.
 */
static int32_t rank_to_fit(const mf_trials *t, const trial *best)
{
    bool wants_more = best->tapered_ndcg > 0 && best->ndcg > best->tapered_ndcg + mf_judge_noise(&t->judge);
    bool may_double = best->rank < highest_rank(t) && cost_of_fit(t, 2 * best->rank) <= t->budget.left;
    return wants_more && may_double ? 2 * best->rank : best->rank;
}

static mf_status decompose(searcher *s, mf_error *err)
{
    mf_trials *t = s->t;
    trial *own = &s->latest;
    const mf_feedback *feedback = &t->feedback[own->weight];
    mf_powers powers = own->shape.powers;
    int32_t passes = s->spectrum.feedback ? MF_SPECTRAL_WARM_PASSES - 1 : MF_SPECTRAL_PASSES - 1;
    t->budget.left -= cost_of_trial(t, s->rank, passes);
    MF_TRY(s->spectrum.feedback ? mf_spectrum_change(&s->spectrum, feedback, powers, s->rank, err)
                                : mf_spectrum_begin(&s->spectrum, t->fit->compute, feedback, powers, s->rank,
                                                    (uint64_t)t->recipe->common.seed, NULL, err));
    for (int32_t pass = 0; pass < passes; pass++) MF_TRY(mf_subspace_pass(&s->spectrum.subspace, false, err));
    float *scales = mf_linear_scales(&s->pool, feedback, powers);
    own->values = MF_NEW(&own->vectors, float, s->rank);
    MF_TRY(mf_trials_vectors(own->spectral.vectors, &own->vectors, t, s->rank, err));
    MF_TRY(mf_pool_check(&s->pool, err));
    MF_TRY(mf_spectrum_finish(&s->spectrum, own->spectral.vectors, own->values, (mf_filter_shape){0}, err));
    mf_vectors_scale(own->spectral.vectors[MF_USER_SIDE], t->judge.kept.users.count, scales, NULL);
    MF_TRY(mf_neighbours_find(&own->neighbours.neighbours, &own->weights, t->fit->compute, feedback, powers,
                              MF_USUAL_NEIGHBOURS, err));
    return mf_member_profiles(&own->neighbours.profiles, &own->weights, feedback, powers,
                              pow(own->values[0], -2), err);
}

static mf_scorer columns_of(const trial *own, int32_t first, int32_t end)
{
    mf_scorer part = {0};
    for (int side = 0; side < 2; side++)
        part.vectors[side] = (mf_vectors){own->spectral.vectors[side].at + first, end - first,
                                          own->spectral.vectors[side].stride};
    return part;
}

/* From the highest rank, from a low one and from the neighbours, which span every model of the grid. */
static mf_status make_shortlists(mf_shortlists *out, searcher *s, mf_error *err)
{
    const mf_judge *judge = &s->t->judge;
    const trial *own = &s->latest;
    mf_scorer low = columns_of(own, 0, (int32_t)mf_ceil_div(s->rank, 8));
    MF_TRY(mf_shortlists_make(out, &s->pool, judge, err));
    MF_TRY(mf_judge_lists(NULL, out, judge, &own->spectral, LISTED, err));
    MF_TRY(mf_judge_lists(NULL, out, judge, &low, LISTED, err));
    MF_TRY(mf_judge_lists(NULL, out, judge, &own->neighbours, LISTED, err));
    mf_shortlists_close(out, judge);
    return MF_OK;
}

enum { OCTAVES = 3 };

/* `scores` are those of this rank and of the two below it, and then the neighbours'. Only the highest rank
 * may end sharply. */
static void judge_rank(searcher *s, const mf_shortlists *shortlists, const float *const scores[OCTAVES + 1],
                       int32_t rank, double sharpness)
{
    trial *own = &s->latest;
    for (int tapers = rank < s->rank; tapers <= (rank >= 4 * LOWEST_RANK); tapers++) {
        for (size_t n = 0; n < MF_COUNT(NEIGHBOUR_SHARES); n++) {
            double lower = tapers / 3.0, weights[] = {1 - 2 * lower, lower, lower, NEIGHBOUR_SHARES[n]};
            double ndcg = mf_judge_features(&s->t->judge, shortlists, OCTAVES + 1, scores, weights, NULL);
            if (tapers) own->tapered_ndcg = fmax(own->tapered_ndcg, ndcg);
            if (ndcg <= own->ndcg) continue;
            own->ndcg = ndcg;
            own->rank = rank;
            own->shape.sharpness = sharpness;
            own->shape.tapers = tapers;
            own->neighbours_share = NEIGHBOUR_SHARES[n];
        }
    }
}

/* Each rank's score is the last one's plus that of the columns between them. */
static mf_status search_grid(searcher *s, const mf_shortlists *shortlists, mf_error *err)
{
    const mf_judge *judge = &s->t->judge;
    trial *own = &s->latest;
    float gains[N_SHARPNESSES][HIGHEST_RANK], *scores[N_SHARPNESSES][OCTAVES + 1];
    float *neighbours = mf_feature_new(&s->pool, judge);
    for (int g = 0; g < N_SHARPNESSES; g++) {
        for (int i = 0; i < OCTAVES; i++) scores[g][i] = mf_feature_new(&s->pool, judge);
        scores[g][OCTAVES] = neighbours;
        mf_filter_gains(gains[g], own->values, s->rank, (mf_filter_shape){.sharpness = SHARPNESSES[g]});
    }
    MF_TRY(mf_pool_check(&s->pool, err));
    mf_feature_add(neighbours, shortlists, judge, &own->neighbours);
    own->ndcg = -1;
    for (int32_t done = 0, rank; done < s->rank; done = rank) {
        float *newest[N_SHARPNESSES];
        const float *band_gains[N_SHARPNESSES];
        for (int g = 0; g < N_SHARPNESSES; g++) {
            newest[g] = scores[g][OCTAVES - 1];
            memmove(scores[g] + 1, scores[g], (OCTAVES - 1) * sizeof *newest);
            scores[g][0] = newest[g];
            mf_feature_copy(newest[g], done ? scores[g][1] : NULL, shortlists, judge);
            band_gains[g] = gains[g] + done;
        }
        rank = (int32_t)mf_min(mf_max(2 * (int64_t)done, LOWEST_RANK), s->rank);
        mf_scorer band = columns_of(own, done, rank);
        mf_features_add(newest, band_gains, N_SHARPNESSES, shortlists, judge, band.vectors);
        for (int g = 0; g < N_SHARPNESSES; g++)
            judge_rank(s, shortlists, (const float *const *)scores[g], rank, SHARPNESSES[g]);
    }
    return MF_OK;
}

/* Sets *gained if it beats the best so far. */
static mf_status run_trial(bool *gained, searcher *s, mf_feedback_weight weight, mf_powers powers,
                           mf_error *err)
{
    trial *own = &s->latest;
    mf_shortlists shortlists;
    *gained = false;
    if (s->best.rank &&
        s->t->budget.left - cost_of_trial(s->t, s->rank, 1) - cost_of_fit(s->t, rank_to_fit(s->t, &s->best)) <
            s->floor)
        return MF_OK;
    free_trial(own);
    mf_pool_free(&s->pool);
    *own = (trial){weight, .shape.powers = powers};
    MF_TRY(decompose(s, err));
    MF_TRY(make_shortlists(&shortlists, s, err));
    MF_TRY(search_grid(s, &shortlists, err));
    MF_TRY(mf_trials_note(
        s->t, own->ndcg, err,
        "spectral and neighbours: weight %s, powers %g and %g, rank %d, sharpness %g, neighbours %g",
        mf_feedback_weight_names[weight], powers.users, powers.items, own->rank, own->shape.sharpness,
        own->neighbours_share));
    *gained = !s->best.rank || own->ndcg > s->best.ndcg + mf_judge_noise(&s->t->judge) / 2;
    if (!*gained) return MF_OK;
    trial beaten = s->best;
    s->best = *own;
    *own = beaten;
    s->rank = (int32_t)mf_min(s->rank, mf_max(2 * (int64_t)s->best.rank, 128));
    return MF_OK;
}

/* Moves one power from the best trial's, step by step, for as long as that gains. */
static mf_status walk(bool *moved, searcher *s, mf_powers step, mf_error *err)
{
    static const double HIGHEST_POWER = 0.75;
    *moved = false;
    for (bool gained = true; gained; *moved |= gained) {
        mf_powers from = s->best.shape.powers;
        mf_powers to = {round(100 * (from.users + step.users)) / 100,
                        round(100 * (from.items + step.items)) / 100};
        if (fmin(to.users, to.items) < 0 || fmax(to.users, to.items) > HIGHEST_POWER) break;
        MF_TRY(run_trial(&gained, s, s->best.weight, to, err));
    }
    return MF_OK;
}

static int32_t affordable_rank(const mf_trials *t, double spendable)
{
    int32_t rank = highest_rank(t);
    while (rank > 4 * LOWEST_RANK && cost_of_fit(t, rank) + cost_of_trial(t, rank, MF_SPECTRAL_PASSES) +
                                             (FEWEST_TRIALS - 1) * cost_of_trial(t, rank, 1) >
                                         spendable)
        rank /= 2;
    return rank;
}

static void keep_best(searcher *s)
{
    mf_trials *t = s->t;
    trial *best = &s->best;
    float gains[HIGHEST_RANK];
    mf_filter_gains(gains, best->values, best->rank, best->shape);
    t->members[MF_SPECTRAL] = columns_of(best, 0, best->rank);
    mf_vectors_scale(t->members[MF_SPECTRAL].vectors[MF_USER_SIDE], t->judge.kept.users.count, NULL, gains);
    t->members[MF_NEIGHBOURS] = best->neighbours;
    t->singular_values = best->values;
    mf_pool_absorb(&t->pools[MF_SPECTRAL], &best->vectors);
    mf_pool_absorb(&t->pools[MF_NEIGHBOURS], &best->weights);
    t->recipe->weight = best->weight;
    t->recipe->filter = best->shape;
    t->recipe->ranks[MF_SPECTRAL] = rank_to_fit(t, best);
    t->recipe->neighbours_share = best->neighbours_share;
    t->budget.left -= cost_of_fit(t, t->recipe->ranks[MF_SPECTRAL]);
}

/* A best rank that is low marks small or dense data, which wants a lower power for its items. */
static mf_status search(searcher *s, mf_error *err)
{
    mf_trials *t = s->t;
    bool moved;
    s->rank = affordable_rank(t, t->budget.left);
    MF_TRY(run_trial(&moved, s, MF_FEEDBACK_BINARY, (mf_powers){0.4, 0.35}, err));
    double step = rank_to_fit(t, &s->best) > 512 ? 0.07 : -0.12;
    /* Where the highest rank is best, no other member is affordable at a rank that would add much. */
    if (s->best.rank < s->rank || t->fit->compute->is_gpu) s->floor = (1 - MOST_SPENT) * t->whole_budget;
    MF_TRY(walk(&moved, s, (mf_powers){0, step}, err));
    if (t->feedback[MF_FEEDBACK_LOG].counts[0])
        MF_TRY(run_trial(&(bool){false}, s, MF_FEEDBACK_LOG, s->best.shape.powers, err));
    if (!moved) MF_TRY(walk(&moved, s, (mf_powers){0, step > 0 ? -0.1 : 0.1}, err));
    MF_TRY(walk(&moved, s, (mf_powers){-0.15, 0}, err));
    if (!moved) MF_TRY(walk(&moved, s, (mf_powers){0.15, 0}, err));
    keep_best(s);
    return MF_OK;
}

mf_status mf_try_linear(mf_trials *t, mf_error *err)
{
    searcher s = {.t = t};
    mf_status status = search(&s, err);
    mf_spectrum_end(&s.spectrum);
    free_trial(&s.best);
    free_trial(&s.latest);
    mf_pool_free(&s.pool);
    return status;
}
