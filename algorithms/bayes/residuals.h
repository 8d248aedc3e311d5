/* What the two kinds of features share: a side's rows X are drawn around m + F B, and each kind draws its own
 * part of the weights B from what the others leave unexplained. */
#ifndef MF_ALGORITHMS_BAYES_RESIDUALS_H
#define MF_ALGORITHMS_BAYES_RESIDUALS_H

#include "kernels/cpu/blocks/products.h"

typedef struct {
    /* X - m - F B, with a column for each factor and then the bias's. Cold rows are
     * zero. A draw of weights keeps it up to date. */
    mf_block rows;
    const float *precision; /* of each column of the residuals */
    uint64_t key;
} mf_residuals;

/* How much of a dimension's variance a block of features is expected to give, before the data has spoken. The
 * factors share theirs, so that unused ones add no more noise at a high rank than at a low one. */
static inline double mf_typical_variance(int32_t dimension, int32_t rank)
{
    return 0.01 / (dimension == rank ? 1 : rank);
}

#endif
