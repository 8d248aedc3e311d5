#include <cstdio>
#include <cstdlib>

#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/runtime/blas.cuh"
#include "kernels/cuda/runtime/solver.cuh"

namespace
{

constexpr int OLDEST_GENERATION = 75;
constexpr size_t OLDEST_SHARED_MEMORY = 64 << 10;

__global__ void probe() {}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
__device__ bool built_with_warpgroups = true;
#else
__device__ bool built_with_warpgroups = false;
#endif

mf_status find_gpu(cudaDeviceProp *gpu, cudaFuncAttributes *code, int place, mf_error *err)
{
    int driver = 0, count = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return mf_fail(err, MF_EDEVICE, "no NVIDIA driver is installed");
    cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaSuccess && count == 0) result = cudaErrorNoDevice;
    if (result == cudaSuccess) result = cudaGetDeviceProperties(gpu, place % count);
    if (result == cudaSuccess) result = cudaSetDevice(place % count);
    if (result == cudaSuccess) result = cudaFree(nullptr); /* makes the context */
    if (result != cudaSuccess) return mf_fail(err, MF_EDEVICE, "%s", cudaGetErrorString(result));
    if (10 * gpu->major + gpu->minor < OLDEST_GENERATION)
        return mf_fail(err, MF_EDEVICE, "the %s is older than sm_%d", gpu->name, OLDEST_GENERATION);
    if (cudaFuncGetAttributes(code, probe) == cudaErrorNoKernelImageForDevice)
        return mf_fail(err, MF_EDEVICE,
                       "this build has no code for the %s; run 'make clean' and build again here", gpu->name);
    return MF_OK;
}

/* MFKIT_CUDA_ARCH=75 makes a newer chip take the oldest one's paths and limits, for tests. */
mf_status open_device(mf_device **out, int place, char description[MF_DEVICE_NAME_SIZE], mf_error *err)
{
    cudaDeviceProp gpu;
    cudaFuncAttributes code{};
    MF_TRY(find_gpu(&gpu, &code, place, err));
    mf_device device{gpu.multiProcessorCount,
                     10 * gpu.major + gpu.minor,
                     gpu.sharedMemPerBlockOptin,
                     nullptr,
                     code.ptxVersion,
                     false};
    const char *wanted = getenv("MFKIT_CUDA_ARCH");
    if (wanted && *wanted && atoi(wanted) < device.generation) {
        device.generation = int(mf_max(atoi(wanted), OLDEST_GENERATION));
        device.shared_memory = OLDEST_SHARED_MEMORY;
    }
    snprintf(description, MF_DEVICE_NAME_SIZE, "%.100s, sm_%d", gpu.name, device.generation);
    return mf::guarded(err, [&] {
        if (device.generation == 90)
            mf::check(cudaMemcpyFromSymbol(&device.has_warpgroups, built_with_warpgroups, sizeof(bool)));
        *out = new mf_device(device);
    });
}

void close_device(mf_device *dev)
{
    cudaFreeHost(dev->staging);
    delete dev;
}

bool has_library(mf_library library)
{
    return mf::has_blas() && (library == MF_NEEDS_BLAS || mf::has_solver());
}

mf_backend make_table()
{
    mf_backend table{};
    table.abi = MF_BACKEND_ABI;
    table.name = "cuda";
    table.open = open_device;
    table.close = close_device;
    table.limit_memory = mf::limit_memory;
    table.memory_use = mf::memory_use;
    table.has_library = has_library;
    table.group = mf::group;
    table.sgd = &mf::sgd;
    table.blocks = &mf::block_operations;
    table.top = &mf::top_operations;
    table.nmf = mf::nmf_operations;
    table.als = &mf::als_operations;
    table.gibbs = &mf::gibbs_operations;
    table.neighbours = mf::neighbours;
    table.score = mf::score;
    return table;
}

} // namespace

extern "C" __attribute__((visibility("default"))) const mf_backend *mf_backend_entry(void)
{
    static const mf_backend table = make_table();
    return &table;
}
