#include "base/numbers.h"

#include <float.h>
#include <math.h>

bool mf_all_finite(const float *values, int64_t count)
{
    int finite = 1;
#pragma omp parallel for simd reduction(& : finite) if (parallel : count > 1 << 20)
    for (int64_t i = 0; i < count; i++) finite &= fabsf(values[i]) <= FLT_MAX;
    return finite;
}

float mf_largest_size(const float *values, int64_t count)
{
    float largest = 0;
#pragma omp parallel for simd reduction(max : largest) if (parallel : count > 1 << 20)
    for (int64_t i = 0; i < count; i++) largest = fabsf(values[i]) > largest ? fabsf(values[i]) : largest;
    return largest;
}
