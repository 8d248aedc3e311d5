#include "kernels/cuda/als/dense.cuh"

namespace mf::als
{
namespace
{

constexpr int SIDE = 64, DEPTH = 16, THREADS = 256;

/* c[i][j] = the sum over k of a(i, k) b[k][j]. The pitches are the distances between their rows. */
template <class T> struct Product {
    const T *a, *b;
    float *c;
    int rows, columns, a_pitch, b_pitch, c_pitch;
    int64_t depth, slice_depth; /* each slice of the depth has a c of its own */
};

template <class T> __device__ float4 load_if(bool inside, const T *from)
{
    struct alignas(4 * sizeof(T)) Four {
        T at[4];
    } four = {};
    if (inside) four = *reinterpret_cast<const Four *>(from);
    return {four.at[0], four.at[1], four.at[2], four.at[3]};
}

__device__ void add_outer_product(float4 (&sums)[4], float4 a, float4 b)
{
    const float left[4] = {a.x, a.y, a.z, a.w};
#pragma unroll
    for (int i = 0; i < 4; i++)
        sums[i] = {fmaf(left[i], b.x, sums[i].x), fmaf(left[i], b.y, sums[i].y),
                   fmaf(left[i], b.z, sums[i].z), fmaf(left[i], b.w, sums[i].w)};
}

/* product_kernel: a Product, with a(i, k) = a[i][k]; or for GRAM a[k][i], and no blocks below the diagonal.
 *
 * Work     A block has 64 x 64 of one slice's c, and a thread 4 x 4.
 * Needs    columns and pitches multiples of 4; so too the rows for GRAM, and the depth otherwise.
 * Limit    Shared memory's bandwidth, at about half the rate of the fp32 units.
 */
template <bool GRAM, class T> __global__ void __launch_bounds__(THREADS) product_kernel(Product<T> p)
{
    __shared__ float4 a[DEPTH][SIDE / 4 + 1], b[DEPTH][SIDE / 4];
    int x = threadIdx.x % 16, y = threadIdx.x / 16, top = blockIdx.x * SIDE,
        column = blockIdx.y * SIDE + 4 * x;
    if (GRAM && blockIdx.x > blockIdx.y) return;
    int64_t first = blockIdx.z * p.slice_depth, end = mf_min(first + p.slice_depth, p.depth);
    float4 sums[4] = {};
    for (int64_t k = first; k < end; k += DEPTH) {
        b[y][x] = load_if(k + y < end && column < p.columns, p.b + (k + y) * p.b_pitch + column);
        if (GRAM) {
            a[y][x] = load_if(k + y < end && top + 4 * x < p.rows, p.a + (k + y) * p.a_pitch + top + 4 * x);
        } else {
            int i = threadIdx.x / 4, d = threadIdx.x % 4 * 4;
            float4 v = load_if(top + i < p.rows && k + d < end, p.a + size_t(top + i) * p.a_pitch + k + d);
            const float along[4] = {v.x, v.y, v.z, v.w};
            for (int j = 0; j < 4; j++) reinterpret_cast<float *>(a[d + j])[i] = along[j];
        }
        __syncthreads();
#pragma unroll
        for (int d = 0; d < DEPTH; d++) add_outer_product(sums, a[d][y], b[d][x]);
        __syncthreads();
    }
    float *c = p.c + (size_t(blockIdx.z) * p.rows + top + 4 * y) * p.c_pitch + column;
    for (int i = 0; i < 4; i++)
        if (top + 4 * y + i < p.rows && column < p.columns)
            *reinterpret_cast<float4 *>(c + i * p.c_pitch) = sums[i];
}

template <bool GRAM, class T> void launch(const Product<T> &p, int n_slices)
{
    dim3 grid(unsigned(mf_ceil_div(p.rows, SIDE)), unsigned(mf_ceil_div(p.columns, SIDE)), n_slices);
    product_kernel<GRAM><<<grid, THREADS>>>(p);
    check_launch();
}

int count_slices(int width, int64_t n_rows)
{
    return int(mf_clamp(n_rows / 128, 1, mf_clamp((8 << 20) / (width * width), 16, 512)));
}

} // namespace

size_t gram_scratch_bytes(int width, int64_t n_rows)
{
    return size_t(count_slices(width, n_rows)) * width * width * sizeof(float);
}

void find_gram(float *gram, const FixedSide &y, int64_t n_rows, int width, char *scratch)
{
    int n_slices = count_slices(width, n_rows), size = width * width;
    float *slices = reinterpret_cast<float *>(scratch);
    int64_t each = mf_ceil_div(n_rows, n_slices);
    double unit = y.unit;
    if (y.packed)
        launch<true, __half>({y.packed, y.packed, slices, width, width, width, width, width, n_rows, each},
                             n_slices);
    else
        launch<true, float>({y.factors, y.factors, slices, width, width, width, width, width, n_rows, each},
                            n_slices);
    for_each(size, [=] __device__(int64_t at) {
        int i = int(at) / width, j = int(at) % width;
        if (i > j) return;
        double sum = 0;
#pragma unroll 8
        for (int slice = 0; slice < n_slices; slice++) sum += slices[size_t(slice) * size + at];
        gram[i * width + j] = gram[j * width + i] = float(sum * unit * unit);
    });
}

void times_gram(float *out, int out_pitch, const float *in, int in_pitch, int n_rows, const float *gram,
                int width, int columns)
{
    if (n_rows)
        launch<false, float>({in, gram, out, n_rows, columns, in_pitch, width, out_pitch, width, width}, 1);
}

} // namespace mf::als
