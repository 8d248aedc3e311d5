/* The epoch kernel's face. */
#pragma once

#include "kernels/cuda/sgd/rows.cuh"
#include "kernels/cuda/sgd/stream.cuh"

namespace mf
{

/* The first is zeroed before each launch, and the second before each epoch. */
struct EpochCounters {
    unsigned long long tasks_taken;
    double squared_error;
};

/* Sampled gradients, in several copies so that a busy group's additions do not queue. */
struct GradientTables {
    float *sums;    /* [copies][groups], each a wide row */
    float *squares; /* [copies][groups] */
    int copies, n_groups;
};

/* As in mf_sgd_job. */
struct Loss {
    mf_loss kind;
    float mean, scale, first_lr;
};

struct EpochArguments {
    StreamView stream;
    SideView users, items;
    mf_epoch epoch;
    float lambda;
    WriteMode mode;
    int n_warps;
    EpochCounters *counters;
    GradientTables gradients;
    Loss loss;
};

/* The variant of the kernel for one rank, precision and loss. */
class EpochKernel
{
  public:
    EpochKernel(int rank, mf_precision precision, mf_loss loss);

    int teams_per_warp() const { return 32 / lanes_; }
    int largest_tile() const;
    int resident_warps(const mf_device *dev, int tile) const; /* how many the GPU holds at once */
    void launch(const EpochArguments &arguments, cudaStream_t stream) const;

    using Function = void (*)(EpochArguments);

  private:
    size_t shared_bytes(int tile) const;

    mf_precision precision_;
    int lanes_, chunks_;
    Function usual_, general_;
};

} // namespace mf
