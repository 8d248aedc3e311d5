/* The stream of fixed rows into a block's shared memory.
 *
 * A stage is 32 entries of one task, padded with zeros. Copies run AHEAD stages before the sums, and the
 * entries' indices as far again before the copies. The stream runs on from each task into the next, so a
 * row's first stages arrive while the row before it is being solved. */
#pragma once

#include "kernels/cuda/als/system.cuh"
#include "kernels/cuda/runtime/warpgroup.cuh"

namespace mf::als
{

constexpr int STAGE = WARP;

/* For a warpgroup, a stage lies in panels of so many columns. This is where an entry's chunk of eight is. */
constexpr int PANEL = 64, PANEL_BYTES = STAGE * PANEL * sizeof(__half);

__device__ inline int swizzled(int entry, int chunk)
{
    return chunk / 8 * PANEL_BYTES + (entry * 8 + (chunk % 8 ^ entry % 8)) * 16;
}

__device__ inline unsigned shared_address(const void *pointer)
{
    return unsigned(__cvta_generic_to_shared(pointer));
}

/* The compiler would rather work an offset out from the thread's number at each use than keep it in a
 * register, which doubles the instructions of a stage. It cannot see through a shuffle. */
template <class T> __device__ T pinned(T value)
{
    return __shfl_sync(ALL_LANES, value, lane_id());
}

template <class T> __device__ T *bytes_after(T *pointer, int64_t bytes)
{
    return (T *)((const char *)pointer + bytes);
}

/* Copies from global to shared memory, which are waited for in groups. Turing copies at once. */
template <bool TURING> struct Copies {
    /* Of 4 or 16 bytes. Unless `real`, it writes zeros and reads nothing. */
    template <class T> static __device__ void start(T *to, const T *from, bool real = true)
    {
#if __CUDA_ARCH__ >= 800
        if constexpr (!TURING && sizeof(T) == 16)
            asm volatile(
                "{.reg .pred p; setp.eq.s32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p;}" ::"r"(
                    shared_address(to)),
                "l"(from), "r"(int(real)));
        else if constexpr (!TURING)
            asm volatile(
                "{.reg .pred p; setp.eq.s32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, p;}" ::"r"(
                    shared_address(to)),
                "l"(from), "r"(int(real)));
        else
#endif
            *to = real ? __ldg(from) : T{};
    }

    static __device__ void close_group()
    {
#if __CUDA_ARCH__ >= 800
        if constexpr (!TURING) asm volatile("cp.async.commit_group;" ::: "memory");
#endif
    }

    /* For this thread's own. */
    template <int GROUPS> static __device__ void wait_for_all_but()
    {
#if __CUDA_ARCH__ >= 800
        if constexpr (!TURING) asm volatile("cp.async.wait_group %0;" ::"n"(GROUPS) : "memory");
#endif
    }
};

/* A stage that has arrived, and this lane's entry of it. */
struct Stage {
    unsigned rows;     /* their address in shared memory */
    int32_t index;     /* -1 for padding */
    float value, bias; /* the other row's, or in a block of coordinates the entry's pull */
};

template <class Shape> class Gather
{
    static constexpr int AHEAD = Shape::AHEAD, BUFFERS = AHEAD + 1, RING = 8;
    static_assert(RING > 2 * AHEAD);

    /* Neighbouring lanes share a row, so that each request is for a whole cache line. */
    static constexpr int CHUNKS = Shape::COLUMNS / 8, LANES = CHUNKS < 8 ? CHUNKS : 8;
    static constexpr int TEAMS = Shape::THREADS / LANES, EACH = (STAGE + TEAMS - 1) / TEAMS;
    static constexpr int ROW_BYTES = Shape::PITCH * sizeof(__half);

    using Copy = Copies<Shape::TURING>;

    struct alignas(EACH < 4 ? 4 * EACH : 16) Indices {
        int32_t at[EACH];
    };

  public:
    struct Shared {
        uint4 rows[BUFFERS][STAGE][ROW_BYTES / sizeof(uint4)];
        struct alignas(16) {
            int32_t indices[STAGE];
            float values[STAGE], biases[STAGE];
        } entries[RING];
    };

    /* A thread's place in a stage, in bytes. It is made for each task, to leave the registers to the solve.
     */
    struct Place {
        int entry, indices, to; /* of its own entry, and of the indices and the rows that it copies */
        const uint4 *from;
        int chunks; /* of a row in the table, from `from` on */

        __device__ explicit Place(const System &s)
        {
            int first = threadIdx.x / LANES * EACH, chunk = threadIdx.x % LANES;
            entry = pinned(4 * lane_id());
            indices = pinned(4 * (first % STAGE));
            to = pinned(Shape::GROUP ? swizzled(first, chunk) : first * ROW_BYTES + 16 * chunk);
            from = reinterpret_cast<const uint4 *>(pinned(uintptr_t(s.fixed.packed + 8 * chunk)));
            chunks = pinned(s.stride / 8 - chunk);
        }
    };

    /* The tasks are followed by one with no entries. */
    __device__ Gather(const System &s, Shared &shared, const Task *tasks)
        : s_(s), shared_(shared), task_(tasks),
          warp_(Shape::WARPS == 1 ? 0 : __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0))
    {
        Place place(s);
        for (int i = threadIdx.x; Shape::GROUP && i < int(sizeof shared.rows / sizeof(uint4));
             i += Shape::THREADS)
            reinterpret_cast<uint4 *>(shared.rows)[i] = {};
#pragma unroll 1
        for (int stage = 0; stage < AHEAD; stage++) {
            advance();
            copy_entries(place, stage);
        }
        Copy::close_group();
        Copy::template wait_for_all_but<0>();
        __syncthreads();
#pragma unroll 1
        while (stage_ < AHEAD) {
            prepare(place);
            request(place);
        }
    }

    __device__ ~Gather()
    {
        Copy::template wait_for_all_but<0>();
        __syncthreads();
    }

    /* The whole block calls these two in turn. The first gives up the stage before, and the second fills its
     * place; work between them hides the instructions of the second. */
    __device__ Stage wait(const Place &place)
    {
        Copy::template wait_for_all_but<AHEAD - 1>();
        __syncthreads();
        prepare(place);
        return arrived(place);
    }

    /* The same for a warpgroup, whose last warp may first add to the stage. */
    template <class Work> __device__ unsigned wait(const Place &place, Work complete)
    {
        Copy::template wait_for_all_but<AHEAD - 1>();
        if (warp_ == Shape::WARPS - 1) complete(arrived(place));
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
        warpgroup::publish_writes();
#endif
        __syncthreads();
        prepare(place);
        return arrived(place).rows;
    }

    __device__ void request(const Place &place)
    {
        copy_rows(place);
        if (!Shape::IMPLICIT && warp_ == Shape::WARPS - 1)
            Copy::start(entry_of(place, stage_)->biases, s_.fixed.biases + for_bias_, for_bias_ >= 0);
        copy_entries(place, stage_ + AHEAD);
        Copy::close_group();
        stage_++;
        buffer_ = next_buffer();
    }

  private:
    const System &s_;
    Shared &shared_;
    const Task *task_; /* the next to ask for */
    int warp_;
    int64_t at_ = 0;     /* the first entry of the latest stage, */
    int left_ = 0;       /* and how many its task has from there on */
    unsigned stage_ = 0; /* the next whose rows to ask for, */
    int buffer_ = 0;     /* where they go, */
    Indices for_rows_;   /* and this thread's share of its indices */
    int32_t for_bias_;

    __device__ int next_buffer() const
    {
        return buffer_ == AHEAD ? 0 : buffer_ + 1;
    }

    __device__ auto *entry_of(const Place &place, unsigned stage) const
    {
        return bytes_after(&shared_.entries[stage % RING], place.entry);
    }

    __device__ Stage arrived(const Place &place) const
    {
        const auto *mine = entry_of(place, stage_ - AHEAD);
        return {shared_address(shared_.rows[next_buffer()]), mine->indices[0], mine->values[0],
                mine->biases[0]};
    }

    /* Without a branch, so that the compiler can spread it among the products. */
    __device__ void advance()
    {
        int64_t first = task_->first;
        int count = task_->count;
        bool spent = left_ <= STAGE;
        at_ = spent ? first : at_ + STAGE;
        left_ = spent ? count : left_ - STAGE;
        task_ += spent && count > 0;
    }

    /* All that `request` reads of shared memory. */
    __device__ void prepare(const Place &place)
    {
        advance();
        for_bias_ = entry_of(place, stage_)->indices[0];
        for_rows_ =
            *reinterpret_cast<const Indices *>(bytes_after(&shared_.entries[stage_ % RING], place.indices));
    }

    __device__ void copy_entries(const Place &place, unsigned stage)
    {
        auto *mine = entry_of(place, stage);
        bool real = place.entry / 4 < left_;
        if (warp_ == 0 && real) Copy::start(mine->indices, bytes_after(s_.indices + at_, place.entry));
        if (warp_ == 0 && !real) mine->indices[0] = -1;
        if (warp_ == 0) Copy::start(mine->values, bytes_after(s_.values + at_, place.entry), real);
        if constexpr (Shape::IMPLICIT)
            if (Shape::PULLED && warp_ == 0)
                Copy::start(mine->biases, bytes_after(s_.pulls + at_, place.entry), real);
    }

    __device__ void copy_rows(const Place &place)
    {
        if (TEAMS * EACH > STAGE && place.to >= STAGE * ROW_BYTES) return;
#pragma unroll
        for (int e = 0; e < EACH; e++) {
            const uint4 *from = bytes_after(place.from, int64_t(for_rows_.at[e]) * s_.fixed.packed_bytes);
            uint4 *to = Shape::GROUP ? bytes_after(shared_.rows[buffer_][0], place.to ^ swizzled(e, 0))
                                     : bytes_after(shared_.rows[buffer_][e], place.to);
#pragma unroll
            for (int chunk = 0; chunk < CHUNKS; chunk += LANES)
                if (chunk + LANES <= CHUNKS || chunk + int(threadIdx.x % LANES) < CHUNKS)
                    Copy::start(to + (Shape::GROUP ? swizzled(0, chunk) / 16 : chunk), from + chunk,
                                for_rows_.at[e] >= 0 && chunk < place.chunks);
        }
    }
};

} // namespace mf::als
