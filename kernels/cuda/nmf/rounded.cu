#include "kernels/cuda/nmf/rounded.cuh"

namespace mf::nmf
{

namespace
{

constexpr int ROW_TEAMS = 16;

/* For 64 columns of y. */
__global__ void largest_of_columns(int *bits, const float *y, int64_t n_rows, int width)
{
    __shared__ float parts[ROW_TEAMS][64];
    int f = blockIdx.y * 64 + threadIdx.x;
    float most = 0;
#pragma unroll 8
    for (int64_t row = blockIdx.x * ROW_TEAMS + threadIdx.y; row < n_rows; row += gridDim.x * ROW_TEAMS)
        most = fmaxf(most, fabsf(y[row * width + f]));
    parts[threadIdx.y][threadIdx.x] = most;
    __syncthreads();
    if (threadIdx.y > 0) return;
    for (int team = 1; team < ROW_TEAMS; team++) most = fmaxf(most, parts[team][threadIdx.x]);
    atomicMax(bits + f, __float_as_int(most));
}

} // namespace

/* Floats that are not negative compare as their bits do. */
void find_largest(Buffer<float> &largest, Strided m)
{
    constexpr int RUN = 32;
    int *bits = reinterpret_cast<int *>(largest.get());
    largest.zero();
    for_each(m.rows * mf_ceil_div(m.columns, RUN), [=] __device__(int64_t at) {
        int64_t row = at % m.rows, first = at / m.rows * RUN;
        float most = 0;
#pragma unroll
        for (int j = 0; j < RUN; j++) most = fmaxf(most, fabsf(m(row, first + j)));
        atomicMax(bits + row, __float_as_int(most));
    });
}

const float *RoundedFactors::set(const float *y, int64_t n_rows, int64_t padded_rows)
{
    largest.zero();
    largest_of_columns<<<dim3(unsigned(mf_clamp(n_rows / (8 * ROW_TEAMS), 1, 256)), width / 64),
                         dim3(64, ROW_TEAMS)>>>(reinterpret_cast<int *>(largest.get()), y, n_rows, width);
    check_launch();
    for_each(padded_rows * width / 2, [=, out = reinterpret_cast<__half2 *>(halves.get()),
                                       rounded = reinterpret_cast<float2 *>(values.get()),
                                       most = largest.get(), pairs = width / 2] __device__(int64_t at) {
        int f = int(at % pairs) * 2;
        float2 pair = at < n_rows * pairs ? reinterpret_cast<const float2 *>(y)[at] : float2{};
        float low = unit(most[f]), high = unit(most[f + 1]);
        __half2 half = out[at] = __floats2half2_rn(pair.x / low, pair.y / high);
        rounded[at] = {__low2float(half) * low, __high2float(half) * high};
    });
    return values.get();
}

} // namespace mf::nmf
