/* A sparse matrix, held by rows for each side. V exists only at the entries, unless D needs all cells. */
#pragma once

#include <algorithm>

#include "kernels/cuda/nmf/dense.cuh"
#include "kernels/cuda/nmf/known_cells.cuh"
#include "kernels/cuda/nmf/rounded.cuh"

namespace mf::nmf
{

constexpr int SEGMENT = 1024; /* the most entries of a row that one warp takes */

struct Segments {
    const int64_t *indptr, *first; /* [rows + 1]: each row's first entry, and its first segment */
    const int32_t *indices, *rows; /* of each entry, and of each segment */
    const int32_t *order;          /* in which the warps take the segments */
    int64_t count;

    struct Range {
        int64_t segment, row, begin, end;
    };

    /* This warp's; a warp beyond the last gets no entries. */
    __device__ Range mine() const
    {
        int64_t segment = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) / 32;
        if (segment >= count) return {segment, 0, 0, 0};
        segment = order[segment];
        int64_t row = rows[segment], begin = indptr[row] + (segment - first[row]) * SEGMENT;
        return {segment, row, begin, mf_min(begin + SEGMENT, indptr[row + 1])};
    }
};

/* gather: a segment's piece = the sum over its entries of weight * the entry's row of y. In fp16, y comes
 * with the largest magnitudes of its columns.
 *
 * Work     A warp for each segment and band of columns (blockIdx.y). Eight lanes take an entry.
 * Limit    The gathers, from L2.
 */
template <class T, class Y>
__global__ void gather(T *pieces, Segments a, const T *weights, const Y *y, const float *largest, int width)
{
    constexpr int EACH = sizeof(Y) == 2 ? 8 : 4;
    struct alignas(16) Chunk {
        Y at[EACH];
    };
    Segments::Range range = a.mine();
    int lane = threadIdx.x % 32, f = (blockIdx.y * 8 + lane % 8) * EACH;
    T sum[EACH] = {};
#pragma unroll 4
    for (int64_t j = range.begin + lane / 8; j < range.end; j += 4) {
        Chunk row = *reinterpret_cast<const Chunk *>(y + int64_t(a.indices[j]) * width + f);
        for (int i = 0; i < EACH; i++) sum[i] += weights[j] * T(row.at[i]);
    }
    for (T &value : sum) value = warp_sum<WARP, 8>(value);
    for (int i = 0; i < EACH && lane < 8 && range.segment < a.count; i++)
        pieces[range.segment * width + f + i] = sizeof(Y) == 2 ? sum[i] * unit(largest[f + i]) : sum[i];
}

/* reconstruct: v = x . y at each entry. A warp for each segment; eight lanes take an entry. */
template <class T> __global__ void reconstruct(T *v, Segments a, const T *x, const T *y, int width)
{
    Segments::Range range = a.mine();
    int lane = threadIdx.x % 32;
    for (int64_t four = range.begin; four < range.end; four += 4) {
        int64_t j = mf_min(four + lane / 8, range.end - 1);
        auto *mine = reinterpret_cast<const Four<T> *>(x + range.row * width);
        auto *other = reinterpret_cast<const Four<T> *>(y + int64_t(a.indices[j]) * width);
        T dot = 0;
#pragma unroll 2
        for (int at = lane % 8; at < width / 4; at += 8) {
            Four<T> p = mine[at], q = other[at];
            for (int i = 0; i < 4; i++) dot += p.at[i] * q.at[i];
        }
        dot = warp_sum<8>(dot);
        if (lane % 8 == 0 && four + lane / 8 < range.end) v[j] = dot;
    }
}

template <class T> class SparseMatrix : public Matrix<T>
{
  public:
    SparseMatrix(mf_device *dev, const mf_nmf_job &job, int width) : dev_(dev), job_(job), width_(width)
    {
        for (int side = 0; side <= int(job.solves_items); side++)
            sides_[side].load(dev, job.sparse[side], job.rows[side]);
        size_t size = mf_max(sides_[0].rows.size(), sides_[1].rows.size()) * width;
        n_ = Buffer<T>(size);
        v_ = Buffer<T>(sides_[0].values.size());
        if (job.precision == MF_FP16) y_ = RoundedFactors(mf_max(job.rows[0], job.rows[1]), width);
        if (mf_nmf_source_of(&job) > MF_D_FROM_SUMS) p_ = Buffer<T>(v_.size());
        if (job.skips_absent) d_ = Buffer<T>(size);
        if (mf_nmf_source_of(&job) == MF_D_FROM_ALL_CELLS)
            zeros_ = std::make_unique<DenseMatrix<T>>(dev, job, width);
    }

    const T *fix(mf_side side, const T *y) override
    {
        if constexpr (std::is_same_v<T, float>)
            if (y_.width) return y_.set(y, job_.rows[!side], job_.rows[!side]);
        return y;
    }

    Pieces<T> times(mf_side side, const T *y) override
    {
        if constexpr (std::is_same_v<T, float>)
            if (y_.width) return weighted(n_, side, sides_[side].values, y_.halves.get());
        return weighted(n_, side, sides_[side].values, y);
    }

    Gradient<T> gradient(mf_side side, const T *x, const T *y) override
    {
        form_entries(side, x, y);
        Buffer<T> &p = mf_nmf_source_of(&job_) == MF_D_FROM_SUMS ? v_ : p_;
        weigh<T>(p.get(), v_.get(), sides_[side].values.get(), v_.size(), job_);
        Gradient<T> terms = {weighted(n_, side, p, y), {}};
        if (job_.skips_absent) terms.d = weighted(d_, side, v_, y);
        if (zeros_) terms.d = zeros_->gradient(side, x, y).d;
        return terms;
    }

    double divergence(const T *users, const T *items) override
    {
        form_entries(MF_USER_SIDE, users, items);
        const T *a = sides_[MF_USER_SIDE].values.get(), *v = v_.get();
        mf_nmf_job job = job_;
        double sum = add_(dev_, v_.size(),
                          [=] __device__(int64_t j) { return mf_nmf_entry_divergence(a[j], v[j], &job); });
        return zeros_ ? sum + zeros_->divergence(users, items) : sum;
    }

    void hals(mf_side side, T *x, const T *y)
    {
        const Side &a = sides_[side];
        KnownCells<T> cells{x,         y,      a.values.get(), a.indptr.get(), a.indices.get(),
                            job_.rank, width_, T(job_.l1),     T(job_.l2)};
        if constexpr (std::is_same_v<T, float>)
            if (width_ <= WIDEST_GRAM && dev_->runs(80))
                return (width_ == 32 ? launch_grams<32> : launch_grams<WIDEST_GRAM>)(cells, a.by_length.get(),
                                                                                     a.n_long,
                                                                                     job_.rows[side]);
        form_entries(side, x, y);
        hals_on_entries<T><<<job_.rows[side], 32 * ROW_WARPS>>>(cells, v_.get());
        check_launch();
    }

  private:
    struct Side {
        Buffer<int64_t> indptr, first;
        Buffer<int32_t> indices, rows, order, by_length;
        Buffer<T> values;
        int32_t n_long = 0;

        /* Segments that lie as far along their rows read much the same stretch of the fixed side. Running
         * them together lets the cache serve a side that is several times its size. */
        void order_segments(mf_device *dev, const std::vector<int32_t> &owners,
                            const std::vector<int64_t> &firsts)
        {
            std::vector<int32_t> list(owners.size());
            auto count = [&](int32_t at) { return firsts[owners[at] + 1] - firsts[owners[at]]; };
            auto position = [&](int32_t at) {
                return (double(at - firsts[owners[at]]) + 0.5) / double(count(at));
            };
            std::iota(list.begin(), list.end(), 0);
            auto end =
                std::stable_partition(list.begin(), list.end(), [&](int32_t at) { return count(at) > 1; });
            std::stable_sort(list.begin(), end,
                             [&](int32_t a, int32_t b) { return position(a) < position(b); });
            order = Buffer<int32_t>(dev, list.data(), list.size());
        }

        /* The long rows come first, from the longest down. */
        void order_rows(mf_device *dev, const mf_nmf_rows &a, int32_t n_rows)
        {
            std::vector<int32_t> list(n_rows);
            auto length = [&](int32_t row) { return a.indptr[row + 1] - a.indptr[row]; };
            std::iota(list.begin(), list.end(), 0);
            auto end = std::stable_partition(list.begin(), list.end(),
                                             [&](int32_t row) { return length(row) > CHAIN; });
            std::sort(list.begin(), end,
                      [&](int32_t one, int32_t other) { return length(one) > length(other); });
            n_long = int32_t(end - list.begin());
            by_length = Buffer<int32_t>(dev, list.data(), list.size());
        }

        void load(mf_device *dev, const mf_nmf_rows &a, int32_t n_rows)
        {
            std::vector<int64_t> firsts = {0};
            std::vector<int32_t> owners;
            for (int32_t row = 0; row < n_rows; row++) {
                owners.insert(owners.end(), mf_ceil_div(a.indptr[row + 1] - a.indptr[row], SEGMENT), row);
                firsts.push_back(owners.size());
            }
            indptr = Buffer<int64_t>(dev, a.indptr, firsts.size());
            first = Buffer<int64_t>(dev, firsts.data(), firsts.size());
            indices = Buffer<int32_t>(dev, a.indices, a.indptr[n_rows]);
            rows = Buffer<int32_t>(dev, owners.data(), owners.size());
            values = Buffer<T>(dev, static_cast<const T *>(a.values), indices.size());
            order_segments(dev, owners, firsts);
            order_rows(dev, a, n_rows);
        }

        Segments view() const
        {
            return {indptr.get(), first.get(), indices.get(), rows.get(), order.get(), int64_t(rows.size())};
        }
        unsigned blocks() const { return unsigned(rows.size() / 4 + 1); }
    };

    void form_entries(mf_side side, const T *x, const T *y)
    {
        reconstruct<<<sides_[side].blocks(), 128>>>(v_.get(), sides_[side].view(), x, y, width_);
        check_launch();
    }

    template <class Y>
    Pieces<T> weighted(Buffer<T> &pieces, mf_side side, const Buffer<T> &weights, const Y *y)
    {
        const Side &a = sides_[side];
        gather<<<dim3(a.blocks(), width_ / (sizeof(Y) == 2 ? 64 : 32)), 128>>>(
            pieces.get(), a.view(), weights.get(), y, y_.largest.get(), width_);
        check_launch();
        return {pieces.get(), 0, a.first.get()};
    }

    mf_device *dev_;
    mf_nmf_job job_;
    int width_;
    Side sides_[2];
    Buffer<T> v_, p_, n_, d_;
    RoundedFactors y_; /* under MF_FP16 */
    std::unique_ptr<DenseMatrix<T>> zeros_;
    Adder add_;
};

} // namespace mf::nmf
