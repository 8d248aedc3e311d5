#include "algorithms/bayes/settling.h"

#include "base/random.h"

enum { FIRST_LOOK = 20 };

/* The error's variance as a share of the noise's. It raises the RMSE by half of that share. */
static const double TOLERANCE = 3e-3;

static void spread_probes(int32_t *probes, const mf_factor_side *side, int64_t n_entries, uint64_t key)
{
    int32_t row = 0;
    int64_t before = 0;
    for (int i = 0; i < MF_PROBES; i++) {
        int64_t entry = (int64_t)((i + 0.5) / MF_PROBES * (double)n_entries);
        while (before + side->counts[row] <= entry) before += side->counts[row++];
        probes[mf_random_shuffle(key, i, MF_PROBES)] = row;
    }
}

void mf_settling_begin(mf_settling *out, const mf_fit *fit)
{
    spread_probes(out->users, &fit->model->users, fit->n_entries, MF_USER_SIDE);
    spread_probes(out->items, &fit->model->items, fit->n_entries, MF_ITEM_SIDE);
}

/* Successive sweeps are alike, so looks that were close together would understate the error. */
bool mf_settling_is_due(const mf_settling *s, int32_t n_sweeps)
{
    return n_sweeps >= FIRST_LOOK && 3 * n_sweeps >= 4 * s->n_sweeps;
}

static float probe(const mf_factor_model *m, int64_t user, int64_t item)
{
    double score = (double)m->users.bias[user] + m->items.bias[item];
    for (int64_t f = 0; f < m->rank; f++)
        score += (double)m->users.factors[user * m->rank + f] * m->items.factors[item * m->rank + f];
    return (float)score;
}

bool mf_settling_look(mf_settling *s, const mf_factor_model *mean, const mf_days *days, int32_t n_sweeps,
                      double tau)
{
    double change = 0;
    for (int i = 0; i < MF_PROBES; i++) {
        float score = probe(mean, s->users[i], s->items[i]) + (float)mf_days_mean(days, s->users[i]);
        change += pow((double)score - s->scores[i], 2) / MF_PROBES;
        s->scores[i] = score;
    }
    double error = change * s->n_sweeps / (n_sweeps - s->n_sweeps);
    bool has_settled = s->n_sweeps > 0 && error * tau < TOLERANCE;
    s->n_sweeps = n_sweeps;
    return has_settled;
}

void mf_settling_transfer(mf_settling *s, mf_snapshot *snapshot)
{
    mf_snapshot_count(snapshot, "bayes.probed_sweeps", &s->n_sweeps, 0, INT32_MAX / 4);
    mf_snapshot_held(snapshot, "bayes.probes", MF_F32, MF_PROBES, 0, s->scores);
}
