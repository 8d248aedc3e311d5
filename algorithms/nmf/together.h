/* Restarts that share each pass over the matrix. Their factors stand side by side in one solver on a GPU,
 * which holds the matrix for the whole search. */
#ifndef MF_ALGORITHMS_NMF_TOGETHER_H
#define MF_ALGORITHMS_NMF_TOGETHER_H

#include "algorithms/nmf/problem.h"
#include "algorithms/nmf/restart.h"

typedef struct {
    mf_nmf_problem problem; /* without a solver if the restarts must run one by one */
    double *held_squares;   /* by fold */
} mf_together;

/* For the restarts of a search on this sample. The caller frees out->problem even if this fails. */
MF_MUST_USE mf_status mf_together_begin(mf_together *out, const mf_fit *fit, const mf_matrix *sample,
                                        mf_error *err);

/* How many restarts of this rank fit side by side; 0 if they cannot. */
int32_t mf_together_room(const mf_together *t, int32_t rank);

/* Fits `count` restarts, from `first` on. Each one's item factors, [items * rank], follow the last one's. */
MF_MUST_USE mf_status mf_together_fit(float *items, mf_together *t, const mf_restart *first, int32_t count,
                                      mf_error *err);

#endif
