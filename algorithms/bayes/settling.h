/* Tells when the chain's mean has settled. The mean of n sweeps is off by an error whose variance falls as 1
 * / n, so the change in some scores since an earlier look shows how large that error still is. */
#ifndef MF_ALGORITHMS_BAYES_SETTLING_H
#define MF_ALGORITHMS_BAYES_SETTLING_H

#include "algorithms/bayes/days.h"

enum { MF_PROBES = 4096 };

typedef struct {
    int32_t users[MF_PROBES], items[MF_PROBES]; /* each row as often as its entries make it */
    float scores[MF_PROBES];                    /* at the last look */
    int32_t n_sweeps;                           /* in the mean at that look, or 0 */
} mf_settling;

void mf_settling_begin(mf_settling *out, const mf_fit *fit);

/* Whether a mean of this many sweeps is worth a look. */
bool mf_settling_is_due(const mf_settling *s, int32_t n_sweeps);

/* True if it has settled. `mean` has standardised rows, and `tau` is the noise's precision. */
bool mf_settling_look(mf_settling *s, const mf_factor_model *mean, const mf_days *days, int32_t n_sweeps,
                      double tau);

void mf_settling_transfer(mf_settling *s, mf_snapshot *snapshot);

#endif
