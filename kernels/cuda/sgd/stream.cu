#include "kernels/cuda/sgd/stream.cuh"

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
std::vector<int32_t> order_users(const mf_factor_side &users, StreamShape shape)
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

/* A bundle's first tile is its largest, and decides into how many parts all of them are cut. */
std::vector<int64_t> sum_tasks(const std::vector<int64_t> &tile_starts, StreamShape shape)
{
    std::vector<int64_t> starts((tile_starts.size() - 1) / shape.bundle + 1);
    for (size_t b = 0; b + 1 < starts.size(); b++) {
        int64_t largest = tile_starts[b * shape.bundle + 1] - tile_starts[b * shape.bundle];
        starts[b + 1] = starts[b] + mf_ceil_div(largest, shape.run);
    }
    return starts;
}

/* The runs as tiles, in their shuffled order. */
struct Deal {
    std::vector<int32_t> users;
    std::vector<int64_t> starts{0};
    std::vector<int64_t> destinations; /* of each run, in the old order */
};

Deal deal_runs(const std::vector<int32_t> &users, const std::vector<int64_t> &tile_starts, StreamShape shape,
               uint64_t key)
{
    std::vector<int64_t> task_starts = sum_tasks(tile_starts, shape);
    int64_t n_tasks = task_starts.back();
    Deal deal;
    deal.destinations.resize(n_tasks * shape.bundle);
    for (int64_t turn = 0; turn < n_tasks; turn++) {
        int64_t task = mf_random_shuffle(key, turn, n_tasks),
                b = mf_range_of(task_starts.data(), task_starts.size() - 1, task);
        int64_t part = task - task_starts[b], n_parts = task_starts[b + 1] - task_starts[b];
        for (int64_t tile = b * shape.bundle; tile < (b + 1) * shape.bundle; tile++) {
            int64_t size = tile_starts[tile + 1] - tile_starts[tile];
            deal.destinations[task * shape.bundle + tile % shape.bundle] = deal.starts.back();
            deal.starts.push_back(deal.starts.back() + size / n_parts + (part < size % n_parts));
            deal.users.insert(deal.users.end(), &users[tile * shape.tile],
                              &users[tile * shape.tile] + shape.tile);
        }
    }
    return deal;
}

/* Where the entry at a place of a tile goes. */
struct Destinations {
    const int64_t *task_starts, *of_runs; /* null unless the runs are dealt out */
    int bundle;

    __device__ int64_t of(int64_t tile, int64_t first, int64_t size, int64_t place) const
    {
        if (!of_runs) return first + place;
        int64_t task = task_starts[tile / bundle], n_parts = task_starts[tile / bundle + 1] - task;
        int64_t shortest = size / n_parts, n_longer = size % n_parts, in_longer = (shortest + 1) * n_longer;
        int64_t part = place < in_longer ? place / (shortest + 1) : n_longer + (place - in_longer) / shortest;
        return of_runs[(task + part) * bundle + tile % bundle] + place -
               (shortest * part + mf_min(part, n_longer));
    }
};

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
void merge_tiles(mf_device *dev, Stream &stream, const mf_sgd_job &job, Destinations destinations)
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
        int64_t size = tile_starts[tile + 1] - first, n_pieces = size / PIECE;
        if (place / PIECE < n_pieces)
            place =
                mf_random_shuffle(mf_random(job.seed, tile), place / PIECE, n_pieces) * PIECE + place % PIECE;
        entries[destinations.of(tile, first, size, place)] = {uint32_t(item) << SLOT_BITS | slot,
                                                              mf_sgd_target(&job, values[from])};
    });
    check(cudaDeviceSynchronize());
}

Buffer<Task> cut_tasks(mf_device *dev, const std::vector<int64_t> &tile_starts, StreamShape shape, Home home)
{
    std::vector<int64_t> host_starts = sum_tasks(tile_starts, shape);
    int64_t n_bundles = host_starts.size() - 1;
    Buffer<int64_t> task_starts(dev, host_starts.data(), host_starts.size());
    Buffer<Task> all(host_starts.back(), home);
    const int64_t *starts = task_starts.get();
    Task *tasks = all.get();
    for_each(all.size(), [=] __device__(int64_t i) {
        int64_t b = mf_range_of(starts, n_bundles, i);
        tasks[i] = {int32_t(b), int32_t(i - starts[b]), int32_t(starts[b + 1] - starts[b])};
    });
    return all;
}

void set_tiles(mf_device *dev, Stream &stream, const std::vector<int32_t> &users,
               const std::vector<int64_t> &starts, StreamShape shape, Home home)
{
    stream.tile_starts = Buffer<int64_t>(dev, starts.data(), starts.size(), home);
    stream.tile_users = Buffer<int32_t>(dev, users.data(), users.size(), home);
    stream.tasks = cut_tasks(dev, starts, shape, home);
}

/* Of dealt runs, where every bundle is one task. */
std::vector<Delivery> plan_deliveries(const std::vector<int64_t> &starts, int bundle, int64_t most_entries)
{
    std::vector<Delivery> deliveries;
    for (size_t task = 0; task < (starts.size() - 1) / bundle; task++) {
        int64_t first = starts[task * bundle], end = starts[(task + 1) * bundle];
        if (task == 0 || end - deliveries.back().first_entry > most_entries)
            deliveries.push_back({task, task, first, first});
        deliveries.back().end_task = task + 1;
        deliveries.back().end_entry = end;
    }
    return deliveries;
}

} // namespace

Stream build_stream(mf_device *dev, const mf_sgd_job &job, StreamShape shape, StreamHomes homes,
                    const Feed &feed)
{
    std::vector<int32_t> order = order_users(job.model->users, shape);
    std::vector<int64_t> starts = sum_tiles(order, job.model->users.counts, shape.tile);
    Stream stream{Buffer<Entry>(job.ratings->n_entries, homes.entries), {}, {}, {}, shape.tile, {}};
    set_tiles(dev, stream, order, starts, shape, homes.tables);
    if (!feed.streams(stream.entries)) {
        merge_tiles(dev, stream, job, {});
        stream.deliveries = {{0, stream.tasks.size(), 0, job.ratings->n_entries}};
        return stream;
    }
    Deal deal = deal_runs(order, starts, shape, ~job.seed);
    std::vector<int64_t> host_task_starts = sum_tasks(starts, shape);
    Buffer<int64_t> task_starts(dev, host_task_starts.data(), host_task_starts.size());
    Buffer<int64_t> of_runs(dev, deal.destinations.data(), deal.destinations.size());
    merge_tiles(dev, stream, job, {task_starts.get(), of_runs.get(), shape.bundle});
    set_tiles(dev, stream, deal.users, deal.starts, shape, homes.tables);
    stream.deliveries = plan_deliveries(deal.starts, shape.bundle, feed.batch_bytes() / sizeof(Entry));
    return stream;
}

size_t stream_bytes(const mf_sgd_job &job, StreamShape shape)
{
    size_t runs = job.ratings->n_entries / shape.run + job.ratings->users.count / shape.tile + 1;
    return footprint(runs * sizeof(int64_t)) + footprint(runs * shape.tile * sizeof(int32_t)) +
           footprint(runs / shape.bundle * sizeof(Task));
}

} // namespace mf
