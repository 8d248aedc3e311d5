/* What the GPU's row solver keeps resident. The operations of Gibbs sampling work on it too. */
#pragma once

#include <optional>

#include "kernels/cuda/als/error.cuh"
#include "kernels/cuda/als/factors.cuh"
#include "kernels/cuda/als/solvers.cuh"
#include "kernels/cuda/runtime/adder.cuh"
#include "kernels/cuda/score.cuh"

struct mf_als_solver {
    struct Side {
        mf::als::Rows rows; /* the users' always, and the items' if they are read */
        mf::als::Factors factors;
        mf::Buffer<float> ridge, heaviest;
        std::unique_ptr<mf::als::RowSolver> solver;
    };

    mf_device *dev;
    mf_als_job job;
    int rank;
    mf::Feed feed;
    Side sides[2];
    mf::DevicePairs valid;
    mf::Buffer<float> gram, prior; /* the prior is its precision, and then its mean */
    mf::Buffer<char> scratch;
    std::optional<mf::als::SquaredError> error;
    mf::Adder add;

    mf_als_solver(mf_device *device, const mf_als_job &j);

    void solve(const mf_als_half &half);
    void squared_error(double *by_user, const mf_day_arrays *days); /* the days may be null */
    const float *upload_prior(const float *host, int place);

  private:
    size_t resident_bytes() const;
    size_t gram_bytes() const;
    mf_als_share share_of(int side) const;
    size_t ratings_bytes(int side) const;
    size_t load_ratings();
    size_t prepare_solver(int index);
    mf::als::System system_of(int index, mf::als::FactorsView x);
};
