/* A dense matrix in fp32 or fp64, through cuBLAS. V exists a band of users at a time. For a sparse job it
 * stands for a matrix of zeros, and gives the sums over all cells. */
#pragma once

#include "kernels/cuda/nmf/kl_fp64.cuh"
#include "kernels/cuda/runtime/blas.cuh"

namespace mf::nmf
{

template <class T> class DenseMatrix : public Matrix<T>
{
  public:
    DenseMatrix(mf_device *dev, const mf_nmf_job &job, int width)
        : dev_(dev), job_(job), width_(width), users_(job.rows[MF_USER_SIDE]), items_(job.rows[MF_ITEM_SIDE]),
          band_(mf_clamp(BAND_CELLS / items_, 1, users_)), v_(band_ * items_)
    {
        size_t size = mf_max(users_, items_) * width;
        if (job.dense) n_ = zeros<T>(size);
        if (job.dense && job.beta != 1 && job.beta != 2) p_ = Buffer<T>(v_.size());
        if (mf_nmf_source_of(&job) == MF_D_FROM_ALL_CELLS) d_ = zeros<T>(size);
        /* Last, so that the cells are what streams if there is no room for all. */
        if (job.dense) cells_ = Buffer<T>(dev, static_cast<const T *>(job.dense), users_ * items_);
    }

    Pieces<T> times(mf_side side, const T *y) override
    {
        add_band(n_.get(), side, cells_.get(), 0, users_, y);
        return {n_.get()};
    }

    Gradient<T> gradient(mf_side side, const T *x, const T *y) override
    {
        if constexpr (std::is_same_v<T, double>)
            if (job_.dense && job_.beta == 1 && width_ <= WIDEST_KL && dev_->runs(90)) {
                int64_t steps[] = {items_, 1};
                KlJob kl{cells_.get(), x,          y,      job_.rows[side], job_.rows[!side], steps[side],
                         steps[!side], job_.floor, nullptr};
                return {find_kl_numerator(dev_, p_, kl, int(width_)), {}};
            }
        T *p = job_.beta == 1 ? v_.get() : p_.get();
        for (int64_t first = 0; first < users_; first += band_) {
            int64_t count = side == MF_USER_SIDE ? form_band(first, x, y) : form_band(first, y, x);
            weigh(p, v_.get(), cells(first), count * items_, job_);
            if (n_.get()) add_band(n_.get(), side, p, first, count, y);
            if (d_.get()) add_band(d_.get(), side, v_.get(), first, count, y);
        }
        return {{n_.get()}, {d_.get()}};
    }

    double divergence(const T *users, const T *items) override
    {
        double sum = 0, beta = job_.beta, floor = job_.floor;
        for (int64_t first = 0; first < users_; first += band_) {
            const T *a = cells(first), *v = v_.get();
            sum += add_(dev_, form_band(first, users, items) * items_, [=] __device__(int64_t i) {
                return mf_nmf_divergence(a ? a[i] : 0, v[i], beta, floor);
            });
        }
        return sum;
    }

  private:
    static constexpr int64_t BAND_CELLS = 1 << 25;

    const T *cells(int64_t user) const { return cells_.get() ? cells_.get() + user * items_ : nullptr; }

    /* Returns the band's number of users. */
    int64_t form_band(int64_t first, const T *users, const T *items)
    {
        int64_t count = mf_min(band_, users_ - first);
        blas_.multiply<T>(v_.get(), items_, {users + first * width_, width_}, {items, width_, true}, count,
                          items_, job_.rank);
        return count;
    }

    /* A band's share of (weights) Y: some rows of it for the users, and a term of it for the items. */
    void add_band(T *sums, mf_side side, const T *weights, int64_t first, int64_t count, const T *y)
    {
        if (side == MF_USER_SIDE)
            blas_.multiply<T>(sums + first * width_, width_, {weights, items_}, {y, width_}, count, job_.rank,
                              items_);
        else
            blas_.multiply<T>(sums, width_, {weights, items_, true}, {y + first * width_, width_}, items_,
                              job_.rank, count, first > 0);
    }

    Blas blas_;
    mf_device *dev_;
    mf_nmf_job job_;
    int64_t width_, users_, items_, band_;
    Buffer<T> v_, cells_, p_, n_, d_;
    Adder add_;
};

} // namespace mf::nmf
