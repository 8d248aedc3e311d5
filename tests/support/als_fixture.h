/* A job for the row solver on the conformance target, and its comparison with the reference. */
#ifndef MF_TESTS_SUPPORT_ALS_FIXTURE_H
#define MF_TESTS_SUPPORT_ALS_FIXTURE_H

#include "tests/support/als_reference.h"
#include "tests/support/conformance.h"

typedef enum { WITH_BIASES, FIXED_BIASES, WITH_PRIOR, IMPLICIT, N_ALS_KINDS } als_kind;

/* Tests may change any of it before als_start, and `half` at any time. */
typedef struct {
    mf_matrix ratings;
    mf_factor_model model;
    float *ridge[2];
    mf_als_job job;
    mf_als_half half;
    const float *device_shifts, *device_day_biases; /* the solver's copies of those in `half` */
    mf_als_solver *solver;
    double tolerance;     /* of a row's error over its size, both weighed by A's diagonal */
    int32_t rows_checked; /* about so many, evenly spread */
} als_fixture;

/* Takes over `ratings`, and draws factors and biases. IMPLICIT makes some values 0 or negative. */
als_fixture *als_prepare(mf_matrix ratings, int32_t rank, als_kind kind, mf_precision precision);
void als_start(als_fixture *f);
void als_finish(als_fixture *f);

mf_factor_side *als_side(als_fixture *f, int side);

/* Solves one side, and fetches the model. */
void als_solve(als_fixture *f, mf_side side, int32_t cg_steps);

/* The same, held against the reference. */
void als_check(als_fixture *f, mf_side side, int32_t cg_steps);

/* Holds one row of the model against what the reference makes of `before`. Returns the error. */
double als_row_error(als_fixture *f, const mf_factor_side *before, const double *gram, int32_t row);

double als_squared_error(als_fixture *f); /* over all users */

/* Solves three halves from the model's start, and leaves the kept mean of the last two in it. */
void als_run(als_fixture *f);

void als_assert_same_rows(als_fixture *a, als_fixture *b);

/* A GPU has many more paths than a CPU, and time to try them all. */
bool target_is_gpu(void);

#endif
