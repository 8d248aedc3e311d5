/* A thread takes a patch of the output and goes through the whole depth, a slice at a time, so every sum is
 * taken in one order. Both operands' slices are packed, so a register tile reads them straight through. */
#include "kernels/cpu/blocks/products.h"

#include <omp.h>
#include <string.h>

#include "base/numbers.h"

/* The tile fills three quarters of the vector registers. */
enum { TILE_ROWS = MF_LANES == 16 ? 12 : 6, VECTORS = 2, TILE_COLUMNS = VECTORS * MF_LANES };
enum { PATCH = 192, SLICE = 256 };

_Static_assert(2 * PATCH * SLICE <= MF_PRODUCT_SCRATCH, "the scratch holds a slice of each operand");

typedef struct {
    int64_t row, depth;
    int32_t column;
    int n_rows, n_columns, n_deep; /* n_columns includes the padding */
} patch;

static void pack_left(float *to, mf_left_operand a, const patch *p)
{
    for (int first = 0; first < p->n_rows; first += TILE_ROWS, to += TILE_ROWS * SLICE) {
        const float *from = a.at + (p->row + first) * a.down + p->depth * a.across;
        if (first + TILE_ROWS > p->n_rows) {
            for (int k = 0; k < p->n_deep; k++)
                for (int i = 0; i < TILE_ROWS; i++)
                    to[k * TILE_ROWS + i] = first + i < p->n_rows ? from[i * a.down + k * a.across] : 0;
        } else if (a.down == 1) {
            for (int k = 0; k < p->n_deep; k++)
                memcpy(to + k * TILE_ROWS, from + k * a.across, TILE_ROWS * sizeof *to);
        } else {
            for (int k = 0; k < p->n_deep; k++)
#pragma GCC unroll 12
                for (int i = 0; i < TILE_ROWS; i++) to[k * TILE_ROWS + i] = from[i * a.down + k];
        }
    }
}

static void pack_right(mf_vector *to, mf_block b, const patch *p)
{
    int n_vectors = p->n_columns / MF_LANES;
    for (int k = 0; k < p->n_deep; k++) {
        const mf_vector *from = (const mf_vector *)(b.at + (p->depth + k) * b.stride + p->column);
        for (int v = 0; v < mf_round_up(n_vectors, VECTORS); v++)
            to[(v / VECTORS * SLICE + k) * VECTORS + v % VECTORS] = v < n_vectors ? from[v] : (mf_vector){0};
    }
}

/* out = kept * out + sign * left right, for the rows and vectors of a tile that exist. */
static inline void multiply_tile(float *out, int64_t stride, int n_rows, int n_vectors, const float *left,
                                 const mf_vector *right, int n_deep, bool keeps, float sign)
{
    mf_vector tile[TILE_ROWS][VECTORS] = {0};
#pragma GCC unroll 4
    for (int k = 0; k < n_deep; k++)
        for (int i = 0; i < TILE_ROWS; i++)
            for (int v = 0; v < VECTORS; v++) tile[i][v] += left[k * TILE_ROWS + i] * right[k * VECTORS + v];
#pragma GCC unroll 12
    for (int i = 0; i < TILE_ROWS; i++) {
        for (int v = 0; v < VECTORS; v++) {
            if (i >= n_rows || v >= n_vectors) continue;
            mf_vector *to = (mf_vector *)(out + i * stride) + v;
            if (keeps) tile[i][v] = *to + sign * tile[i][v];
            *to = tile[i][v];
        }
    }
}

static void multiply_patch(mf_block out, mf_left_operand a, mf_block b, mf_product_kind kind, patch p,
                           float *scratch)
{
    float *left = scratch, *right = scratch + PATCH * SLICE;
    int64_t depth = kind == MF_PRODUCT_BY_TRIANGLE ? mf_min(b.rows, p.column + p.n_columns) : b.rows;
    bool subtracts = kind == MF_PRODUCT_SUBTRACTED;
    for (p.depth = 0; p.depth < depth; p.depth += SLICE) {
        p.n_deep = (int)mf_min(SLICE, depth - p.depth);
        pack_left(left, a, &p);
        pack_right((mf_vector *)right, b, &p);
        for (int j = 0; j < p.n_columns; j += TILE_COLUMNS)
            for (int i = 0; i < p.n_rows; i += TILE_ROWS)
                multiply_tile(out.at + (p.row + i) * out.stride + p.column + j, out.stride, p.n_rows - i,
                              (p.n_columns - j) / MF_LANES, left + i * SLICE,
                              (const mf_vector *)(right + j * SLICE), p.n_deep,
                              subtracts || kind == MF_PRODUCT_ADDED || p.depth > 0, subtracts ? -1 : 1);
    }
}

static void dense(mf_block out, mf_left_operand a, mf_block b, mf_product_kind kind, float *scratch)
{
    int32_t width = (int32_t)mf_round_up(out.columns, MF_BLOCK_ALIGNMENT);
    /* A small output is cut finer, so that every thread has some. That changes no sum. */
    int64_t across = mf_ceil_div(width, PATCH), wanted = mf_ceil_div(omp_get_max_threads(), across);
    int64_t height = mf_min(PATCH, mf_round_up(mf_ceil_div(out.rows, wanted), TILE_ROWS));
#pragma omp parallel for schedule(dynamic) if (out.rows * width * b.rows > 1 << 20)
    for (int64_t at = 0; at < mf_ceil_div(out.rows, height) * across; at++) {
        patch p = {at / across * height, .column = (int32_t)(at % across * PATCH)};
        p.n_rows = (int)mf_min(height, out.rows - p.row);
        p.n_columns = (int)mf_min(PATCH, width - p.column);
        if (kind != MF_PRODUCT_UPPER_HALF || p.row < p.column + p.n_columns)
            multiply_patch(out, a, b, kind, p, scratch + (size_t)omp_get_thread_num() * MF_PRODUCT_SCRATCH);
    }
}

enum { AHEAD = 8, PIECE = 512 };

/* Sums COUNT vectors of b's rows over some entries. Long rows go piece by piece, which keeps fp32's error
 * small. */
static inline __attribute__((always_inline)) void gather(mf_vector *out, const mf_sparse_rows *a, int32_t row,
                                                         const float *b, int64_t stride, const int count)
{
    int64_t last = a->indptr[a->rows] - 1;
    for (int v = 0; v < count; v++) out[v] = (mf_vector){0};
    for (int64_t first = a->indptr[row]; first < a->indptr[row + 1]; first += PIECE) {
        mf_vector sums[8] = {0};
        for (int64_t j = first, end = mf_min(first + PIECE, a->indptr[row + 1]); j < end; j++) {
            const mf_vector *from = (const mf_vector *)(b + a->indices[j] * stride);
            const float *later = b + a->indices[mf_min(j + AHEAD, last)] * stride;
            for (int f = 0; f < count * MF_LANES; f += MF_BLOCK_ALIGNMENT) __builtin_prefetch(later + f);
            float value = a->values ? a->values[j] : 1;
            for (int v = 0; v < count; v++) sums[v] += value * from[v];
        }
        for (int v = 0; v < count; v++) out[v] += sums[v];
    }
}

/* A band of columns at a time, so that more of b's rows stay in the cache. */
static void sparse(mf_block out, const mf_sparse_rows *a, mf_block b)
{
    enum { WIDE = 8 * MF_LANES, NARROW = MF_BLOCK_ALIGNMENT };
    int32_t width = (int32_t)mf_round_up(out.columns, MF_BLOCK_ALIGNMENT);
    for (int32_t first = 0; first < width; first += WIDE) {
#pragma omp parallel for schedule(dynamic, 64) if (a->indptr[a->rows] > 1 << 12)
        for (int32_t row = 0; row < a->rows; row++) {
            float *to = out.at + (int64_t)row * out.stride;
            if (first + WIDE <= width) {
                gather((mf_vector *)(to + first), a, row, b.at + first, b.stride, WIDE / MF_LANES);
                continue;
            }
            for (int32_t f = first; f < width; f += NARROW)
                gather((mf_vector *)(to + f), a, row, b.at + f, b.stride, NARROW / MF_LANES);
        }
    }
}

const mf_product_kernels MF_SIMD(mf_products) = {dense, sparse};
