#include "kernels/cuda/nmf/rounded.cuh"

namespace mf::nmf
{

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
        if (__float_as_int(most) > __ldcg(bits + row)) atomicMax(bits + row, __float_as_int(most));
    });
}

const float *RoundedFactors::set(const float *y, int64_t n_rows, int64_t padded_rows)
{
    find_largest(largest, {y, width, n_rows, 1, width});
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
