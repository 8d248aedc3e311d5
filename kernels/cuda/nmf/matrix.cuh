/* What NMF asks of the matrix A on the GPU, whichever way it is held. Rows of factors, of N and of D are
 * padded with zeros to `width`, a multiple of 32. Work is queued on the default stream. */
#pragma once

#include <memory>
#include <vector>

#include "kernels/cuda/runtime/adder.cuh"

extern "C" {
#include "kernels/nmf_terms.h"
}

namespace mf::nmf
{

template <class T> struct alignas(16) Four {
    T at[4];
};

/* N or D, as the pieces that different blocks summed. Their reader adds them in order, so no atomics are
 * needed and results repeat. Each piece is `width` long. */
template <class T> struct Pieces {
    const T *at = nullptr;
    int64_t per_row = 1;
    const int64_t *first = nullptr; /* [rows + 1], if rows differ in their number of pieces */

    __device__ T sum(int64_t row, int f, int width) const
    {
        int64_t begin = first ? first[row] : row * per_row, end = first ? first[row + 1] : begin + per_row;
        T total = 0;
#pragma unroll 4
        for (int64_t piece = begin; piece < end; piece++) total += at[piece * width + f];
        return total;
    }
};

template <class T> struct Gradient {
    Pieces<T> n, d; /* d is unset where it comes from Y's moments */
};

/* x is the side's factors and y the other's. A result lasts until the next `times` or `gradient`. */
template <class T> struct Matrix {
    virtual ~Matrix() = default;
    /* Comes before `times` and `gradient`. Returns y as they will see it, for taking its moments. */
    virtual const T *fix(mf_side, const T *y) { return y; }
    virtual Pieces<T> times(mf_side side, const T *y) = 0;
    virtual Gradient<T> gradient(mf_side side, const T *x, const T *y) = 0;
    /* Without what mf_nmf_loss_of_moments adds. */
    virtual double divergence(const T *users, const T *items) = 0;
};

std::unique_ptr<Matrix<float>> make_fp16_matrix(mf_device *dev, const mf_nmf_job &job, int width);

template <class T> Buffer<T> zeros(size_t count)
{
    Buffer<T> buffer(count);
    buffer.zero();
    return buffer;
}

/* Turns cells of V into the weights of D, in place, and writes those of N to p unless `a` is null. Where D
 * needs no weights, p may be v. */
template <class T> void weigh(T *p, T *v, const T *a, int64_t count, const mf_nmf_job &job)
{
    T exponent = T(job.beta - 2), floor = job.beta < 2 ? T(job.floor) : 0;
    for_each(count, [=] __device__(int64_t i) {
        T cell = v[i] < floor ? floor : v[i];
        T power = exponent == 0    ? 1
                  : exponent == -1 ? 1 / cell
                  : exponent == -2 ? 1 / (cell * cell)
                                   : pow(cell, exponent);
        if (p != v) v[i] = cell * power;
        if (a) p[i] = a[i] * power;
    });
}

} // namespace mf::nmf
