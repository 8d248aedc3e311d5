/* Hopper's products by four warps together, and the copies that feed them. They exist only in code for
 * sm_90a.
 *
 * Each warp holds 16 rows of the sums, laid out as instructions.cuh says. */
#pragma once

#include <cstdint>

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
namespace mf
{

/* A barrier in shared memory that opens each time that its copies have arrived. */
struct Arrivals {
    uint64_t state;

    __device__ uint32_t address() const { return uint32_t(__cvta_generic_to_shared(this)); }

    /* By one thread, before a barrier of the block. */
    __device__ void prepare()
    {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\nfence.proxy.async.shared::cta;" ::"r"(address())
                     : "memory");
    }

    /* By one thread, which then starts copies of so many bytes in all. */
    __device__ void expect(uint32_t bytes)
    {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes)
                     : "memory");
    }

    /* From global to shared memory, in multiples of 16 bytes. */
    __device__ void copy(void *to, const void *from, uint32_t bytes)
    {
        asm volatile(
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                uint32_t(__cvta_generic_to_shared(to))),
            "l"(from), "r"(bytes), "r"(address())
            : "memory");
    }

    /* `round` counts from 0. */
    __device__ void await(int round)
    {
        asm volatile("{\n.reg .pred open;\nagain:\nmbarrier.try_wait.parity.shared::cta.b64 open, [%0], "
                     "%1;\n@!open bra again;\n}" ::"r"(address()),
                     "r"(round % 2)
                     : "memory");
    }
};

namespace warpgroup
{

/* An operand in shared memory, as contiguous 8 x 8 squares. Their distances are in bytes: along the summed
 * axis, and along the other. */
__device__ inline uint64_t describe(uint32_t address, uint32_t along, uint32_t across)
{
    return uint64_t(across >> 4) << 32 | along >> 4 << 16 | (address & 0x3ffff) >> 4;
}

/* Or as panels of 128 bytes across, in which each of eight rows has its 16-byte chunks in another order. The
 * distances are then those between panels, and between each eight rows. */
constexpr uint64_t SWIZZLED = uint64_t(1) << 62;

/* After a thread's own writes to shared memory, and before the barrier behind which products read them. */
__device__ inline void publish_writes()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void start()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits for every product that was committed. */
__device__ inline void await()
{
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
}

/* Keeps the compiler from moving its own use of these sums across the instructions above. */
template <int N> __device__ void pin(float (&sum)[N][4])
{
#pragma unroll
    for (float(&four)[4] : sum)
        asm volatile("" : "+f"(four[0]), "+f"(four[1]), "+f"(four[2]), "+f"(four[3])::"memory");
}

/* Two warpgroups take turns at the tensor cores, so that each does its other work while they are busy. */
__device__ inline void await_turn(int self)
{
    asm volatile("bar.sync %0, 256;" ::"r"(1 + self) : "memory");
}

__device__ inline void pass_turn(int self)
{
    asm volatile("bar.arrive %0, 256;" ::"r"(2 - self) : "memory");
}

#define MF_FOUR(n) "+f"(sum[n][0]), "+f"(sum[n][1]), "+f"(sum[n][2]), "+f"(sum[n][3])
#define MF_SIXTEEN(n) MF_FOUR(n), MF_FOUR(n + 1), MF_FOUR(n + 2), MF_FOUR(n + 3)
#define MF_FIRST_24                                                                                          \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, "   \
    "%22, %23"
#define MF_FIRST_32 MF_FIRST_24 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define MF_FIRST_48                                                                                          \
    MF_FIRST_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define MF_FIRST_56 MF_FIRST_48 ", %48, %49, %50, %51, %52, %53, %54, %55"

/* sum (64 x 96) = a b', or that is added. The rows of both run along the summed axis. */
__device__ inline void multiply(float (&sum)[12][4], uint64_t a, uint64_t b, bool adds)
{
    asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, %50, 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n96k16.f32.f16.f16 {" MF_FIRST_48 "}, "
                 "%48, %49, adds, 1, 1, 0, 0;\n}"
                 : MF_SIXTEEN(0), MF_SIXTEEN(4), MF_SIXTEEN(8)
                 : "l"(a), "l"(b), "r"(int(adds)));
}

/* sum (64 x 64) += a b, where `a` is in registers and the rows of `b` run across the summed axis. */
__device__ inline void multiply_across(float (&sum)[8][4], uint4 a, uint64_t b)
{
    asm volatile("{\n.reg .pred adds;\nsetp.eq.b32 adds, 0, 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {" MF_FIRST_32
                 "}, {%32, %33, %34, %35}, %36, adds, 1, 1, 1;\n}"
                 : MF_SIXTEEN(0), MF_SIXTEEN(4)
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b));
}

/* sum (64 x 8 N) += a' b, where b is 16 rows of y, and a is their first 64 columns. */
#define MF_SQUARES(N, COLUMNS, SUMS, Y, ...)                                                                 \
    __device__ inline void add_squares(float(&sum)[N][4], uint64_t y)                                        \
    {                                                                                                        \
        asm volatile(                                                                                        \
            "{\n.reg .pred adds;\nsetp.eq.b32 adds, 0, 0;\nwgmma.mma_async.sync.aligned.m64n" #COLUMNS       \
            "k16.f32.f16.f16 {" SUMS "}, " Y ", " Y ", adds, 1, 1, 1, 1;\n}"                                 \
            : __VA_ARGS__                                                                                    \
            : "l"(y));                                                                                       \
    }
MF_SQUARES(6, 48, MF_FIRST_24, "%24", MF_SIXTEEN(0), MF_FOUR(4), MF_FOUR(5))
MF_SQUARES(9, 72, MF_FIRST_32 ", %32, %33, %34, %35", "%36", MF_SIXTEEN(0), MF_SIXTEEN(4), MF_FOUR(8))
MF_SQUARES(14, 112, MF_FIRST_56, "%56", MF_SIXTEEN(0), MF_SIXTEEN(4), MF_SIXTEEN(8), MF_FOUR(12), MF_FOUR(13))
MF_SQUARES(17, 136, MF_FIRST_56 ", %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67", "%68",
           MF_SIXTEEN(0), MF_SIXTEEN(4), MF_SIXTEEN(8), MF_SIXTEEN(12), MF_FOUR(16))

#undef MF_SQUARES
#undef MF_FIRST_56
#undef MF_FIRST_48
#undef MF_FIRST_32
#undef MF_FIRST_24
#undef MF_SIXTEEN
#undef MF_FOUR

} // namespace warpgroup
} // namespace mf
#endif
