#include "kernels/cuda/als/error.cuh"

#include "kernels/cuda/als/walk.cuh"

namespace mf::als
{
namespace
{

/* A day's errors are added as integers, so that their order does not matter. */
constexpr float DAY_UNITS = 0x1p22f;

struct Days {
    const int32_t *of_entries;
    const float *biases;
    unsigned long long *sums;
};

/* error_kernel: sums[a walk's slot] = its squared error. With days, each error is also added to its day.
 *
 * Numbers  fp32 within a walk; a row's walks are summed in fp64, in order.
 * Limit    The second-level cache's bandwidth: a row of the fixed side for each entry.
 */
template <class Kind, bool DAYS>
__global__ void __launch_bounds__(WALK_THREADS)
    error_kernel(const __grid_constant__ System s, const Task *walks, int64_t n_walks, double *sums,
                 Days days)
{
    __shared__ float errors[DAYS ? WALK_THREADS / WARP : 1][LONGEST_WALK];
    if (warp_id() >= n_walks) return;
    Task task = walks[warp_id()];
    float bias = s.biases[task.row], sum = 0, *own = errors[DAYS ? threadIdx.x / WARP : 0];
    bool leads = lane_id() % Share<Kind::CHUNKS>::lanes(s.stride) == 0;
    walk<typename Kind::Y, Kind::CHUNKS>(s, task, s.factors + size_t(task.row) * s.stride,
                                         [&](int entry, int32_t other, float value, float dot, const auto &) {
                                             float error = value - s.fixed.biases[other] - bias - dot;
                                             if (!DAYS) sum += error * error;
                                             if (DAYS && leads) own[entry] = error;
                                         });
    __syncwarp();
    for (int entry = lane_id(); DAYS && entry < task.count; entry += WARP) {
        int32_t day = days.of_entries[task.first + entry];
        float error = own[entry] - days.biases[day];
        sum += error * error;
        atomicAdd(days.sums + day, (unsigned long long)__float2ll_rn(error * DAY_UNITS));
    }
    sum = DAYS ? warp_sum(sum) : sum_over_entries<Kind::CHUNKS>(sum, s.stride);
    if (lane_id() == 0) sums[task.slot] = sum;
}

} // namespace

SquaredError::SquaredError(mf_device *dev, const Rows &rows)
    : dev_(dev), source_(rows), by_row_(rows.end - rows.first)
{
    std::vector<Task> walks, sums;
    for (int32_t row : rows.order) {
        int32_t first_walk = int32_t(walks.size());
        sums.push_back({0, row, 0, first_walk, cut_walks(walks, rows, row, 0)});
    }
    for (size_t i = 0; i < walks.size(); i++) walks[i].slot = int32_t(i);
    deliveries_ = rows.plan_deliveries(walks);
    walks_ = Buffer<Task>(dev, walks.data(), walks.size());
    rows_ = Buffer<Task>(dev, sums.data(), sums.size());
    by_walk_ = Buffer<double>(walks.size());
    by_row_.zero();
}

void SquaredError::sum(System s, double *by_user, const mf_day_arrays *days)
{
    if (days && !by_day_.size()) by_day_ = Buffer<unsigned long long>(days->count);
    if (days) by_day_.zero();
    Days dated{source_.days.get(), days ? days->biases : nullptr, by_day_.get()};
    double *by_walk = by_walk_.get(), *by_row = by_row_.get();
    const Task *rows = rows_.get();
    int32_t first = source_.first;
    for (const Delivery &delivery : deliveries_) {
        cudaStream_t stream = source_.deliver(s, delivery);
        int64_t n_walks = delivery.end_task - delivery.first_task;
        choose_walk(s, [&](auto kind) {
            auto *kernel = days ? error_kernel<decltype(kind), true> : error_kernel<decltype(kind), false>;
            kernel<<<walk_blocks(n_walks), WALK_THREADS, 0, stream>>>(s, walks_.get() + delivery.first_task,
                                                                      n_walks, by_walk, dated);
        });
    }
    for_each(rows_.size(), [=] __device__(int64_t i) {
        double total = 0;
        for (int32_t walk = 0; walk < rows[i].n_parts; walk++) total += by_walk[rows[i].slot + walk];
        by_row[rows[i].row - first] = total;
    });
    for_each(days ? days->count : 0, [=, errors = days ? days->errors : nullptr] __device__(int64_t day) {
        errors[day] = float(static_cast<long long>(dated.sums[day])) / DAY_UNITS;
    });
    by_row_.copy_to(dev_, by_user + first);
}

} // namespace mf::als
