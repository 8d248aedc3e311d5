/* Sixteen bytes at once, in the vectors that every processor we build for has. */
#ifndef MF_FORMATS_TEXT_BYTES_H
#define MF_FORMATS_TEXT_BYTES_H

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A comparison gives -1 in each byte where it holds. */
typedef signed char mf_bytes __attribute__((vector_size(16)));

static inline mf_bytes mf_bytes_load(const char *at)
{
    mf_bytes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Bit i is set where a comparison holds for byte i. */
static inline uint32_t mf_bytes_mask(mf_bytes holds)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)holds);
#else
    uint64_t halves[2], gather = 0x0002040810204081U, tops = 0x8080808080808080U;
    memcpy(halves, &holds, sizeof halves);
    return (uint32_t)((halves[0] & tops) * gather >> 56 | (halves[1] & tops) * gather >> 56 << 8);
#endif
}

#endif
