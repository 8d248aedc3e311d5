/* A dense matrix on the tensor cores, for beta 1 and 2. At the usual ranks an update is bound by reading A,
 * so each side keeps its own copy in fp16, in the order in which the lanes want it.
 * Every row of A, column of Y and row of X has its own unit. */
#include "kernels/cuda/nmf/matrix.cuh"
#include "kernels/cuda/nmf/rounded.cuh"
#include "kernels/cuda/runtime/feed.cuh"
#include "kernels/cuda/runtime/instructions.cuh"

namespace mf::nmf
{
namespace
{

constexpr int WARPS = 8, BLOCK_ROWS = 16 * WARPS;
constexpr int STAGE = 64;        /* rows of Y in shared memory at a time */
constexpr int PIECE_STAGES = 32; /* tensor cores truncate their sums, so no chain of them is long */

enum Task { PRODUCT, KL_NUMERATOR, DIVERGENCE };

struct Operands {
    const uint4 *a;         /* [row tile][16 columns][lane] */
    const float *a_largest; /* [padded rows] */
    const float *x;
    const uint4 *y;         /* [padded columns][width] halves */
    const float *y_largest; /* [width] */
    int64_t rows, stages;
    float *pieces;
    double *divergences; /* one for each warp */
    bool kl;
    float floor;
    int64_t first_tile; /* of this launch */
};

__device__ uint32_t pack(float low, float high)
{
    __half2 pair = __floats2half2_rn(low, high);
    return *reinterpret_cast<uint32_t *>(&pair);
}

__device__ float2 unpack(uint32_t pair)
{
    return __half22float2(*reinterpret_cast<__half2 *>(&pair));
}

/* This lane's part of one row. */
template <int WIDTH> struct Row {
    uint32_t x[WIDTH / 8];
    float a_unit, v_unit; /* what a cell of A, and of X Y', is multiplied by to give its value */
    float gain;           /* the weights of KL are gain * a / v in those units */

    __device__ void load_factors(const Operands &in, int64_t row)
    {
        float2 values[WIDTH / 8];
        float largest = 0;
#pragma unroll
        for (int i = 0; i < WIDTH / 8; i++) {
            int f = 8 * i + threadIdx.x % 4 * 2;
            float2 pair =
                row < in.rows ? *reinterpret_cast<const float2 *>(in.x + row * WIDTH + f) : float2{};
            values[i] = {pair.x * unit(in.y_largest[f]), pair.y * unit(in.y_largest[f + 1])};
            largest = fmaxf(largest, fmaxf(values[i].x, values[i].y));
        }
        for (int step = 1; step < 4; step *= 2)
            largest = fmaxf(largest, __shfl_xor_sync(ALL_LANES, largest, step));
        v_unit = unit(largest);
        float per_unit = 1 / v_unit;
#pragma unroll
        for (int i = 0; i < WIDTH / 8; i++) x[i] = pack(values[i].x * per_unit, values[i].y * per_unit);
        /* A perfect fit has weights of 2^-6, amid fp16's range. The bounds serve a badly scaled start. */
        gain = fminf(fmaxf(0x1p-6F * a_unit * per_unit, 0x1p8F), 0x1p28F);
    }

    __device__ uint32_t kl_weights(uint32_t cells, float v0, float v1) const
    {
        float2 a = unpack(cells);
        return pack(fminf(a.x * gain * inverse(v0), 65504), fminf(a.y * gain * inverse(v1), 65504));
    }

    __device__ float divergence(const Operands &in, float a, float v) const
    {
        a *= a_unit, v *= v_unit;
        if (!in.kl) return (a - v) * (a - v) / 2;
        return a > 0 ? a * logf(a / fmaxf(v, in.floor)) + (v - a) : v;
    }

    __device__ float divergence(const Operands &in, uint32_t cells, float v0, float v1) const
    {
        return divergence(in, unpack(cells).x, v0) + divergence(in, unpack(cells).y, v1);
    }
};

/* Eight columns of a warp's sixteen rows. `y` is this lane's row of the squares of Y, which are summed along
 * their rows for X Y', and down their columns for A Y. */
template <int WIDTH, Task TASK>
__device__ __forceinline__ void take_columns(float (&sums)[WIDTH / 8][4], const Operands &in,
                                             const Row<WIDTH> (&rows)[2], uint32_t top, uint32_t bottom,
                                             const uint4 *y)
{
    uint32_t b[4];
    if constexpr (TASK != PRODUCT) {
        constexpr float GUARD = 0x1p-40F; /* so that 0 / 0 is 0 */
        float v[4] = {GUARD, GUARD, GUARD, GUARD};
#pragma unroll
        for (int i = 0; i < WIDTH / 8; i++) {
            if (i % 4 == 0) load_squares<false>(b, __cvta_generic_to_shared(y + i));
            multiply_add_8(v, rows[0].x[i], rows[1].x[i], b[i % 4]);
        }
        if constexpr (TASK == DIVERGENCE) {
            sums[0][0] +=
                rows[0].divergence(in, top, v[0], v[1]) + rows[1].divergence(in, bottom, v[2], v[3]);
        } else {
            top = rows[0].kl_weights(top, v[0], v[1]);
            bottom = rows[1].kl_weights(bottom, v[2], v[3]);
        }
    }
    if constexpr (TASK != DIVERGENCE) {
#pragma unroll
        for (int i = 0; i < WIDTH / 8; i++) {
            if (i % 4 == 0) load_squares<true>(b, __cvta_generic_to_shared(y + i));
            multiply_add_8(sums[i], top, bottom, b[i % 4]);
        }
    }
}

/* What a thread has asked of global memory for the next stage. */
template <int WIDTH> struct Prefetch {
    uint4 a[STAGE / 16], y[WIDTH / 32];

    __device__ void load(const Operands &in, int64_t tile, int64_t stage)
    {
#pragma unroll
        for (int i = 0; i < WIDTH / 32; i++)
            y[i] = in.y[(stage * (WIDTH / 32) + i) * (32 * WARPS) + threadIdx.x];
#pragma unroll
        for (int i = 0; i < STAGE / 16; i++)
            a[i] = __ldcs(in.a + ((tile * in.stages + stage) * (STAGE / 16) + i) * 32 + threadIdx.x % 32);
    }
};

/* stream_tiles: a piece of A Y, of (A / X Y') Y, or of the divergence.
 *
 * Work     A block takes 128 rows and PIECE_STAGES stages of columns; a warp takes 16 of the rows. A goes
 *          from global memory straight to registers, and Y through shared memory. A product's result is
 *          laid out as the next one's operand, so a tile of V never leaves the registers.
 * Needs    A padded with zeros to whole blocks and stages, and Y to whole stages.
 * Numbers  Operands are fp16 and sums fp32. No atomics.
 * Limit    Memory: 2 bytes a cell.
 * Checked  against the float64 reference in tests/conformance/nmf.c.
 */
template <int WIDTH, Task TASK>
__global__ __launch_bounds__(32 * WARPS, 128 / WIDTH) void stream_tiles(Operands in)
{
    __shared__ uint4 y[2][STAGE][WIDTH / 8 + 1]; /* the spare column spreads a square over the banks */
    int lane = threadIdx.x % 32;
    int64_t n_pieces = mf_ceil_div(in.stages, PIECE_STAGES), piece = blockIdx.x % n_pieces;
    int64_t tile = in.first_tile + blockIdx.x / n_pieces * WARPS + threadIdx.x / 32,
            top = tile * 16 + lane / 4;
    int first = piece * PIECE_STAGES, end = mf_min(first + PIECE_STAGES, in.stages);
    Prefetch<WIDTH> next;
    next.load(in, tile, first);
    Row<WIDTH> rows[2];
#pragma unroll
    for (int r = 0; r < 2; r++) {
        rows[r].a_unit = unit(in.a_largest[top + 8 * r]);
        if (TASK != PRODUCT) rows[r].load_factors(in, top + 8 * r);
    }

    float sums[WIDTH / 8][4] = {};
    for (int stage = first; stage < end; stage++) {
        Prefetch<WIDTH> now = next;
#pragma unroll
        for (int i = 0; i < WIDTH / 32; i++) {
            int at = i * 32 * WARPS + threadIdx.x;
            y[stage % 2][at / (WIDTH / 8)][at % (WIDTH / 8)] = now.y[i];
        }
        if (stage + 1 < end) next.load(in, tile, stage + 1);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < STAGE / 8; i++) {
            uint4 a = now.a[i / 2];
            take_columns<WIDTH, TASK>(sums, in, rows, i % 2 ? a.z : a.x, i % 2 ? a.w : a.y,
                                      &y[stage % 2][8 * i + lane % 8][lane / 8]);
        }
    }

    if constexpr (TASK == DIVERGENCE) {
        double sum = warp_sum(double(sums[0][0]));
        if (lane == 0) in.divergences[tile * n_pieces + piece] = sum;
    } else {
#pragma unroll
        for (int r = 0; r < 2; r++) {
            if (top + 8 * r >= in.rows) break;
            float scale = TASK == PRODUCT ? rows[r].a_unit : rows[r].a_unit / (rows[r].v_unit * rows[r].gain);
            float *out = in.pieces + ((top + 8 * r) * n_pieces + piece) * WIDTH;
#pragma unroll
            for (int i = 0; i < WIDTH / 8; i++) {
                int f = 8 * i + lane % 4 * 2;
                *reinterpret_cast<float2 *>(out +
                                            f) = {sums[i][2 * r] * scale * unit(in.y_largest[f]),
                                                  sums[i][2 * r + 1] * scale * unit(in.y_largest[f + 1])};
            }
        }
    }
}

struct Side {
    int64_t rows = 0, tiles = 0, stages = 0, n_pieces = 0;
    Buffer<uint4> cells;
    Buffer<float> largest;

    void measure(int64_t n_rows, int64_t n_columns)
    {
        rows = n_rows;
        tiles = mf_round_up(rows, BLOCK_ROWS) / 16;
        stages = mf_ceil_div(n_columns, STAGE);
        n_pieces = mf_ceil_div(stages, PIECE_STAGES);
        largest = Buffer<float>(tiles * 16);
    }

    int64_t tile_words() const { return stages * (STAGE / 16) * 32; }
    size_t bytes() const { return tiles * tile_words() * sizeof(uint4); }

    void load(Strided a)
    {
        int64_t steps = stages * (STAGE / 16);
        find_largest(largest, a);
        for_each(cells.size(), [=, out = cells.get(), most = largest.get()] __device__(int64_t at) {
            int64_t top = at / 32 / steps * 16 + at % 32 / 4, left = at / 32 % steps * 16 + at % 4 * 2;
            auto pair = [&](int64_t i, int64_t j) {
                return pack(a(i, j) / unit(most[i]), a(i, j + 1) / unit(most[i]));
            };
            out[at] = {pair(top, left), pair(top + 8, left), pair(top, left + 8), pair(top + 8, left + 8)};
        });
    }
};

class Fp16Matrix : public Matrix<float>
{
  public:
    Fp16Matrix(mf_device *dev, const mf_nmf_job &job, int width) : dev_(dev), job_(job), width_(width)
    {
        int64_t users = job.rows[MF_USER_SIDE], items = job.rows[MF_ITEM_SIDE];
        sides_[MF_USER_SIDE].measure(users, items);
        if (job.solves_items) sides_[MF_ITEM_SIDE].measure(items, users);
        y_ = RoundedFactors(mf_round_up(mf_max(users, items), STAGE), width);
        pieces_ = Buffer<float>(mf_max(users * sides_[0].n_pieces, items * sides_[1].n_pieces) * width);
        divergences_ = Buffer<double>(sides_[MF_USER_SIDE].tiles * sides_[MF_USER_SIDE].n_pieces);
        Plan plan(0);
        feed_.open(plan.place_feed(sides_[0].bytes() + sides_[1].bytes()));
        for (Side &side : sides_)
            side.cells = Buffer<uint4>(side.bytes() / sizeof(uint4), plan.place(side.bytes()));
        Buffer<float> fp32_cells(dev, static_cast<const float *>(job.dense), users * items);
        sides_[MF_USER_SIDE].load({fp32_cells.get(), users, items, items, 1});
        if (job.solves_items) sides_[MF_ITEM_SIDE].load({fp32_cells.get(), items, users, 1, items});
    }

    const float *fix(mf_side side, const float *y) override
    {
        return y_.set(y, job_.rows[!side], sides_[side].stages * STAGE);
    }

    Pieces<float> times(mf_side side, const float *) override { return run<PRODUCT>(side, nullptr); }

    Gradient<float> gradient(mf_side side, const float *x, const float *) override
    {
        return {run<KL_NUMERATOR>(side, x), {}};
    }

    double divergence(const float *users, const float *items) override
    {
        fix(MF_USER_SIDE, items);
        run<DIVERGENCE>(MF_USER_SIDE, users);
        return add_(dev_, divergences_.size(),
                    [sums = divergences_.get()] __device__(int64_t i) { return sums[i]; });
    }

  private:
    /* Whole blocks of rows. */
    int64_t panel_tiles(const Side &a) const
    {
        if (!feed_.streams(a.cells)) return a.tiles;
        return mf_max(feed_.batch_bytes() / (WARPS * a.tile_words() * sizeof(uint4)), 1) * WARPS;
    }

    template <Task TASK> Pieces<float> run(mf_side side, const float *x)
    {
        const Side &a = sides_[side];
        Operands in = {nullptr,
                       a.largest.get(),
                       x,
                       reinterpret_cast<const uint4 *>(y_.halves.get()),
                       y_.largest.get(),
                       a.rows,
                       a.stages,
                       pieces_.get(),
                       divergences_.get(),
                       job_.beta == 1,
                       float(job_.floor),
                       0};
        auto kernel = width_ == 64 ? stream_tiles<64, TASK> : stream_tiles<128, TASK>;
        for (int64_t panel = panel_tiles(a); in.first_tile < a.tiles; in.first_tile += panel) {
            int64_t tiles = mf_min(panel, a.tiles - in.first_tile);
            cudaStream_t stream = feed_.next(a.cells);
            in.a = feed_.bring(a.cells, in.first_tile * a.tile_words(),
                               (in.first_tile + tiles) * a.tile_words());
            kernel<<<unsigned(tiles / WARPS * a.n_pieces), 32 * WARPS, 0, stream>>>(in);
            check_launch();
        }
        return {pieces_.get(), a.n_pieces};
    }

    mf_device *dev_;
    mf_nmf_job job_;
    int width_;
    Feed feed_;
    Side sides_[2];
    RoundedFactors y_;
    Buffer<float> pieces_;
    Buffer<double> divergences_;
    Adder add_;
};

} // namespace

std::unique_ptr<Matrix<float>> make_fp16_matrix(mf_device *dev, const mf_nmf_job &job, int width)
{
    return std::make_unique<Fp16Matrix>(dev, job, width);
}

} // namespace mf::nmf
