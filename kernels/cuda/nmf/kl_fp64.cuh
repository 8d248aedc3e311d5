/* kl_numerator: a piece of (A / X Y') Y in fp64, on the tensor cores.
 *
 * Work     A block takes 64 rows through a stretch of the columns, 32 at a time; a warp takes 16 of the
 *          rows. A product's result is the next one's operand, so a tile of V never leaves the registers.
 *          The order of the summed axis is free in both, and is chosen so that shared memory is read
 *          without conflicts.
 * Needs    sm_90.
 * Limit    The fp64 tensor cores.
 * Checked  by tests/conformance/nmf.c.
 */
#pragma once

#include <cuda_pipeline.h>

#include "kernels/cuda/nmf/matrix.cuh"
#include "kernels/cuda/runtime/instructions.cuh"

namespace mf::nmf
{

constexpr int KL_THREADS = 128, KL_ROWS = KL_THREADS / 2, KL_STAGE = 32, WIDEST_KL = 64;

struct KlJob {
    const double *cells, *x, *y; /* cell (i, j) is at i * down + j * across */
    int64_t rows, columns, down, across;
    double floor;
    double *pieces; /* [rows][gridDim.y][width] */
};

template <int WIDTH> struct KlWarp {
    static constexpr int GROUPS = WIDTH / 16, TILES = KL_STAGE / 8, PITCH = WIDTH / 2 + 1;
    using Stage = double2[KL_STAGE][PITCH];

    int g = lane_id() / 4, q = lane_id() % 4;
    int64_t top = int64_t(blockIdx.x) * KL_ROWS + threadIdx.x / WARP * 16 + g;
    double2 x[2][2 * GROUPS];        /* of rows g and g + 8: components 4 q to 4 q + 3 of every 16 */
    double sums[2 * GROUPS][4] = {}; /* the even and the odd components of every 16 */

    __device__ explicit KlWarp(const KlJob &job)
    {
#pragma unroll
        for (int i = 0; i < 4 * GROUPS; i++) {
            auto *row =
                reinterpret_cast<const double2 *>(job.x + mf_min(top + i % 2 * 8, job.rows - 1) * WIDTH);
            x[i % 2][i / 2] = row[i / 4 * 8 + 2 * q + i / 2 % 2];
        }
    }

    __device__ void add_stage(const KlJob &job, const Stage &y, int64_t first)
    {
        double a[TILES][4], v[TILES][4] = {};
        int n_left = int(job.columns - first) - 2 * q;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const double *own =
                job.cells + mf_min(top + 8 * half, job.rows - 1) * job.down + (first + 2 * q) * job.across;
#pragma unroll
            for (int i = 0; i < 2 * TILES; i++) {
                int column = i / 2 * 8 + i % 2;
                a[i / 2][2 * half + i % 2] = column < n_left ? __ldcs(own + column * job.across) : 0;
            }
        }
#pragma unroll
        for (int k = 0; k < 2 * GROUPS; k++)
#pragma unroll
            for (int n = 0; n < TILES; n++)
                multiply_add_fp64(v[n], {x[0][k].x, x[1][k].x, x[0][k].y, x[1][k].y},
                                  y[8 * n + g][k / 2 * 8 + 2 * q + k % 2]);
#pragma unroll
        for (int n = 0; n < TILES; n++) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                v[n][i] = a[n][i] * inverse(v[n][i] < job.floor ? job.floor : v[n][i]);
#pragma unroll
            for (int k = 0; k < GROUPS; k++) {
                double2 even = y[8 * n + 2 * q][8 * k + g], odd = y[8 * n + 2 * q + 1][8 * k + g];
                multiply_add_fp64(sums[2 * k], {v[n][0], v[n][2], v[n][1], v[n][3]}, {even.x, odd.x});
                multiply_add_fp64(sums[2 * k + 1], {v[n][0], v[n][2], v[n][1], v[n][3]}, {even.y, odd.y});
            }
        }
    }

    __device__ void write(const KlJob &job) const
    {
#pragma unroll
        for (int i = 0; i < 4 * GROUPS; i++) {
            int64_t row = top + i / 2 % 2 * 8;
            auto *out = reinterpret_cast<double2 *>(job.pieces + (row * gridDim.y + blockIdx.y) * WIDTH);
            if (row < job.rows)
                out[i / 4 * 8 + 2 * q + i % 2] = {sums[i / 4 * 2][i % 4], sums[i / 4 * 2 + 1][i % 4]};
        }
    }
};

template <int WIDTH> __global__ void __launch_bounds__(KL_THREADS, 2) kl_numerator(KlJob job)
{
    constexpr int PAIRS = WIDTH / 2, EACH = KL_STAGE * PAIRS / KL_THREADS;
    __shared__ typename KlWarp<WIDTH>::Stage y[2];
    KlWarp<WIDTH> warp(job);
    int64_t n_stages = mf_ceil_div(job.columns, KL_STAGE), stage = n_stages * blockIdx.y / gridDim.y,
            end = n_stages * (blockIdx.y + 1) / gridDim.y;
    auto fetch = [&](int64_t wanted) {
#pragma unroll
        for (int i = 0; i < EACH; i++) {
            int place = i * KL_THREADS + threadIdx.x;
            int64_t column = mf_min(wanted * KL_STAGE + place / PAIRS, job.columns - 1);
            __pipeline_memcpy_async(&y[wanted % 2][place / PAIRS][place % PAIRS],
                                    job.y + column * WIDTH + place % PAIRS * 2, sizeof(double2));
        }
        __pipeline_commit();
    };
    for (fetch(stage); stage < end; stage++) {
        __pipeline_wait_prior(0);
        __syncthreads();
        if (stage + 1 < end) fetch(stage + 1);
        warp.add_stage(job, y[stage % 2], stage * KL_STAGE);
    }
    warp.write(job);
}

/* `pieces` grows as needed. */
inline Pieces<double> find_kl_numerator(const mf_device *dev, Buffer<double> &pieces, KlJob job, int width)
{
    int64_t blocks = mf_ceil_div(job.rows, KL_ROWS),
            n_pieces = mf_min(mf_ceil_div(32 * dev->multiprocessors, blocks),
                              mf_ceil_div(job.columns, 8 * KL_STAGE));
    if (pieces.size() < size_t(job.rows * n_pieces * width))
        pieces = Buffer<double>(job.rows * n_pieces * width);
    job.pieces = pieces.get();
    auto *kernel = width == 32 ? kl_numerator<32> : kl_numerator<WIDEST_KL>;
    kernel<<<dim3(unsigned(blocks), unsigned(n_pieces)), KL_THREADS>>>(job);
    check_launch();
    return {job.pieces, n_pieces};
}

} // namespace mf::nmf
