/* The rule for group boundaries, which both back ends run. */
#ifndef MF_KERNELS_GROUP_ENDS_H
#define MF_KERNELS_GROUP_ENDS_H

#include "base/numbers.h"

/* Fills `ends` from n ascending counts, and returns the number of groups. */
MF_INLINE int32_t mf_group_ends(int32_t *ends, const int64_t *sorted_counts, int32_t n, int32_t wanted)
{
    int32_t n_groups = 0;
    for (int64_t begin = 0; begin < n; begin = ends[n_groups++]) {
        int64_t last = mf_min(begin + mf_ceil_div(n, wanted), n) - 1;
        ends[n_groups] = (int32_t)mf_range_of(sorted_counts, n, sorted_counts[last]) + 1;
    }
    return n_groups;
}

#endif
