#include "kernels/cuda/sgd_stream.cuh"

#include <algorithm>
#include <vector>

extern "C" {
#include "base/sort.h"
}

namespace mf
{
namespace
{

constexpr int PIECE = 16; /* entries that stay together in the shuffle */

/* From the fullest user down, and then -1 up to a whole bundle. */
std::vector<int32_t> order_users(const mf_model_side &users, StreamShape shape)
{
    std::vector<int32_t> order(mf_round_up(users.ids.count, shape.tile * shape.bundle), -1);
    Failure failure{};
    failure.status = mf_order_by_count(order.data(), users.counts, users.ids.count, &failure.error);
    if (failure.status != MF_OK) throw failure;
    std::reverse(order.begin(), order.begin() + users.ids.count);
    return order;
}

std::vector<int64_t> sum_tiles(const std::vector<int32_t> &order, const int64_t *counts, int tile)
{
    std::vector<int64_t> starts(order.size() / tile + 1);
    int64_t total = 0;
    for (size_t i = 0; i < order.size(); i++)
        starts[i / tile + 1] = total += order[i] < 0 ? 0 : counts[order[i]];
    return starts;
}

/* How many of the n ascending items are below `bound`. */
__device__ int count_below(const int32_t *items, int n, int32_t bound)
{
    int low = 0;
    while (low < n) {
        int middle = low + (n - low) / 2;
        if (items[middle] < bound)
            low = middle + 1;
        else
            n = middle;
    }
    return low;
}

/* Each entry finds its own place in the merge of its tile's rows, by a binary search in each. */
void merge_tiles(mf_device *dev, Stream &stream, const mf_sgd_job &job)
{
    const mf_matrix &m = *job.ratings;
    Buffer<int64_t> row_starts(dev, m.indptr, size_t(m.users.count) + 1);
    Buffer<int32_t> columns(dev, m.indices, m.n_entries);
    Buffer<float> raw_values(dev, m.values, m.n_entries);
    const int64_t *indptr = row_starts.get(), *tile_starts = stream.tile_starts.get();
    const int32_t *indices = columns.get(), *tile_users = stream.tile_users.get();
    const float *values = raw_values.get();
    Entry *entries = stream.entries.get();
    int64_t n_tiles = stream.tile_starts.size() - 1;
    int width = stream.tile;
    float mean = job.mean, scale = job.scale;
    uint64_t seed = job.seed;

    for_each(m.n_entries, [=] __device__(int64_t j) {
        int64_t tile = mf_range_of(tile_starts, n_tiles, j), first = tile_starts[tile], rest = j - first;
        const int32_t *users = tile_users + tile * width;
        int slot = 0;
        for (; rest >= indptr[users[slot] + 1] - indptr[users[slot]]; slot++)
            rest -= indptr[users[slot] + 1] - indptr[users[slot]];
        int64_t from = indptr[users[slot]] + rest, place = rest;
        int32_t item = indices[from];
        for (int other = 0; other < width && users[other] >= 0; other++) {
            int64_t begin = indptr[users[other]];
            if (other != slot)
                place += count_below(indices + begin, int(indptr[users[other] + 1] - begin),
                                     item + (other < slot));
        }
        int64_t n_pieces = (tile_starts[tile + 1] - first) / PIECE;
        if (place / PIECE < n_pieces)
            place = mf_random_shuffle(mf_random(seed, tile), place / PIECE, n_pieces) * PIECE + place % PIECE;
        entries[first + place] = {uint32_t(item) << SLOT_BITS | slot, (values[from] - mean) / scale};
    });
    check(cudaDeviceSynchronize());
}

/* A bundle's first tile is its largest, and decides into how many parts all of them are cut. */
Buffer<Task> cut_tasks(mf_device *dev, const std::vector<int64_t> &tile_starts, StreamShape shape)
{
    int64_t n_bundles = (tile_starts.size() - 1) / shape.bundle;
    std::vector<int64_t> host_starts(n_bundles + 1);
    for (int64_t b = 0; b < n_bundles; b++) {
        int64_t largest = tile_starts[b * shape.bundle + 1] - tile_starts[b * shape.bundle];
        host_starts[b + 1] = host_starts[b] + mf_ceil_div(largest, shape.run);
    }
    Buffer<int64_t> task_starts(dev, host_starts.data(), host_starts.size());
    Buffer<Task> all(host_starts.back());
    const int64_t *starts = task_starts.get();
    Task *tasks = all.get();
    for_each(all.size(), [=] __device__(int64_t i) {
        int64_t b = mf_range_of(starts, n_bundles, i);
        tasks[i] = {int32_t(b), int32_t(i - starts[b]), int32_t(starts[b + 1] - starts[b])};
    });
    return all;
}

} // namespace

Stream build_stream(mf_device *dev, const mf_sgd_job &job, StreamShape shape, Home entries_home)
{
    std::vector<int32_t> order = order_users(job.model->users, shape);
    std::vector<int64_t> starts = sum_tiles(order, job.model->users.counts, shape.tile);
    Stream stream{Buffer<Entry>(job.ratings->n_entries, entries_home),
                  Buffer<int64_t>(dev, starts.data(), starts.size()),
                  Buffer<int32_t>(dev, order.data(), order.size()), cut_tasks(dev, starts, shape),
                  shape.tile};
    merge_tiles(dev, stream, job);
    return stream;
}

size_t stream_bytes(const mf_sgd_job &job, StreamShape shape)
{
    size_t users = job.ratings->users.count, tiles = users / shape.tile + 1;
    size_t tasks = (job.ratings->n_entries / shape.run + tiles) / shape.bundle;
    return users * sizeof(int32_t) + tiles * sizeof(int64_t) + tasks * sizeof(Task);
}

} // namespace mf
