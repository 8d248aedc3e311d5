/* A row's Gram matrix in the registers of one of Hopper's warpgroups, for explicit values up to rank 128.
 *
 * The tensor cores read a stage where it was gathered. Two more columns stand after the factors there, the
 * entries' targets and ones, so the same products give both sums of y. The matrix is kept in two bands:
 *
 *     T T T T t     Warp w has rows 16 w to 16 w + 15 of each band. The top band's right half stands for its
 *     T T T T t     mirror image too. Of every eight columns, lane 4 g + q has the tensor cores' usual four:
 *     . . B B t     rows g and g + 8 of columns 2 q and 2 q + 1.
 *     . . B B t
 */
#pragma once

#include "kernels/cuda/als/gather.cuh"

namespace mf::als
{

template <int COLUMNS_> struct GroupShape {
    static constexpr int COLUMNS = COLUMNS_; /* of factors; a multiple of 8 */
    static constexpr int WARPS = 4, BLOCKS = 3, AHEAD = 3, THREADS = WARPS * WARP, WIDTH = 128;
    static constexpr int PITCH = COLUMNS < WIDTH ? WIDTH : WIDTH + PANEL;
    static constexpr bool TURING = false, IMPLICIT = false, PULLED = false, GROUP = true;
};

template <class Shape> class GroupTiles
{
    static constexpr int EIGHTS = Shape::COLUMNS / 8, BAND = 64, WIDTH = Shape::WIDTH, N = WIDTH / WARP;

  public:
    static constexpr int SAVED = 2 * EIGHTS - 6; /* float4s for each thread */

    struct Shared {
        alignas(8) float operand[Shape::WARPS][WIDTH];
        struct {
            alignas(8) float mirrored[Shape::WARPS][BAND];
            float direct[WIDTH];
        } products[2]; /* in turn, so that one barrier is enough */
        float sums[2][WIDTH], diagonal[WIDTH];
    };

    static __device__ void prepare(Shared &) {}

    __device__ void clear()
    {
        for_each_word([](float4 &word, int) { word = {}; });
    }

    template <class Work> __device__ void for_each_word(Work work)
    {
#pragma unroll
        for (int i = 0; i < SAVED; i++) {
            float(&four)[4] = i <= EIGHTS ? top_[i] : bottom_[i - EIGHTS - 1];
            float4 word{four[0], four[1], four[2], four[3]};
            work(word, i);
            four[0] = word.x, four[1] = word.y, four[2] = word.z, four[3] = word.w;
        }
    }

    /* By one warp, before the stage's barrier. */
    static __device__ void write_target(unsigned rows, __half target)
    {
        constexpr unsigned ONE = 0x3c00; /* in fp16 */
        asm volatile("st.shared.b32 [%0], %1;" ::"r"(rows + swizzled(lane_id(), EIGHTS)),
                     "r"(ONE << 16 | __half_as_ushort(target))
                     : "memory");
    }

    /* Calls `meanwhile` while the tensor cores add the stage. */
    template <class Work> __device__ void add_stage([[maybe_unused]] unsigned rows, Work meanwhile)
    {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
        constexpr uint32_t EIGHT_ENTRIES = 8 * PANEL * sizeof(__half);
        uint64_t top = warpgroup::describe(rows, PANEL_BYTES, EIGHT_ENTRIES) | warpgroup::SWIZZLED,
                 bottom = top + PANEL_BYTES / 16;
        warpgroup::pin(top_), warpgroup::pin(bottom_);
        warpgroup::start();
#pragma unroll
        for (uint32_t at = 0; at < PANEL_BYTES / 16; at += 2 * EIGHT_ENTRIES / 16) {
            warpgroup::add_squares(top_, top + at);
            warpgroup::add_squares(bottom_, bottom + at);
        }
        warpgroup::commit();
        meanwhile();
        warpgroup::await();
        warpgroup::pin(top_), warpgroup::pin(bottom_);
#else
        meanwhile();
#endif
    }

    /* Fills the sums and the diagonal of `shared`, which may be read until the next `times`. */
    __device__ void publish(Shared &shared)
    {
        publish_band(shared, top_, 0);
        publish_band(shared, bottom_, BAND);
        __syncthreads();
    }

    /* The matrix times v. Every warp has all of v, and gets all of the product. */
    __device__ Vector<N> times(Shared &shared, const Vector<N> &v)
    {
        int g = lane_id() / 4, q = lane_id() % 4, row = 16 * warp() + g;
        float *operand = shared.operand[warp()], across[4] = {}, down[16] = {};
        auto &product = shared.products[turn_ ^= 1];
        v.store(operand, WIDTH);
        __syncwarp();
        float upper = operand[row], lower = operand[row + 8];
#pragma unroll
        for (int i = 0; i < EIGHTS; i++) {
            float2 pair = reinterpret_cast<const float2 *>(operand)[4 * i + q];
            add_across(across[0], across[1], top_[i], pair);
            if (i < 8) continue;
            add_across(across[2], across[3], bottom_[i - 8], pair);
            down[2 * i - 16] = fmaf(top_[i][0], upper, top_[i][2] * lower);
            down[2 * i - 15] = fmaf(top_[i][1], upper, top_[i][3] * lower);
        }
        fold<4>(across, 2), fold<2>(across, 1);
        fold<16>(down, 16), fold<8>(down, 8), fold<4>(down, 4);
        product.direct[q / 2 * BAND + q % 2 * 8 + row] = across[0];
        reinterpret_cast<float2 *>(product.mirrored[warp()])[lane_id()] = {down[0], down[1]};
        __syncthreads();
        Vector<N> result = Vector<N>::load(product.direct, Shape::COLUMNS, 0);
#pragma unroll
        for (int i = 0; i < 2 * Shape::WARPS; i++)
            result[2 + i % 2] += product.mirrored[i / 2][i % 2 * WARP + lane_id()];
        return result;
    }

  private:
    float top_[EIGHTS + 1][4], bottom_[EIGHTS - 7][4];
    int turn_ = 0;

    static __device__ int warp()
    {
        return threadIdx.x / WARP;
    }

    static __device__ void add_across(float &upper, float &lower, const float (&four)[4], float2 pair)
    {
        upper = fmaf(four[0], pair.x, fmaf(four[1], pair.y, upper));
        lower = fmaf(four[2], pair.x, fmaf(four[3], pair.y, lower));
    }

    /* Adds the first COUNT values of two lanes, each of which keeps a half of the sums. */
    template <int COUNT, int SIZE> static __device__ void fold(float (&values)[SIZE], int distance)
    {
        bool is_upper = lane_id() & distance;
#pragma unroll
        for (int i = 0; i < COUNT / 2; i++) {
            float low = values[i], high = values[i + COUNT / 2];
            values[i] = (is_upper ? high : low) + __shfl_xor_sync(ALL_LANES, is_upper ? low : high, distance);
        }
    }

    template <int SIZE>
    static __device__ void publish_band(Shared &shared, const float (&band)[SIZE][4], int first)
    {
        int g = lane_id() / 4, q = lane_id() % 4, f = first + 16 * warp() + g;
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (q == 0) shared.sums[i % 2][f + i / 2 * 8] = band[SIZE - 1][i];
#pragma unroll
        for (int i = 0; i < 8 && i < SIZE - 1; i++)
            if (i / 2 == warp() && q == g / 2)
                shared.diagonal[f + i % 2 * 8] = g % 2 ? band[i][i % 2 * 2 + 1] : band[i][i % 2 * 2];
    }
};

} // namespace mf::als
