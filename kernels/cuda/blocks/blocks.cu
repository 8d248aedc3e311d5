/* Blocks on the GPU. Dense products are cuBLAS's, in fp32, and the small factorizations cuSOLVER's. */
#include <algorithm>
#include <memory>
#include <optional>

#include "kernels/cuda/blocks/pairwise.cuh"
#include "kernels/cuda/blocks/softmax.cuh"
#include "kernels/cuda/blocks/sparse.cuh"
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/runtime/blas.cuh"
#include "kernels/cuda/runtime/solver.cuh"

struct mf_blocks {
    mf_device *dev;
    std::vector<mf::Buffer<float>> blocks;
    std::vector<std::unique_ptr<mf::blocks::Sparse>> sparse;
    mf::Buffer<float> pieces, squares, packed;
    mf::blocks::Softmax softmax;
    std::optional<mf::Blas> opened_blas; /* the softmax needs neither library */
    std::optional<mf::Solver> opened_solver;

    mf::Blas &blas() { return opened_blas ? *opened_blas : opened_blas.emplace(); }
    mf::Solver &solver() { return opened_solver ? *opened_solver : opened_solver.emplace(); }
};

namespace mf::blocks
{
namespace
{

constexpr int64_t MOST_PACKED = 16 << 20; /* floats that cross to or from the host at once */

float *at_least(Buffer<float> &buffer, size_t count)
{
    if (buffer.size() < count) buffer = Buffer<float>(count);
    return buffer.get();
}

void copy_rows(float *to, int64_t to_stride, const float *from, int64_t from_stride, int64_t rows,
               int32_t columns)
{
    for_each(rows * columns, [=] __device__(int64_t i) {
        to[i / columns * to_stride + i % columns] = from[i / columns * from_stride + i % columns];
    });
}

/* Rows cross without their padding, a batch at a time. */
void cross_bus(mf_blocks &s, mf_block block, float *host, int64_t stride, bool to_host)
{
    int32_t n = block.columns;
    int64_t batch = mf_clamp(MOST_PACKED / n, 1, block.rows);
    float *packed = at_least(s.packed, batch * n);
    HostRows layout{n * sizeof(float), stride * sizeof(float)};
    for (int64_t first = 0; first < block.rows; first += batch) {
        int64_t rows = mf_min(batch, block.rows - first);
        float *own = block.at + first * block.stride, *theirs = host + first * stride;
        if (to_host) {
            copy_rows(packed, n, own, block.stride, rows, n);
            download(s.dev, theirs, packed, rows * layout.bytes, layout);
        } else {
            upload(s.dev, packed, theirs, rows * layout.bytes, layout);
            copy_rows(own, block.stride, packed, n, rows, n);
        }
    }
}

[[noreturn]] void refuse(const char *why)
{
    Failure failure{MF_EDATA, {}};
    mf_error_set(&failure.error, "%s; try --device cpu", why);
    throw failure;
}

/* A column of zeros is factorized as a unit vector, and so stays zero. */
void add_ridge(float *to, const float *gram, int n, float share)
{
    for_each(int64_t(n) * n, [=] __device__(int64_t i) {
        to[i] = i / n != i % n ? gram[i] : gram[i] < 1e-30f ? 1 : gram[i] * (1 + share);
    });
}

void orthonormalise(mf_blocks &s, mf_block out, mf_block a)
{
    int n = a.columns;
    float *gram = at_least(s.squares, size_t(2) * n * n), *factor = gram + size_t(n) * n;
    s.blas().multiply<float>(gram, n, {a.at, a.stride, true}, {a.at, a.stride}, n, n, a.rows);
    for (float share = 1e-6f;; share *= 4) { /* rounding may have left it indefinite */
        if (share > 1) refuse("a Gram matrix is not positive definite");
        add_ridge(factor, gram, n, share);
        if (s.solver().factorize(factor, n)) break;
    }
    copy_rows(out.at, out.stride, a.at, a.stride, a.rows, n);
    s.blas().divide(out.at, out.stride, out.rows, factor, n);
}

void diagonalise(mf_blocks &s, mf_block square, double *values, bool with_vectors)
{
    int64_t n = square.columns;
    Buffer<double> vectors(n * n), found(n);
    double *wide = vectors.get();
    for_each(n * n, [=] __device__(int64_t i) { wide[i] = square.at[i / n * square.stride + i % n]; });
    if (!s.solver().diagonalise(wide, found.get(), int(n), with_vectors))
        refuse("the eigenvalues did not converge");
    if (with_vectors)
        for_each(n * n, [=] __device__(int64_t i) {
            square.at[i / n * square.stride + i % n] = float(wide[(n - 1 - i % n) * n + i / n]);
        });
    found.copy_to(s.dev, values);
    std::reverse(values, values + n);
}

const __half *halve(mf_blocks &s, mf_block b)
{
    int64_t n_pairs = b.rows * b.stride / 2;
    auto *pairs = reinterpret_cast<__half2 *>(at_least(s.packed, n_pairs));
    for_each(n_pairs, [=] __device__(int64_t i) {
        pairs[i] = __float22half2_rn(reinterpret_cast<const float2 *>(b.at)[i]);
    });
    return &pairs->x;
}

void make(mf_blocks &s, mf_block *out, int64_t rows, int32_t columns, Home home)
{
    int32_t stride = int32_t(mf_round_up(columns, MF_BLOCK_ALIGNMENT));
    Buffer<float> &memory = s.blocks.emplace_back(rows * stride, home);
    memory.zero();
    *out = {memory.get(), rows, columns, stride};
}

mf_block_operations make_table()
{
    mf_block_operations t{};
    t.begin = [](mf_device *dev, mf_blocks **out, mf_error *err) {
        return guarded(err, [&] { (*out = new mf_blocks())->dev = dev; });
    };
    t.end = [](mf_blocks *s) { delete s; };
    t.make = [](mf_blocks *s, mf_block *out, int64_t rows, int32_t columns, mf_error *err) {
        return guarded(err, [&] { make(*s, out, rows, columns, Home::gpu); });
    };
    t.make_anywhere = [](mf_blocks *s, mf_block *out, int64_t rows, int32_t columns, mf_error *err) {
        return guarded(err, [&] { make(*s, out, rows, columns, Home::any); });
    };
    t.write = [](mf_blocks *s, mf_block to, const float *from, int64_t stride, mf_error *err) {
        return guarded(err, [&] { cross_bus(*s, to, const_cast<float *>(from), stride, false); });
    };
    t.read = [](mf_blocks *s, float *to, int64_t stride, mf_block from, mf_error *err) {
        return guarded(err, [&] { cross_bus(*s, from, to, stride, true); });
    };
    t.make_sparse = [](mf_blocks *s, mf_sparse **out, const mf_sparse_rows *rows, mf_error *err) {
        return guarded(err, [&] {
            *out = reinterpret_cast<mf_sparse *>(
                s->sparse.emplace_back(std::make_unique<Sparse>(s->dev, *rows)).get());
        });
    };
    t.sparse_product = [](mf_blocks *s, mf_block out, const mf_sparse *a, mf_block b, mf_error *err) {
        return guarded(
            err, [&] { reinterpret_cast<const Sparse *>(a)->multiply(out, b.at, b.stride, s->pieces); });
    };
    t.unit_product = [](mf_blocks *s, mf_block out, const mf_sparse *a, mf_block b, mf_error *err) {
        return guarded(err, [&] {
            reinterpret_cast<const Sparse *>(a)->multiply(out, halve(*s, b), b.stride, s->pieces);
        });
    };
    t.product = [](mf_blocks *s, mf_block out, mf_block a, mf_block b, bool subtracts, mf_error *err) {
        return guarded(err, [&] {
            s->blas().multiply<float>(out.at, out.stride, {a.at, a.stride}, {b.at, b.stride}, out.rows,
                                      out.columns, b.rows, subtracts, subtracts ? -1 : 1);
        });
    };
    t.cross_product = [](mf_blocks *s, mf_block out, mf_block a, mf_block b, mf_error *err) {
        return guarded(err, [&] {
            s->blas().multiply<float>(out.at, out.stride, {a.at, a.stride, true}, {b.at, b.stride}, out.rows,
                                      out.columns, b.rows);
        });
    };
    t.orthonormalise = [](mf_blocks *s, mf_block out, mf_block a, mf_error *err) {
        return guarded(err, [&] { orthonormalise(*s, out, a); });
    };
    t.diagonalise = [](mf_blocks *s, mf_block square, double *values, bool with_vectors, mf_error *err) {
        return guarded(err, [&] { diagonalise(*s, square, values, with_vectors); });
    };
    t.softmax = [](mf_blocks *s, const mf_block push[2], const mf_softmax_job *job, mf_error *err) {
        return guarded(err, [&] { s->softmax.run(s->dev, push, *job); });
    };
    t.pairwise = [](mf_blocks *s, const mf_block gradients[2], const mf_pairwise_job *job,
                    mf_sparse *const entries[2], mf_error *err) {
        auto rows = [&](int side) {
            return entries[side] ? reinterpret_cast<const Sparse *>(entries[side])->rows() : mf_sparse_rows{};
        };
        return guarded(err, [&] {
            pairwise(gradients, *job, rows(0), rows(1),
                     at_least(s->pieces, 2 * job->rows[0].rows * MF_RIVALS));
        });
    };
    t.adam = [](mf_blocks *, const mf_adam_step *step, mf_error *err) {
        return guarded(err, [&] { adam(*step); });
    };
    t.wait = [](mf_blocks *, mf_error *err) { return guarded(err, [] { check(cudaDeviceSynchronize()); }); };
    return t;
}

} // namespace
} // namespace mf::blocks

const mf_block_operations mf::block_operations = blocks::make_table();
