/* One half of an iteration as the kernels see it, and what its two solvers share: the pieces of work, a row's
 * vectors, and the terms of its system that come from no entry. kernels/als.h gives the system. */
#pragma once

#include <cuda_fp16.h>

#include "kernels/cuda/runtime/device.cuh"
#include "kernels/cuda/runtime/instructions.cuh"
#include "kernels/cuda/runtime/warp.cuh"

extern "C" {
#include "base/random.h"
}

namespace mf::als
{

/* The side that is held fixed. */
struct FixedSide {
    const float *factors; /* [rows * stride] */
    const __half *packed; /* factors / unit, all below PACKED_LIMIT; null under MF_FP32 */
    int packed_bytes;     /* of a row */
    float unit;
    const float *biases;
    const float *gram; /* implicit: G */
    int gram_stride;
};

constexpr float PACKED_LIMIT = 0x1p11f; /* leaves room in fp16 for the root of a weight */

/* What a row's system is made from: explicit values, implicit ones, or a block of coordinates of the latter.
 */
enum class Form { rated, weighted, in_blocks };

struct System {
    int rank, stride; /* a row of factors is padded with zeros to `stride`, a multiple of 16 */
    const int32_t *indices;
    const float *values;   /* standardised */
    const float *heaviest; /* the largest magnitude among each row's values */
    const float *ridge;
    float *factors, *biases;
    FixedSide fixed;
    bool implicit, solves_bias, draws;
    int cg_steps;
    float tau, deviation; /* the latter is that of the noise in a drawn t */
    float target_slack;   /* explicit: the most that the other row's bias and the noise can add to a value */
    const float *precision, *mean, *shifts;
    int shift_stride;
    uint64_t key;
    const float *pulls, *sides; /* of a block of coordinates: for each entry, and what each row adds to b */
};

/* Some of one row's entries, or the sum of the parts that a row was cut into. */
struct Task {
    int64_t first;
    int32_t row, count;
    int32_t slot;    /* where a part leaves its result, or where a sum finds the first of them */
    int32_t n_parts; /* of a sum; otherwise 0 */
};

/* The least power of two above a magnitude, held where its inverse is a normal number too. */
__host__ __device__ inline float power_of_two_above(float magnitude)
{
    uint32_t bits;
    magnitude = fminf(fmaxf(magnitude, 0x1p-100f), 0x1p100f);
    memcpy(&bits, &magnitude, sizeof bits);
    bits = (bits & 0x7f800000) + 0x00800000;
    memcpy(&magnitude, &bits, sizeof bits);
    return magnitude;
}

/* The random numbers of one row's draw. */
class Noise
{
  public:
    static constexpr float LARGEST = 6;

    __device__ Noise(const System &s, int32_t row) : key_(s.draws ? mf_random(s.key, row) : 0) {}
    __device__ float of_entry(int32_t other_row) const { return normal(uint32_t(other_row)); }
    __device__ float of_dimension(int f) const { return normal((uint64_t(1) << 32) + f); }

  private:
    uint64_t key_;

    /* Box and Muller's, on the special-function unit, whose logarithm can stray above 0. */
    __device__ float normal(uint64_t index) const
    {
        uint64_t bits = mf_random(key_, index);
        float uniform = (float(uint32_t(bits >> 40)) + 0.5f) * 0x1p-24f;
        return square_root(fmaxf(-2 * __logf(uniform), 0)) *
               __cosf(float(int32_t(bits)) * float(M_PI * 0x1p-31));
    }
};

/* A vector over a row's unknowns, held by a warp: element i < N is dimension lane + 32 i, and element N is
 * the bias, of which every lane has a copy. */
template <int N> struct Vector {
    float at[N + 1];

    __device__ float &operator[](int i) { return at[i]; }
    __device__ float operator[](int i) const { return at[i]; }
    static __device__ int dimension(int i) { return lane_id() + WARP * i; }
    static __device__ bool is_unknown(const System &s, int i)
    {
        return i < N ? dimension(i) < s.rank : s.solves_bias;
    }

    /* Dimensions from `count` on are zero. */
    static __device__ Vector load(const float *factors, int count, float bias)
    {
        Vector v;
#pragma unroll
        for (int i = 0; i < N; i++) v[i] = dimension(i) < count ? factors[dimension(i)] : 0;
        v[N] = bias;
        return v;
    }

    __device__ void store(float *factors, int count) const
    {
#pragma unroll
        for (int i = 0; i < N; i++)
            if (dimension(i) < count) factors[dimension(i)] = at[i];
    }

    __device__ float dot_factors(const Vector &other) const
    {
        float sum = 0;
#pragma unroll
        for (int i = 0; i < N; i++) sum += at[i] * other[i];
        return warp_sum(sum);
    }

    __device__ float dot(const Vector &other) const
    {
        return dot_factors(other) + at[N] * other[N];
    }
};

template <int N> __device__ Vector<N> load_row(const System &s, int32_t row)
{
    return Vector<N>::load(s.factors + size_t(row) * s.stride, s.rank, s.implicit ? 0 : s.biases[row]);
}

template <int N> __device__ void store_row(const System &s, int32_t row, const Vector<N> &x)
{
    x.store(s.factors + size_t(row) * s.stride, s.rank);
    if (s.solves_bias && lane_id() == 0) s.biases[row] = x[N];
}

/* The diagonal matrix R. The ridge is not for the bias. */
template <int N> __device__ Vector<N> regulariser(const System &s, float ridge)
{
    Vector<N> r{};
    if (s.precision) r = Vector<N>::load(s.precision, s.rank, s.precision[s.rank]);
#pragma unroll
    for (int i = 0; i < N; i++) r[i] += ridge;
    return r;
}

/* What the prior adds to b, with a draw's noise. */
template <int N>
__device__ Vector<N> prior_pull(const System &s, int32_t row, const Vector<N> &r, const Noise &noise)
{
    Vector<N> b{};
    if (s.precision && s.mean) {
        Vector<N> precision = regulariser<N>(s, 0), mean = Vector<N>::load(s.mean, s.rank, s.mean[s.rank]);
#pragma unroll
        for (int i = 0; i <= N; i++) b[i] = precision[i] * mean[i];
    }
    if (s.precision && s.shifts) {
        const float *own = s.shifts + size_t(row) * s.shift_stride;
        Vector<N> precision = regulariser<N>(s, 0), shift = Vector<N>::load(own, s.rank, own[s.rank]);
#pragma unroll
        for (int i = 0; i <= N; i++) b[i] += precision[i] * shift[i];
    }
    if (s.draws) {
#pragma unroll
        for (int i = 0; i <= N; i++)
            b[i] += square_root(r[i]) * noise.of_dimension(i < N ? Vector<N>::dimension(i) : MF_MAX_RANK);
    }
    return b;
}

} // namespace mf::als
