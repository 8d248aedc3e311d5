#include "kernels/compute.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MODULE_PATH "/../lib/mfkit/libmfkit-cuda.so"

static const double CONTEXT_SECONDS = 0.4, BUS_BYTES_PER_SECOND = 6e9;

const char *const mf_device_names[] = {"auto", "cpu", "cuda", NULL};

/* The module is found from the executable, never from the working directory, and stays loaded. */
static mf_status load_cuda(const mf_backend **out, mf_error *err)
{
    char program[PATH_MAX], path[PATH_MAX + sizeof MODULE_PATH];
    if (!realpath("/proc/self/exe", program))
        return mf_fail(err, MF_EDEVICE, "cannot find this program's folder, since /proc is not mounted");
    snprintf(path, sizeof path, "%s" MODULE_PATH, dirname(program));
    if (access(path, F_OK) != 0) return mf_fail(err, MF_EDEVICE, "mfkit was built without nvcc");
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = module ? dlsym(module, "mf_backend_entry") : NULL;
    if (!symbol) return mf_fail(err, MF_EDEVICE, "cannot load the CUDA module: %s", dlerror());
    const mf_backend *(*entry)(void);
    memcpy(&entry, &symbol, sizeof entry);
    *out = entry();
    if ((*out)->abi != MF_BACKEND_ABI)
        return mf_fail(err, MF_EDEVICE, "the CUDA module is from another version of mfkit");
    return MF_OK;
}

static mf_status open_backend(mf_compute *out, const mf_backend *backend, const char *reason, mf_error *err)
{
    char name[MF_DEVICE_NAME_SIZE];
    MF_TRY(backend->open(&out->device, name, err));
    out->backend = backend;
    out->is_gpu = backend != &mf_cpu_backend;
    snprintf(out->description, sizeof out->description, "%.8s (%s%s%.110s)", backend->name, name,
             *reason ? "; " : "", reason);
    return MF_OK;
}

static mf_status open_cuda(mf_compute *out, mf_error *err)
{
    const mf_backend *backend = NULL;
    MF_TRY(load_cuda(&backend, err));
    return open_backend(out, backend, "", err);
}

mf_status mf_compute_open(mf_compute *out, mf_device_choice choice, double core_seconds, double bytes_moved,
                          mf_error *err)
{
    mf_error why = {""};
    if (choice == MF_DEVICE_CPU) return open_backend(out, &mf_cpu_backend, "", err);
    if (choice == MF_DEVICE_AUTO &&
        core_seconds / omp_get_max_threads() < CONTEXT_SECONDS + bytes_moved / BUS_BYTES_PER_SECOND)
        return open_backend(out, &mf_cpu_backend, "a GPU would not pay for this job", err);
    if (open_cuda(out, &why) == MF_OK) return MF_OK;
    if (choice == MF_DEVICE_AUTO) return open_backend(out, &mf_cpu_backend, why.text, err);
    return mf_fail(err, MF_EDEVICE, "cannot use the GPU: %s; use --device cpu or --device auto", why.text);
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
    *compute = (mf_compute){0};
}
