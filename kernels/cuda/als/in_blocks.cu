/* Implicit ALS at high ranks, by solving blocks of coordinates in turn (Rendle et al. 2021, iALS++).
 *
 * Each entry keeps its pull, c - w x . y. A block's move d then solves A d = sum of pull y - (G + R) x within
 * the block, which is a system that the tensor cores' kernel holds. The move is taken off the pulls for the
 * next. */
#include <algorithm>

#include "kernels/cuda/als/dense.cuh"
#include "kernels/cuda/als/solvers.cuh"
#include "kernels/cuda/als/walk.cuh"

namespace mf::als
{
namespace
{

constexpr int BLOCK = MF_ALS_BLOCK;

/* pull_kernel: takes w x . y off each entry's pull, or at the start off its c.
 *
 * Limit    The second-level cache's bandwidth: a row of the fixed side for each entry.
 * Checked  by tests/conformance/als.c.
 */
template <class Kind>
__global__ void __launch_bounds__(WALK_THREADS)
    pull_kernel(const __grid_constant__ System s, const Task *walks, int64_t n_walks, float *pulls,
                bool starts)
{
    __shared__ float dots[WALK_THREADS / WARP][LONGEST_WALK];
    if (warp_id() >= n_walks) return;
    Task task = walks[warp_id()];
    float *own = dots[threadIdx.x / WARP];
    bool leads = lane_id() % Share<Kind::CHUNKS>::lanes(s.stride) == 0;
    walk<typename Kind::Y, Kind::CHUNKS>(s, task, s.factors + size_t(task.row) * s.stride,
                                         [&](int entry, int32_t, float, float dot, const auto &) {
                                             if (leads) own[entry] = dot;
                                         });
    __syncwarp();
    for (int entry = lane_id(); entry < task.count; entry += WARP) {
        float value = s.values[task.first + entry], &pull = pulls[task.first + entry];
        pull = (!starts ? pull : value >= 0 ? 1 + value : 0) - fabsf(value) * own[entry];
    }
}

/* For each of the share's rows and each of the block's columns, from the place in `whole` and in `block`. */
template <class Work> void for_block(const Rows &rows, int stride, int first, int width, Work work)
{
    for_each(int64_t(rows.end - rows.first) * width, [=, top = rows.first] __device__(int64_t i) {
        int64_t row = top + i / width;
        work(row, row * stride + first + i % width, row * width + i % width);
    });
}

void start_block(const System &whole, const System &block, const Rows &rows, int first, float *sides)
{
    times_gram(sides + size_t(rows.first) * block.stride, block.stride,
               whole.factors + size_t(rows.first) * whole.stride, whole.stride, rows.end - rows.first,
               whole.fixed.gram + first, whole.stride, block.stride);
    for_block(rows, whole.stride, first, block.stride,
              [=, x = whole.factors, ridge = whole.ridge,
               moves = block.factors] __device__(int64_t row, int64_t at, int64_t own) {
                  sides[own] = -sides[own] - ridge[row] * x[at];
                  moves[own] = 0;
              });
}

void end_block(const System &whole, const System &block, const Rows &rows, int first)
{
    for_block(rows, whole.stride, first, block.stride,
              [x = whole.factors, moves = block.factors] __device__(int64_t, int64_t at, int64_t own) {
                  x[at] += moves[own];
              });
}

class BlockSolver : public RowSolver
{
  public:
    BlockSolver(mf_device *dev, const Rows &rows, std::unique_ptr<RowSolver> inner)
        : rows_(rows), inner_(std::move(inner)), pulls_(rows.values.size()),
          moves_(size_t(rows.count()) * BLOCK), sides_(moves_.size())
    {
        std::vector<Task> walks;
        for (int32_t row : rows.order) cut_walks(walks, rows, row, 0);
        rows.sort_by_position(walks.begin(), walks.end());
        deliveries_ = rows.plan_deliveries(walks);
        walks_ = Buffer<Task>(dev, walks.data(), walks.size());
    }

    size_t scratch_bytes() const override { return inner_->scratch_bytes(); }

    void solve(System s, char *scratch) override
    {
        take_off(s, true);
        for (int first = 0; first < s.rank; first += BLOCK) {
            System block = s;
            block.rank = std::min(BLOCK, s.rank - first);
            block.stride = std::min(BLOCK, s.stride - first);
            block.factors = moves_.get();
            block.fixed.packed += first;
            block.fixed.gram += size_t(first) * (s.stride + 1);
            block.pulls = pulls_.get();
            block.sides = sides_.get();
            start_block(s, block, rows_, first, sides_.get());
            inner_->solve(block, scratch);
            end_block(s, block, rows_, first);
            if (first + BLOCK < s.rank) take_off(block, false);
        }
    }

  private:
    void take_off(System s, bool starts)
    {
        for (const Delivery &d : deliveries_) {
            cudaStream_t stream = rows_.deliver(s, d);
            int64_t n_walks = d.end_task - d.first_task;
            choose_walk(s, [&](auto kind) {
                pull_kernel<decltype(kind)><<<walk_blocks(n_walks), WALK_THREADS, 0, stream>>>(
                    s, walks_.get() + d.first_task, n_walks, pulls_.get(), starts);
            });
        }
    }

    const Rows &rows_;
    std::unique_ptr<RowSolver> inner_;
    Buffer<float> pulls_, moves_, sides_;
    std::vector<Delivery> deliveries_;
    Buffer<Task> walks_;
};

} // namespace

std::unique_ptr<RowSolver> make_block_solver(mf_device *dev, const Rows &rows, const mf_factor_side &side)
{
    return std::make_unique<BlockSolver>(dev, rows,
                                         make_tensor_solver(dev, rows, side, BLOCK, Form::in_blocks));
}

} // namespace mf::als
