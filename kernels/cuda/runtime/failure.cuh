/* The bridge from C++ exceptions to statuses. Inside the module a failed CUDA call throws; every operation in
 * the table runs under `guarded`, so that none escapes into C. */
#pragma once

#include <cuda_runtime.h>

#include <exception>
#include <new>

extern "C" {
#include "base/numbers.h"
#include "kernels/backend.h"
}

namespace mf
{

struct Failure {
    mf_status status;
    mf_error error;
};

inline void check(cudaError_t result)
{
    if (result == cudaSuccess) return;
    Failure failure{MF_EDEVICE, {}};
    mf_error_set(&failure.error, "the GPU failed: %s; try --device cpu", cudaGetErrorString(result));
    throw failure;
}

/* After a launch. */
inline void check_launch()
{
    check(cudaGetLastError());
}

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

/* Likewise, and returns once the device is done. */
template <class Work> mf_status finished(mf_error *err, Work work)
{
    return guarded(err, [&] {
        work();
        check(cudaDeviceSynchronize());
    });
}

} // namespace mf
