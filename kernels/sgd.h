/* SGD on a back end. A trainer works on standardised values. */
#ifndef MF_KERNELS_SGD_H
#define MF_KERNELS_SGD_H

#include "base/random.h"
#include "kernels/loss.h"
#include "kernels/types.h"

typedef enum { MF_ROUND_STOCHASTIC, MF_ROUND_NEAREST } mf_rounding;

/* Everything named here must outlive the trainer. */
typedef struct {
    const mf_matrix *ratings; /* CSR, not empty; grouped when the precision is mixed */
    float mean, scale;        /* a rating is fitted as (value - mean) / scale */
    mf_factor_model *model;   /* on the ratings' axes: the counts, and the starting factors and biases */
    mf_pairs valid;           /* what `score` scores; may be empty */
    mf_precision precision;
    mf_rounding rounding;
    float lambda;
    uint64_t seed;
    mf_loss loss;
    float yes;      /* logistic: the value of a yes. The mean and the scale are then those of the log-odds */
    float first_lr; /* for mf_sgd_row_lr */
} mf_sgd_job;

/* Under the logistic loss, the factors of a row with few entries take their steps by a slower clock. A yes or
 * a no says little, and such a row would otherwise stop before it has left its start. */
MF_INLINE float mf_sgd_row_pace(float count)
{
    const float full_pace_from = 40;
    float share = fminf(1, count / full_pace_from);
    return share * sqrtf(share);
}

/* `lr` is the epoch's. */
MF_INLINE float mf_sgd_row_lr(float first_lr, float lr, float pace)
{
    return first_lr / (1 + (first_lr / lr - 1) * pace);
}

/* What an entry is fitted to: its standardised value, or 1 for a yes and 0 for a no. */
MF_INLINE float mf_sgd_target(const mf_sgd_job *job, float value)
{
    return job->loss == MF_LOSS_LOGISTIC ? (float)(value == job->yes) : (value - job->mean) / job->scale;
}

typedef struct {
    uint64_t key; /* names this epoch's shuffles, rounding and sample */
    float lr;
    float sample_share; /* above 0 (mixed only): sum the gradients of this share of the updates */
} mf_epoch;

/* Over one group's sampled gradients g, of the factors only: |sum g|^2 and sum |g|^2. Where a factor is
 * negative, its component of g changes sign first, so that positive always means away from zero. */
typedef struct {
    double squared_sum, sum_of_squares;
} mf_gradient_sums;

typedef struct {
    double squared_error; /* or the job's other loss; summed over the updates, each before its step */
    /* The caller's array, filled when sampling; zero for a wide group. Groups are numbered through: first
     * the users', then the items'. */
    mf_gradient_sums *gradients;
} mf_epoch_result;

typedef struct mf_sgd_trainer mf_sgd_trainer; /* ratings and factors resident on the device */

typedef struct {
    /* The caller ends a trainer even when `begin` failed. `epoch` returns once the device is done. */
    mf_status (*begin)(mf_device *dev, mf_sgd_trainer **out, const mf_sgd_job *job, mf_error *err);
    mf_status (*epoch)(mf_sgd_trainer *t, const mf_epoch *epoch, mf_epoch_result *result, mf_error *err);
    /* Mixed precision: moves one group to fp32, keeping every value. */
    mf_status (*widen)(mf_sgd_trainer *t, int32_t group, mf_error *err);
    /* The standardised scores of the job's validation pairs. */
    mf_status (*score)(mf_sgd_trainer *t, float *scores, mf_error *err);
    /* `keep` remembers the present factors and biases; `fetch` leaves those in the job's model. */
    mf_status (*keep)(mf_sgd_trainer *t, mf_error *err);
    mf_status (*fetch)(mf_sgd_trainer *t, mf_error *err);
    /* All of a side's present rows, or its kept ones, laid out as in a model but not in the job's own arrays.
     * What is written to a group in fp16 must be values that fp16 holds. */
    mf_status (*read_rows)(mf_sgd_trainer *t, mf_side side, bool kept, float *factors, float *bias,
                           mf_error *err);
    mf_status (*write_rows)(mf_sgd_trainer *t, mf_side side, bool kept, const float *factors,
                            const float *bias, mf_error *err);
    void (*end)(mf_sgd_trainer *t);
} mf_sgd_operations;

MF_INLINE bool mf_epoch_samples(const mf_epoch *epoch, int32_t user, int32_t item)
{
    uint64_t bits = mf_random_mix(epoch->key ^ ((uint64_t)user << 32 | (uint32_t)item));
    return (float)(uint32_t)(bits >> 40) < epoch->sample_share * 0x1p24F;
}

#endif
