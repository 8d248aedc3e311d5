/* Sums in fp64 that repeat exactly. */
#pragma once

#include <numeric>
#include <vector>

#include "kernels/cuda/runtime/device.cuh"
#include "kernels/cuda/runtime/warp.cuh"

namespace mf
{

template <class Term> __global__ void sum_kernel(double *sums, int64_t count, Term term)
{
    int64_t thread = blockIdx.x * blockDim.x + threadIdx.x;
    double sum = 0;
    for (int64_t i = thread; i < count; i += gridDim.x * blockDim.x) sum += term(i);
    sum = warp_sum(sum);
    if (thread % 32 == 0) sums[thread / 32] = sum;
}

/* Sums a __device__ lambda over 0..count-1, in a fixed order. */
class Adder
{
  public:
    template <class Term> double operator()(mf_device *dev, int64_t count, Term term)
    {
        sum_kernel<<<WARPS / 8, 256>>>(sums_.get(), count, term);
        check_launch();
        std::vector<double> sums(WARPS);
        sums_.copy_to(dev, sums.data());
        return std::accumulate(sums.begin(), sums.end(), 0.0);
    }

  private:
    static constexpr int WARPS = 8192;
    Buffer<double> sums_{WARPS};
};

} // namespace mf
