/* The softmax and Adam on blocks. */
#pragma once

#include <cuda_fp16.h>

#include "kernels/cuda/runtime/device.cuh"

namespace mf::blocks
{

/* Keeps its arrays from one step to the next. */
class Softmax
{
  public:
    void run(const mf_device *dev, const mf_block push[2], const mf_softmax_job &job);

  private:
    struct Side {
        int64_t group_rows = 0; /* padded */
        int n_stretches = 1;
        Buffer<int32_t> rows; /* for each place, the block's row or -1 */
        Buffer<__half> packed;
        Buffer<float> offsets, totals, out;
    };

    Side sides_[2];
};

void adam(const mf_adam_step &step);

} // namespace mf::blocks
