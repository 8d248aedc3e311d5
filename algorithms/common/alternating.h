/* What als, ials and bayes share: a row solver on the device, which they drive one side at a time.
 *
 * An algorithm's state starts with an mf_alternating, so the functions on `void *state` fit its table. */
#ifndef MF_ALGORITHMS_COMMON_ALTERNATING_H
#define MF_ALGORITHMS_COMMON_ALTERNATING_H

#include "algorithms/algorithm.h"
#include "algorithms/common/shares.h"

typedef enum { MF_SOLVER_CG, MF_SOLVER_EXACT } mf_row_solver;
extern const char *const mf_row_solver_names[], *const mf_row_precision_names[];

/* What the settings of these algorithms start with. Each lists the fields that it has among its options. */
typedef struct {
    mf_settings common;
    double lambda;
    bool no_biases;
    int solver; /* mf_row_solver */
    int32_t cg_steps;
} mf_alternating_settings;

#define MF_OPTION_LAMBDA                                                                                     \
    {                                                                                                        \
        "lambda", MF_OPT_REAL, offsetof(mf_alternating_settings, lambda), "regularisation",                  \
            .usual = "from how sparse the data is", .high = 1e6, .in_objective = true                        \
    }
#define MF_OPTION_NO_BIASES                                                                                  \
    {                                                                                                        \
        "no-biases", MF_OPT_FLAG, offsetof(mf_alternating_settings, no_biases),                              \
            "fit only the mean and the factors", .in_objective = true                                        \
    }
#define MF_OPTION_ROW_SOLVER                                                                                 \
    {                                                                                                        \
        "solver", MF_OPT_CHOICE, offsetof(mf_alternating_settings, solver),                                  \
            "how a row is solved, cg or exact", .usual = "cg", .choices = mf_row_solver_names                \
    }
#define MF_OPTION_CG_STEPS(steps)                                                                            \
    {                                                                                                        \
        "cg-steps", MF_OPT_INT, offsetof(mf_alternating_settings, cg_steps), "steps for each row and epoch", \
            steps, .low = 1, .high = 1e4, .is_conditional = true                                             \
    }
#define MF_OPTION_ROW_PRECISION                                                                              \
    MF_OPTION_PRECISION(.usual = "fp16 on a GPU, else fp32", .choices = mf_row_precision_names)

typedef struct {
    const mf_alternating_settings *settings;
    const char *overflow_remedy;
    const mf_als_operations *operations;
    mf_als_job job;
    float *ridge[2]; /* the job's, zeroed, for the algorithm to fill */
    mf_als_solver *solver;
    mf_cluster *cluster; /* or NULL */
    mf_shares shares;
    mf_pool pool;
} mf_alternating;

/* Describes an explicit job and starts the rows at about this length. The algorithm amends the job, and then
 * calls mf_alternating_begin. */
MF_MUST_USE mf_status mf_alternating_prepare(mf_alternating *a, const mf_fit *fit, double length,
                                             mf_error *err);
MF_MUST_USE mf_status mf_alternating_begin(mf_alternating *a, const mf_fit *fit, mf_error *err);

/* Solves half.side with the settings' solver, unless it is fixed. Every process then has all its rows. */
MF_MUST_USE mf_status mf_alternating_solve(mf_alternating *a, mf_als_half half, mf_error *err);

/* In the input's units, from the kept rows or the present ones. */
MF_MUST_USE mf_status mf_alternating_score(mf_alternating *a, bool kept, float *scores, mf_error *err);

/* Brings the model's solved sides to the input's units. */
MF_MUST_USE mf_status mf_alternating_restore(const mf_alternating *a, mf_error *err);
MF_MUST_USE mf_status mf_alternating_overflow(const mf_alternating *a, mf_error *err); /* always fails */

mf_status mf_alternating_show(void *state, mf_error *err);
mf_status mf_alternating_keep(void *state, mf_error *err);
mf_status mf_alternating_transfer(void *state, mf_snapshot *s, bool has_kept, mf_error *err);
mf_status mf_alternating_finish(void *state, mf_error *err);
void mf_alternating_end(void *state);

mf_status mf_alternating_check(const mf_settings *settings, mf_error *err);

/* Sets the solver and the precision. With `is_one_solve`, a single exact epoch gives the answer. */
void mf_alternating_defaults(const mf_fit *fit, bool is_one_solve);

bool mf_alternating_is_exact(const mf_settings *settings); /* also before the defaults are set */
double mf_alternating_core_seconds(const mf_matrix *ratings, const mf_settings *s, int32_t usual_epochs);
mf_row_cost mf_alternating_row_cost(const mf_settings *s);

#endif
