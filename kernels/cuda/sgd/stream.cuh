/* The ratings as the epoch kernel reads them.
 *
 * Users with about as many entries form a tile of up to six. A tile's entries are merged by item, so that an
 * item which several of them rated is read and written once for all; then they are shuffled, in short pieces.
 * A team of lanes works through a run: one part of one tile. The teams of a warp take the same part of
 * neighbouring tiles, a bundle, so that they finish together.
 *
 * Ratings that come from the host in batches are dealt out further: each run becomes a tile of its own, and
 * the bundles are shuffled. A batch is then one stretch of the entries, and a fair sample of them all. */
#pragma once

#include <vector>

#include "kernels/cuda/runtime/feed.cuh"

namespace mf
{

constexpr int SLOT_BITS = 3;
constexpr int32_t MOST_ITEMS = (1 << 29) - 1; /* so that a code, and a place in a tile, fit in 32 bits */

struct alignas(8) Entry {
    uint32_t code; /* item << SLOT_BITS | the user's slot in the tile */
    float value;   /* as mf_sgd_target gives it */
};

/* What a warp takes at a time. */
struct Task {
    int32_t bundle, part, n_parts;
};

struct StreamShape {
    int tile;   /* users in a tile */
    int bundle; /* tiles in a bundle */
    int run;    /* the most entries in a run */
};

struct StreamHomes {
    Home entries, tables;
};

struct StreamView {
    const Entry *entries;
    const int64_t *tile_starts; /* [tiles + 1] */
    const int32_t *tile_users;  /* [tiles * tile]; -1 fills the last bundle */
    const Task *tasks;
    int64_t n_tasks;
    int tile;
};

struct Stream {
    Buffer<Entry> entries;
    Buffer<int64_t> tile_starts;
    Buffer<int32_t> tile_users;
    Buffer<Task> tasks;
    int tile;
    std::vector<Delivery> deliveries; /* just one if the entries are resident */

    StreamView view() const
    {
        return {entries.get(), tile_starts.get(), tile_users.get(), tasks.get(), int64_t(tasks.size()), tile};
    }
};

Stream build_stream(mf_device *dev, const mf_sgd_job &job, StreamShape shape, StreamHomes homes,
                    const Feed &feed);

/* Of its tables, should the runs be dealt out; the entries come on top. */
size_t stream_bytes(const mf_sgd_job &job, StreamShape shape);

} // namespace mf
