/* The ratings that this process solves, by the rows of one side. */
#pragma once

#include <vector>

#include "kernels/cuda/als/system.cuh"
#include "kernels/cuda/runtime/feed.cuh"

namespace mf::als
{

constexpr size_t ENTRY_BYTES = sizeof(int32_t) + sizeof(float), DATED_ENTRY_BYTES = 2 * ENTRY_BYTES;

struct Rows {
    int32_t first = 0, end = 0;  /* its share; the other rows look empty */
    std::vector<int64_t> starts; /* [rows + 1] */
    std::vector<int32_t> order;  /* the rows that have entries, longest first */
    Buffer<int64_t> device_starts;
    Buffer<int32_t> indices;          /* ascending within a row */
    Buffer<float> values;             /* standardised */
    Buffer<int32_t> days;             /* empty if the entries have none */
    Buffer<float> undated;            /* the values less their days' biases */
    Buffer<unsigned> largest_bias{1}; /* its bits */
    bool delivers_undated = false;
    Feed *feed = nullptr;

    /* Later deliveries have these biases taken off their values, or none for null. Returns the largest. */
    float take_days_off(mf_device *dev, const float *day_biases);

    /* Sorts tasks by the batch in which their entries reach the GPU, and keeps their order within it.
     * Resident entries make one batch. */
    std::vector<Delivery> plan_deliveries(std::vector<Task> &tasks) const;

    /* Parts that lie as far along their rows read much the same stretch of the fixed side. Running them
     * together lets the cache serve a side that is several times its size. Whole rows must come last, and
     * stay there. */
    void sort_by_position(std::vector<Task>::iterator begin, std::vector<Task>::iterator stop) const;

    /* Points the system to the batch's entries, and gives the stream for its work. */
    cudaStream_t deliver(System &s, const Delivery &delivery) const;

    int32_t count() const { return int32_t(starts.size() - 1); }
    int32_t length(int32_t row) const { return int32_t(starts[row + 1] - starts[row]); }
    int32_t count_parts(int32_t row, int64_t longest) const
    {
        return int32_t(mf_ceil_div(length(row), longest));
    }

    /* One of n_parts nearly equal parts of a row. */
    Task part(int32_t row, int64_t index, int32_t n_parts, int32_t slot) const
    {
        int64_t from = length(row) * index / n_parts, to = length(row) * (index + 1) / n_parts;
        return {starts[row] + from, row, int32_t(to - from), slot, 0};
    }
};

Rows upload_rows(mf_device *dev, const mf_als_job &job, const mf_als_share &share, int32_t n_rows, Home home);

/* The same entries by column. Beyond its result it needs up to 256 MB, whatever their number. */
Rows transpose(mf_device *dev, const Rows &rows, int32_t n_columns, Home home);

/* The largest magnitude in each row. */
Buffer<float> find_heaviest(const Rows &rows);

} // namespace mf::als
