/* Small arithmetic that every layer uses. */
#ifndef MF_BASE_NUMBERS_H
#define MF_BASE_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define MF_INLINE static inline __host__ __device__
#else
#define MF_INLINE static inline
#endif

#define MF_COUNT(array) (sizeof(array) / sizeof *(array))

MF_INLINE int64_t mf_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

MF_INLINE int64_t mf_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

MF_INLINE int64_t mf_clamp(int64_t x, int64_t low, int64_t high)
{
    return mf_min(mf_max(x, low), high);
}

MF_INLINE int64_t mf_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

MF_INLINE int64_t mf_round_up(int64_t a, int64_t multiple)
{
    return mf_ceil_div(a, multiple) * multiple;
}

/* The i in 0..n-1 with starts[i] <= at < starts[i + 1], for n + 1 ascending starts. */
MF_INLINE int64_t mf_range_of(const int64_t *starts, int64_t n, int64_t at)
{
    int64_t low = 0, high = n;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (starts[middle] <= at)
            low = middle;
        else
            high = middle;
    }
    return low;
}

bool mf_all_finite(const float *values, int64_t count);

/* The largest absolute value, or 0 if there are none. */
float mf_largest_size(const float *values, int64_t count);

#endif
