/* The leading principal components of one side's rated sets, by subspace iteration; for items, of their
 * counts too. In a cluster each process multiplies its own rows, so the result does not depend on the number
 * of processes or threads. */
#ifndef MF_ALGORITHMS_BAYES_COMPONENTS_H
#define MF_ALGORITHMS_BAYES_COMPONENTS_H

#include "algorithms/common/alternating.h"

/* Fills the columns of `out`, a block with a row for each of the side's. Over the rows that are not cold,
 * they sum to 0 and are orthonormal. `strengths` gets their squared singular values; where the sets have no
 * more components, both are zero. The solver has begun, with room for the sets. */
MF_MUST_USE mf_status mf_find_components(mf_block out, double *strengths, const mf_alternating *a,
                                         mf_side side, const mf_compute *compute, uint64_t key,
                                         mf_error *err);

#endif
