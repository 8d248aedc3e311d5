/* gather_rows: a sparse matrix times a block.
 *
 * Work     A warp for each segment of a row and a band of columns, 16 bytes to a lane. All the segments of
 *          one band of columns come before the next band's, so that the gathered rows stay in L2. A long
 *          row's segments are added up afterwards.
 * Limit    The gathers.
 * Checked  by tests/conformance/blocks.c.
 */
#pragma once

#include <cuda_fp16.h>

#include <algorithm>
#include <vector>

#include "kernels/cuda/runtime/sparse_rows.cuh"
#include "kernels/cuda/runtime/warp.cuh"

namespace mf::blocks
{

constexpr int SEGMENT = 512, GATHER_THREADS = 256;

struct Segment {
    int64_t first;
    int32_t count, row;
    int64_t piece;  /* where a long row's segment leaves its sum; -1 for a row's only segment */
    int32_t middle; /* of the columns that a long row's segment names */
};

struct LongRow {
    int32_t row, n_pieces;
    int64_t first_piece;
};

template <class T> struct alignas(16) Chunk {
    static constexpr int SIZE = 16 / sizeof(T);
    T at[SIZE];
};

template <class T>
__global__ void gather_rows(mf_block out, mf_block pieces, const Segment *segments, int64_t n_segments,
                            mf_sparse_rows a, const T *__restrict__ b, int stride)
{
    constexpr int EACH = Chunk<T>::SIZE;
    int64_t index = (int64_t(blockIdx.x) * GATHER_THREADS + threadIdx.x) / WARP;
    int f = (blockIdx.y * WARP + lane_id()) * EACH;
    if (index >= n_segments || f >= out.columns) return;
    Segment s = segments[index];
    Chunk<float> sums[EACH / 4] = {};
#pragma unroll 8
    for (int64_t j = s.first; j < s.first + s.count; j++) {
        Chunk<T> row = *reinterpret_cast<const Chunk<T> *>(b + int64_t(__ldg(a.indices + j)) * stride + f);
        float value = __ldg(a.values + j);
        for (int i = 0; i < EACH; i++) sums[i / 4].at[i % 4] += value * float(row.at[i]);
    }
    float *to = s.piece < 0 ? out.at + int64_t(s.row) * out.stride : pieces.at + s.piece * pieces.stride;
    for (int i = 0; i < EACH / 4; i++) reinterpret_cast<Chunk<float> *>(to + f)[i] = sums[i];
}

class Sparse
{
  public:
    Sparse(mf_device *dev, const mf_sparse_rows &host) : rows_(dev, host)
    {
        std::vector<Segment> segments;
        std::vector<LongRow> long_rows;
        for (int32_t row = 0; row < host.rows; row++) {
            int64_t first = host.indptr[row], end = host.indptr[row + 1],
                    n = mf_max(mf_ceil_div(end - first, SEGMENT), 1);
            if (n > 1) long_rows.push_back({row, int32_t(n), n_pieces_});
            for (int64_t i = 0; i < n; i++, first += SEGMENT)
                segments.push_back({first, int32_t(mf_min(end - first, SEGMENT)), row,
                                    n > 1 ? n_pieces_++ : -1,
                                    n > 1 ? host.indices[mf_min(first + SEGMENT / 2, end - 1)] : 0});
        }
        /* Segments that read the same stretch of the block run together, so that the cache serves them. */
        auto end = std::stable_partition(segments.begin(), segments.end(),
                                         [](const Segment &s) { return s.piece >= 0; });
        std::sort(segments.begin(), end,
                  [](const Segment &a, const Segment &b) { return a.middle < b.middle; });
        segments_ = Buffer<Segment>(dev, segments.data(), segments.size());
        long_rows_ = Buffer<LongRow>(dev, long_rows.data(), long_rows.size());
    }

    mf_sparse_rows rows() const { return rows_.get(); }

    /* `scratch` grows as needed. */
    template <class T> void multiply(mf_block out, const T *b, int b_stride, Buffer<float> &scratch) const
    {
        int32_t stride = int32_t(mf_round_up(out.columns, 8));
        if (scratch.size() < size_t(n_pieces_) * stride)
            scratch = Buffer<float>(size_t(n_pieces_) * stride, Home::gpu);
        mf_block pieces{scratch.get(), n_pieces_, out.columns, stride};
        dim3 grid(unsigned(mf_ceil_div(segments_.size() * WARP, GATHER_THREADS)),
                  unsigned(mf_ceil_div(out.columns, WARP * Chunk<T>::SIZE)));
        gather_rows<<<grid, GATHER_THREADS>>>(out, pieces, segments_.get(), segments_.size(), rows_.get(), b,
                                              b_stride);
        check_launch();
        for_each(long_rows_.size() * out.columns,
                 [=, long_rows = long_rows_.get()] __device__(int64_t index) {
                     LongRow row = long_rows[index / out.columns];
                     int64_t f = index % out.columns;
                     float sum = 0;
                     for (int32_t i = 0; i < row.n_pieces; i++)
                         sum += pieces.at[(row.first_piece + i) * stride + f];
                     out.at[int64_t(row.row) * out.stride + f] = sum;
                 });
    }

  private:
    SparseRows rows_;
    int64_t n_pieces_ = 0;
    Buffer<Segment> segments_;
    Buffer<LongRow> long_rows_;
};

} // namespace mf::blocks
