/* Where NMF starts: from an earlier model, from a consensus, from singular vectors or at random. */
#ifndef MF_ALGORITHMS_NMF_START_H
#define MF_ALGORITHMS_NMF_START_H

#include "algorithms/algorithm.h"
#include "algorithms/nmf/problem.h"

/* Makes the problem that the settings ask for, and settles their precision. */
MF_MUST_USE mf_status mf_nmf_prepare(mf_nmf_problem *p, const mf_fit *fit, mf_missing missing, mf_error *err);

/* Fills p->factors, and opens the solver with them. `consensus` is as mf_nmf_search gives it, or NULL. */
MF_MUST_USE mf_status mf_nmf_start(mf_nmf_problem *p, const mf_fit *fit, const float *consensus,
                                   mf_error *err);

#endif
