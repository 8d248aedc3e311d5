#include "kernels/cuda/sgd/factors.cuh"

namespace mf
{

static int extras_stride(const Factors::Options &options)
{
    return options.spread_extras ? 32 / sizeof(RowExtras) : 1;
}

size_t Factors::resident_bytes(int32_t n_rows, const Options &options)
{
    size_t narrow = row_units(options.rank) * sizeof(uint4);
    size_t tables = sizeof(Place) + sizeof(int32_t) + sizeof(float) + sizeof(int64_t) +
                    extras_stride(options) * sizeof(RowExtras);
    if (options.precision != MF_MIXED)
        return n_rows * (tables + narrow * (options.precision == MF_FP32 ? 2 : 1));
    size_t wide = 0, largest = 0; /* a group has both of its buffers while it is widened */
    for (int32_t group = 0, first = 0; group < options.groups.count; first = options.groups.ends[group++]) {
        wide += footprint((options.groups.ends[group] - first) * 2 * narrow);
        largest = mf_max(largest, (options.groups.ends[group] - first) * narrow);
    }
    return n_rows * tables + wide + largest;
}

Factors::Factors(mf_device *dev, mf_factor_side *host, const Options &options)
    : host_(host), rank_(options.rank), extras_stride_(extras_stride(options)),
      first_group_(options.first_group), in_flight_share_(options.in_flight_share), starts_{0},
      kept_factors_(dev, host->factors, size_t(host->ids.count) * options.rank, options.kept_home),
      kept_bias_(dev, host->bias, host->ids.count), places_(host->ids.count, Home::gpu),
      groups_(host->ids.count), extras_(size_t(host->ids.count) * extras_stride_, Home::gpu)
{
    if (options.precision == MF_MIXED)
        starts_.insert(starts_.end(), options.groups.ends, options.groups.ends + options.groups.count);
    else
        starts_.push_back(host->ids.count);
    buffers_.resize(starts_.size() - 1);
    for (int32_t group = 0; group < n_groups(); group++)
        place_group(group, options.precision == MF_FP32, true);
    load_extras(dev, options.in_flight_share);
}

SideView Factors::view() const
{
    return {buffers_[0].get(), places_.get(),    groups_.get(),   extras_.get(),
            extras_stride_,    row_units(rank_), in_flight_share_};
}

/* Moves a group to a new buffer, from the kept factors or from its present one. */
void Factors::place_group(int32_t group, bool wide, bool from_kept)
{
    int rank = rank_, units = row_units(rank), width = units * UNIT;
    int32_t first = starts_[group], count = starts_[group + 1] - first, number = first_group_ + group;
    Buffer<uint4> buffer(size_t(count) * units * (wide ? 2 : 1), Home::gpu);
    void *rows = buffer.get();
    const float *kept = kept_factors_.get() + size_t(first) * rank;
    Place *places = places_.get() + first;
    int32_t *groups = groups_.get() + first;

    for_each(int64_t(count) * width, [=] __device__(int64_t i) {
        int64_t row = i / width;
        int f = int(i % width);
        float value = f >= rank ? 0 : from_kept ? kept[row * rank + f] : Row{places[row], units}[f];
        Row{Place::of(rows, row, units, wide), units}.set(f, value);
    });
    for_each(count, [=] __device__(int64_t row) {
        places[row] = Place::of(rows, row, units, wide);
        groups[row] = number;
    });
    buffers_[group] = std::move(buffer);
}

void Factors::load_extras(mf_device *dev, float in_flight_share)
{
    Buffer<int64_t> row_counts(dev, host_->counts, host_->ids.count);
    const int64_t *counts = row_counts.get();
    const float *bias = kept_bias_.get();
    SideView side = view();
    for_each(host_->ids.count, [=] __device__(int64_t row) {
        side.extra(row) = {bias[row], 1 / (in_flight_share * fmaxf(counts[row], 1))};
    });
}

void Factors::widen(int32_t group)
{
    place_group(group, true, false);
}

void Factors::keep()
{
    SideView side = view();
    float *factors = kept_factors_.get(), *bias = kept_bias_.get();
    int rank = rank_;
    for_each(kept_factors_.size(), [=] __device__(int64_t i) { factors[i] = side.row(i / rank)[i % rank]; });
    for_each(kept_bias_.size(), [=] __device__(int64_t row) { bias[row] = side.bias(row); });
    check(cudaDeviceSynchronize());
}

void Factors::revert()
{
    SideView side = view();
    const float *factors = kept_factors_.get(), *bias = kept_bias_.get();
    int rank = rank_;
    for_each(kept_factors_.size(),
             [=] __device__(int64_t i) { side.row(i / rank).set(int(i % rank), factors[i]); });
    for_each(kept_bias_.size(), [=] __device__(int64_t row) { side.extra(row).bias = bias[row]; });
    check(cudaDeviceSynchronize());
}

void Factors::set_kept(mf_device *dev, const float *factors, const float *bias)
{
    upload(dev, kept_factors_.get(), factors, kept_factors_.bytes());
    upload(dev, kept_bias_.get(), bias, kept_bias_.bytes());
}

/* The present rows pass through the kept ones' buffers, which needs no more of the GPU's memory. The kept
 * rows wait in the host's model meanwhile. */
void Factors::read(mf_device *dev, bool kept, float *factors, float *bias)
{
    if (!kept) {
        fetch(dev);
        keep();
    }
    kept_factors_.copy_to(dev, factors);
    kept_bias_.copy_to(dev, bias);
    if (!kept) set_kept(dev, host_->factors, host_->bias);
}

void Factors::write(mf_device *dev, bool kept, const float *factors, const float *bias)
{
    if (kept) return set_kept(dev, factors, bias);
    fetch(dev);
    set_kept(dev, factors, bias);
    revert();
    set_kept(dev, host_->factors, host_->bias);
}

void Factors::fetch(mf_device *dev) const
{
    kept_factors_.copy_to(dev, host_->factors);
    kept_bias_.copy_to(dev, host_->bias);
}

} // namespace mf
