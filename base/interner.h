/* Gives each distinct ID a number, for any number of threads at once. A known ID takes no lock. The numbers
 * depend on timing, so mf_interner_finish replaces them with places in a fixed order. */
#ifndef MF_BASE_INTERNER_H
#define MF_BASE_INTERNER_H

#include <pthread.h>

#include "base/ids.h"

enum { MF_MAX_IDS = INT32_MAX - 1, MF_SHARD_BITS = 6 };

/* Memory that is handed out from the front. */
typedef struct {
    char *next;
    size_t left;
} mf_stock;

typedef struct {
    _Alignas(64) pthread_mutex_t lock;
    int64_t used;
    mf_stock texts; /* for long IDs */
    bool failed;
} mf_id_shard;

typedef struct {
    /* Each shard's slots, aligned to 64 bytes, plus the logarithm of their number: one load gives both. */
    char *tables[1 << MF_SHARD_BITS];
    mf_id_shard shards[1 << MF_SHARD_BITS];
    int64_t count;

    /* The shards share large blocks, which lie on huge pages: finding a slot is mostly a miss of the TLB
     * otherwise. Outgrown slots stay, since other threads may still be searching them. */
    pthread_mutex_t stock_lock;
    mf_stock stock;
    mf_pool pool;
} mf_interner;

MF_MUST_USE mf_status mf_interner_start(mf_interner *out, mf_error *err);
void mf_interner_free(mf_interner *interner); /* accepts a zeroed one */

/* numbers[i] = the number of ids[i], which is new if the ID is. Some dozens at once are much faster than one
 * at a time, since their cache misses overlap. */
void mf_interner_add_all(mf_interner *interner, int32_t *numbers, const mf_text *ids, int count);

static inline int32_t mf_interner_add(mf_interner *interner, mf_text id)
{
    int32_t number;
    mf_interner_add_all(interner, &number, &id, 1);
    return number;
}

/* Fails if adding has run out of memory or of numbers; it then gave the number 0. */
MF_MUST_USE mf_status mf_interner_check(const mf_interner *interner, mf_error *err);

/* Gives the IDs in the order of mf_ids_order, and changes the n `numbers` into rows of that table. */
MF_MUST_USE mf_status mf_interner_finish(const mf_interner *interner, mf_ids *out, mf_pool *pool,
                                         int32_t *numbers, int64_t n, mf_error *err);

#endif
