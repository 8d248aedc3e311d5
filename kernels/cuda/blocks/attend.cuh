/* attend: out[i] = the sum over j of 2^(scale a[i] . b[j] + offsets[j]) b[j], and totals[i] = the sum of
 * those powers. It has the shape of attention whose keys are its values. The products are bounded, so no
 * running maximum is needed.
 *
 * Work     A block takes 128 rows of `a`, 16 for each warp, through a stretch of the rows of `b` in their
 *          group, 96 at a time. There are as many stretches as it takes to fill the GPU evenly. The powers
 *          go from one product's sums to the next one's operands without leaving the registers. On Hopper,
 *          each four warps issue wgmma on tiles in a ring in shared memory, and raise their powers while
 *          the other four multiply. Other chips take their operands from L1.
 * Needs    rows packed by `packed_place`, and groups padded to GROUP_PADDING rows. A padding row of `b`
 *          has the offset -infinity.
 * Numbers  fp16 operands and fp32 sums, in a fixed order.
 * Limit    The tensor cores.
 * Checked  by tests/conformance/softmax.c.
 */
#pragma once

#include <cuda_fp16.h>

#include "kernels/cuda/runtime/device.cuh"
#include "kernels/cuda/runtime/instructions.cuh"
#include "kernels/cuda/runtime/warp.cuh"
#include "kernels/cuda/runtime/warpgroup.cuh"

namespace mf::blocks
{

constexpr int OWN_ROWS = 128, TILE = 96, GROUP_PADDING = 384, ATTEND_THREADS = 256;

/* Squares of 8 rows by 8 factors are contiguous, as the tensor cores read them, along either axis. */
__host__ __device__ inline int64_t packed_place(int64_t row, int f, int width)
{
    return row / 8 * 8 * width + f / 8 * 64 + row % 8 * 8 + f % 8;
}

struct Attend {
    const __half *a, *b;
    const float *offsets;
    int64_t a_rows, b_rows; /* of a group, padded */
    int a_blocks, b_tiles;  /* of a group, that have real rows */
    int32_t n_groups;
    float scale;
    float *out, *totals; /* for each stretch: [rows of a][width], and [rows of a] */
};

/* A warp's sums for 16 rows: [8 columns][the instruction's four]. */
using Products = float[TILE / 8][4];
using Sums = float[8][4];

/* A block's shared memory on Hopper. */
template <int WIDTH> struct Ring {
    static constexpr int STAGES = 768 / WIDTH;
    __half own[OWN_ROWS * WIDTH], tiles[STAGES][TILE * WIDTH];
    float offsets[STAGES][TILE];
    uint64_t arrivals[STAGES];
    unsigned readers[STAGES]; /* how many warps have been through each place */
};

/* The powers as the left operands of four steps. They also add to the lane's share of two rows' totals. */
__device__ inline void raise(uint4 (&powers)[TILE / 16], float (&totals)[2], const Products &products,
                             const float *offsets, float scale)
{
    constexpr float HIGHEST = 15.99f; /* within fp16 */
    uint32_t words[TILE / 8][2];
#pragma unroll
    for (int n = 0; n < TILE / 8; n++) {
        float2 offset = reinterpret_cast<const float2 *>(offsets + n * 8)[lane_id() % 4];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            float x = power_of_two(fminf(products[n][2 * half] * scale + offset.x, HIGHEST));
            float y = power_of_two(fminf(products[n][2 * half + 1] * scale + offset.y, HIGHEST));
            __half2_raw pair = __floats2half2_rn(x, y);
            totals[half] += x + y;
            words[n][half] = pair.x | uint32_t(pair.y) << 16;
        }
    }
#pragma unroll
    for (int k = 0; k < TILE / 16; k++)
        powers[k] = {words[2 * k][0], words[2 * k][1], words[2 * k + 1][0], words[2 * k + 1][1]};
}

template <int WIDTH> struct Attention {
    const __half *a, *b; /* the block's rows, and those of its stretch */
    const float *offsets;
    int64_t first_row;
    int n_tiles;
    Sums sums[WIDTH / 64] = {};
    float totals[2] = {};

    __device__ explicit Attention(const Attend &job)
    {
        int64_t group = blockIdx.x / job.a_blocks, first_tile = int64_t(job.b_tiles) * blockIdx.y / gridDim.y;
        int64_t other = group * job.b_rows + first_tile * TILE;
        n_tiles = int(int64_t(job.b_tiles) * (blockIdx.y + 1) / gridDim.y - first_tile);
        first_row = group * job.a_rows + blockIdx.x % job.a_blocks * OWN_ROWS;
        a = job.a + first_row * WIDTH;
        b = job.b + other * WIDTH;
        offsets = job.offsets + other;
    }

    __device__ static uint32_t square(const __half *rows, int64_t row, int f)
    {
        return __ldg(reinterpret_cast<const uint32_t *>(rows + packed_place(row, f, WIDTH)) + lane_id());
    }

    template <bool TURING> __device__ void run_by_warps(const Attend &job)
    {
        int own = threadIdx.x / WARP * 16;
        for (int64_t first = 0; first < int64_t(n_tiles) * TILE; first += TILE) {
            Products products = {};
            uint4 powers[TILE / 16];
#pragma unroll 2
            for (int f = 0; f < WIDTH; f += 16) {
                uint4 left = {square(a, own, f), square(a, own + 8, f), square(a, own, f + 8),
                              square(a, own + 8, f + 8)};
#pragma unroll
                for (int n = 0; n < TILE / 8; n++)
                    multiply_add_16<TURING>(products[n], left,
                                            {square(b, first + n * 8, f), square(b, first + n * 8, f + 8)});
            }
            raise(powers, totals, products, offsets + first, job.scale);
#pragma unroll
            for (int f = 0; f < WIDTH; f += 8)
#pragma unroll
                for (int k = 0; k < TILE / 16; k++)
                    multiply_add_16<TURING>(sums[f / 64][f % 64 / 8], powers[k],
                                            {transposed(square(b, first + k * 16, f)),
                                             transposed(square(b, first + k * 16 + 8, f))});
        }
    }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    static constexpr int STAGES = Ring<WIDTH>::STAGES;
    static constexpr uint32_t SQUARE_BYTES = 128, BAND_BYTES = WIDTH * 16;

    __device__ static Arrivals &arrivals_of(Ring<WIDTH> &ring, int tile)
    {
        return reinterpret_cast<Arrivals &>(ring.arrivals[tile % STAGES]);
    }

    /* By one thread. The block's own rows come with the first tile. */
    __device__ void fetch(Ring<WIDTH> &ring, int tile) const
    {
        Arrivals &arrivals = arrivals_of(ring, tile);
        arrivals.expect(sizeof ring.tiles[0] + sizeof ring.offsets[0] + (tile ? 0 : sizeof ring.own));
        if (tile == 0) arrivals.copy(ring.own, a, sizeof ring.own);
        arrivals.copy(ring.tiles[tile % STAGES], b + int64_t(tile) * TILE * WIDTH, sizeof ring.tiles[0]);
        arrivals.copy(ring.offsets[tile % STAGES], offsets + int64_t(tile) * TILE, sizeof ring.offsets[0]);
    }

    __device__ static void start_products(Products &products, uint32_t own, uint32_t tile)
    {
        uint64_t left = warpgroup::describe(own, SQUARE_BYTES, BAND_BYTES),
                 right = warpgroup::describe(tile, SQUARE_BYTES, BAND_BYTES);
#pragma unroll
        for (int k = 0; k < WIDTH / 16; k++)
            warpgroup::multiply(products, left + 2 * k * SQUARE_BYTES / 16, right + 2 * k * SQUARE_BYTES / 16,
                                k > 0);
    }

    __device__ void start_sums(const uint4 (&powers)[TILE / 16], uint32_t tile)
    {
        uint64_t right = warpgroup::describe(tile, BAND_BYTES, SQUARE_BYTES);
#pragma unroll
        for (int k = 0; k < TILE / 16; k++)
#pragma unroll
            for (int part = 0; part < WIDTH / 64; part++)
                warpgroup::multiply_across(sums[part], powers[k],
                                           right + (2 * k * BAND_BYTES + part * 8 * SQUARE_BYTES) / 16);
    }

    __device__ void pin(Products &products)
    {
        warpgroup::pin(products);
#pragma unroll
        for (Sums &part : sums) warpgroup::pin(part);
    }

    /* A turn adds one tile to the sums, and finds the next one's products. The last warp to leave a tile
     * fetches another in its place. */
    __device__ void run_by_warpgroups(const Attend &job, Ring<WIDTH> &ring)
    {
        int self = __shfl_sync(ALL_LANES, threadIdx.x / 128, 0);
        auto address = [](const __half *rows) { return uint32_t(__cvta_generic_to_shared(rows)); };
        uint32_t own = address(ring.own + self * 64 * WIDTH);
        for (int tile = 0; threadIdx.x == 0 && tile < min(STAGES, n_tiles); tile++) {
            ring.readers[tile] = 0;
            arrivals_of(ring, tile).prepare();
            fetch(ring, tile);
        }
        __syncthreads();
        Products products = {};
        arrivals_of(ring, 0).await(0);
        pin(products);
        warpgroup::start();
        start_products(products, own, address(ring.tiles[0]));
        warpgroup::commit();
        warpgroup::await();
        pin(products);
        if (self == 1) warpgroup::pass_turn(self);
#pragma unroll 1
        for (int tile = 0; tile < n_tiles; tile++) {
            uint4 powers[TILE / 16];
            int next = min(tile + 1, n_tiles - 1);
            raise(powers, totals, products, ring.offsets[tile % STAGES], job.scale);
            /* Left alone, the compiler would add up the totals during the turn, and keep every place in `own`
             * in a register. Both spill. */
            int zero = agreed(totals[0] + totals[1] < 0);
            arrivals_of(ring, next).await(next / STAGES + zero);
            warpgroup::await_turn(self);
            pin(products);
            warpgroup::start();
            start_sums(powers, address(ring.tiles[tile % STAGES]));
            start_products(products, own + 16 * zero, address(ring.tiles[next % STAGES]));
            warpgroup::commit();
            if (self == 0 || next > tile) warpgroup::pass_turn(self);
            warpgroup::await();
            pin(products);
            constexpr unsigned WARPS = ATTEND_THREADS / WARP;
            if (lane_id() == 0 && tile + STAGES < n_tiles &&
                atomicAdd(&ring.readers[tile % STAGES], 1) % WARPS == WARPS - 1)
                fetch(ring, tile + STAGES);
            __syncwarp();
        }
    }
#endif

    __device__ void write(const Attend &job)
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int64_t row = blockIdx.y * job.a_rows * job.n_groups + first_row + threadIdx.x / WARP * 16 +
                          half * 8 + lane_id() / 4;
            float total = warp_sum<4>(totals[half]);
            if (lane_id() % 4 == 0) job.totals[row] = total;
#pragma unroll
            for (int f = 0; f < WIDTH; f += 8) {
                const float(&four)[4] = sums[f / 64][f % 64 / 8];
                reinterpret_cast<float2 *>(job.out + row * WIDTH + f)[lane_id() % 4] = {four[2 * half],
                                                                                        four[2 * half + 1]};
            }
        }
    }
};

template <int WIDTH, int GENERATION> __global__ void __launch_bounds__(ATTEND_THREADS, 1) attend(Attend job)
{
    Attention<WIDTH> attention(job);
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    extern __shared__ __align__(128) char tiles[];
    if constexpr (GENERATION == 90)
        attention.run_by_warpgroups(job, *reinterpret_cast<Ring<WIDTH> *>(tiles));
    else
#endif
        attention.template run_by_warps<GENERATION == 75>(job);
    attention.write(job);
}

/* The number that ends soonest, if starting and ending a stretch costs as much as a few tiles. */
inline int count_stretches(const mf_device *dev, int64_t blocks, int64_t tiles)
{
    constexpr int MOST = 8, OVERHEAD = 5;
    auto cost = [&](int n) {
        return mf_ceil_div(blocks * n, dev->multiprocessors) * (mf_ceil_div(tiles, n) + OVERHEAD);
    };
    int best = 1;
    for (int n = 2; n <= mf_min(MOST, tiles); n++)
        if (1.02 * cost(n) < cost(best)) best = n;
    return best;
}

template <int WIDTH> void launch_attend(const mf_device *dev, const Attend &job, int n_stretches)
{
    auto kernel = dev->has_warpgroups     ? attend<WIDTH, 90>
                  : dev->generation >= 80 ? attend<WIDTH, 80>
                                          : attend<WIDTH, 75>;
    int bytes = dev->has_warpgroups ? sizeof(Ring<WIDTH>) : 0;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    kernel<<<dim3(job.a_blocks * job.n_groups, n_stretches), ATTEND_THREADS, bytes>>>(job);
    check_launch();
}

} // namespace mf::blocks
