/* One side's factors and biases on the GPU. */
#pragma once

#include "kernels/cuda/als/rows.cuh"

namespace mf::als
{

/* As score.cuh wants a side. */
struct FactorsView {
    float *factors, *biases;
    int stride;

    __device__ float *row(int64_t index) const { return factors + index * stride; }
    __device__ float bias(int64_t index) const { return biases[index]; }
};

class Factors
{
  public:
    Factors() = default;
    Factors(mf_device *dev, const mf_factor_side &side, int rank, mf_precision precision);

    static int stride_of(int rank) { return int(mf_round_up(rank, 16)); }
    static size_t resident_bytes(int32_t n_rows, int rank,
                                 mf_precision precision); /* without the kept rows */

    int32_t count() const { return count_; }
    int stride() const { return stride_; }
    const int64_t *counts() const { return counts_.get(); }

    /* The kept rows are the present ones until the first `keep`. */
    FactorsView view(bool kept) const;

    /* For a solver to write. Zeroes the share's rows that have no entries, or all of them. */
    FactorsView open(const Rows &rows, bool clears_all, bool with_biases);

    /* For a solver to read; G is left to the caller. */
    FixedSide fix();

    void keep(float weight);
    void read(bool kept, int32_t first, int32_t end, float *factors, float *biases) const;
    void write(bool kept, int32_t first, int32_t end, const float *factors, const float *biases);

    /* Of the rows of `x` that are not cold on this side. Their biases are `bias_stride` apart. */
    void sum_moments(const mf_als_moments &out, FactorsView x, int bias_stride) const;

  private:
    void settle_kept(); /* gives the kept rows an array of their own */

    mf_device *dev_ = nullptr;
    int32_t count_ = 0;
    int rank_ = 0, stride_ = 0;
    Buffer<float> present_, kept_; /* the padded rows, and then the biases */
    bool has_kept_ = false;
    bool kept_is_present_ = true; /* a copy waits until either changes, which a last one never does */
    Buffer<__half> packed_;
    float unit_ = 0; /* of packed_; 0 while that is out of date */
    Buffer<int64_t> counts_;
    Buffer<double> moments_;
};

float largest_magnitude(mf_device *dev, const float *values, int64_t count);

} // namespace mf::als
