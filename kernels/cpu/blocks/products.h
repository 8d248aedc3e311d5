/* The products of blocks, for each instruction set. */
#ifndef MF_KERNELS_CPU_BLOCKS_PRODUCTS_H
#define MF_KERNELS_CPU_BLOCKS_PRODUCTS_H

#include "kernels/blocks.h"
#include "kernels/cpu/simd.h"

/* The left operand of a product, whose element (i, k) is at[i * down + k * across]. */
typedef struct {
    const float *at;
    int64_t down, across;
} mf_left_operand;

typedef enum {
    MF_PRODUCT_WHOLE,
    MF_PRODUCT_ADDED,      /* to what `out` holds */
    MF_PRODUCT_SUBTRACTED, /* from what `out` holds */
    MF_PRODUCT_UPPER_HALF, /* what lies below the diagonal of `out` may be left unset */
    MF_PRODUCT_BY_TRIANGLE /* the right operand is zero below its diagonal */
} mf_product_kind;

/* The floats of scratch memory that each thread needs. */
enum { MF_PRODUCT_SCRATCH = 256 * (192 + 192) };

/* Its memory is NULL if that fails. */
static inline mf_block mf_block_new(mf_pool *pool, int64_t rows, int32_t columns)
{
    int32_t stride = (int32_t)mf_round_up(columns, MF_BLOCK_ALIGNMENT);
    return (mf_block){mf_pool_alloc(pool, (size_t)rows, stride * sizeof(float)), rows, columns, stride};
}

typedef struct {
    /* out = a b, where `a` has as many columns as `b` has rows. */
    void (*dense)(mf_block out, mf_left_operand a, mf_block b, mf_product_kind kind, float *scratch);
    void (*sparse)(mf_block out, const mf_sparse_rows *a, mf_block b); /* no values stand for ones */
} mf_product_kernels;

MF_SIMD_DECLARE(const mf_product_kernels, mf_products);

#endif
