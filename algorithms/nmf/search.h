/* NMF's search: restarts at each of some ranks, their consensus, and the choice of a rank. */
#ifndef MF_ALGORITHMS_NMF_SEARCH_H
#define MF_ALGORITHMS_NMF_SEARCH_H

#include "algorithms/algorithm.h"

/* Lowers the rank of the settings and of the model to the one chosen, and records the ranks tried in the
 * model.
 * `*consensus` then has the items' factors, each component of length 1. It is NULL if the matrix is too small
 * to hold anything out. */
MF_MUST_USE mf_status mf_nmf_search(float **consensus, mf_pool *pool, const mf_fit *fit, mf_error *err);

/* What a component must gain to be worth having: its numbers, as a share of the matrix's cells. */
double mf_least_gain(int64_t n_rows, int64_t n_columns);

/* The place of the best of some trials, in any order. It is stable if any is. Among those, each further
 * component must take the share `least_gain` off the squared held-out error. */
int mf_best_rank(const mf_rank_trial *trials, int count, double least_gain);

/* Roughly how many epochs over the whole matrix a search takes the time of on a CPU. */
double mf_nmf_search_epochs(const mf_matrix *m, const mf_settings *settings);

void mf_nmf_say_search(const mf_fit *fit, const mf_notes *notes); /* its lines of the summary */

#endif
