#include "kernels/cuda/als/rows.cuh"

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <numeric>

extern "C" {
#include "base/sort.h"
}

namespace mf::als
{
namespace
{

/* Entries sorted at a time, and what each of them then takes. */
constexpr int64_t SMALLEST_BATCH = 1 << 16, LARGEST_BATCH = 1 << 23, SORTING_BYTES = 40;

void index_rows(mf_device *dev, Rows &rows)
{
    std::vector<int64_t> lengths(rows.count());
    for (int32_t row = 0; row < rows.count(); row++) lengths[row] = rows.length(row);
    rows.order.resize(rows.count());
    Failure failure{};
    failure.status = mf_order_by_count(rows.order.data(), lengths.data(), rows.count(), &failure.error);
    if (failure.status != MF_OK) throw failure;
    std::reverse(rows.order.begin(), rows.order.end());
    rows.order.resize(rows.count() - std::count(lengths.begin(), lengths.end(), 0));
    rows.device_starts = Buffer<int64_t>(dev, rows.starts.data(), rows.starts.size());
}

std::vector<int64_t> find_column_starts(mf_device *dev, const Rows &rows, int32_t n_columns)
{
    Buffer<int64_t> lengths(n_columns, Home::gpu);
    lengths.zero();
    auto *counters = reinterpret_cast<unsigned long long *>(lengths.get());
    const int32_t *indices = rows.indices.get();
    for_each(rows.indices.size(), [=] __device__(int64_t j) { atomicAdd(counters + indices[j], 1); });
    std::vector<int64_t> starts(size_t(n_columns) + 1);
    lengths.copy_to(dev, starts.data() + 1);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return starts;
}

/* Moves entries to their columns, a batch at a time. A stable sort keeps each column's rows ascending. */
struct Transposer {
    Buffer<uint64_t> entries, sorted_entries; /* a row above the bits of a value */
    Buffer<uint32_t> sorted_columns;
    Buffer<int64_t> ends;   /* by column: where its next entry goes */
    Buffer<int64_t> shifts; /* by column: from a place in the sorted batch to one in the result */
    Buffer<char> workspace;
    int column_bits = 1;

    Transposer(mf_device *dev, const Rows &out, int64_t batch)
        : entries(batch), sorted_entries(batch), sorted_columns(batch),
          ends(dev, out.starts.data(), out.count()), shifts(out.count())
    {
        while (int64_t(1) << column_bits < out.count()) column_bits++;
    }

    void sort(const Rows &in, const float *values, int64_t first, int count)
    {
        const int64_t *starts = in.device_starts.get();
        uint64_t *pairs = entries.get();
        int32_t n_rows = in.count();
        for_each(count, [=] __device__(int64_t i) {
            pairs[i] =
                uint64_t(mf_range_of(starts, n_rows, first + i)) << 32 | __float_as_uint(values[first + i]);
        });
        size_t bytes = 0;
        auto run = [&](void *space) {
            check(cub::DeviceRadixSort::SortPairs(
                space, bytes, reinterpret_cast<const uint32_t *>(in.indices.get()) + first,
                sorted_columns.get(), pairs, sorted_entries.get(), count, 0, column_bits));
        };
        run(nullptr);
        if (bytes > workspace.size()) workspace = Buffer<char>(bytes);
        run(workspace.get());
    }

    void scatter(Rows &out, float *values, int count)
    {
        const uint32_t *columns = sorted_columns.get();
        const uint64_t *pairs = sorted_entries.get();
        int64_t *end = ends.get(), *shift = shifts.get();
        int32_t *indices = out.indices.get();
        for_each(count, [=] __device__(int64_t i) {
            if (i == 0 || columns[i - 1] != columns[i]) shift[columns[i]] = end[columns[i]] - i;
        });
        for_each(count, [=] __device__(int64_t i) {
            int64_t place = shift[columns[i]] + i;
            indices[place] = int32_t(pairs[i] >> 32);
            values[place] = __uint_as_float(uint32_t(pairs[i]));
            if (i == count - 1 || columns[i + 1] != columns[i]) end[columns[i]] = place + 1;
        });
    }
};

/* Fills the indices of `columns`, and `to` with the numbers of `from` in that order. */
void turn(mf_device *dev, Rows &columns, float *to, const Rows &rows, const float *from)
{
    int64_t n_entries = rows.indices.size(),
            batch = mf_clamp(room() / SORTING_BYTES, SMALLEST_BATCH, LARGEST_BATCH);
    Transposer transposer(dev, columns, mf_min(batch, n_entries));
    for (int64_t first = 0; first < n_entries; first += batch) {
        int count = int(mf_min(batch, n_entries - first));
        transposer.sort(rows, from, first, count);
        transposer.scatter(columns, to, count);
    }
}

__global__ void subtract_days(float *__restrict__ out, const float *values, const int32_t *days,
                              const float *biases, int64_t count, unsigned *largest_bits)
{
    float largest = 0;
#pragma unroll 4
    for (int64_t j = blockIdx.x * blockDim.x + threadIdx.x; j < count; j += gridDim.x * blockDim.x) {
        float bias = __ldg(biases + __ldcs(days + j));
        __stcs(out + j, __ldcs(values + j) - bias);
        largest = fmaxf(largest, fabsf(bias));
    }
    largest = warp_max(largest);
    if (lane_id() == 0) atomicMax(largest_bits, __float_as_uint(largest));
}

} // namespace

std::vector<Delivery> Rows::plan_deliveries(std::vector<Task> &tasks) const
{
    if (tasks.empty()) return {};
    if (!feed->streams(values)) return {{0, tasks.size(), 0, starts.back()}};
    int64_t room = feed->batch_bytes() / ENTRY_BYTES, longest = 0;
    for (const Task &task : tasks) longest = mf_max(longest, task.count);
    int64_t step = mf_max(room - longest, room / 2); /* a batch has the tasks that start within one step */
    auto is_earlier = [=](const Task &a, const Task &b) { return a.first / step < b.first / step; };
    std::stable_sort(tasks.begin(), tasks.end(), is_earlier);
    std::vector<Delivery> deliveries;
    for (size_t i = 0; i < tasks.size(); i++) {
        if (i == 0 || is_earlier(tasks[i - 1], tasks[i])) deliveries.push_back({i, i, INT64_MAX, 0});
        Delivery &last = deliveries.back();
        last = {last.first_task, i + 1, mf_min(last.first_entry, tasks[i].first),
                mf_max(last.end_entry, tasks[i].first + tasks[i].count)};
    }
    return deliveries;
}

void Rows::sort_by_position(std::vector<Task>::iterator begin, std::vector<Task>::iterator stop) const
{
    std::vector<std::pair<float, Task>> parts;
    for (auto part = begin; part != stop && part->count < length(part->row); ++part)
        parts.emplace_back(
            float(part->first - starts[part->row] + part->count / 2) / float(length(part->row)), *part);
    std::stable_sort(parts.begin(), parts.end(),
                     [](const auto &a, const auto &b) { return a.first < b.first; });
    for (const auto &part : parts) *begin++ = part.second;
}

cudaStream_t Rows::deliver(System &s, const Delivery &delivery) const
{
    cudaStream_t stream = feed->next(values);
    s.indices = feed->streams(values) ? feed->bring(indices, delivery.first_entry, delivery.end_entry)
                                      : indices.get();
    s.values = feed->bring(delivers_undated ? undated : values, delivery.first_entry, delivery.end_entry);
    return stream;
}

float Rows::take_days_off(mf_device *dev, const float *day_biases)
{
    delivers_undated = day_biases && days.size();
    if (!delivers_undated) return 0;
    float largest;
    largest_bias.zero();
    subtract_days<<<16 * dev->multiprocessors, 256>>>(undated.get(), values.get(), days.get(), day_biases,
                                                      int64_t(days.size()), largest_bias.get());
    check_launch();
    download(dev, &largest, largest_bias.get(), sizeof largest);
    return largest;
}

Rows upload_rows(mf_device *dev, const mf_als_job &job, const mf_als_share &share, int32_t n_rows, Home home)
{
    Rows rows;
    rows.first = share.first;
    rows.end = share.end;
    rows.starts.resize(size_t(n_rows) + 1);
    for (int64_t row = 0; row <= n_rows; row++)
        rows.starts[row] =
            share.indptr[mf_clamp(row, share.first, share.end) - share.first] - share.indptr[0];
    int64_t n_entries = rows.starts.back();
    rows.indices = Buffer<int32_t>(dev, share.indices + share.indptr[0], n_entries, home);
    rows.values = Buffer<float>(dev, share.values + share.indptr[0], n_entries, home);
    float *values = rows.values.get(), mean = job.implicit ? 0 : job.mean, scale = job.scale;
    for_each(n_entries, [=] __device__(int64_t j) { values[j] = (values[j] - mean) / scale; });
    if (share.days) {
        rows.days = Buffer<int32_t>(dev, share.days + share.indptr[0], n_entries, home);
        rows.undated = Buffer<float>(n_entries, home);
    }
    index_rows(dev, rows);
    return rows;
}

Rows transpose(mf_device *dev, const Rows &rows, int32_t n_columns, Home home)
{
    int64_t n_entries = rows.indices.size();
    Rows columns;
    columns.end = n_columns;
    columns.starts = find_column_starts(dev, rows, n_columns);
    columns.indices = Buffer<int32_t>(n_entries, home);
    columns.values = Buffer<float>(n_entries, home);
    index_rows(dev, columns);
    turn(dev, columns, columns.values.get(), rows, rows.values.get());
    if (!rows.days.size()) return columns;
    columns.days = Buffer<int32_t>(n_entries, home);
    turn(dev, columns, reinterpret_cast<float *>(columns.days.get()), rows,
         reinterpret_cast<const float *>(rows.days.get()));
    columns.undated = Buffer<float>(n_entries, home);
    return columns;
}

Buffer<float> find_heaviest(const Rows &rows)
{
    Buffer<float> result(rows.count());
    const int64_t *starts = rows.device_starts.get();
    const float *values = rows.values.get();
    float *heaviest = result.get();
    for_each(int64_t(rows.count()) * WARP, [=] __device__(int64_t i) {
        int64_t row = i / WARP;
        float largest = 0;
        for (int64_t j = starts[row] + i % WARP; j < starts[row + 1]; j += WARP)
            largest = fmaxf(largest, fabsf(values[j]));
        largest = warp_max(largest);
        if (i % WARP == 0) heaviest[row] = largest;
    });
    return result;
}

} // namespace mf::als
