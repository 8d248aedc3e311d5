#ifndef MF_BASE_HASH_H
#define MF_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* XXH3, whose values are the same on every machine and in every release of xxHash from 0.8. */
static inline uint64_t mf_hash(const void *bytes, size_t length)
{
    return XXH3_64bits(bytes, length);
}

#endif
