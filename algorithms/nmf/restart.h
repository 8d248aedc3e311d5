/* One restart of NMF's search: a fit from a random start to nine tenths of the rows, judged on the rest.
 *
 * Each held-out row is solved against the components with some of its cells hidden, and then predicts those,
 * until every cell has been hidden once (Owen and Perry 2009). Zeros count as any cell does, and nothing is
 * made dense. */
#ifndef MF_ALGORITHMS_NMF_RESTART_H
#define MF_ALGORITHMS_NMF_RESTART_H

#include "algorithms/algorithm.h"

enum { MF_RESTART_EPOCHS = 200 }; /* at most, for hals */
#define MF_RESTART_TOLERANCE 1e-5

typedef struct {
    const mf_fit *fit;       /* the whole job */
    const mf_matrix *sample; /* of its rows; at least 2 */
    int32_t rank, number;
    const float *items;         /* its item factors, if they have been fitted already; or NULL */
    const int64_t *item_counts; /* of the sample, to go with those */
} mf_restart;

typedef struct {
    double divergence; /* of the hidden cells */
    double size;       /* the sum of their values, each to the power of beta */
} mf_held_out;

/* Draws rows of the job's matrix, the same in every process. The caller frees `out`. */
MF_MUST_USE mf_status mf_restart_sample(mf_matrix *out, mf_pool *pool, const mf_fit *fit, int32_t n_rows,
                                        mf_error *err);

/* The rows that restarts hold out, from the one with this number on. They are the same at every rank. */
mf_nmf_restarts mf_restart_folds(const mf_matrix *sample, int32_t number);

uint64_t mf_restart_seed(const mf_fit *fit, int32_t rank, int32_t number);

/* `components` gets `rank` of them, as mf_pooled_components has them. Several may run at once, unless they
 * fit on a GPU. */
MF_MUST_USE mf_status mf_restart_run(float *components, mf_held_out *held_out, const mf_restart *restart,
                                     mf_error *err);

#endif
