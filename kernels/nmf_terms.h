/* The formulas of NMF that both back ends run on single numbers. */
#ifndef MF_KERNELS_NMF_TERMS_H
#define MF_KERNELS_NMF_TERMS_H

#include <math.h>

#include "base/numbers.h"
#include "kernels/nmf.h"

/* pow, without its cost at the exponents of the usual betas. */
MF_INLINE double mf_nmf_power(double x, double exponent)
{
    if (exponent == 1) return x;
    if (exponent == 0) return 1;
    if (exponent == -1) return 1 / x;
    if (exponent == 0.5) return sqrt(x);
    if (exponent == -0.5) return 1 / sqrt(x);
    if (exponent == -1.5) return 1 / (x * sqrt(x));
    if (exponent == -2) return 1 / (x * x);
    if (exponent == 2) return x * x;
    if (exponent == 3) return x * x * x;
    return pow(x, exponent);
}

/* d(a, v). It needs a > 0 if beta <= 0. */
MF_INLINE double mf_nmf_divergence(double a, double v, double beta, double floor)
{
    if (beta == 2) return (a - v) * (a - v) / 2;
    if (a == 0) return mf_nmf_power(v, beta) / beta;
    if (beta < 2 && v < floor) v = floor;
    if (beta == 1) return a * log(a / v) - a + v;
    if (beta == 0) return a / v - log(a / v) - 1;
    double slope = mf_nmf_power(v, beta - 1);
    return (mf_nmf_power(a, beta) + slope * ((beta - 1) * v - beta * a)) / (beta * (beta - 1));
}

/* A stored entry's share of the divergence. If absent cells are zeros, all cells are summed as zeros
 * elsewhere, and the entry takes its own zero back. */
MF_INLINE double mf_nmf_entry_divergence(double a, double v, const mf_nmf_job *job)
{
    double as_zero = job->skips_absent ? 0 : mf_nmf_divergence(0, v, job->beta, 0);
    return mf_nmf_divergence(a, v, job->beta, job->floor) - as_zero;
}

/* A smaller factor becomes 0, before its products turn denormal and slow. */
MF_INLINE double mf_nmf_least_factor(const mf_nmf_job *job)
{
    return job->precision == MF_FP64 ? 1e-150 : 1e-18;
}

/* The multiplicative update. Its exponent is the largest at which the loss provably cannot rise. */
MF_INLINE double mf_nmf_multiplied(double x, double n, double d, const mf_nmf_job *job)
{
    double gamma = job->beta < 1 ? 1 / (2 - job->beta) : job->beta > 2 ? 1 / (job->beta - 1) : 1;
    d += job->l1 + job->l2 * x;
    x = d > 0 && x > 0 ? x * mf_nmf_power(n / d, gamma) : 0;
    return x < mf_nmf_least_factor(job) ? 0 : x;
}

/* Where D comes from. */
typedef enum { MF_D_FROM_GRAM, MF_D_FROM_SUMS, MF_D_FROM_ENTRIES, MF_D_FROM_ALL_CELLS } mf_nmf_source;

MF_INLINE mf_nmf_source mf_nmf_source_of(const mf_nmf_job *job)
{
    if (job->skips_absent) return MF_D_FROM_ENTRIES;
    return job->beta == 2 ? MF_D_FROM_GRAM : job->beta == 1 ? MF_D_FROM_SUMS : MF_D_FROM_ALL_CELLS;
}

/* The parts of the loss that follow from each side's moments: X'X and then a row of column sums, `width`
 * apart. They are the penalty and, for a sparse matrix under beta 1 or 2, the sum of d(0, v) on all cells. */
static inline mf_nmf_loss mf_nmf_loss_of_moments(const mf_nmf_job *job, const double *x, const double *y,
                                                 int64_t width)
{
    mf_nmf_loss loss = {0, 0};
    const double *x_sums = x + width * width, *y_sums = y + width * width;
    mf_nmf_source source = mf_nmf_source_of(job);
    for (int64_t f = 0; f < job->rank; f++) {
        loss.penalty +=
            job->l1 * (x_sums[f] + y_sums[f]) + job->l2 / 2 * (x[f * width + f] + y[f * width + f]);
        if (!job->dense && source == MF_D_FROM_SUMS) loss.divergence += x_sums[f] * y_sums[f];
    }
    if (!job->dense && source == MF_D_FROM_GRAM)
        for (int64_t i = 0; i < width * width; i++) loss.divergence += x[i] * y[i] / 2;
    return loss;
}

#endif
