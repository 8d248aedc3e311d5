#include "base/select.h"

#include <assert.h>
#include <string.h>

#include "base/matrix.h"
#include "base/random.h"

enum { DIGIT_BITS = 16, DIGITS = 1 << DIGIT_BITS };

static bool precedes(const mf_sortable *a, const mf_sortable *b)
{
    return (a->key < b->key) | ((a->key == b->key) & (a->tie < b->tie));
}

/* Moves the elements below the last one to the front, and that one after them; returns its place. Swapping
 * whatever the comparison says avoids a branch that no processor can predict. */
static int64_t partition(mf_sortable *elements, int64_t low, int64_t high)
{
    mf_sortable pivot = elements[high - 1];
    for (int64_t i = low; i < high - 1; i++) {
        mf_sortable element = elements[i];
        elements[i] = elements[low];
        elements[low] = element;
        low += precedes(&element, &pivot);
    }
    elements[high - 1] = elements[low];
    elements[low] = pivot;
    return low;
}

void mf_select_smallest(mf_sortable *elements, int64_t count, int64_t first)
{
    for (int64_t low = 0, high = count; low < first && first < high;) {
        mf_sortable *chosen = elements + low + mf_random(low, high) % (high - low), pivot = *chosen;
        *chosen = elements[high - 1];
        elements[high - 1] = pivot;
        int64_t place = partition(elements, low, high);
        if (place < first)
            low = place + 1;
        else
            high = place;
    }
}

/* Counts the digit at `shift` of the keys whose higher digits are those of `prefix`. */
static void count_digits(int64_t *table, int64_t begin, int64_t end, uint64_t prefix, int shift,
                         mf_key_source *source, const void *context)
{
    uint64_t keys[MF_KEY_BATCH];
    memset(table, 0, DIGITS * sizeof *table);
    for (; begin < end; begin += MF_KEY_BATCH) {
        int64_t n = mf_min(MF_KEY_BATCH, end - begin);
        source(keys, begin, begin + n, context);
        for (int64_t i = 0; i < n; i++) {
            uint64_t digit = (keys[i] ^ prefix) >> shift;
            if (digit < DIGITS) table[digit]++;
        }
    }
}

/* The digit with which the running count reaches *wanted. Takes the counts before it off *wanted, and
 * clears it if that digit's keys are all wanted. */
static uint64_t find_digit(const int64_t *tables, int n_slices, int64_t *wanted)
{
    for (uint64_t digit = 0;; digit++) {
        int64_t count = 0;
        for (int s = 0; s < n_slices; s++) count += tables[(size_t)s * DIGITS + digit];
        if (count > *wanted) return digit;
        if ((*wanted -= count) == 0) return digit;
    }
}

mf_status mf_select_bound(uint64_t *bound, int64_t count, int64_t first, mf_key_source *source,
                          const void *context, mf_error *err)
{
    assert(0 < first && first <= count);
    int n_slices = mf_slice_count(count, DIGITS), shift = 64;
    mf_pool pool = {0};
    int64_t *tables = MF_NEW(&pool, int64_t, (size_t)DIGITS * n_slices);
    MF_TRY(mf_pool_check(&pool, err));
    uint64_t prefix = 0;
    while (first > 0 && shift > 0) {
        shift -= DIGIT_BITS;
#pragma omp parallel for num_threads(n_slices)
        for (int s = 0; s < n_slices; s++)
            count_digits(tables + (size_t)s * DIGITS, count * s / n_slices, count * (s + 1) / n_slices,
                         prefix, shift, source, context);
        prefix |= find_digit(tables, n_slices, &first) << shift;
    }
    *bound = prefix | (((uint64_t)1 << shift) - 1);
    mf_pool_free(&pool);
    return MF_OK;
}
