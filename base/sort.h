/* A stable sort of small integer keys, each with the place it came from. */
#ifndef MF_BASE_SORT_H
#define MF_BASE_SORT_H

#include "base/memory.h"

typedef struct {
    uint32_t key, place;
} mf_keyed;

/* Sorts by key, on the calling thread. `spare` has room for n; the result is in whichever is returned. */
mf_keyed *mf_sort_keyed(mf_keyed *items, mf_keyed *spare, int64_t n);

/* order[i] = the row with the i-th lowest count; equal counts keep their order. */
MF_MUST_USE mf_status mf_order_by_count(int32_t *order, const int64_t *counts, int32_t n, mf_error *err);

#endif
