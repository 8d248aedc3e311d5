/* The GPU's device, its arrays, and the simplest launch. */
#pragma once

#include <utility>

#include "kernels/cuda/runtime/memory.cuh"

struct mf_device {
    int multiprocessors;
    int generation;       /* 75, 80, 90...: the chip's, or MFKIT_CUDA_ARCH if that is lower */
    size_t shared_memory; /* the most that a block may ask for at that generation */
    char *staging;        /* pinned memory for large copies, made on first use */
    int compiled;         /* the generation whose instructions the loaded code may use */
    bool has_warpgroups;  /* Hopper's products, which that code has only if it was built for sm_90a */

    bool runs(int oldest) const { return mf_min(generation, compiled) >= oldest; }
};

namespace mf
{

/* On the host, a copy's bytes may lie in rows with gaps between them. */
struct HostRows {
    size_t bytes = 0, pitch = 0;
};

/* Copies that have finished on return. Large ones go through pinned memory, on several threads. */
void upload(mf_device *dev, void *to, const void *from, size_t bytes, HostRows rows = {});
void download(mf_device *dev, void *to, const void *from, size_t bytes, HostRows rows = {});

/* An array that kernels can address. */
template <class T> class Buffer
{
  public:
    Buffer() = default;
    explicit Buffer(size_t count, Home home = Home::any)
        : home_(home), data_(static_cast<T *>(allocate(count * sizeof(T), home_))), count_(count)
    {
    }
    Buffer(mf_device *dev, const T *host, size_t count, Home home = Home::any) : Buffer(count, home)
    {
        upload(dev, data_, host, bytes());
    }
    Buffer(Buffer &&other) noexcept { *this = std::move(other); }
    Buffer &operator=(Buffer &&other) noexcept
    {
        std::swap(home_, other.home_);
        std::swap(data_, other.data_);
        std::swap(count_, other.count_);
        return *this;
    }
    ~Buffer() { release(data_, bytes(), home_); }

    T *get() const { return data_; }
    size_t size() const { return count_; }
    size_t bytes() const { return count_ * sizeof(T); }
    Home home() const { return home_; }
    void zero() { check(data_ ? cudaMemsetAsync(data_, 0, bytes()) : cudaSuccess); }
    void copy_to(mf_device *dev, T *host) const { download(dev, host, data_, bytes()); }

  private:
    Home home_ = Home::gpu;
    T *data_ = nullptr;
    size_t count_ = 0;
};

template <class Work> __global__ void for_each_kernel(int64_t count, Work work)
{
    int64_t stride = int64_t(gridDim.x) * blockDim.x;
    for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += stride) work(i);
}

/* Calls a __device__ lambda for 0..count-1. */
template <class Work> void for_each(int64_t count, Work work)
{
    if (count == 0) return;
    for_each_kernel<<<unsigned(mf_min(mf_ceil_div(count, 256), 1 << 20)), 256>>>(count, work);
    check_launch();
}

} // namespace mf
