/* nearest: the largest entries of each row of N'N.
 *
 * Work     A block takes one item after another. Each warp takes one of the item's users at a time, and
 *          adds that user's entries into the block's own array of sums. Whoever finds a sum at zero lists
 *          its item, so only the items that were touched are ever read. A radix selection on their keys, a
 *          byte at a time, finds the bar.
 * Limit    The atomic additions in L2.
 * Checked  by tests/conformance/neighbours.c.
 */
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/runtime/sparse_rows.cuh"
#include "kernels/cuda/runtime/warp.cuh"

namespace mf
{
namespace
{

constexpr int THREADS = 512, BINS = 256;
using Key = unsigned long long; /* a score above its item's complement; 0 is none */

__device__ void sum_row(Key *sums, Key *touched, unsigned &n_touched, const mf_neighbours_job &job, int item)
{
    for (int64_t entry = job.by_item.indptr[item] + threadIdx.x / WARP; entry < job.by_item.indptr[item + 1];
         entry += THREADS / WARP) {
        mf_loan loan = mf_loan_of(&job, entry);
#pragma unroll 2
        for (int i = lane_id(); i < loan.count; i += WARP) {
            int64_t j = mf_loan_entry(&loan, i);
            int other = job.by_user.indices[j];
            if (other != item && atomicAdd(sums + other, mf_loan_term(&loan, job.by_user.values[j])) == 0)
                touched[atomicAdd(&n_touched, 1)] = other;
        }
    }
}

/* The `wanted`-th largest of at least that many different keys, or a bar just as good. */
__device__ Key find_bar(const Key *keys, unsigned count, unsigned wanted)
{
    __shared__ unsigned bins[BINS], left;
    __shared__ Key bar;
    if (threadIdx.x == 0) bar = 0, left = wanted;
    for (int shift = 56; shift >= 0; shift -= 8) {
        if (threadIdx.x < BINS) bins[threadIdx.x] = 0;
        __syncthreads();
        if (left == 0) break;
        for (unsigned i = threadIdx.x; i < count; i += THREADS)
            if ((keys[i] ^ bar) >> shift < BINS) atomicAdd(&bins[keys[i] >> shift & (BINS - 1)], 1);
        __syncthreads();
        if (threadIdx.x == 0) {
            unsigned bin = BINS - 1;
            for (; bins[bin] < left; bin--) left -= bins[bin];
            if (bins[bin] == left) left = 0;
            bar |= Key(bin) << shift;
        }
        __syncthreads();
    }
    return bar;
}

__global__ void __launch_bounds__(THREADS)
    nearest(mf_pick *picks, mf_neighbours_job job, Key *scratch, int *next_item)
{
    __shared__ int item;
    __shared__ unsigned n_touched, n_picked;
    Key *sums = scratch + size_t(2) * blockIdx.x * job.by_item.rows, *keys = sums + job.by_item.rows;
    while (true) {
        __syncthreads();
        if (threadIdx.x == 0) item = atomicAdd(next_item, 1), n_touched = n_picked = 0;
        __syncthreads();
        if (item >= job.by_item.rows) return;
        sum_row(sums, keys, n_touched, job, item);
        __syncthreads();
        for (unsigned i = threadIdx.x; i < n_touched; i += THREADS) {
            unsigned other = unsigned(keys[i]);
            keys[i] = Key(__float_as_uint(mf_neighbour_score(&job, other, atomicExch(sums + other, 0))))
                          << 32 |
                      ~other;
        }
        Key bar = n_touched > unsigned(job.count) ? find_bar(keys, n_touched, job.count) : 0;
        mf_pick *row = picks + size_t(item) * job.count;
        for (unsigned i = threadIdx.x; i < n_touched; i += THREADS)
            if (keys[i] >= bar)
                row[atomicAdd(&n_picked, 1)] = {int32_t(~unsigned(keys[i])),
                                                __uint_as_float(unsigned(keys[i] >> 32))};
        for (unsigned i = n_touched + threadIdx.x; i < unsigned(job.count); i += THREADS) row[i] = {-1, 0};
    }
}

} // namespace

mf_status neighbours(mf_device *dev, mf_pick *picks, const mf_neighbours_job *host, mf_error *err)
{
    return guarded(err, [&] {
        size_t n_items = host->by_item.rows;
        SparseRows by_user(dev, host->by_user), by_item(dev, host->by_item);
        Buffer<float> scales(dev, host->item_scales, n_items);
        Buffer<mf_pick> found(n_items * host->count);
        int64_t blocks = mf_clamp(room() / 2 / (2 * n_items * sizeof(Key)), 1, 3 * dev->multiprocessors);
        Buffer<Key> scratch(2 * n_items * blocks, Home::gpu);
        Buffer<int> next_item(1, Home::gpu);
        scratch.zero();
        next_item.zero();
        mf_neighbours_job job{by_user.get(), by_item.get(), scales.get(), host->count, host->longest};
        nearest<<<unsigned(blocks), THREADS>>>(found.get(), job, scratch.get(), next_item.get());
        check_launch();
        found.copy_to(dev, picks);
    });
}

} // namespace mf
