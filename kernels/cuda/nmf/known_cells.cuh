/* HALS where each row has its own known cells, and so its own Y'Y. */
#pragma once

#include <cuda_bf16.h>

#include "kernels/cuda/nmf/matrix.cuh"
#include "kernels/cuda/runtime/instructions.cuh"

namespace mf::nmf
{

template <class T> struct KnownCells {
    T *x;
    const T *y, *values;
    const int64_t *indptr;
    const int32_t *indices;
    int rank, width;
    T l1, l2;
};

constexpr int ROW_WARPS = 4;

/* What minimising over four components in turn needs to know of a row's entries. */
template <class T> struct FourTerms {
    T slopes[4], products[4][4]; /* only the lower triangle */

    template <class Visit> __device__ void for_terms(Visit visit)
    {
#pragma unroll
        for (int a = 0; a < 4; a++) {
            visit(slopes[a], 5 * a + 4);
#pragma unroll
            for (int b = 0; b <= a; b++) visit(products[a][b], 5 * a + b);
        }
    }

    __device__ void add(T error, Four<T> y)
    {
        for_terms([&](T &term, int at) { term += y.at[at / 5] * (at % 5 == 4 ? error : y.at[at % 5 % 4]); });
    }

    __device__ void sum_over_block(T (&warps)[ROW_WARPS][20])
    {
        for_terms([&](T &term, int at) {
            term = warp_sum(term);
            if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32][at] = term;
        });
        __syncthreads();
        for_terms([&](T &term, int at) {
            term = 0;
            for (int w = 0; w < ROW_WARPS; w++) term += warps[w][at];
        });
    }

    /* Returns the moves. */
    __device__ Four<T> minimise(Four<T> &x, T l1, T l2) const
    {
        Four<T> moves;
#pragma unroll
        for (int a = 0; a < 4; a++) {
            T old = x.at[a], slope = slopes[a] + l1 + l2 * old, curvature = products[a][a] + l2;
#pragma unroll
            for (int b = 0; b < a; b++) slope += products[a][b] * moves.at[b];
            if (curvature > 0) x.at[a] = max(old - slope / curvature, T(0));
            moves.at[a] = x.at[a] - old;
        }
        return moves;
    }
};

/* hals_on_entries: tracks the known cells in v, and so takes any rank and precision.
 *
 * Work     A block of ROW_WARPS warps for each row. A thread keeps the same entries throughout, and a pass
 *          over them serves four components.
 * Needs    v = x . y on entry.
 * Limit    The gathers from y.
 */
template <class T> __global__ void hals_on_entries(KnownCells<T> a, T *__restrict__ v)
{
    __shared__ T warps[ROW_WARPS][20];
    int64_t begin = a.indptr[blockIdx.x] + threadIdx.x, end = a.indptr[blockIdx.x + 1];
    auto *mine = reinterpret_cast<Four<T> *>(a.x + int64_t(blockIdx.x) * a.width);
    Four<T> moves = {};
    for (int step = 0, last = 0, fours = (a.rank + 3) / 4; step < MF_HALS_SWEEPS * fours; step++) {
        int at = step % fours;
        Four<T> factors = mine[at];
        FourTerms<T> terms = {};
#pragma unroll 4
        for (int64_t j = begin; j < end; j += 32 * ROW_WARPS) {
            auto *other = reinterpret_cast<const Four<T> *>(a.y + int64_t(a.indices[j]) * a.width);
            Four<T> moved = other[last];
            T cell = v[j];
            for (int i = 0; i < 4; i++) cell += moves.at[i] * moved.at[i];
            terms.add(cell - a.values[j], other[at]);
            v[j] = cell;
        }
        terms.sum_over_block(warps);
        moves = terms.minimise(factors, a.l1, a.l2), last = at;
        if (threadIdx.x == 0) mine[at] = factors;
        __syncthreads();
    }
}

constexpr int WIDEST_GRAM = 64;
constexpr int CHAIN = 2048; /* entries; tensor cores truncate their sums, so no chain of them is longer */

/* A warp's sums of y y' and of value y. Lane 4 g + q loads four neighbouring components of every fourth entry
 * from q on, which serve as both operands of a product. So place 8 i + g of a sum is component 32 (i / 4) + 4
 * g + i % 4. */
template <int WIDTH> struct RowGram {
    static constexpr int TILES = WIDTH / 8, PITCH = WIDTH + 8;
    using Shared = float[WIDTH + 1][PITCH]; /* the last row has the sum of value y */

    float products[TILES / 2][TILES][4] = {}; /* only from the diagonal on */
    float pulls[TILES] = {};

    using Operand = uint32_t[2][TILES];

    static __device__ uint32_t pack(float first, float second)
    {
        __nv_bfloat162_raw pair = __floats2bfloat162_rn(first, second);
        return pair.x | uint32_t(pair.y) << 16;
    }

    __device__ void add_sixteen(const float (&y)[4][TILES], const float (&values)[4])
    {
        Operand high, low;
#pragma unroll
        for (int e = 0; e < 4; e += 2) {
#pragma unroll
            for (int i = 0; i < TILES; i++) {
                uint32_t pair = high[e / 2][i] = pack(y[e][i], y[e + 1][i]);
                low[e / 2][i] = pack(y[e][i] - __uint_as_float(pair << 16),
                                     y[e + 1][i] - __uint_as_float(pair & 0xffff0000));
                pulls[i] = fmaf(values[e], y[e][i], fmaf(values[e + 1], y[e + 1][i], pulls[i]));
            }
        }
        multiply(low, high);
        multiply(high, low);
        multiply(high, high);
    }

    __device__ void multiply(const Operand &a, const Operand &b)
    {
#pragma unroll
        for (int m = 0; m < TILES; m += 2)
#pragma unroll
            for (int n = m; n < TILES; n++)
                multiply_add_bf16(products[m / 2][n], {a[0][m], a[0][m + 1], a[1][m], a[1][m + 1]},
                                  {b[0][n], b[1][n]});
    }

    __device__ void add_entries(const KnownCells<float> &job, int64_t first, int64_t end)
    {
        auto index_at = [&](int64_t j) { return j < end ? job.indices[j] : -1; };
        for (int32_t next = index_at(first + lane_id()); first < end; first += WARP) {
            int32_t own = next;
            float value = own < 0 ? 0 : job.values[first + lane_id()], y[2][4][TILES], values[2][4];
            next = index_at(first + WARP + lane_id());
#pragma unroll
            for (int e = 0; e < 8; e++) {
                int64_t other = __shfl_sync(ALL_LANES, own, 4 * e + lane_id() % 4);
                auto *row = reinterpret_cast<const float4 *>(job.y + other * WIDTH) + lane_id() / 4;
#pragma unroll
                for (int i = 0; i < TILES; i += 4) {
                    float4 four = other < 0 ? float4{} : __ldg(row + 2 * i);
                    memcpy(&y[e / 4][e % 4][i], &four, sizeof four);
                }
            }
#pragma unroll
            for (int e = 0; e < 8; e++)
                values[e / 4][e % 4] = __shfl_sync(ALL_LANES, value, 4 * e + lane_id() % 4);
            add_sixteen(y[0], values[0]);
            if (first + 16 < end) add_sixteen(y[1], values[1]);
        }
    }

    __device__ void put(Shared &to, bool adds) const
    {
        int g = lane_id() / 4, q = lane_id() % 4;
        auto set = [=](float &cell, float sum) { cell = adds ? cell + sum : sum; };
#pragma unroll
        for (int i = 0; i < TILES; i++) {
            float pull = warp_sum<4>(pulls[i]);
            if (q == 0) set(to[WIDTH][8 * i + g], pull);
#pragma unroll
            for (int n = i; n < TILES; n++) {
#pragma unroll
                for (int odd = 0; odd < 2; odd++) {
                    float sum = products[i / 2][n][i % 2 * 2 + odd];
                    set(to[8 * i + g][8 * n + 2 * q + odd], sum);
                    if (n > i) set(to[8 * n + 2 * q + odd][8 * i + g], sum);
                }
            }
        }
    }

    /* By one warp, whose lane l has the places l and l + 32. */
    static __device__ void sweep(float *row, const Shared &gram, const KnownCells<float> &job)
    {
        constexpr int SLOTS = WIDTH / WARP;
        int lane = lane_id();
        float x[SLOTS], slopes[SLOTS], steps[SLOTS];
        row += lane % 8 * 4 + lane / 8;
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++) {
            float curvature = gram[slot * WARP + lane][slot * WARP + lane] + job.l2;
            x[slot] = row[slot * WARP];
            slopes[slot] = job.l1 - gram[WIDTH][slot * WARP + lane];
            steps[slot] = curvature > 1e-37f ? 1 / curvature : 0;
        }
        /* The first pass only adds the start's part to the slopes. */
        for (int pass = 0; pass <= MF_HALS_SWEEPS; pass++) {
#pragma unroll
            for (int slot = 0; slot < SLOTS; slot++) {
#pragma unroll 4
                for (int f = 0; f < min(WARP, job.rank - slot * WARP); f++) {
                    int owner = f % 4 * 8 + f / 4;
                    float move =
                        pass ? fmaxf(-steps[slot] * (slopes[slot] + job.l2 * x[slot]), -x[slot]) : x[slot];
                    if (pass && lane == owner) x[slot] += move;
                    move = __shfl_sync(ALL_LANES, move, owner);
#pragma unroll
                    for (int to = 0; to < SLOTS; to++)
                        slopes[to] += move * gram[slot * WARP + owner][to * WARP + lane];
                }
            }
        }
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++) row[slot * WARP] = x[slot];
    }
};

/* hals_on_grams: forms each row's Y'Y on the tensor cores, and sweeps over that.
 *
 * Work     A block for each of `rows`. Its warps take equal stretches of the entries.
 * Needs    sm_80.
 * Numbers  Each operand is split into two of bf16, which together keep 17 bits and fp32's range.
 * Limit    The tensor cores, and the gathers from y.
 * Checked  by tests/conformance/nmf.c.
 */
template <int WIDTH, int WARPS>
__global__ void __launch_bounds__(WARPS *WARP) hals_on_grams(KnownCells<float> job, const int32_t *rows)
{
    __shared__ typename RowGram<WIDTH>::Shared gram;
    int64_t row = rows[blockIdx.x], begin = job.indptr[row], end = job.indptr[row + 1], first = begin;
    int warp = threadIdx.x / WARP;
    do {
        int each = int(mf_min(mf_round_up(mf_ceil_div(end - first, WARPS), 16), CHAIN));
        RowGram<WIDTH> sums;
        sums.add_entries(job, first + warp * each, mf_min(first + (warp + 1) * each, end));
#pragma unroll 1
        for (int turn = 0; turn < WARPS; turn++) {
            if (turn == warp) sums.put(gram, WARPS > 1 && (turn > 0 || first > begin));
            __syncthreads();
        }
        first += WARPS * each;
    } while (first < end);
    if (warp == 0) RowGram<WIDTH>::sweep(job.x + row * WIDTH, gram, job);
}

/* `rows` go from the longest down, and the first n_long have more than CHAIN entries. */
template <int WIDTH>
void launch_grams(const KnownCells<float> &job, const int32_t *rows, int32_t n_long, int32_t n_rows)
{
    constexpr int WARPS = 4;
    if (n_long) hals_on_grams<WIDTH, WARPS><<<n_long, WARPS * WARP>>>(job, rows);
    if (n_rows > n_long) hals_on_grams<WIDTH, 1><<<n_rows - n_long, WARP>>>(job, rows + n_long);
    check_launch();
}

} // namespace mf::nmf
