/* Each user's squared error over the training entries. */
#pragma once

#include "kernels/cuda/als/rows.cuh"

namespace mf::als
{

class SquaredError
{
  public:
    SquaredError(mf_device *dev, const Rows &rows);
    void sum(System s, double *by_user,
             const mf_day_arrays *days); /* for the share's users; days may be null */

  private:
    mf_device *dev_;
    const Rows &source_;
    std::vector<Delivery> deliveries_;
    Buffer<Task> walks_, rows_;
    Buffer<double> by_walk_, by_row_;
    Buffer<unsigned long long> by_day_;
};

} // namespace mf::als
