/* The weights of a side's given features, such as genres or words. Each block of features has a variance of
 * its own in each dimension, so that one which explains nothing fades away.
 *
 * A weight is drawn given all the others, which costs two passes over the features. Bands of dimensions are
 * independent, and each is one thread's work. */
#ifndef MF_ALGORITHMS_BAYES_FEATURE_WEIGHTS_H
#define MF_ALGORITHMS_BAYES_FEATURE_WEIGHTS_H

#include "algorithms/bayes/residuals.h"
#include "base/features.h"
#include "formats/container/snapshot.h"

typedef struct {
    const mf_features *features; /* NULL if the side has none */
    mf_sparse_rows columns;      /* the features of the rows that are not cold, by column */
    float *squares;              /* each column's sum of squares */
    mf_block weights;            /* columns x dimensions */
    mf_block effects;  /* rows x dimensions: one block's F B while it is drawn, and otherwise zero */
    double *variances; /* blocks x dimensions */
    mf_pool pool;
} mf_feature_weights;

/* `features` has a row for each of the side's, and may be NULL. */
MF_MUST_USE mf_status mf_feature_weights_begin(mf_feature_weights *out, const mf_features *features,
                                               const mf_factor_side *side, int32_t rank, mf_error *err);

/* The residuals are on the host. */
void mf_feature_weights_draw(mf_feature_weights *w, const mf_residuals *r);

void mf_feature_weights_transfer(mf_feature_weights *w, mf_snapshot *s, mf_side side);

#endif
