#include "base/sort.h"

enum { SHORT_LIST = 24, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void insertion_sort(mf_keyed *items, int64_t n)
{
    for (int64_t i = 1; i < n; i++) {
        mf_keyed item = items[i];
        int64_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--) items[at] = items[at - 1];
        items[at] = item;
    }
}

static void radix_pass(mf_keyed *to, const mf_keyed *from, int64_t n, int shift)
{
    uint32_t next[DIGITS] = {0}, total = 0;
    for (int64_t i = 0; i < n; i++) next[from[i].key >> shift & (DIGITS - 1)]++;
    for (int digit = 0; digit < DIGITS; digit++) {
        uint32_t count = next[digit];
        next[digit] = total;
        total += count;
    }
    for (int64_t i = 0; i < n; i++) to[next[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
}

mf_keyed *mf_sort_keyed(mf_keyed *items, mf_keyed *spare, int64_t n)
{
    if (n <= SHORT_LIST) {
        insertion_sort(items, n);
        return items;
    }
    uint32_t varying = 0;
    for (int64_t i = 1; i < n; i++) varying |= items[i].key ^ items[0].key;
    for (int shift = 0; shift < 32 && varying >> shift; shift += DIGIT_BITS) {
        mf_keyed *sorted = spare;
        radix_pass(sorted, items, n, shift);
        spare = items;
        items = sorted;
    }
    return items;
}

mf_status mf_order_by_count(int32_t *order, const int64_t *counts, int32_t n, mf_error *err)
{
    mf_pool pool = {0};
    mf_keyed *rows = MF_NEW(&pool, mf_keyed, 2 * (size_t)n);
    MF_TRY(mf_pool_check(&pool, err));
    for (int32_t row = 0; row < n; row++) rows[row] = (mf_keyed){(uint32_t)counts[row], (uint32_t)row};
    const mf_keyed *sorted = mf_sort_keyed(rows, rows + n, n);
    for (int32_t i = 0; i < n; i++) order[i] = (int32_t)sorted[i].place;
    mf_pool_free(&pool);
    return MF_OK;
}
