/* The GPU's device, its memory, and the bridge from C++ exceptions to statuses. Inside the module a failed
 * CUDA call throws; every operation in the table runs under `guarded`, so that none escapes into C. */
#pragma once

#include <cuda_runtime.h>

#include <exception>
#include <new>
#include <utility>

extern "C" {
#include "base/numbers.h"
#include "kernels/backend.h"
}

struct mf_device {
    int multiprocessors;
    int generation;       /* 75, 80, 90...: the chip's, or MFKIT_CUDA_ARCH if that is lower */
    size_t shared_memory; /* the most that a block may ask for at that generation */
    char *staging;        /* pinned memory for large copies, made on first use */
};

namespace mf
{

struct Failure {
    mf_status status;
    mf_error error;
};

void check(cudaError_t result); /* throws Failure */

/* After a launch. */
inline void check_launch()
{
    check(cudaGetLastError());
}

void *allocate(size_t bytes);

/* Copies that have finished on return. Large ones go through pinned memory, on several threads. */
void upload(mf_device *dev, void *to, const void *from, size_t bytes);
void download(mf_device *dev, void *to, const void *from, size_t bytes);

/* An array in the GPU's memory. */
template <class T> class Buffer
{
  public:
    Buffer() = default;
    explicit Buffer(size_t count) : data_(static_cast<T *>(allocate(count * sizeof(T)))), count_(count) {}
    Buffer(mf_device *dev, const T *host, size_t count) : Buffer(count) { upload(dev, data_, host, bytes()); }
    Buffer(Buffer &&other) noexcept { *this = std::move(other); }
    Buffer &operator=(Buffer &&other) noexcept
    {
        std::swap(data_, other.data_);
        std::swap(count_, other.count_);
        return *this;
    }
    ~Buffer() { cudaFree(data_); }

    T *get() const { return data_; }
    size_t size() const { return count_; }
    size_t bytes() const { return count_ * sizeof(T); }
    void zero() { check(cudaMemsetAsync(data_, 0, bytes())); }
    void copy_to(mf_device *dev, T *host) const { download(dev, host, data_, bytes()); }

  private:
    T *data_ = nullptr;
    size_t count_ = 0;
};

template <class Work> mf_status guarded(mf_error *err, Work work)
{
    try {
        work();
        return MF_OK;
    } catch (const Failure &failure) {
        *err = failure.error;
        return failure.status;
    } catch (const std::bad_alloc &) {
        return mf_fail(err, MF_ENOMEM,
                       "out of memory on the GPU or the host; use less data, or --device cpu");
    } catch (const std::exception &other) {
        return mf_fail(err, MF_EDEVICE, "the GPU failed: %s; try --device cpu", other.what());
    }
}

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
