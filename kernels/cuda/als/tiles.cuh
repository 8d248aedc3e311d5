/* A row's Gram matrix in a block's registers: summed on tensor cores, and multiplied where it lies.
 *
 * The matrix is cut into tiles of 16 x 16, and about half of them are kept: those from the diagonal to half
 * way round to the right, wrapping at the edge. Every row of tiles is then as long as every other, so each
 * warp takes a few rows and all run the same code, with columns counted from the warp's own diagonal.
 *
 *     0 0 0 0 0 . . .     Eight tiles a side, two warps. A tile off the diagonal stands for its mirror image
 *     . 0 0 0 0 0 . .     too, unless another warp holds that, as happens to the last of each row.
 *     . . 0 0 0 0 0 .
 *     . . . 0 0 0 0 0     Of each half of a tile, 16 x 8, lane 4 g + q has the tensor cores' usual four:
 *     1 . . . 1 1 1 1     rows g and g + 8 of columns 2 q and 2 q + 1.
 *     1 1 . . . 1 1 1
 *     1 1 1 . . . 1 1
 *     1 1 1 1 . . . 1
 */
#pragma once

#include "kernels/cuda/als/gather.cuh"

namespace mf::als
{

constexpr int TILE = 16;

template <int TILES_, int WARPS_, int BLOCKS_, int AHEAD_, bool TURING_, Form FORM> struct Shape {
    static constexpr int TILES = TILES_, WARPS = WARPS_;
    static constexpr int BLOCKS = BLOCKS_; /* on one multiprocessor */
    static constexpr int AHEAD = AHEAD_;   /* stages in flight */
    static constexpr bool TURING = TURING_, IMPLICIT = FORM != Form::rated, PULLED = FORM == Form::in_blocks,
                          GROUP = false;
    static constexpr int THREADS = WARPS * WARP, WIDTH = TILES * TILE, COLUMNS = WIDTH;
    static constexpr int PITCH = WIDTH + 8; /* of rows in shared memory: it spreads them over the banks */
    static_assert(TILES % 2 == 0 && TILES % WARPS == 0);
};

/* 16 dimensions of 16 entries, as the LEFT operand of a product or as two right ones. They hold the same
 * words, but want them in different registers, and loading twice is cheaper than moving them between
 * products. */
template <bool LEFT> struct Fragment {
    unsigned words[4];

    /* Entries 2 q and 2 q + 1 of dimension g, in one half of the dimensions and one of the entries. */
    __device__ unsigned &at(int dimensions, int entries)
    {
        return words[LEFT ? 2 * entries + dimensions : 2 * dimensions + entries];
    }

    /* From the first dimension of the first entry to what this lane names in a load, in bytes. */
    static __device__ unsigned offset(int pitch)
    {
        int odd = lane_id() / 8 % 2, high = lane_id() / 16;
        return ((lane_id() % 8 + 8 * (LEFT ? high : odd)) * pitch + 8 * (LEFT ? odd : high)) * sizeof(__half);
    }

    __device__ void load(unsigned address) { load_squares<true>(words, address); }

    __device__ void scale_entries(uint2 by)
    {
#pragma unroll
        for (int i = 0; i < 4; i++)
            asm("mul.f16x2 %0, %0, %1;" : "+r"(at(i / 2, i % 2)) : "r"(i % 2 ? by.y : by.x));
    }
};

/* sum += a b, where b is 16 entries by 8 columns. */
template <bool TURING> __device__ void multiply_add(float4 &sum, const Fragment<true> &a, uint2 b)
{
    multiply_add_16<TURING>(reinterpret_cast<float(&)[4]>(sum),
                            {a.words[0], a.words[1], a.words[2], a.words[3]}, b);
}

/* Fills each half of a word with its sign bit. */
__device__ inline unsigned spread_signs(unsigned pair)
{
    asm("prmt.b32 %0, %0, 0, 0xbb99;" : "+r"(pair));
    return pair;
}

/* Where element (row, column) is, in a whole matrix that is laid out for Tiles::start_from. */
__device__ inline int place_in_tiles(int tiles, int row, int column)
{
    int half = (row / TILE * tiles + column / TILE) * 2 + column / 8 % 2;
    return (half * WARP + row % 8 * 4 + column % 8 / 2) * 4 + row / 8 % 2 * 2 + column % 2;
}

template <class Shape> class Tiles
{
    static constexpr int TILES = Shape::TILES, WARPS = Shape::WARPS, WIDTH = Shape::WIDTH;
    static constexpr int ROWS = TILES / WARPS, REACH = TILES / 2;
    static constexpr int COLUMNS = WARPS == 1 ? TILES : ROWS + REACH;
    static constexpr int MIRRORS = WARPS == 1 ? 1 : (COLUMNS - 2) / ROWS + 1; /* warps that add to a column */
    static constexpr int N = WIDTH / WARP, TILE_BYTES = TILE * sizeof(__half);
    using Left = Fragment<true>[ROWS];

  public:
    static constexpr int SAVED = ROWS * (2 * REACH + 3); /* float4s for each thread, at most */

    struct Shared {
        alignas(8) float operand[WARPS][WIDTH];
        alignas(8) float shares[4 + 8 * MIRRORS][Shape::PITCH]; /* of the product: each lane's, unreduced */
        alignas(8) float product[WIDTH];
        float sums[2][WIDTH], diagonal[WIDTH];
    };

    /* Where a lane loads its fragments from, in bytes from the start of the entries. A warp's columns lie in
     * runs of ROWS, between which they may wrap. */
    struct Place {
        unsigned left, right[(COLUMNS + ROWS - 1) / ROWS];
        bool feeds_second; /* of the two sums */

        __device__ Place() : feeds_second(pinned(lane_id() / 4 % 2))
        {
            left = pinned(Fragment<true>::offset(Shape::PITCH) + tile_of(0) * TILE_BYTES);
#pragma unroll
            for (int column = 0; column < COLUMNS; column += ROWS)
                right[column / ROWS] =
                    pinned(Fragment<false>::offset(Shape::PITCH) + tile_of(column) * TILE_BYTES);
        }
    };

    /* Not every warp adds to every column, so some shares stay zero. */
    static __device__ void prepare(Shared &shared)
    {
        for (int i = threadIdx.x; i < int(sizeof shared.shares / sizeof(float2)); i += Shape::THREADS)
            reinterpret_cast<float2 *>(shared.shares)[i] = {};
    }

    __device__ void clear()
    {
        for_each_word([](float4 &word, int) { word = {}; });
    }

    __device__ void start_from(const float4 *matrix, float factor)
    {
        for_each_half([&](int row, int column, int half) {
            float4 g =
                __ldg(matrix + ((tile_of(row) * TILES + tile_of(column)) * 2 + half) * WARP + lane_id());
            at(row, column, half) = {g.x * factor, g.y * factor, g.z * factor, g.w * factor};
        });
#pragma unroll
        for (float4 &sum : sums_) sum = {};
    }

    template <class Work> __device__ void for_each_word(Work work)
    {
        int i = 0;
        for_each_half([&](int row, int column, int half) { work(at(row, column, half), i++); });
#pragma unroll
        for (float4 &sum : sums_) work(sum, i++);
    }

    /* For 16 entries with targets t: adds y y' to the matrix, t y to the first sum and y to the second. */
    __device__ void add_rated(const Place &place, unsigned rows, uint2 targets)
    {
        Left y;
        load_left(y, place, rows);
        add_products(y, place, rows, [](auto &) {});
        add_sums(y, place.feeds_second ? uint2{ONES, ONES} : targets);
    }

    /* For 16 entries with the roots of their weights: adds w y y' to the matrix and, unless the root has a
     * minus sign, w y to the first sum and y to the second. Both factors of w y y', and w y, come from the
     * same rounded root(w) y. Were they to disagree, the rounding of a heavy entry would outweigh all light
     * ones. */
    __device__ void add_weighted(const Place &place, unsigned rows, uint2 roots)
    {
        uint2 positive{~spread_signs(roots.x), ~spread_signs(roots.y)};
        auto if_positive = [=](bool wanted, uint2 values) {
            return wanted ? uint2{positive.x & values.x, positive.y & values.y} : uint2{};
        };
        auto weigh = [=](auto &fragment) { fragment.scale_entries(roots); };
        Left y;
        load_left(y, place, rows);
        add_sums(y, if_positive(place.feeds_second, {ONES, ONES}));
#pragma unroll
        for (auto &fragment : y) weigh(fragment);
        add_products(y, place, rows, weigh);
        add_sums(y, if_positive(!place.feeds_second, roots));
    }

    /* For 16 entries with the roots of their weights, and their pulls: adds w y y' to the matrix, and pull y
     * to both sums. */
    __device__ void add_pulled(const Place &place, unsigned rows, uint2 roots, uint2 pulls)
    {
        auto weigh = [=](auto &fragment) { fragment.scale_entries(roots); };
        Left y;
        load_left(y, place, rows);
        add_sums(y, pulls);
#pragma unroll
        for (auto &fragment : y) weigh(fragment);
        add_products(y, place, rows, weigh);
    }

    /* Fills the sums and the diagonal of `shared`, which may be read until the next `times`. */
    __device__ void publish(Shared &shared)
    {
        int g = lane_id() / 4;
        if (lane_id() % 4 == g / 2) {
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                int f = tile_of(row) * TILE + g;
                shared.sums[0][f] = sums_[row].x, shared.sums[0][f + 8] = sums_[row].z;
                shared.sums[1][f] = sums_[row].y, shared.sums[1][f + 8] = sums_[row].w;
                float4 upper = at(row, row, 0), lower = at(row, row, 1);
                shared.diagonal[f] = g % 2 ? upper.y : upper.x;
                shared.diagonal[f + 8] = g % 2 ? lower.w : lower.z;
            }
        }
        __syncthreads();
    }

    /* The matrix times v. Every warp has all of v, and gets all of the product. */
    __device__ Vector<N> times(Shared &shared, const Vector<N> &v)
    {
        v.store(shared.operand[warp()], WIDTH);
        __syncwarp();
        write_shares(shared);
        __syncthreads();
        sum_shares(shared);
        __syncthreads();
        return Vector<N>::load(shared.product, WIDTH, 0);
    }

  private:
    static constexpr unsigned ONES = 0x3c003c00; /* in fp16 */

    float4 tiles_[ROWS][REACH + 1][2];
    float4 sums_[ROWS]; /* even columns have the first sum, odd ones the second */

    static __device__ int warp()
    {
        return WARPS == 1 ? 0 : threadIdx.x / WARP;
    }
    static __device__ int tile_of(int own)
    {
        return unsigned(own / ROWS + warp()) % WARPS * ROWS + own % ROWS;
    }
    static __device__ constexpr int distance(int row, int column)
    {
        return (column - row + TILES) % TILES;
    }

    static __device__ constexpr bool holds(int row, int column)
    {
        return distance(row, column) < REACH || (distance(row, column) == REACH && column > row);
    }

    static __device__ constexpr bool mirrors(int row, int column)
    {
        return holds(row, column) && column != row && (WARPS == 1 || distance(row, column) < REACH);
    }

    __device__ float4 &at(int row, int column, int half)
    {
        return tiles_[row][distance(row, column)][half];
    }

    template <class Work> static __device__ void for_each_half(Work work)
    {
#pragma unroll
        for (int column = 0; column < COLUMNS; column++)
#pragma unroll
            for (int i = 0; i < 2 * ROWS; i++)
                if (holds(i / 2, column)) work(i / 2, column, i % 2);
    }

    static __device__ void load_left(Left &y, const Place &place, unsigned rows)
    {
#pragma unroll
        for (int row = 0; row < ROWS; row++) y[row].load(rows + place.left + row * TILE_BYTES);
    }

    template <class Weigh>
    __device__ void add_products(const Left &y, const Place &place, unsigned rows, Weigh weigh)
    {
        Fragment<false> right[COLUMNS];
#pragma unroll
        for (int column = 0; column < COLUMNS; column++) {
            right[column].load(rows + place.right[column / ROWS] + column % ROWS * TILE_BYTES);
            weigh(right[column]);
        }
        for_each_half([&](int row, int column, int half) {
            uint2 b{right[column].at(half, 0), right[column].at(half, 1)};
            multiply_add<Shape::TURING>(at(row, column, half), y[row], b);
        });
    }

    __device__ void add_sums(const Left &y, uint2 factors)
    {
#pragma unroll
        for (int row = 0; row < ROWS; row++) multiply_add<Shape::TURING>(sums_[row], y[row], factors);
    }

    /* Each thread sums the shares of a dimension, or of two neighbours if there are enough. */
    static __device__ void sum_shares(Shared &shared)
    {
        constexpr int EACH = WIDTH > Shape::THREADS ? 2 : 1;
        static_assert(WIDTH <= EACH * Shape::THREADS);
        int f = threadIdx.x * EACH;
        if (WIDTH < EACH * Shape::THREADS && f >= WIDTH) return;
        float sums[EACH][4];
#pragma unroll
        for (int i = 0; i < 4 + 8 * MIRRORS; i++)
#pragma unroll
            for (int j = 0; j < EACH; j++)
                sums[j][i % 4] = i < 4 ? shared.shares[i][f + j] : sums[j][i % 4] + shared.shares[i][f + j];
#pragma unroll
        for (int j = 0; j < EACH; j++)
            shared.product[f + j] = (sums[j][0] + sums[j][1]) + (sums[j][2] + sums[j][3]);
    }

    /* Each element adds to its row of the product, and its mirror image to its column. */
    __device__ void write_shares(Shared &shared)
    {
        int g = lane_id() / 4, q = lane_id() % 4;
        const float *v = shared.operand[warp()];
        float2 by_row[ROWS], across[ROWS] = {};
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            by_row[row] = {v[tile_of(row) * TILE + g], v[tile_of(row) * TILE + g + 8]};
        float2 by_column[2 * COLUMNS];
#pragma unroll
        for (int i = 0; i < 2 * COLUMNS; i++)
            by_column[i] = *reinterpret_cast<const float2 *>(v + tile_of(i / 2) * TILE + i % 2 * 8 + 2 * q);
#pragma unroll
        for (int i = 0; i < 2 * COLUMNS; i++) {
            int column = i / 2, f = tile_of(column) * TILE + i % 2 * 8 + 2 * q;
            float2 down = {};
            bool mirrored = false;
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                if (!holds(row, column)) continue;
                float4 a = at(row, column, i % 2);
                across[row].x = fmaf(a.x, by_column[i].x, fmaf(a.y, by_column[i].y, across[row].x));
                across[row].y = fmaf(a.z, by_column[i].x, fmaf(a.w, by_column[i].y, across[row].y));
                if (!mirrors(row, column)) continue;
                down.x = fmaf(a.x, by_row[row].x, fmaf(a.z, by_row[row].y, down.x));
                down.y = fmaf(a.y, by_row[row].x, fmaf(a.w, by_row[row].y, down.y));
                mirrored = true;
            }
            if (mirrored) *reinterpret_cast<float2 *>(&shared.shares[4 + column / ROWS * 8 + g][f]) = down;
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            shared.shares[q][tile_of(row) * TILE + g] = across[row].x;
            shared.shares[q][tile_of(row) * TILE + g + 8] = across[row].y;
        }
    }
};

} // namespace mf::als
