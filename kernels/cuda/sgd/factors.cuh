/* The memory behind one axis's factors and biases: a buffer for each group of rows. */
#pragma once

#include <vector>

#include "kernels/cuda/sgd/rows.cuh"

namespace mf
{

class Factors
{
  public:
    struct Options {
        int rank;
        mf_precision precision;
        mf_groups groups;      /* used when the precision is mixed */
        int32_t first_group;   /* the through number of the first */
        float in_flight_share; /* of a row's entries, how many are being worked on at once */
        Home kept_home;
        bool spread_extras; /* a sector for each bias, so that busy rows do not queue behind each other */
    };

    Factors(mf_device *dev, mf_factor_side *host, const Options &options);

    /* What it must have on the GPU, should every group be widened. */
    static size_t resident_bytes(int32_t n_rows, const Options &options);

    SideView view() const;
    int32_t n_groups() const { return int32_t(buffers_.size()); }
    void widen(int32_t group);
    void keep();
    void fetch(mf_device *dev) const;
    void read(mf_device *dev, bool kept, float *factors, float *bias);
    void write(mf_device *dev, bool kept, const float *factors, const float *bias);

    /* These launch lambdas, which nvcc allows only in public members. */
    void place_group(int32_t group, bool wide, bool from_kept);
    void load_extras(mf_device *dev, float in_flight_share);
    void revert(); /* the opposite of `keep` */

  private:
    void set_kept(mf_device *dev, const float *factors, const float *bias);

    mf_factor_side *host_;
    int rank_, extras_stride_;
    int32_t first_group_;
    float in_flight_share_;
    std::vector<int32_t> starts_;        /* [groups + 1] */
    std::vector<Buffer<uint4>> buffers_; /* [groups] */
    Buffer<float> kept_factors_, kept_bias_;
    Buffer<Place> places_;
    Buffer<int32_t> groups_;
    Buffer<RowExtras> extras_;
};

} // namespace mf
