/* A warp's walk over some of a row's entries, giving each one's y and its dot product with a vector. */
#pragma once

#include "kernels/cuda/als/rows.cuh"

namespace mf::als
{

constexpr int LONGEST_WALK = 512;
constexpr int CHUNK = 8; /* dimensions that a lane loads at once */
constexpr int WALK_THREADS = 128;

/* What one lane has of a row. As many lanes share a row as it has chunks, up to the whole warp; beyond that,
 * each has CHUNKS of them. Narrow rows leave room in the warp for several entries at once. */
template <int CHUNKS> struct Share {
    float at[CHUNKS][CHUNK];

    static __device__ int lanes(int stride)
    {
        return CHUNKS > 1 ? WARP : 1 << (32 - __clz(stride / CHUNK - 1));
    }

    static __device__ int first_dimension(int stride, int chunk)
    {
        return ((lane_id() & (lanes(stride) - 1)) + chunk * WARP) * CHUNK;
    }

    template <class T> static __device__ Share load(const T *row, int stride)
    {
        Share share;
#pragma unroll
        for (int c = 0; c < CHUNKS; c++) {
            struct alignas(16) {
                T at[CHUNK];
            } chunk = {};
            int f = first_dimension(stride, c);
            if (f < stride) chunk = *reinterpret_cast<const decltype(chunk) *>(row + f);
#pragma unroll
            for (int i = 0; i < CHUNK; i++) share.at[c][i] = chunk.at[i];
        }
        return share;
    }

    template <class Work> static __device__ void for_each(Work work)
    {
#pragma unroll
        for (int i = 0; i < CHUNKS * CHUNK; i++) work(i / CHUNK, i % CHUNK);
    }
};

/* The sum over the warp's entries of a number that each of an entry's lanes has. */
template <int CHUNKS, class T> __device__ T sum_over_entries(T x, int stride)
{
    for (int distance = Share<CHUNKS>::lanes(stride); distance < WARP; distance *= 2)
        x += __shfl_xor_sync(ALL_LANES, x, distance);
    return x;
}

/* Calls visit(its place in the task, other row, value, x . y, y / unit) for each entry of the task. Y is the
 * gathered type. */
template <class Y, int CHUNKS, class Visit>
__device__ void walk(const System &s, const Task &task, const float *vector, Visit visit)
{
    constexpr int AT_ONCE = 4 / CHUNKS; /* loads in flight */
    using Row = Share<CHUNKS>;
    const Y *table = static_cast<const Y *>(sizeof(Y) == 2 ? (const void *)s.fixed.packed : s.fixed.factors);
    const int32_t *indices = s.indices + task.first;
    const float *values = s.values + task.first;
    int pitch = sizeof(Y) == 2 ? s.fixed.packed_bytes / 2 : s.stride;
    int lanes = Row::lanes(s.stride), across = WARP / lanes, mine = lane_id() / lanes * AT_ONCE;
    Row x = Row::load(vector, s.stride);
    for (int first = 0; first < task.count; first += across * AT_ONCE) {
        int32_t others[AT_ONCE];
        float rated[AT_ONCE], dots[AT_ONCE] = {};
        Row y[AT_ONCE];
#pragma unroll
        for (int e = 0; e < AT_ONCE; e++) {
            int j = min(first + mine + e, task.count - 1);
            others[e] = indices[j];
            rated[e] = values[j];
        }
#pragma unroll
        for (int e = 0; e < AT_ONCE; e++) {
            y[e] = Row::load(table + size_t(others[e]) * pitch, s.stride);
            Row::for_each([&](int c, int i) { dots[e] += x.at[c][i] * y[e].at[c][i]; });
        }
        for (int distance = lanes / 2; distance; distance /= 2)
#pragma unroll
            for (float &dot : dots) dot += __shfl_xor_sync(ALL_LANES, dot, distance);
#pragma unroll
        for (int e = 0; e < AT_ONCE; e++)
            if (first + mine + e < task.count)
                visit(first + mine + e, others[e], rated[e], dots[e] * s.fixed.unit, y[e]);
    }
}

template <class Y_, int CHUNKS_> struct WalkKind {
    using Y = Y_;
    static constexpr int CHUNKS = CHUNKS_;
};

/* Calls launch(the WalkKind that suits the system). */
template <class Launch> void choose_walk(const System &s, Launch launch)
{
    auto by_width = [&](auto y) {
        if (s.stride <= WARP * CHUNK) return launch(WalkKind<decltype(y), 1>{});
        if (s.stride <= 2 * WARP * CHUNK) return launch(WalkKind<decltype(y), 2>{});
        launch(WalkKind<decltype(y), 4>{});
    };
    s.fixed.packed ? by_width(__half{}) : by_width(float{});
    check_launch();
}

/* A warp for each of `count`. */
inline unsigned walk_blocks(int64_t count)
{
    return unsigned(mf_ceil_div(count, WALK_THREADS / WARP));
}

__device__ inline int64_t warp_id()
{
    return int64_t(blockIdx.x) * (WALK_THREADS / WARP) + threadIdx.x / WARP;
}

/* Appends the walks that cover a row, and returns their number. */
inline int32_t cut_walks(std::vector<Task> &walks, const Rows &rows, int32_t row, int32_t slot)
{
    int32_t n_parts = rows.count_parts(row, LONGEST_WALK);
    for (int32_t i = 0; i < n_parts; i++) walks.push_back(rows.part(row, i, n_parts, slot));
    return n_parts;
}

} // namespace mf::als
