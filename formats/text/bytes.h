/* Many bytes at once, in a word or in the vectors that every processor we build for has. */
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

/* The value of the first n (1 to 8) of the eight bytes at `at`, or -1 if any of those is not a digit. */
static inline int64_t mf_leading_digits(const char *at, size_t n)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word = (word ^ 0x3030303030303030U) << 8 * (8 - n);
    if (((word + 0x0606060606060606U) | word) & 0xf0f0f0f0f0f0f0f0U) return -1;
    word = (word * 2561 >> 8) & 0x00ff00ff00ff00ffU;     /* pairs: 10 * 2^8 + 1 */
    word = (word * 6553601 >> 16) & 0x0000ffff0000ffffU; /* fours: 100 * 2^16 + 1 */
    return (int64_t)(word * 42949672960001U >> 32);      /* 10000 * 2^32 + 1 */
}

#endif
