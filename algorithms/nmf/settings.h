/* NMF's options. */
#ifndef MF_ALGORITHMS_NMF_SETTINGS_H
#define MF_ALGORITHMS_NMF_SETTINGS_H

#include "algorithms/algorithm.h"

#define MF_NMF_MOMENTUM 0.5

typedef enum { MF_SOLVER_MU, MF_SOLVER_HALS } mf_nmf_solver_choice;
typedef enum { MF_START_NNDSVD, MF_START_RANDOM, MF_START_CONSENSUS } mf_nmf_start_choice;

typedef struct {
    mf_settings common;
    double lambda, l1, beta, tolerance;
    double side_lambda[2], side_l1[2]; /* in place of those for both sides, where they are set */
    int missing, start, solver;        /* mf_missing, and the two choices above */
    int32_t lowest_rank;               /* of a range, whose highest is the rank until the search has chosen */
    int32_t restarts;
    int effort;
    bool guessed_missing; /* no option: `missing` is its default */
} mf_nmf_settings;

static inline mf_nmf_settings *mf_nmf_settings_of(const mf_fit *fit)
{
    return (mf_nmf_settings *)fit->settings;
}

static inline bool mf_nmf_searches(const mf_nmf_settings *s)
{
    return s->lowest_rank > 0 || s->restarts > 1 || s->start == MF_START_CONSENSUS;
}

/* These take the defaults into account. The effort is 0 for low, 1 for normal and 2 for high. */
int mf_nmf_effort_of(const mf_nmf_settings *s);
int32_t mf_nmf_restarts_of(const mf_nmf_settings *s);

extern const mf_option mf_nmf_options[];

MF_MUST_USE mf_status mf_nmf_check(const mf_settings *settings, mf_error *err);
void mf_nmf_continue_from(mf_settings *s, const mf_factor_model *init);
void mf_nmf_set_defaults(const mf_fit *fit);

/* As mf_factors_fits_zeros, for a model that is yet to be trained on `m`, by any algorithm. */
bool mf_will_fit_zeros(const mf_settings *s, const mf_matrix *m, const mf_factor_model *init);

#endif
