/* Blocks on the CPU. The small factorizations are LAPACK's, in double precision. */
#include <omp.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/cpu/blocks/pairwise.h"
#include "kernels/cpu/blocks/softmax.h"
#include "kernels/cpu/cpu.h"
#include "kernels/linear_algebra.h"

struct mf_blocks {
    mf_product_kernels kernels;
    mf_softmax_kernels softmax;
    mf_pairwise_kernels pairwise;
    float *scratch;
    mf_pool pool;
};

struct mf_sparse {
    mf_sparse_rows rows;
};

static mf_status begin(mf_device *dev, mf_blocks **out, mf_error *err)
{
    mf_pool pool = {0};
    mf_blocks *session = *out = MF_NEW(&pool, mf_blocks, 1);
    MF_TRY(mf_pool_check(&pool, err));
    *session = (mf_blocks){MF_SIMD_PICK(mf_products, dev->simd), MF_SIMD_PICK(mf_softmax, dev->simd),
                           MF_SIMD_PICK(mf_pairwise, dev->simd), .pool = pool};
    session->scratch = MF_NEW(&session->pool, float, (size_t)omp_get_max_threads() * MF_PRODUCT_SCRATCH);
    return mf_pool_check(&session->pool, err);
}

static void end(mf_blocks *session)
{
    if (!session) return;
    mf_pool pool = session->pool;
    mf_pool_free(&pool);
}

static mf_status make(mf_blocks *session, mf_block *out, int64_t rows, int32_t columns, mf_error *err)
{
    *out = mf_block_new(&session->pool, rows, columns);
    return mf_pool_check(&session->pool, err);
}

static void copy_rows(float *to, int64_t to_stride, const float *from, int64_t from_stride, mf_block shape)
{
#pragma omp parallel for if (shape.rows * shape.columns > 1 << 18)
    for (int64_t row = 0; row < shape.rows; row++)
        memcpy(to + row * to_stride, from + row * from_stride, shape.columns * sizeof *to);
}

static mf_status write_block(mf_blocks *session, mf_block to, const float *from, int64_t stride,
                             mf_error *err)
{
    (void)session, (void)err;
    copy_rows(to.at, to.stride, from, stride, to);
    return MF_OK;
}

static mf_status read_block(mf_blocks *session, float *to, int64_t stride, mf_block from, mf_error *err)
{
    (void)session, (void)err;
    copy_rows(to, stride, from.at, from.stride, from);
    return MF_OK;
}

static mf_status make_sparse(mf_blocks *session, mf_sparse **out, const mf_sparse_rows *rows, mf_error *err)
{
    *out = mf_pool_copy(&session->pool, &(mf_sparse){*rows}, 1, sizeof **out);
    return mf_pool_check(&session->pool, err);
}

static mf_status sparse_product(mf_blocks *session, mf_block out, const mf_sparse *a, mf_block b,
                                mf_error *err)
{
    (void)err;
    session->kernels.sparse(out, &a->rows, b);
    return MF_OK;
}

static mf_status product(mf_blocks *session, mf_block out, mf_block a, mf_block b, bool subtracts,
                         mf_error *err)
{
    (void)err;
    session->kernels.dense(out, (mf_left_operand){a.at, a.stride, 1}, b,
                           subtracts ? MF_PRODUCT_SUBTRACTED : MF_PRODUCT_WHOLE, session->scratch);
    return MF_OK;
}

static mf_status cross_product(mf_blocks *session, mf_block out, mf_block a, mf_block b, mf_error *err)
{
    (void)err;
    session->kernels.dense(out, (mf_left_operand){a.at, 1, a.stride}, b, MF_PRODUCT_WHOLE, session->scratch);
    return MF_OK;
}

/* A symmetric matrix from the upper half of a block. NULL if memory fails. */
static double *widen(mf_pool *pool, mf_block square)
{
    int64_t n = square.columns;
    double *wide = MF_NEW(pool, double, n *n);
    for (int64_t i = 0; wide && i < n; i++)
        for (int64_t j = i; j < n; j++) wide[i * n + j] = wide[j * n + i] = square.at[i * square.stride + j];
    return wide;
}

static mf_status orthonormalise_in(mf_pool *pool, mf_blocks *session, mf_block out, mf_block a, mf_error *err)
{
    int64_t n = a.columns;
    mf_block square = mf_block_new(pool, n, a.columns);
    MF_TRY(mf_pool_check(pool, err));
    session->kernels.dense(square, (mf_left_operand){a.at, 1, a.stride}, a, MF_PRODUCT_UPPER_HALF,
                           session->scratch);
    double *gram = widen(pool, square), *mix = MF_NEW(pool, double, n *n);
    MF_TRY(mf_pool_check(pool, err));
    MF_TRY(mf_gram_orthonormalise(mix, gram, a.columns, err));
    for (int64_t i = 0; i < n * n; i++) square.at[i / n * square.stride + i % n] = (float)mix[i];
    session->kernels.dense(out, (mf_left_operand){a.at, a.stride, 1}, square, MF_PRODUCT_BY_TRIANGLE,
                           session->scratch);
    return MF_OK;
}

static mf_status orthonormalise(mf_blocks *session, mf_block out, mf_block a, mf_error *err)
{
    mf_pool pool = {0};
    mf_status status = orthonormalise_in(&pool, session, out, a, err);
    mf_pool_free(&pool);
    return status;
}

static mf_status diagonalise(mf_blocks *session, mf_block square, double *values, bool with_vectors,
                             mf_error *err)
{
    (void)session;
    mf_pool pool = {0};
    int64_t n = square.columns;
    double *wide = widen(&pool, square), *vectors = with_vectors ? MF_NEW(&pool, double, n *n) : NULL;
    mf_status status = mf_pool_check(&pool, err);
    if (status == MF_OK) status = mf_gram_eigenvectors(vectors, values, wide, square.columns, err);
    for (int64_t i = 0; status == MF_OK && vectors && i < n * n; i++)
        square.at[i % n * square.stride + i / n] = (float)vectors[i];
    mf_pool_free(&pool);
    return status;
}

static mf_status softmax(mf_blocks *session, const mf_block push[2], const mf_softmax_job *job, mf_error *err)
{
    return session->softmax.softmax(push, job, session->scratch, err);
}

static mf_status pairwise(mf_blocks *session, const mf_block gradients[2], const mf_pairwise_job *job,
                          mf_sparse *const entries[2], mf_error *err)
{
    const mf_sparse_rows *rows[] = {&entries[0]->rows, entries[1] ? &entries[1]->rows : NULL};
    return session->pairwise.gradients(gradients, job, rows, err);
}

static mf_status adam(mf_blocks *session, const mf_adam_step *step, mf_error *err)
{
    (void)err;
    session->softmax.adam(step);
    return MF_OK;
}

static mf_status wait_for_nothing(mf_blocks *session, mf_error *err)
{
    (void)session, (void)err;
    return MF_OK;
}

const mf_block_operations mf_cpu_blocks = {begin,           end,        make,          make,
                                           write_block,     read_block, make_sparse,   sparse_product,
                                           sparse_product,  product,    cross_product, orthonormalise,
                                           diagonalise,     softmax,    pairwise,      adam,
                                           wait_for_nothing};
