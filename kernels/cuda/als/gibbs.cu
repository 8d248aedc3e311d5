/* The operations of Gibbs sampling on the GPU. */
#include "kernels/cuda/als/solver.cuh"
#include "kernels/cuda/operations.cuh"

namespace mf::als
{
namespace
{

constexpr int SET_WARPS = 8, SET_COLUMNS = 4 * WARP;

/* sum_set: a row of `out` = the sum of the rows of `in` that its entries name.
 *
 * Work     A block for each row and 128 columns. Its warps take the entries in turn.
 * Numbers  fp32, in a fixed order.
 * Limit    The gathers.
 * Checked  by tests/conformance/gibbs.c.
 */
__global__ void sum_set(mf_block out, mf_block in, const Task *tasks, const int32_t *indices)
{
    __shared__ float4 parts[SET_WARPS][WARP];
    Task task = tasks[blockIdx.x];
    int warp = threadIdx.x / WARP, f = blockIdx.y * SET_COLUMNS + 4 * lane_id();
    float4 sum = {};
    auto add = [&](float4 row) { sum = {sum.x + row.x, sum.y + row.y, sum.z + row.z, sum.w + row.w}; };
#pragma unroll 8
    for (int j = f < out.columns ? warp : task.count; j < task.count; j += SET_WARPS)
        add(__ldg(
            reinterpret_cast<const float4 *>(in.at + int64_t(indices[task.first + j]) * in.stride + f)));
    parts[warp][lane_id()] = sum;
    __syncthreads();
    if (warp > 0 || f >= out.columns) return;
    for (int other = 1; other < SET_WARPS; other++) add(parts[other][lane_id()]);
    *reinterpret_cast<float4 *>(out.at + int64_t(task.row) * out.stride + f) = sum;
}

void sum_sets(mf_als_solver &solver, mf_side side, mf_block out, mf_block in)
{
    const Rows &rows = solver.sides[side].rows;
    std::vector<Task> list;
    for (int32_t row : rows.order) list.push_back(rows.part(row, 0, 1, 0));
    std::vector<Delivery> deliveries = rows.plan_deliveries(list);
    Buffer<Task> tasks(solver.dev, list.data(), list.size());
    float *own = out.at + int64_t(rows.first) * out.stride;
    for_each(int64_t(rows.end - rows.first) * out.stride, [=] __device__(int64_t i) { own[i] = 0; });
    for (const Delivery &d : deliveries) {
        System s{};
        cudaStream_t stream = rows.deliver(s, d);
        dim3 grid(unsigned(d.end_task - d.first_task), unsigned(mf_ceil_div(out.columns, SET_COLUMNS)));
        sum_set<<<grid, SET_WARPS * WARP, 0, stream>>>(out, in, tasks.get() + d.first_task, s.indices);
        check_launch();
    }
}

void divide_by_roots(const Factors &side, mf_block b)
{
    for_each(b.rows * b.stride, [=, counts = side.counts()] __device__(int64_t i) {
        int64_t count = counts[i / b.stride];
        b.at[i] *= count ? rsqrtf(float(count)) : 0;
    });
}

void reflect(mf_als_solver &solver, mf_side side, mf_block b, const float *host_mean,
             const mf_als_moments *before)
{
    const Factors &factors = solver.sides[side].factors;
    const float *mean = solver.upload_prior(host_mean, 1);
    int rank = solver.rank;
    if (before) factors.sum_moments(*before, {b.at, b.at + rank, b.stride}, b.stride);
    for_each(b.rows * WARP, [=, x = factors.view(false), counts = factors.counts()] __device__(int64_t i) {
        int64_t row = i / WARP;
        float *own = b.at + row * b.stride;
        for (int f = int(i % WARP); f <= rank && counts[row]; f += WARP)
            own[f] = (f < rank ? x.row(row)[f] : x.bias(row)) - mean[f] - own[f];
    });
}

mf_day_sums sum_days(mf_als_solver &s, mf_day_arrays d)
{
    return {
        s.add(s.dev, d.count, [=] __device__(int64_t i) { return d.biases[i] * d.biases[i]; }),
        s.add(s.dev, d.count, [=] __device__(int64_t i) { return d.sizes[i] * d.biases[i] * d.biases[i]; }),
        s.add(s.dev, d.count, [=] __device__(int64_t i) { return d.biases[i] * d.errors[i]; })};
}

void draw_days(mf_day_arrays days, mf_day_draw draw)
{
    for_each(days.count, [=] __device__(int64_t day) { mf_draw_day(&days, &draw, int32_t(day)); });
}

void keep_days(mf_day_arrays d, float weight)
{
    for_each(d.count, [=] __device__(int64_t day) { d.kept[day] += weight * (d.biases[day] - d.kept[day]); });
}

} // namespace
} // namespace mf::als

const mf_gibbs_operations mf::gibbs_operations = {
    [](mf_als_solver *s, mf_side side, mf_block out, mf_block in, mf_error *err) {
        return finished(err, [&] { als::sum_sets(*s, side, out, in); });
    },
    [](mf_als_solver *s, mf_side side, mf_block rows, mf_error *err) {
        return finished(err, [&] { als::divide_by_roots(s->sides[side].factors, rows); });
    },
    [](mf_als_solver *s, mf_side side, mf_block rows, const float *mean, const mf_als_moments *before,
       mf_error *err) { return finished(err, [&] { als::reflect(*s, side, rows, mean, before); }); },
    [](mf_als_solver *s, const mf_day_arrays *days, double *by_user, mf_error *err) {
        return finished(err, [&] { s->squared_error(by_user, days); });
    },
    [](mf_als_solver *s, const mf_day_arrays *days, mf_day_sums *out, mf_error *err) {
        return finished(err, [&] { *out = als::sum_days(*s, *days); });
    },
    [](const mf_day_arrays *days, const mf_day_draw *draw, mf_error *err) {
        return finished(err, [&] { als::draw_days(*days, *draw); });
    },
    [](const mf_day_arrays *days, float weight, mf_error *err) {
        return finished(err, [&] { als::keep_days(*days, weight); });
    },
};
