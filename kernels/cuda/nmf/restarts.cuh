/* hals_side_by_side: HALS for several restarts whose factors stand side by side.
 *
 * Work     A thread for each row and restart (blockIdx.x % count), which holds that row in its registers. It
 *          reads only the restart's own square of Y'Y.
 * Numbers  fp32, and fp64 for the objectives, of which each warp leaves its own.
 * Checked  by tests/conformance/nmf.c.
 */
#pragma once

#include "kernels/cuda/nmf/rows.cuh"

namespace mf::nmf
{

constexpr int RESTART_THREADS = 128;

template <int MOST> struct RestartRow {
    using Values = float[MOST];
    const float (&gram)[MOST][MOST]; /* with the L2 penalty on its diagonal, and zeros beyond the rank */
    Values x, pulls;                 /* the second is N less the L1 penalty */

    __device__ float product(int f, const Values &with) const
    {
        float sum = 0;
        asm volatile("" ::: "memory"); /* or the compiler would try to keep all of Y'Y in registers */
#pragma unroll
        for (int other = 0; other < MOST; other++) sum += gram[f][other] * with[other];
        return sum;
    }

    __device__ void sweep()
    {
#pragma unroll
        for (int f = 0; f < MOST; f++)
            if (gram[f][f] > 1e-37f) x[f] = fmaxf(x[f] + (pulls[f] - product(f, x)) / gram[f][f], 0);
    }

    /* Of the objective, from one point to another. A quadratic changes by the step times its gradient
     * halfway. */
    __device__ float change(const Values &from, const Values &to) const
    {
        Values halfway;
        float sum = 0;
#pragma unroll
        for (int f = 0; f < MOST; f++) halfway[f] = (from[f] + to[f]) / 2;
#pragma unroll
        for (int f = 0; f < MOST; f++) sum += (product(f, halfway) - pulls[f]) * (to[f] - from[f]);
        return sum;
    }

    __device__ void update(float momentum)
    {
        Values start, far;
#pragma unroll
        for (int f = 0; f < MOST; f++) start[f] = x[f];
#pragma unroll 1
        for (int i = 0; i < MF_HALS_SWEEPS; i++) sweep();
#pragma unroll
        for (int f = 0; f < MOST; f++) far[f] = fmaxf(x[f] + momentum * (x[f] - start[f]), 0);
        bool goes_on = change(start, far) <= 0;
#pragma unroll
        for (int f = 0; f < MOST; f++) x[f] = goes_on ? far[f] : x[f];
    }
};

template <int MOST>
__global__ void __launch_bounds__(RESTART_THREADS)
    hals_side_by_side(RowWork<float> work, mf_nmf_restarts restarts, bool holds_out, double *objectives)
{
    __shared__ __align__(16) float gram[MOST][MOST];
    int restart = blockIdx.x % restarts.count, rank = restarts.rank, first = restart * rank;
    int64_t row = int64_t(blockIdx.x / restarts.count) * RESTART_THREADS + threadIdx.x;
    for (int i = threadIdx.x / MOST, j = threadIdx.x % MOST; i < MOST; i += RESTART_THREADS / MOST)
        gram[i][j] =
            max(i, j) < rank ? work.gram[(first + i) * work.width + first + j] + (i == j) * work.l2 : 0;
    __syncthreads();
    bool takes_part = row < work.rows && !(holds_out && mf_nmf_is_held(&restarts, restart, row));
    RestartRow<MOST> own{gram, {}, {}};
#pragma unroll
    for (int f = 0; f < MOST; f++) {
        if (f >= rank || !takes_part) break;
        own.x[f] = work.x[row * work.width + first + f];
        own.pulls[f] = work.n.sum(row, first + f, work.width) - work.l1;
    }
    own.update(work.momentum);
#pragma unroll
    for (int f = 0; f < MOST; f++)
        if (f < rank && row < work.rows) work.x[row * work.width + first + f] = own.x[f];
    if (!objectives) return;
    double objective = own.change({}, own.x);
    if (row < rank) { /* the fixed side's penalty, from its moments */
        int f = first + int(row);
        objective +=
            work.l1 * work.gram[work.width * work.width + f] + work.l2 / 2 * work.gram[f * work.width + f];
    }
    objective = warp_sum(objective);
    if (lane_id() == 0) objectives[row / WARP * restarts.count + restart] = objective;
}

inline int64_t count_restart_warps(int64_t rows)
{
    return mf_round_up(rows, RESTART_THREADS) / WARP;
}

/* `objectives` may be null, and otherwise has room for each of the warps and restarts. */
inline void update_restart_rows(const RowWork<float> &work, const mf_nmf_restarts &restarts, bool holds_out,
                                double *objectives)
{
    auto *kernel = restarts.rank <= 8    ? hals_side_by_side<8>
                   : restarts.rank <= 16 ? hals_side_by_side<16>
                                         : hals_side_by_side<MF_NMF_MOST_RESTART_RANK>;
    kernel<<<unsigned(mf_ceil_div(work.rows, RESTART_THREADS) * restarts.count), RESTART_THREADS>>>(
        work, restarts, holds_out, objectives);
    check_launch();
}

} // namespace mf::nmf
