/* Random numbers keyed by what they are for, so that no result depends on which thread draws them:
 * mf_random(mf_random(seed, purpose), row) is that row's key. The mixer is SplitMix64's. */
#ifndef MF_BASE_RANDOM_H
#define MF_BASE_RANDOM_H

#include <math.h>
#include <stdint.h>

#include "base/numbers.h"

MF_INLINE uint64_t mf_random_mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

/* The 64 bits at position `index` of the stream named `key`. They can name a stream in turn. */
MF_INLINE uint64_t mf_random(uint64_t key, uint64_t index)
{
    return mf_random_mix(mf_random_mix(key) + (index + 1) * 0x9e3779b97f4a7c15U);
}

/* Strictly between 0 and 1. */
MF_INLINE double mf_random_uniform(uint64_t key, uint64_t index)
{
    return ((double)(mf_random(key, index) >> 12) + 0.5) * 0x1p-52;
}

MF_INLINE double mf_random_normal(uint64_t key, uint64_t index)
{
    double radius = sqrt(-2 * log(mf_random_uniform(key, 2 * index)));
    return radius * cos(2 * M_PI * mf_random_uniform(key, 2 * index + 1));
}

/* The place of `index` in the shuffle of 0..n-1 that `key` names: a Feistel network on the next power of
 * four, applied until the result is below n. */
MF_INLINE uint64_t mf_random_shuffle(uint64_t key, uint64_t index, uint64_t n)
{
    int half = 1;
    while (n > (uint64_t)1 << 2 * half) half++;
    uint64_t mask = ((uint64_t)1 << half) - 1;
    do {
        uint64_t left = index >> half, right = index & mask;
        for (uint64_t round = 0; round < 4; round++) {
            uint64_t mixed = left ^ (mf_random(key, right << 2 | round) & mask);
            left = right;
            right = mixed;
        }
        index = left << half | right;
    } while (index >= n);
    return index;
}

#endif
