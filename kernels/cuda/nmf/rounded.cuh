/* Numbers in fp16, which has TF32's eleven bits but little range. So each row or column is divided by its own
 * power of two, its `unit`, and the scale of the data does not matter. */
#pragma once

#include <cuda_fp16.h>

#include "kernels/cuda/runtime/device.cuh"

namespace mf::nmf
{

/* The power of two that brings `largest` to 2^14 or a little above. */
__device__ inline float unit(float largest)
{
    return __int_as_float(max((__float_as_int(largest) >> 23) - 14, 27) << 23);
}

/* A matrix whose cell (i, j) is at[i * down + j * across], and zero beyond its edges. */
struct Strided {
    const float *at;
    int64_t rows, columns, down, across;

    __device__ float operator()(int64_t i, int64_t j) const
    {
        return i < rows && j < columns ? at[i * down + j * across] : 0;
    }
};

/* The largest magnitude in each row. */
void find_largest(Buffer<float> &largest, Strided m);

/* The fixed side Y in fp16, with a unit for each column. Its moments are taken after the rounding, which
 * makes an update exact for a slightly different Y: errors are not amplified. */
struct RoundedFactors {
    int width = 0;
    Buffer<__half> halves;
    Buffer<float> largest, values; /* of each column; and what the halves stand for */

    RoundedFactors() = default;
    RoundedFactors(int64_t most_rows, int row_width)
        : width(row_width), halves(most_rows * width), largest(width), values(halves.size())
    {
    }

    /* Rows from n_rows up to `padded_rows` become zeros. Returns the values. */
    const float *set(const float *y, int64_t n_rows, int64_t padded_rows);
};

} // namespace mf::nmf
