#include "kernels/cuda/runtime/device.cuh"

#include <omp.h>

#include <cstring>

namespace mf
{

namespace
{

/* The driver stages pageable memory on one thread, at a fraction of the bus's speed. Here each of a few
 * threads stages pieces of its own, so that one's memcpy overlaps another's transfer. */
constexpr size_t PIECE = 1 << 20, SMALL_COPY = 4 * PIECE;
constexpr int COPIERS = 16;

struct Copy {
    char *device, *host;
    HostRows rows;
    bool up;

    /* Between the host's rows, from byte `at` of the copy on, and memory without gaps. */
    void move(char *plain, size_t at, size_t bytes) const
    {
        for (size_t end = at + bytes, n; at < end; at += n, plain += n) {
            char *own = host + at / rows.bytes * rows.pitch + at % rows.bytes;
            n = mf_min(end - at, rows.bytes - at % rows.bytes);
            up ? memcpy(plain, own, n) : memcpy(own, plain, n);
        }
    }

    cudaError_t stage(char *pinned, size_t at, size_t bytes) const
    {
        if (up) move(pinned, at, bytes);
        cudaError_t result = cudaMemcpyAsync(up ? device + at : pinned, up ? pinned : device + at, bytes,
                                             cudaMemcpyDefault, cudaStreamPerThread);
        if (result == cudaSuccess) result = cudaStreamSynchronize(cudaStreamPerThread);
        if (!up) move(pinned, at, bytes);
        return result;
    }
};

bool is_on_host(const void *array)
{
    cudaPointerAttributes attributes;
    check(cudaPointerGetAttributes(&attributes, array));
    return attributes.type == cudaMemoryTypeHost;
}

void run(mf_device *dev, Copy copy, size_t bytes)
{
    if (bytes == 0) return;
    bool has_gaps = copy.rows.pitch > copy.rows.bytes, stays = is_on_host(copy.device);
    if (!stays && !has_gaps && bytes < SMALL_COPY)
        return check(copy.up ? cudaMemcpy(copy.device, copy.host, bytes, cudaMemcpyHostToDevice)
                             : cudaMemcpy(copy.host, copy.device, bytes, cudaMemcpyDeviceToHost));
    if (!has_gaps) copy.rows = {bytes, bytes};
    if (!stays && !dev->staging) check(cudaMallocHost(&dev->staging, COPIERS * PIECE));
    check(cudaDeviceSynchronize());
    int worst = cudaSuccess, ordinal = 0;
    check(cudaGetDevice(&ordinal));
    /* One team for all sizes, since a change of its size ends threads and their streams. */
#pragma omp parallel reduction(max : worst) if (bytes > PIECE)
    {
        int self = omp_get_thread_num(), n_copiers = int(mf_min(COPIERS, omp_get_num_threads()));
        for (size_t at = self * PIECE; self < n_copiers && at < bytes; at += n_copiers * PIECE) {
            size_t size = mf_min(PIECE, bytes - at);
            cudaError_t result = cudaSetDevice(ordinal); /* every thread starts on the first GPU */
            if (stays)
                copy.move(copy.device + at, at, size);
            else if (result == cudaSuccess)
                result = copy.stage(dev->staging + self * PIECE, at, size);
            worst = int(mf_max(worst, result));
        }
    }
    check(cudaError_t(worst));
}

} // namespace

void upload(mf_device *dev, void *to, const void *from, size_t bytes, HostRows rows)
{
    run(dev, {static_cast<char *>(to), static_cast<char *>(const_cast<void *>(from)), rows, true}, bytes);
}

void download(mf_device *dev, void *to, const void *from, size_t bytes, HostRows rows)
{
    run(dev, {static_cast<char *>(const_cast<void *>(from)), static_cast<char *>(to), rows, false}, bytes);
}

} // namespace mf
