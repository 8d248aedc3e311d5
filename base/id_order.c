#include "base/id_order.h"

#include <string.h>

enum { PARALLEL_FROM = 1 << 12 };

/* Most comparisons end at `rank`, without a visit to the IDs' bytes. */
typedef struct {
    uint64_t rank;
    int32_t row;
} ranked;

int64_t mf_id_as_number(mf_text id)
{
    if (id.length == 0 || id.length > 18 || (id.bytes[0] == '0' && id.length > 1)) return -1;
    int64_t number = 0;
    for (size_t i = 0; i < id.length; i++) {
        if (id.bytes[i] < '0' || id.bytes[i] > '9') return -1;
        number = 10 * number + (id.bytes[i] - '0');
    }
    return number;
}

static size_t common_prefix(const mf_ids *ids)
{
    mf_text first = mf_ids_get(ids, 0);
    for (int32_t row = 1; row < ids->count && first.length > 0; row++) {
        mf_text id = mf_ids_get(ids, row);
        size_t same = 0;
        while (same < first.length && same < id.length && first.bytes[same] == id.bytes[same]) same++;
        first.length = same;
    }
    return first.length;
}

static uint64_t rank_of(mf_text id, size_t prefix)
{
    int64_t number = mf_id_as_number(id);
    if (number >= 0) return (uint64_t)number;
    uint64_t bytes = 0;
    for (size_t i = prefix; i < prefix + 8; i++)
        bytes = bytes << 8 | (i < id.length ? (uint8_t)id.bytes[i] : 0);
    return (uint64_t)1 << 63 | bytes >> 1;
}

static bool precedes(ranked a, ranked b, const mf_ids *ids)
{
    if (a.rank != b.rank) return a.rank < b.rank;
    return mf_text_compare(mf_ids_get(ids, a.row), mf_ids_get(ids, b.row)) < 0;
}

/* A merge sort into `to`. Both arrays hold the n elements at the start. */
static void sort(ranked *to, ranked *from, int64_t n, const mf_ids *ids)
{
    int64_t half = n / 2;
    if (n < 2) return;
    if (n > PARALLEL_FROM) {
#pragma omp task
        sort(from, to, half, ids);
        sort(from + half, to + half, n - half, ids);
#pragma omp taskwait
    } else {
        sort(from, to, half, ids);
        sort(from + half, to + half, n - half, ids);
    }
    int64_t left = 0, right = half;
    while (left < half && right < n) *to++ = from[precedes(from[right], from[left], ids) ? right++ : left++];
    while (left < half) *to++ = from[left++];
    while (right < n) *to++ = from[right++];
}

mf_status mf_ids_order(int32_t *order, const mf_ids *ids, mf_error *err)
{
    if (ids->count == 0) return MF_OK;
    mf_pool pool = {0};
    ranked *sorted = MF_NEW(&pool, ranked, 2 * (size_t)ids->count);
    MF_TRY(mf_pool_check(&pool, err));
    ranked *spare = sorted + ids->count;
    size_t prefix = common_prefix(ids);
#pragma omp parallel if (ids->count > PARALLEL_FROM)
    {
#pragma omp for
        for (int32_t row = 0; row < ids->count; row++)
            sorted[row] = spare[row] = (ranked){rank_of(mf_ids_get(ids, row), prefix), row};
#pragma omp single
        sort(sorted, spare, ids->count, ids);
#pragma omp for
        for (int32_t i = 0; i < ids->count; i++) order[i] = sorted[i].row;
    }
    mf_pool_free(&pool);
    return MF_OK;
}
