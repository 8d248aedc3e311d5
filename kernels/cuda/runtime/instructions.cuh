/* Instructions that CUDA C++ has no name for: quick arithmetic, and the tensor cores' products and loads.
 *
 * A product takes fp16 and sums in fp32. In the sum and in `a`, lane l holds columns 2 (l % 4) and the next,
 * of row l / 4 (`top`) and of the row eight below. */
#pragma once

#include <cstdint>

namespace mf
{

/* To about one unit in the last place, and exact for a power of two. */
__device__ inline float inverse(float x)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* Of a normal number, by two of Newton's steps. The library's division would branch. */
__device__ inline double inverse(double x)
{
    double guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
    guess = fma(guess, fma(-x, guess, 1.0), guess);
    return fma(guess, fma(-x, guess, 1.0), guess);
}

/* To about one unit in the last place. The library's would branch. */
__device__ inline float square_root(float x)
{
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* To about two units in the last place. */
__device__ inline float power_of_two(float x)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* An 8 x 8 square of fp16 operands, turned over. */
__device__ inline uint32_t transposed(uint32_t word)
{
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
    return word;
}

/* sum (16 x 8) += a (16 x 8) b (8 x 8). */
__device__ inline void multiply_add_8(float (&sum)[4], uint32_t top, uint32_t bottom, uint32_t b)
{
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(top), "r"(bottom), "r"(b));
}

/* sum (16 x 8) += a (16 x 16) b (16 x 8). Turing needs two instructions for it. */
template <bool TURING> __device__ void multiply_add_16(float (&sum)[4], uint4 a, uint2 b)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (!TURING) {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
            "{%0,%1,%2,%3};"
            : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
            : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
    } else
#endif
    {
        multiply_add_8(sum, a.x, a.y, b.x);
        multiply_add_8(sum, a.z, a.w, b.y);
    }
}

/* The same in bf16. Only for a device that runs(80). */
__device__ inline void multiply_add_bf16([[maybe_unused]] float (&sum)[4], [[maybe_unused]] uint4 a,
                                         [[maybe_unused]] uint2 b)
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#endif
}

/* sum (16 x 8) += a (16 x 8) b (8 x 8), where lane 4 g + q has rows g and g + 8 of column q of `a`, and then
 * of column q + 4. It has those rows of column g of `b`. Only for a device that runs(90). */
__device__ inline void multiply_add_fp64([[maybe_unused]] double (&sum)[4],
                                         [[maybe_unused]] const double (&a)[4], [[maybe_unused]] double2 b)
{
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b.x), "d"(b.y));
#endif
}

/* Four 8 x 8 squares of fp16 from shared memory, as operands. Each lane gives the address of one row. */
template <bool TRANSPOSED> __device__ void load_squares(uint32_t (&words)[4], uint32_t address)
{
    if constexpr (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(address)
                     : "memory");
}

} // namespace mf
