#include "kernels/cpu/backend.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/cpu.h"

static const char *const simd_names[] = {"baseline", "avx2", "avx512"};
static mf_device devices[] = {{MF_SIMD_BASELINE}, {MF_SIMD_AVX2}, {MF_SIMD_AVX512}};

static mf_simd_level best_simd_level(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return MF_SIMD_BASELINE;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return avx512 ? MF_SIMD_AVX512 : MF_SIMD_AVX2;
#else
    return MF_SIMD_BASELINE;
#endif
}

/* MFKIT_SIMD names a lower level than the best, for tests and for equal bytes across machines. */
static mf_status open_device(mf_device **out, int place, char description[MF_DEVICE_NAME_SIZE], mf_error *err)
{
    (void)place;
    int best = best_simd_level(), level = best, threads = omp_get_max_threads();
    const char *wanted = getenv("MFKIT_SIMD");
    while (wanted && *wanted && level >= 0 && strcmp(simd_names[level], wanted) != 0) level--;
    if (level < 0)
        return mf_fail(err, MF_EDEVICE,
                       "MFKIT_SIMD is '%s', but this processor runs baseline up to %s; unset it", wanted,
                       simd_names[best]);
    *out = &devices[level];
    snprintf(description, MF_DEVICE_NAME_SIZE, "%d thread%s, %s", threads, threads == 1 ? "" : "s",
             simd_names[level]);
    return MF_OK;
}

static void close_device(mf_device *dev)
{
    (void)dev;
}

static const mf_nmf_operations *nmf_operations(const mf_device *dev, mf_precision precision)
{
    return precision == MF_FP64 ? MF_SIMD_PICK(&mf_cpu_nmf_fp64, dev->simd)
                                : MF_SIMD_PICK(&mf_cpu_nmf_fp32, dev->simd);
}

const mf_backend mf_cpu_backend = {
    .abi = MF_BACKEND_ABI,
    .name = "cpu",
    .open = open_device,
    .close = close_device,
    .group = mf_cpu_group,
    .sgd = &mf_cpu_sgd,
    .als = &mf_cpu_als,
    .gibbs = &mf_cpu_gibbs,
    .blocks = &mf_cpu_blocks,
    .top = &mf_cpu_top,
    .nmf = nmf_operations,
    .neighbours = mf_cpu_neighbours,
    .score = mf_cpu_score,
};
