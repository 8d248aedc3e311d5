/* Some columns of a side's factors. A blend keeps several members' vectors side by side. */
#ifndef MF_ALGORITHMS_COMMON_VECTORS_H
#define MF_ALGORITHMS_COMMON_VECTORS_H

#include "base/factors.h"

typedef struct {
    float *at;
    int32_t rank, stride;
} mf_vectors;

static inline float *mf_vector_of(mf_vectors v, int64_t row)
{
    return v.at + row * v.stride;
}

static inline mf_vectors mf_vectors_of(const mf_factor_model *model, int side, int32_t first, int32_t rank)
{
    return (mf_vectors){mf_side_of(model, side)->factors + first, rank, model->rank};
}

static inline float mf_dot(const float *a, const float *b, int32_t n)
{
    enum { CHAINS = 16 }; /* of additions, which do not wait for each other */
    float sums[CHAINS] = {0}, sum = 0;
    int32_t f = 0;
    for (; f + CHAINS <= n; f += CHAINS)
        for (int i = 0; i < CHAINS; i++) sums[i] += a[f + i] * b[f + i];
    for (; f < n; f++) sum += a[f] * b[f];
    for (int i = 0; i < 4; i++) sum += (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12]);
    return sum;
}

/* Multiplies each row and each column by its factor. Either array may be NULL. */
void mf_vectors_scale(mf_vectors v, int32_t n_rows, const float *by_row, const float *by_column);

/* Gives each row this length, but for rows of zeros. */
void mf_vectors_set_length(mf_vectors v, int32_t n_rows, double length);

/* out = rows times vectors. */
void mf_vectors_sum(mf_vectors out, const mf_sparse_rows *rows, mf_vectors vectors);

/* An earlier model's vectors, for a model that goes on from it. */
typedef struct {
    mf_vectors vectors;  /* without memory if there are none */
    const int32_t *rows; /* for each row of the new side, the earlier one or -1 */
} mf_earlier_vectors;

/* Those of both sides, from these columns of `init`, which may be NULL. The pool gets the rows. */
MF_MUST_USE mf_status mf_earlier_vectors_find(mf_earlier_vectors out[2], mf_pool *pool,
                                              const mf_factor_model *model, const mf_factor_model *init,
                                              int32_t first, int32_t rank, mf_error *err);

/* Fills rows with random numbers of this deviation, but for cold ones, which become zero. `counts` may be
 * NULL. */
void mf_vectors_draw(mf_vectors v, int32_t n_rows, const int64_t *counts, double deviation, uint64_t key);

/* Replaces the rows that an earlier model has by its own, at this length. A length of 0 keeps theirs. */
void mf_vectors_adopt(mf_vectors v, int32_t n_rows, const mf_earlier_vectors *earlier, double length);

#endif
