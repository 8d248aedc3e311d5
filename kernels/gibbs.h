/* What Gibbs sampling needs beside the row solver: the passes behind the rated sets and the users' days.
 *
 * Blocks and days are in the device's memory, where kernels/blocks.h puts them. Results are the same bytes on
 * every run and at any thread count. */
#ifndef MF_KERNELS_GIBBS_H
#define MF_KERNELS_GIBBS_H

#include "base/quick_normal.h"
#include "kernels/als.h"
#include "kernels/blocks.h"

/* A number for each day on which a user rated. */
typedef struct {
    int32_t count;
    float *sizes;  /* its entries */
    float *errors; /* the sum of their errors */
    float *biases; /* the present draw */
    float *kept;   /* the mean of the draws that were kept */
} mf_day_arrays;

/* Over all days, of bias^2, of size bias^2 and of bias error. */
typedef struct {
    double squares, effects, products;
} mf_day_sums;

/* `precision` is that of the biases' prior, and `tau` that of the noise. */
typedef struct {
    double precision, tau;
    uint64_t key;
} mf_day_draw;

MF_INLINE void mf_draw_day(const mf_day_arrays *d, const mf_day_draw *draw, int32_t day)
{
    double variance = 1 / (draw->precision + draw->tau * d->sizes[day]);
    double mean = variance * draw->tau * (d->errors[day] + (double)d->sizes[day] * d->biases[day]);
    d->biases[day] = (float)(mean + sqrt(variance) * mf_quick_normal(draw->key, (uint32_t)day));
    d->errors[day] = 0;
}

typedef struct {
    /* Sets each of the share's rows of `out` to the sum of the rows of `in` that its entries name. */
    mf_status (*sum_sets)(mf_als_solver *s, mf_side side, mf_block out, mf_block in, mf_error *err);
    /* Divides each row by the root of its count. A cold row becomes zero. */
    mf_status (*divide_by_roots)(mf_als_solver *s, mf_side side, mf_block rows, mf_error *err);

    /* `rows` has a column for each factor, and then the bias's. Each row that is not cold becomes the present
     * x - mean - itself, which turns its shifts into its residuals, and those back. `before` gets the moments
     * of the rows as they came, unless it is NULL. `mean` is on the host. */
    mf_status (*reflect)(mf_als_solver *s, mf_side side, mf_block rows, const float *mean,
                         const mf_als_moments *before, mf_error *err);

    /* As the solver's `squared_error`, but that each entry's day bias is taken from t too. It also sets the
     * errors of the days of the share's users. Those of other days must be zero, and stay so. */
    mf_status (*errors_by_day)(mf_als_solver *s, const mf_day_arrays *days, double *by_user, mf_error *err);
    mf_status (*sum_days)(mf_als_solver *s, const mf_day_arrays *days, mf_day_sums *out, mf_error *err);
    mf_status (*draw_days)(const mf_day_arrays *days, const mf_day_draw *draw, mf_error *err);
    /* kept += weight (biases - kept). */
    mf_status (*keep_days)(const mf_day_arrays *days, float weight, mf_error *err);
} mf_gibbs_operations;

#endif
