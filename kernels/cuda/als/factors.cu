#include "kernels/cuda/als/factors.cuh"

namespace mf::als
{
namespace
{

constexpr int64_t TRANSFER = 9 << 20; /* floats that are padded or unpadded at a time */
constexpr int MOMENT_SLICES = 1024;
constexpr float SMALLEST_UNIT = 0x1p-56f; /* its square must have an inverse in fp32 */

__device__ unsigned largest_bits;

__global__ void largest_kernel(const float *values, int64_t count)
{
    float largest = 0;
#pragma unroll 4
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        largest = fmaxf(largest, fabsf(values[i]));
    largest = warp_max(largest);
    if (lane_id() == 0 && largest > 0) atomicMax(&largest_bits, __float_as_uint(largest));
}

/* Between rows of `rank` on the host and padded ones. */
void transfer(mf_device *dev, FactorsView rows, int32_t from, int32_t count, float *host, int rank, bool up)
{
    int64_t batch = mf_min(count, TRANSFER / rank);
    Buffer<float> buffer(batch * rank);
    float *plain = buffer.get();
    for (int64_t first = 0; first < count; first += batch) {
        int64_t size = mf_min(batch, count - first) * rank;
        if (up) upload(dev, plain, host + first * rank, size * sizeof(float));
        for_each(size, [=] __device__(int64_t i) {
            float &padded = rows.row(from + first + int(i) / rank)[int(i) % rank];
            up ? padded = plain[i] : plain[i] = padded;
        });
        if (!up) download(dev, host + first * rank, plain, size * sizeof(float));
    }
}

} // namespace

float largest_magnitude(mf_device *dev, const float *values, int64_t count)
{
    float largest = 0;
    check(cudaMemcpyToSymbol(largest_bits, &largest, sizeof largest));
    largest_kernel<<<8 * dev->multiprocessors, 256>>>(values, count);
    check_launch();
    check(cudaMemcpyFromSymbol(&largest, largest_bits, sizeof largest));
    return largest;
}

static size_t moments_size(int rank)
{
    return size_t(MOMENT_SLICES + 1) * 2 * (rank + 1);
}

size_t Factors::resident_bytes(int32_t n_rows, int rank, mf_precision precision)
{
    size_t stride = stride_of(rank), packed = precision == MF_FP32 ? 0 : stride * sizeof(__half);
    return n_rows * ((stride + 1) * sizeof(float) + packed + sizeof(int64_t)) +
           moments_size(rank) * sizeof(double);
}

Factors::Factors(mf_device *dev, const mf_factor_side &side, int rank, mf_precision precision)
    : dev_(dev), count_(side.ids.count), rank_(rank), stride_(stride_of(rank)),
      present_(size_t(count_) * (stride_ + 1), Home::gpu), counts_(dev, side.counts, count_),
      moments_(moments_size(rank))
{
    if (precision != MF_FP32) packed_ = Buffer<__half>(size_t(count_) * stride_, Home::gpu);
    present_.zero();
    write(false, 0, count_, side.factors, side.bias);
}

FactorsView Factors::view(bool kept) const
{
    float *all = (kept && !kept_is_present_ ? kept_ : present_).get();
    return {all, all + size_t(count_) * stride_, stride_};
}

FactorsView Factors::open(const Rows &rows, bool clears_all, bool with_biases)
{
    if (has_kept_) settle_kept();
    FactorsView x = view(false);
    const int64_t *starts = rows.device_starts.get();
    unit_ = 0;
    int32_t first = rows.first, n_rows = rows.end - first;
    if (!clears_all && int32_t(rows.order.size()) == n_rows) return x;
    for_each(int64_t(n_rows) * 4, [=] __device__(int64_t i) {
        int64_t row = first + i / 4;
        if (!clears_all && starts[row] < starts[row + 1]) return;
        for (int f = int(i % 4); f < x.stride / 4; f += 4) reinterpret_cast<float4 *>(x.row(row))[f] = {};
        if (with_biases && i % 4 == 0) x.biases[row] = 0;
    });
    return x;
}

FixedSide Factors::fix()
{
    FactorsView y = view(false);
    if (packed_.get() && unit_ == 0) {
        float largest = largest_magnitude(dev_, y.factors, packed_.size());
        unit_ = fmaxf(power_of_two_above(largest) / PACKED_LIMIT, SMALLEST_UNIT);
        float factor = 1 / unit_;
        auto *pairs = reinterpret_cast<__half2 *>(packed_.get());
        for_each(packed_.size() / 4, [=] __device__(int64_t i) {
            float4 f = reinterpret_cast<const float4 *>(y.factors)[i];
            pairs[2 * i] = __floats2half2_rn(f.x * factor, f.y * factor);
            pairs[2 * i + 1] = __floats2half2_rn(f.z * factor, f.w * factor);
        });
    }
    return {y.factors, packed_.get(), int(stride_ * sizeof(__half)), packed_.get() ? unit_ : 1, y.biases,
            nullptr,   stride_};
}

void Factors::settle_kept()
{
    if (!kept_is_present_) return;
    if (!kept_.get()) kept_ = Buffer<float>(present_.size());
    check(cudaMemcpy(kept_.get(), present_.get(), present_.bytes(), cudaMemcpyDefault));
    kept_is_present_ = false;
}

void Factors::keep(float weight)
{
    has_kept_ = true;
    kept_is_present_ |= weight == 1;
    if (kept_is_present_) return;
    const float *present = present_.get();
    float *kept = kept_.get();
    for_each(kept_.size(), [=] __device__(int64_t i) { kept[i] += weight * (present[i] - kept[i]); });
}

void Factors::read(bool kept, int32_t first, int32_t end, float *factors, float *biases) const
{
    transfer(dev_, view(kept), first, end - first, factors, rank_, false);
    download(dev_, biases, view(kept).biases + first, (end - first) * sizeof(float));
}

void Factors::write(bool kept, int32_t first, int32_t end, const float *factors, const float *biases)
{
    has_kept_ |= kept;
    if (has_kept_) settle_kept();
    if (!kept) unit_ = 0;
    transfer(dev_, view(kept), first, end - first, const_cast<float *>(factors), rank_, true);
    upload(dev_, view(kept).biases + first, biases, (end - first) * sizeof(float));
}

/* Each slice of the rows has a table of sums and then of squares; their total follows the last. */
void Factors::sum_moments(const mf_als_moments &out, FactorsView x, int bias_stride) const
{
    const int64_t *counts = counts_.get();
    int64_t n_rows = count_, width = rank_ + 1;
    double *tables = moments_.get(), *total = tables + MOMENT_SLICES * 2 * width;
    for_each(MOMENT_SLICES * width, [=] __device__(int64_t i) {
        int64_t slice = i / width, f = i % width;
        double sum = 0, squares = 0;
#pragma unroll 4
        for (int64_t row = slice; row < n_rows; row += MOMENT_SLICES) {
            double value = f + 1 < width ? x.row(row)[f] : x.bias(row * bias_stride);
            value = counts[row] ? value : 0;
            sum += value;
            squares += value * value;
        }
        tables[slice * 2 * width + f] = sum;
        tables[slice * 2 * width + width + f] = squares;
    });
    for_each(2 * width * WARP, [=] __device__(int64_t i) {
        double sum = 0;
        for (int slice = lane_id(); slice < MOMENT_SLICES; slice += WARP)
            sum += tables[slice * 2 * width + i / WARP];
        sum = warp_sum(sum);
        if (lane_id() == 0) total[i / WARP] = sum;
    });
    download(dev_, out.sums, total, width * sizeof(double));
    download(dev_, out.squares, total + width, width * sizeof(double));
}

} // namespace mf::als
