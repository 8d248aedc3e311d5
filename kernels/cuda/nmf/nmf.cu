/* The GPU's NMF operations, in float and in double. */
#include "kernels/cuda/nmf/restarts.cuh"
#include "kernels/cuda/nmf/sparse.cuh"
#include "kernels/cuda/operations.cuh"

namespace mf::nmf
{
namespace
{

/* A second stream, for work that overlaps the default one's. */
class Branch
{
  public:
    Branch()
    {
        check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
        check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    }
    Branch(const Branch &) = delete;
    ~Branch()
    {
        cudaEventDestroy(event_);
        cudaStreamDestroy(stream_);
    }

    cudaStream_t fork() { return follow(stream_, nullptr); }
    void join() { follow(nullptr, stream_); }

  private:
    cudaStream_t follow(cudaStream_t follower, cudaStream_t leader)
    {
        check(cudaEventRecord(event_, leader));
        check(cudaStreamWaitEvent(follower, event_));
        return follower;
    }

    cudaStream_t stream_;
    cudaEvent_t event_;
};

template <class T> class Solver
{
  public:
    Solver(mf_device *dev, const mf_nmf_job &job)
        : dev_(dev), job_(job), source_(mf_nmf_source_of(&job)),
          width_(mf_round_up(job.rank, job.precision == MF_FP16 ? 64 : 32)), gram_((width_ + 1) * width_),
          spare_gram_(gram_.size()), gram_pieces_(mf_clamp((1 << 22) / gram_.size(), 1, 256) * gram_.size())
    {
        /* The factors, and the three arrays of their size that an update takes. The matrix streams if it
         * must. */
        size_t users = job.rows[MF_USER_SIDE], items = job.rows[MF_ITEM_SIDE];
        require_room((users + items + 3 * mf_max(users, items)) * width_ * sizeof(T));
        for (int side = 0; side < 2; side++) factors_[side] = zeros<T>(size_t(job.rows[side]) * width_);
        if (source_ == MF_D_FROM_GRAM) d_ = Buffer<T>(mf_max(factors_[0].size(), factors_[1].size()));
        if constexpr (std::is_same_v<T, float>)
            if (job.precision == MF_FP16 && job.dense) matrix_ = make_fp16_matrix(dev, job, width_);
        if (!matrix_ && job.dense) matrix_ = std::make_unique<DenseMatrix<T>>(dev, job, width_);
        if (!matrix_) matrix_ = std::make_unique<SparseMatrix<T>>(dev, job, width_);
    }

    void load(mf_side side, const double *factors)
    {
        fresh_ = NO_SIDE;
        upload_rows(factors_[side], factors, job_.rows[side]);
    }

    void fetch(mf_side side, double *factors)
    {
        download_rows(factors, factors_[side], job_.rows[side], job_.rank);
    }

    void update(const mf_nmf_half &half)
    {
        T *x = factors_[half.side].get();
        const T *y = factors_[!half.side].get();
        if (half.hals && job_.skips_absent)
            return static_cast<SparseMatrix<T> &>(*matrix_).hals(half.side, x, y);
        cudaStream_t branch = fresh_ == half.side ? branch_.fork() : take_products(half.side, x, y);
        fresh_ = source_ == MF_D_FROM_GRAM ? int(half.side) : NO_SIDE;
        if (!half.hals && source_ == MF_D_FROM_GRAM)
            update_rows<false>(row_work(half.side, d_.get(), {x}), branch);
        branch_.join();
        if (half.hals) return update_rows<true>(row_work(half.side, x, terms_.n, half.momentum));
        multiply_factors(half.side);
    }

    void update_restarts(const mf_nmf_half &half, const mf_nmf_restarts &restarts, double *objectives)
    {
        T *x = factors_[half.side].get();
        size_t n_sums = objectives ? count_restart_warps(job_.rows[half.side]) * restarts.count : 0;
        if (objectives_.size() < n_sums) objectives_ = Buffer<double>(n_sums);
        fresh_ = NO_SIDE;
        take_products(half.side, x, factors_[!half.side].get());
        branch_.join();
        update_restart_rows(row_work(half.side, x, terms_.n, half.momentum), restarts,
                            half.side == MF_USER_SIDE, objectives ? objectives_.get() : nullptr);
        if (!objectives) return;
        std::vector<double> sums(n_sums);
        download(dev_, sums.data(), objectives_.get(), n_sums * sizeof(double));
        std::fill_n(objectives, restarts.count, 0);
        for (size_t i = 0; i < n_sums; i++) objectives[i % restarts.count] += sums[i];
    }

    void multiply(mf_side side, const double *mix, double *gram)
    {
        fresh_ = NO_SIDE;
        upload_rows(gram_, mix, job_.rank);
        Pieces<T> n = matrix_->times(side, matrix_->fix(side, factors_[!side].get()));
        update_rows<false>(row_work(side, factors_[side].get(), n));
        take_moments(spare_gram_, side, factors_[side].get(), nullptr);
        download_rows(gram, spare_gram_, job_.rank, job_.rank);
    }

    mf_nmf_loss loss()
    {
        std::vector<double> moments[2];
        for (mf_side side : {MF_USER_SIDE, MF_ITEM_SIDE}) {
            take_moments(spare_gram_, side, factors_[side].get(), nullptr);
            std::vector<T> values(spare_gram_.size());
            spare_gram_.copy_to(dev_, values.data());
            moments[side].assign(values.begin(), values.end());
        }
        mf_nmf_loss loss = mf_nmf_loss_of_moments(&job_, moments[0].data(), moments[1].data(), width_);
        loss.divergence += matrix_->divergence(factors_[MF_USER_SIDE].get(), factors_[MF_ITEM_SIDE].get());
        return loss;
    }

    /* The rest is public only because nvcc wants that of a function that holds a __device__ lambda. */

    void upload_rows(Buffer<T> &to, const double *from, int64_t rows)
    {
        Buffer<double> plain(dev_, from, rows * job_.rank);
        for_each(rows * width_,
                 [out = to.get(), in = plain.get(), rank = job_.rank, width = width_] __device__(int64_t i) {
                     out[i] = i % width < rank ? T(in[i / width * rank + i % width]) : 0;
                 });
    }

    void download_rows(double *to, const Buffer<T> &from, int64_t rows, int rank)
    {
        Buffer<double> plain(rows * rank);
        for_each(plain.size(), [out = plain.get(), in = from.get(), rank, width = width_] __device__(
                                   int64_t i) { out[i] = in[i / rank * width + i % rank]; });
        plain.copy_to(dev_, to);
    }

    void multiply_factors(mf_side side)
    {
        Pieces<T> n = terms_.n, d = source_ == MF_D_FROM_GRAM ? Pieces<T>{d_.get()} : terms_.d;
        const T *sums = source_ == MF_D_FROM_SUMS ? gram_.get() + width_ * width_ : nullptr;
        for_each(factors_[side].size(), [=, x = factors_[side].get(), job = job_,
                                         width = width_] __device__(int64_t i) {
            int64_t row = i / width;
            int f = int(i % width);
            x[i] =
                T(mf_nmf_multiplied(x[i], n.sum(row, f, width), sums ? sums[f] : d.sum(row, f, width), &job));
        });
    }

  private:
    static constexpr int NO_SIDE = -1;

    void take_moments(Buffer<T> &moments, mf_side side, const T *x, cudaStream_t stream)
    {
        int size = int(moments.size()),
            n_pieces = int(mf_clamp(job_.rows[side] / 32, 1, gram_pieces_.size() / size));
        moment_pieces<<<dim3(n_pieces, width_ / 32, width_ / 32), dim3(8, 8), 0, stream>>>(
            gram_pieces_.get(), x, job_.rows[side], width_);
        add_moment_pieces<<<size / 16, 128, 0, stream>>>(moments.get(), gram_pieces_.get(), n_pieces, size);
        check_launch();
    }

    /* Returns the branch, on which Y's moments overlap the pass over A. That pass is queued first, so that
     * the small kernels fit in beside it and do not hold it up. */
    cudaStream_t take_products(mf_side side, const T *x, const T *y)
    {
        y = matrix_->fix(side, y);
        cudaStream_t branch = branch_.fork();
        terms_ = source_ == MF_D_FROM_GRAM ? Gradient<T>{matrix_->times(side, y), {}}
                                           : matrix_->gradient(side, x, y);
        if (source_ <= MF_D_FROM_SUMS) take_moments(gram_, mf_side(!side), y, branch);
        return branch;
    }

    RowWork<T> row_work(mf_side side, T *x, Pieces<T> n, double momentum = 0) const
    {
        return {x, n, gram_.get(), job_.rows[side], job_.rank, width_, T(job_.l1), T(job_.l2), T(momentum)};
    }

    mf_device *dev_;
    mf_nmf_job job_;
    mf_nmf_source source_;
    int width_;
    Buffer<T> gram_, spare_gram_, gram_pieces_, factors_[2], d_;
    std::unique_ptr<Matrix<T>> matrix_;
    Gradient<T> terms_;
    Buffer<double> objectives_;
    int fresh_ = NO_SIDE; /* the side whose A Y and Y'Y are at hand */
    Branch branch_;
};

template <class T, class Work> mf_status run(mf_nmf_solver *s, mf_error *err, Work work)
{
    return finished(err, [&] { work(*reinterpret_cast<Solver<T> *>(s)); });
}

mf_status update_restarts(mf_nmf_solver *s, const mf_nmf_half *half, const mf_nmf_restarts *restarts,
                          double *objectives, mf_error *err)
{
    return run<float>(s, err,
                      [&](Solver<float> &solver) { solver.update_restarts(*half, *restarts, objectives); });
}

template <class T>
const mf_nmf_operations table = {
    [](mf_device *dev, mf_nmf_solver **out, const mf_nmf_job *job, mf_error *err) {
        return guarded(err, [&] { *out = reinterpret_cast<mf_nmf_solver *>(new Solver<T>(dev, *job)); });
    },
    [](mf_nmf_solver *s, mf_side side, const double *factors, mf_error *err) {
        return run<T>(s, err, [&](Solver<T> &solver) { solver.load(side, factors); });
    },
    [](mf_nmf_solver *s, mf_side side, double *factors, mf_error *err) {
        return run<T>(s, err, [&](Solver<T> &solver) { solver.fetch(side, factors); });
    },
    [](mf_nmf_solver *s, const mf_nmf_half *half, mf_error *err) {
        return run<T>(s, err, [&](Solver<T> &solver) { solver.update(*half); });
    },
    [](mf_nmf_solver *s, mf_side side, const double *mix, double *gram, mf_error *err) {
        return run<T>(s, err, [&](Solver<T> &solver) { solver.multiply(side, mix, gram); });
    },
    [](mf_nmf_solver *s, mf_nmf_loss *out, mf_error *err) {
        return run<T>(s, err, [&](Solver<T> &solver) { *out = solver.loss(); });
    },
    [](mf_nmf_solver *s) { delete reinterpret_cast<Solver<T> *>(s); },
    std::is_same_v<T, float> ? update_restarts : nullptr,
};

} // namespace
} // namespace mf::nmf

const mf_nmf_operations *mf::nmf_operations(const mf_device *, mf_precision precision)
{
    return precision == MF_FP64 ? &nmf::table<double> : &nmf::table<float>;
}
