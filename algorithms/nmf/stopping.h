/* When a run of NMF has settled. */
#ifndef MF_ALGORITHMS_NMF_STOPPING_H
#define MF_ALGORITHMS_NMF_STOPPING_H

#include <math.h>
#include <stdbool.h>

enum { MF_NMF_CHECK_INTERVAL = 10 }; /* epochs */

/* At the last check. */
typedef struct {
    double loss, gain;
} mf_nmf_gains;

#define MF_NMF_NO_GAINS ((mf_nmf_gains){NAN, NAN})

/* On the plateau that can follow the start the gains are small too, but there they grow. */
static inline bool mf_nmf_has_settled(mf_nmf_gains *last, double loss, double tolerance)
{
    double gain = last->loss == loss ? 0 : (last->loss - loss) / fabs(loss), before = last->gain;
    *last = (mf_nmf_gains){loss, gain};
    return before <= tolerance && gain <= fmax(before, 0);
}

#endif
