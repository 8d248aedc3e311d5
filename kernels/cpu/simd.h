/* Instruction sets. A file named *_simd.c is built once for each, and names what it exports with MF_SIMD.
 *
 *     MF_SIMD_DECLARE(mf_dot_function, mf_dot);           in a header
 *     float MF_SIMD(mf_dot)(...) { ... }                  in dot_simd.c
 *     MF_SIMD_PICK(mf_dot, dev->simd)(...)                in its caller
 */
#ifndef MF_KERNELS_CPU_SIMD_H
#define MF_KERNELS_CPU_SIMD_H

typedef enum { MF_SIMD_BASELINE, MF_SIMD_AVX2, MF_SIMD_AVX512 } mf_simd_level;

#define MF_SIMD_DECLARE(type, name) extern type name##_baseline, name##_avx2, name##_avx512
#define MF_SIMD_PICK(name, level)                                                                            \
    ((level) == MF_SIMD_AVX512 ? name##_avx512 : (level) == MF_SIMD_AVX2 ? name##_avx2 : name##_baseline)

#ifdef MF_SIMD_LEVEL
#define MF_SIMD_PASTE(name, level) name##_##level
#define MF_SIMD_EXPAND(name, level) MF_SIMD_PASTE(name, level)
#define MF_SIMD(name) MF_SIMD_EXPAND(name, MF_SIMD_LEVEL)

#if defined(__AVX512F__)
#define MF_LANES 16
#elif defined(__AVX2__)
#define MF_LANES 8
#else
#define MF_LANES 4
#endif

/* One register of floats, at any float's address. */
typedef float mf_vector __attribute__((vector_size(4 * MF_LANES), aligned(4), may_alias));

static inline float mf_vector_sum(mf_vector v)
{
    typedef float quad __attribute__((vector_size(16)));
    union {
        mf_vector whole;
        quad quads[MF_LANES / 4];
    } parts = {v};
    quad sum = parts.quads[0];
#if MF_LANES == 16
    sum = (sum + parts.quads[2]) + (parts.quads[1] + parts.quads[3]);
#elif MF_LANES == 8
    sum += parts.quads[1];
#endif
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

static inline float mf_vector_dot(const float *a, const float *b, int n)
{
    mf_vector sum = {0};
    int f = 0;
    for (; f + MF_LANES <= n; f += MF_LANES) sum += *(const mf_vector *)(a + f) * *(const mf_vector *)(b + f);
    float dot = mf_vector_sum(sum);
    for (; f < n; f++) dot += a[f] * b[f];
    return dot;
}
#endif

#endif
