/* Order statistics: splitting keys at a position without sorting them. */
#ifndef MF_BASE_SELECT_H
#define MF_BASE_SELECT_H

#include "base/memory.h"

typedef struct {
    uint64_t key, tie; /* compared in this order */
    int64_t index;     /* the caller's */
} mf_sortable;

/* Reorders the elements so that the `first` smallest come first. */
void mf_select_smallest(mf_sortable *elements, int64_t count, int64_t first);

enum { MF_KEY_BATCH = 1024 };

/* Computes the keys of elements begin..end-1, at most MF_KEY_BATCH. It is called from several threads. */
typedef void mf_key_source(uint64_t *keys, int64_t begin, int64_t end, const void *context);

/* Finds a bound such that the keys up to it are the `first` smallest, and any that equal the last of those.
 * It needs 0 < first <= count. The keys are never stored: a few passes on all threads compute them anew. */
MF_MUST_USE mf_status mf_select_bound(uint64_t *bound, int64_t count, int64_t first, mf_key_source *source,
                                      const void *context, mf_error *err);

#endif
