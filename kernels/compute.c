#include "kernels/compute.h"

#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/module.h"
#include "kernels/cpu/backend.h"

static const double CONTEXT_SECONDS = 0.4, BUS_BYTES_PER_SECOND = 6e9;

const char *const mf_device_names[] = {"auto", "cpu", "cuda", NULL};

/* A job plans with all of the GPU's free memory, and the module keeps one count of it. So threads take turns.
 */
static pthread_mutex_t gpu_turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static mf_status load_cuda(const mf_backend **out, mf_error *err)
{
    static const mf_module module = {"libmfkit-cuda.so", "mf_backend_entry", "CUDA", "nvcc"};
    const mf_backend *(*entry)(void);
    MF_TRY(mf_module_load((void *)&entry, &module, err));
    *out = entry();
    if ((*out)->abi != MF_BACKEND_ABI)
        return mf_fail(err, MF_EDEVICE, "the CUDA module is from another version of mfkit");
    return MF_OK;
}

static mf_status open_backend(mf_compute *out, const mf_backend *backend, int place, const char *reason,
                              mf_error *err)
{
    char name[MF_DEVICE_NAME_SIZE];
    MF_TRY(backend->open(&out->device, place, name, err));
    out->backend = backend;
    out->is_gpu = backend != &mf_cpu_backend;
    snprintf(out->description, sizeof out->description, "%.8s (%s%s%.110s)", backend->name, name,
             *reason ? "; " : "", reason);
    snprintf(out->arithmetic, sizeof out->arithmetic, "%s", out->is_gpu ? name : strrchr(name, ' ') + 1);
    return MF_OK;
}

static mf_status open_cuda(mf_compute *out, int place, mf_error *err)
{
    const mf_backend *backend = NULL;
    MF_TRY(load_cuda(&backend, err));
    pthread_mutex_lock(&gpu_turn);
    mf_status status = open_backend(out, backend, place, "", err);
    if (status == MF_OK)
        backend->limit_memory(out->device, SIZE_MAX);
    else
        pthread_mutex_unlock(&gpu_turn);
    return status;
}

mf_status mf_compute_open_at(mf_compute *out, int place, mf_device_choice choice, double core_seconds,
                             double bytes_moved, mf_error *err)
{
    mf_error why = {""};
    if (choice == MF_DEVICE_CPU) return open_backend(out, &mf_cpu_backend, place, "", err);
    if (choice == MF_DEVICE_AUTO &&
        core_seconds / omp_get_max_threads() < CONTEXT_SECONDS + bytes_moved / BUS_BYTES_PER_SECOND)
        return open_backend(out, &mf_cpu_backend, place, "a GPU would not pay for this job", err);
    if (open_cuda(out, place, &why) == MF_OK) {
        out->may_fall_back = choice == MF_DEVICE_AUTO;
        return MF_OK;
    }
    if (choice == MF_DEVICE_AUTO) return open_backend(out, &mf_cpu_backend, place, why.text, err);
    return mf_fail(err, MF_EDEVICE, "cannot use the GPU: %s; use --device cpu or --device auto", why.text);
}

void *mf_compute_warm(void *unused)
{
    mf_compute compute = {0};
    if (open_cuda(&compute, 0, &(mf_error){0}) == MF_OK) mf_compute_close(&compute);
    return unused;
}

mf_status mf_compute_require(mf_compute *compute, mf_library library, mf_error *err)
{
    const char *why =
        library == MF_NEEDS_BLAS
            ? "on the GPU this job needs cuBLAS, which is not installed or not on LD_LIBRARY_PATH"
            : "on the GPU this job needs cuSOLVER, which is not installed or not on LD_LIBRARY_PATH";
    if (!compute->is_gpu || compute->backend->has_library(library)) return MF_OK;
    if (!compute->may_fall_back) return mf_fail(err, MF_EDEVICE, "%s; install it, or use --device auto", why);
    mf_compute_close(compute);
    return open_backend(compute, &mf_cpu_backend, 0, why, err);
}

void mf_compute_limit_memory(const mf_compute *compute, size_t bytes)
{
    if (compute->is_gpu) compute->backend->limit_memory(compute->device, bytes);
}

mf_memory_use mf_compute_memory_use(const mf_compute *compute)
{
    return compute->is_gpu ? compute->backend->memory_use(compute->device)
                           : (mf_memory_use){.room = SIZE_MAX};
}

void mf_compute_close(mf_compute *compute)
{
    if (compute->backend) compute->backend->close(compute->device);
    if (compute->is_gpu) pthread_mutex_unlock(&gpu_turn);
    *compute = (mf_compute){0};
}
