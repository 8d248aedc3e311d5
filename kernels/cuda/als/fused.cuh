/* The kernel that forms a row's system on tensor cores and solves it without leaving the registers. */
#pragma once

#include "kernels/cuda/als/cg.cuh"
#include "kernels/cuda/als/group_tiles.cuh"
#include "kernels/cuda/als/tiles.cuh"

namespace mf::als
{

constexpr int LARGEST_BUNDLE = WARP;
constexpr int WHOLE_ROW = -1; /* as a task's slot */

struct FusedWork {
    const Task *tasks;
    const int32_t *bundles; /* block b has the tasks from bundles[b] up to bundles[b + 1] */
    float4 *parts;          /* what the parts of long rows have summed */
    const float4 *gram;     /* implicit: G, as place_in_tiles lays it out */
};

template <class Shape> using TilesOf = std::conditional_t<Shape::GROUP, GroupTiles<Shape>, Tiles<Shape>>;

template <class Shape> struct FusedShared {
    typename Gather<Shape>::Shared gather;
    typename TilesOf<Shape>::Shared tiles;
    Task tasks[LARGEST_BUNDLE + 1];
    float ridge[LARGEST_BUNDLE], heaviest[LARGEST_BUNDLE];
    float2 totals[Shape::GROUP ? WARP : 1]; /* what a warpgroup's last warp has added up of the targets */
};

/* From one entry's factor in each lane, to entries 2 q and 2 q + 1 of every eight in lane 4 g + q. */
__device__ inline uint4 spread(__half factor, int twice_q)
{
    unsigned own = __half_as_ushort(factor), pair = own | __shfl_down_sync(ALL_LANES, own, 1) << 16;
    auto from = [=](int first) { return __shfl_sync(ALL_LANES, pair, first + twice_q); };
    return {from(0), from(8), from(16), from(24)};
}

/* The sums over one task's entries. They are kept in units that bring every factor into fp16's range; all
 * units are powers of two, and the same for every part of a row. */
template <class Shape> class RowSums
{
    static constexpr int N = Shape::WIDTH / WARP;

  public:
    static constexpr size_t PART_SIZE = (TilesOf<Shape>::SAVED + 1) * Shape::THREADS; /* in float4s */

    __device__ RowSums(const System &s, FusedShared<Shape> &shared, int32_t row, float heaviest)
        : s_(s), shared_(shared), noise_(s, row),
          unit_(Shape::IMPLICIT
                    ? power_of_two_above(square_root(fmaxf(heaviest, 1))) * (PACKED_LIMIT / FP16_LIMIT)
                    : power_of_two_above(heaviest + s.target_slack) / FP16_LIMIT)
    {
    }

    /* From G if the system has one and it is not null, and otherwise from zero. */
    __device__ void start([[maybe_unused]] const float4 *gram)
    {
        if constexpr (Shape::IMPLICIT)
            if (gram) return tiles_.start_from(gram, inverse(matrix_unit()));
        tiles_.clear();
    }

    template <bool DRAWS> __device__ void add_entries(Gather<Shape> &gather, int count)
    {
        if constexpr (Shape::GROUP)
            add_by_warpgroup<DRAWS>(gather, count);
        else
            add_by_warps<DRAWS>(gather, count);
    }

    __device__ void save(float4 *part)
    {
        part[threadIdx.x] = {targets_, count_, 0, 0};
        float4 *to = part + Shape::THREADS;
        tiles_.for_each_word([&](float4 &word, int i) { to[i * Shape::THREADS + threadIdx.x] = word; });
    }

    __device__ void add_saved(const float4 *part)
    {
        targets_ += part[threadIdx.x].x;
        count_ += part[threadIdx.x].y;
        const float4 *from = part + Shape::THREADS;
        tiles_.for_each_word([&](float4 &word, int i) {
            float4 saved = from[i * Shape::THREADS + threadIdx.x];
            word = {word.x + saved.x, word.y + saved.y, word.z + saved.z, word.w + saved.w};
        });
    }

    /* Every warp runs the whole recurrence and gets the same bits, so only the products need barriers. */
    __device__ Vector<N> solve(int32_t row, const Vector<N> &present, float ridge)
    {
        if (Shape::GROUP && threadIdx.x >= Shape::THREADS - WARP)
            shared_.totals[lane_id()] = {targets_, count_};
        tiles_.publish(shared_.tiles);
        if (Shape::GROUP) targets_ = shared_.totals[lane_id()].x, count_ = shared_.totals[lane_id()].y;
        Vector<N> r = regulariser<N>(s_, ridge), b = prior_pull(s_, row, r, noise_), border = bias_column(),
                  product;
        Vector<N> diagonal = Vector<N>::load(shared_.tiles.diagonal, Shape::WIDTH, 0);
        if (Shape::PULLED) b = Vector<N>::load(s_.sides + size_t(row) * s_.stride, s_.rank, 0);
        add_right_side(b);
#pragma unroll
        for (int i = 0; i <= N; i++) diagonal[i] = r[i] + (i < N ? matrix_unit() * diagonal[i] : border[N]);
        Cg<N> cg;
        cg.begin(s_, present, b, diagonal);
        do {
            float for_bias = Shape::IMPLICIT ? 0 : border.dot(cg.p);
            product = tiles_.times(shared_.tiles, cg.p);
#pragma unroll
            for (int i = 0; i < N; i++)
                product[i] =
                    matrix_unit() * product[i] + r[i] * cg.p[i] + (Shape::IMPLICIT ? 0 : border[i] * cg.p[N]);
            product[N] = for_bias + r[N] * cg.p[N];
        } while (cg.advance(s_, product));
        return cg.x;
    }

  private:
    static constexpr float FP16_LIMIT = 0x1p15f, PULL_UNIT = 0x1p-2f; /* times that of a weight */

    const System &s_;
    FusedShared<Shape> &shared_;
    Noise noise_;
    float unit_; /* of a target, or of the root of a weight */
    TilesOf<Shape> tiles_;
    float targets_ = 0, count_ = 0; /* over this lane's entries */

    template <bool DRAWS> __device__ void add_by_warps(Gather<Shape> &gather, int count)
    {
        typename Gather<Shape>::Place in_stage(s_);
        typename Tiles<Shape>::Place in_rows;
        int twice_q = pinned(lane_id() % 4 * 2);
        float per_unit = inverse(unit_);
        auto add = [&](unsigned rows, uint2 factors, uint2 pulls) {
            Shape::PULLED     ? tiles_.add_pulled(in_rows, rows, factors, pulls)
            : Shape::IMPLICIT ? tiles_.add_weighted(in_rows, rows, factors)
                              : tiles_.add_rated(in_rows, rows, factors);
        };
#pragma unroll 1
        for (; count > 0; count -= STAGE) {
            Stage stage = gather.wait(in_stage);
            uint4 factors = spread(
                Shape::IMPLICIT ? root_of(stage, per_unit) : target_of<DRAWS>(stage, per_unit), twice_q);
            uint4 pulls = Shape::PULLED ? spread(pull_of(stage, per_unit), twice_q) : uint4{};
            add(stage.rows, {factors.x, factors.y}, {pulls.x, pulls.y});
            add(stage.rows + TILE * Shape::PITCH * sizeof(__half), {factors.z, factors.w},
                {pulls.z, pulls.w});
            gather.request(in_stage);
        }
    }

    template <bool DRAWS> __device__ void add_by_warpgroup(Gather<Shape> &gather, int count)
    {
        typename Gather<Shape>::Place in_stage(s_);
        float per_unit = inverse(unit_);
#pragma unroll 1
        for (; count > 0; count -= STAGE) {
            unsigned rows = gather.wait(in_stage, [&](const Stage &stage) {
                tiles_.write_target(stage.rows, target_of<DRAWS>(stage, per_unit));
            });
            tiles_.add_stage(rows, [&] { gather.request(in_stage); });
        }
    }

    __device__ float matrix_unit() const
    {
        float root = s_.fixed.unit * (Shape::IMPLICIT ? unit_ : 1);
        return s_.tau * root * root;
    }

    template <bool DRAWS> __device__ __half target_of(const Stage &stage, float per_unit)
    {
        float real = stage.index >= 0, target = stage.value - stage.bias;
        if (DRAWS) target += real * s_.deviation * noise_.of_entry(stage.index);
        __half rounded = __float2half(target * per_unit);
        targets_ += __half2float(rounded);
        count_ += real;
        return rounded;
    }

    static __device__ __half root_of(const Stage &stage, float per_unit)
    {
        float root = square_root(fabsf(stage.value)) * per_unit;
        return __float2half(stage.value < 0 ? -root : root);
    }

    /* The limit leaves room for a score that is off by 16. Beyond it, the move only falls short. */
    static __device__ __half pull_of(const Stage &stage, float per_unit)
    {
        return __float2half(
            fminf(fmaxf(stage.bias * per_unit * per_unit / PULL_UNIT, -FP16_LIMIT), FP16_LIMIT));
    }

    /* The bias's column of A, without R: tau times the sum of y, and times the count. */
    __device__ Vector<N> bias_column() const
    {
        Vector<N> column = Vector<N>::load(shared_.tiles.sums[1], Shape::WIDTH, warp_sum(count_));
#pragma unroll
        for (int i = 0; i <= N; i++) column[i] *= Shape::IMPLICIT ? 0 : s_.tau * (i < N ? s_.fixed.unit : 1);
        return column;
    }

    __device__ void add_right_side(Vector<N> &b) const
    {
        Vector<N> first = Vector<N>::load(shared_.tiles.sums[0], Shape::WIDTH, warp_sum(targets_));
        Vector<N> second = Vector<N>::load(shared_.tiles.sums[1], Shape::WIDTH, 0);
#pragma unroll
        for (int i = 0; i <= N; i++) {
            float sum = Shape::PULLED     ? unit_ * unit_ * PULL_UNIT * first[i]
                        : Shape::IMPLICIT ? unit_ * unit_ * first[i] + second[i]
                                          : s_.tau * unit_ * first[i];
            b[i] += i < N ? s_.fixed.unit * sum : sum;
        }
    }
};

__device__ inline void prefetch(const float *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* Brings in the block's tasks, and returns their number. */
template <class Shape>
__device__ int open_bundle(const System &s, const FusedWork &work, FusedShared<Shape> &shared)
{
    int first = work.bundles[blockIdx.x], count = work.bundles[blockIdx.x + 1] - first, mine = threadIdx.x;
    if (mine == 0) shared.tasks[count] = {};
    if (mine < count) {
        Task task = shared.tasks[mine] = work.tasks[first + mine];
        shared.ridge[mine] = s.ridge[task.row];
        shared.heaviest[mine] = s.heaviest[task.row];
        for (int f = 0; f < s.stride; f += 16) prefetch(s.factors + size_t(task.row) * s.stride + f);
        prefetch(s.biases + task.row);
        for (int f = 0; Shape::PULLED && f < s.stride; f += 16)
            prefetch(s.sides + size_t(task.row) * s.stride + f);
        for (int f = 0; s.shifts && f <= s.rank; f += 16)
            prefetch(s.shifts + size_t(task.row) * s.shift_stride + f);
    }
    TilesOf<Shape>::prepare(shared.tiles);
    __syncthreads();
    return count;
}

/* fused_kernel: solves whole rows, saves the sums of parts of rows, and solves rows from their saved parts.
 *
 * Work     A block takes a bundle of tasks, one after another.
 * Needs    stride <= Shape::WIDTH; the parts of a row in an earlier launch than their sum.
 * Numbers  y, t and the roots of weights are fp16; all sums and the solve are fp32. No atomics, and a row's
 *          result does not depend on its bundle.
 * Limit    Long rows: the L2 cache, at 2 * stride + 40 bytes an entry. Short rows: shared memory, and the
 *          latency of CG with few warps resident.
 * Checked  by tests/conformance/als.c.
 */
template <class Shape>
__global__ void __launch_bounds__(Shape::THREADS, Shape::BLOCKS)
    fused_kernel(const __grid_constant__ System s, const __grid_constant__ FusedWork work)
{
    extern __shared__ __align__(1024) uint4 memory[];
    auto &shared = *reinterpret_cast<FusedShared<Shape> *>(memory);
    int n_tasks = open_bundle(s, work, shared);
    Gather<Shape> gather(s, shared.gather, shared.tasks);
    for (int i = 0; i < n_tasks; i++) {
        const Task &task = shared.tasks[i];
        bool is_part = task.slot != WHOLE_ROW && task.n_parts == 0;
        RowSums<Shape> sums(s, shared, task.row, shared.heaviest[i]);
        sums.start(is_part ? nullptr : work.gram);
        if (!Shape::IMPLICIT && s.draws)
            sums.template add_entries<true>(gather, task.count);
        else
            sums.template add_entries<false>(gather, task.count);
        if (is_part) {
            sums.save(work.parts + task.slot * sums.PART_SIZE);
            continue;
        }
#pragma unroll 1
        for (int part = 0; part < task.n_parts; part++)
            sums.add_saved(work.parts + (task.slot + part) * sums.PART_SIZE);
        auto x = sums.solve(task.row, load_row<Shape::WIDTH / WARP>(s, task.row), shared.ridge[i]);
        if (threadIdx.x < WARP) store_row(s, task.row, x);
    }
}

} // namespace mf::als
