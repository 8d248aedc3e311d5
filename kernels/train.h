/* What a back end's trainer is given, and what it reports. A trainer works on standardised values. */
#ifndef MF_KERNELS_TRAIN_H
#define MF_KERNELS_TRAIN_H

#include "base/model.h"
#include "base/random.h"

typedef enum { MF_FP16, MF_MIXED, MF_FP32 } mf_precision; /* of the factors; biases and sums are fp32 */
typedef enum { MF_ROUND_STOCHASTIC, MF_ROUND_NEAREST } mf_rounding;

/* Everything named here must outlive the trainer. */
typedef struct {
    const mf_matrix *ratings; /* CSR, not empty; grouped when the precision is mixed */
    float mean, scale;        /* a rating is fitted as (value - mean) / scale */
    mf_model *model;          /* on the ratings' axes: the counts, and the starting factors and biases */
    mf_pairs valid;           /* what train_score scores; may be empty */
    mf_precision precision;
    mf_rounding rounding;
    float lambda;
    uint64_t seed;
} mf_train_job;

typedef struct {
    uint64_t key; /* names this epoch's shuffles, rounding and sample */
    float lr;
    float sample_share; /* above 0 (mixed only): sum the gradients of this share of the updates */
} mf_epoch;

/* Over one group's sampled gradients g, of the factors only: |sum g|^2 and sum |g|^2. */
typedef struct {
    double squared_sum, sum_of_squares;
} mf_gradient_sums;

typedef struct {
    double squared_error; /* summed over the updates, each before its step */
    /* The caller's array, filled when sampling; zero for a wide group. Groups are numbered through: first
     * the users', then the items'. */
    mf_gradient_sums *gradients;
} mf_epoch_result;

MF_INLINE bool mf_epoch_samples(const mf_epoch *epoch, int32_t user, int32_t item)
{
    uint64_t bits = mf_random_mix(epoch->key ^ ((uint64_t)user << 32 | (uint32_t)item));
    return (float)(uint32_t)(bits >> 40) < epoch->sample_share * 0x1p24F;
}

#endif
