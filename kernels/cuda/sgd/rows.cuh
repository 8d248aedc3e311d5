/* Factor rows as SGD holds them on the GPU: in fp16 or fp32, in units of eight factors, one unit a lane.
 *
 * A narrow row is its units in order, 16 bytes each. A wide row is the first halves of all its units and
 * then the second halves, so that both of a lane's 16-byte accesses coalesce. */
#pragma once

#include <cuda_fp16.h>

#include "kernels/cuda/runtime/device.cuh"

namespace mf
{

constexpr int UNIT = 8;

/* Units in a row; even, so that narrow rows are whole 32-byte sectors. */
inline int row_units(int rank)
{
    return int(mf_round_up(mf_ceil_div(rank, UNIT), 2));
}

/* A row's address, with 1 added if it is wide. */
struct Place {
    uintptr_t tagged;

    __host__ __device__ static Place of(void *start, size_t row, int units, bool wide)
    {
        return {reinterpret_cast<uintptr_t>(start) + row * units * (wide ? 32 : 16) + wide};
    }
    __device__ bool wide() const { return tagged & 1; }
    __device__ uint4 *start() const { return reinterpret_cast<uint4 *>(tagged & ~uintptr_t(1)); }
};

/* One factor at a time, for everything but the epoch. */
struct Row {
    Place place;
    int units;

    __device__ float *wide_at(int f) const
    {
        return reinterpret_cast<float *>(place.start() + f / 4 % 2 * units + f / UNIT) + f % 4;
    }
    __device__ __half *narrow_at(int f) const { return reinterpret_cast<__half *>(place.start()) + f; }
    __device__ float operator[](int f) const
    {
        return place.wide() ? *wide_at(f) : __half2float(*narrow_at(f));
    }
    __device__ void set(int f, float value) const
    {
        if (place.wide())
            *wide_at(f) = value;
        else
            *narrow_at(f) = __float2half_rn(value);
    }
};

/* Kept beside each row, so that one load brings both. */
struct alignas(8) RowExtras {
    float bias;
    float step_limit; /* 1 / the number of updates to this row that are in flight, on average */
};

/* All the rows of one axis. */
struct SideView {
    void *rows;            /* fp16 and fp32: the one buffer */
    const Place *places;   /* [rows] */
    const int32_t *groups; /* [rows], numbered through */
    RowExtras *extras;
    int extras_stride, units;
    float in_flight_share; /* of a row's entries; above 0 */

    __device__ float count_of(float step_limit) const { return 1 / (step_limit * in_flight_share); }
    __device__ RowExtras &extra(int32_t index) const { return extras[size_t(index) * extras_stride]; }
    __device__ float bias(int32_t index) const { return extra(index).bias; }
    __device__ Row row(int32_t index) const { return {places[index], units}; }
};

/* A unit as it lies in memory; a narrow one leaves `high` unused. */
struct Packed {
    uint4 low, high;
};

struct Unit {
    float f[UNIT];
};

/* Reads from L2, where the other multiprocessors' additions land. */
__device__ inline void load_unit(Packed &out, const uint4 *at, int units, bool wide)
{
    out.low = __ldcg(at);
    if (wide) out.high = __ldcg(at + units);
}

__device__ inline Unit unpack(const Packed &packed, bool wide)
{
    Unit unit;
    if (wide) {
        memcpy(&unit, &packed, sizeof unit);
        return unit;
    }
    __half2 pairs[4];
    memcpy(pairs, &packed.low, sizeof pairs);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        unit.f[2 * i] = __low2float(pairs[i]);
        unit.f[2 * i + 1] = __high2float(pairs[i]);
    }
    return unit;
}

/* Noise added to the 13 bits that fp16 drops, then a cut toward zero, rounds up with exactly the chance that
 * makes the mean right. (Below 6e-5, where fp16 is subnormal, it leans toward zero by less than 6e-8.) */
__device__ inline __half2 round_stochastic(float low, float high, uint32_t noise)
{
    low = __uint_as_float(__float_as_uint(low) + (noise >> 19));
    high = __uint_as_float(__float_as_uint(high) + (noise >> 19));
#if __CUDA_ARCH__ >= 800
    uint32_t bits;
    __half2 pair;
    asm("cvt.rz.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    memcpy(static_cast<void *>(&pair), &bits, sizeof bits);
    return pair;
#else
    return __halves2half2(__float2half_rz(low), __float2half_rz(high));
#endif
}

/* Hopper adds 16 bytes in one atomic operation; older chips add four. */
__device__ inline void add_floats(uint4 *at, const float *f, [[maybe_unused]] bool vector_adds)
{
#if __CUDA_ARCH__ >= 900
    if (vector_adds) {
        asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(at), "f"(f[0]), "f"(f[1]),
                     "f"(f[2]), "f"(f[3]));
        return;
    }
#endif
#pragma unroll
    for (int i = 0; i < 4; i++) asm volatile("red.global.add.f32 [%0], %1;" ::"l"(&at->x + i), "f"(f[i]));
}

__device__ inline void add_halves(uint4 *at, const __half2 *pairs, [[maybe_unused]] bool vector_adds)
{
    uint32_t bits[4];
    memcpy(bits, pairs, sizeof bits);
#if __CUDA_ARCH__ >= 900
    if (vector_adds) {
        asm volatile("red.global.add.noftz.v4.f16x2 [%0], {%1, %2, %3, %4};" ::"l"(at), "r"(bits[0]),
                     "r"(bits[1]), "r"(bits[2]), "r"(bits[3]));
        return;
    }
#endif
#pragma unroll
    for (int i = 0; i < 4; i++)
        asm volatile("red.global.add.noftz.f16x2 [%0], %1;" ::"l"(&at->x + i), "r"(bits[i]));
}

__device__ inline void add_wide(uint4 *at, int units, const Unit &change, bool vector_adds)
{
    add_floats(at, change.f, vector_adds);
    add_floats(at + units, change.f + 4, vector_adds);
}

struct WriteMode {
    bool stochastic, vector_adds;
};

/* Adds now - before to a unit, so that what others wrote meanwhile is kept. In fp16 it is the new value that
 * is rounded, not the difference: the difference is then a whole number of ulps, and adds exactly. */
__device__ inline void write_back(uint4 *at, int units, bool wide, const Unit &now, const Packed &before,
                                  WriteMode mode, uint32_t noise)
{
    if (wide) {
        Unit change = unpack(before, true);
#pragma unroll
        for (int i = 0; i < UNIT; i++) change.f[i] = now.f[i] - change.f[i];
        return add_wide(at, units, change, mode.vector_adds);
    }
    __half2 change[4];
    memcpy(change, &before.low, sizeof change);
    /* Half of the dropped bits' range makes the cut a rounding to nearest, with ties away from zero. */
    if (!mode.stochastic) noise = 1U << 31;
#pragma unroll
    for (int i = 0; i < 4; i++)
        change[i] = __hsub2(round_stochastic(now.f[2 * i], now.f[2 * i + 1], noise), change[i]);
    add_halves(at, change, mode.vector_adds);
}

} // namespace mf
