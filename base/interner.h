/* Gives each distinct ID a number, for any number of threads at once. A known ID takes no lock. The numbers
 * depend on timing, so mf_interner_finish replaces them with places in a fixed order. */
#ifndef MF_BASE_INTERNER_H
#define MF_BASE_INTERNER_H

#include <pthread.h>
#include <string.h>

#include "base/hash.h"
#include "base/ids.h"

enum { MF_MAX_IDS = INT32_MAX - 1, MF_INLINE_ID = 16, MF_SHARD_BITS = 6 };

/* An ID of up to MF_INLINE_ID bytes is held as its first and last bytes, which may overlap, so that finding
 * it costs one cache miss. A longer one is its hash and a pointer. */
typedef struct {
    uint64_t head;
    union {
        uint64_t tail;
        const char *text;
    };
    uint32_t length;
    int32_t number; /* in a slot: the ID's number plus one, or 0 if it is free */
} mf_id_key;

typedef struct {
    uint64_t mask;
    mf_id_key slots[]; /* [mask + 1] */
} mf_id_slots;

typedef struct {
    _Alignas(64) pthread_mutex_t lock;
    int64_t used;
    char *store; /* where the next long ID goes */
    size_t store_left;
    mf_pool pool; /* outgrown slots stay here, since other threads may still be searching them */
} mf_id_shard;

typedef struct {
    mf_id_slots *slots[1 << MF_SHARD_BITS];
    mf_id_shard shards[1 << MF_SHARD_BITS];
    int64_t count;
} mf_interner;

MF_MUST_USE mf_status mf_interner_start(mf_interner *out, mf_error *err);
void mf_interner_free(mf_interner *interner); /* accepts a zeroed one */

/* Fails if any call has run out of memory or numbers; such a call gave the number 0. */
MF_MUST_USE mf_status mf_interner_check(const mf_interner *interner, mf_error *err);

/* Gives the IDs in the order of mf_ids_order, and changes the n `numbers` into rows of that table. */
MF_MUST_USE mf_status mf_interner_finish(const mf_interner *interner, mf_ids *out, mf_pool *pool,
                                         int32_t *numbers, int64_t n, mf_error *err);

/* The slow half of mf_interner_number. */
int32_t mf_interner_insert(mf_interner *interner, const mf_id_key *key, uint64_t hash);

/* A long ID's key borrows its bytes. */
static inline mf_id_key mf_id_key_of(mf_text id)
{
    mf_id_key key = {.length = (uint32_t)id.length};
    const unsigned char *bytes = (const unsigned char *)id.bytes;
    if (id.length > MF_INLINE_ID) {
        key.head = mf_hash(bytes, id.length);
        key.text = id.bytes;
    } else if (id.length >= 8) {
        memcpy(&key.head, bytes, 8);
        memcpy(&key.tail, bytes + id.length - 8, 8);
    } else if (id.length >= 4) {
        uint32_t head, tail;
        memcpy(&head, bytes, 4);
        memcpy(&tail, bytes + id.length - 4, 4);
        key.head = head;
        key.tail = tail;
    } else if (id.length > 0) {
        key.head = bytes[0] | (uint64_t)bytes[id.length / 2] << 8;
        key.tail = bytes[id.length - 1];
    }
    return key;
}

static inline uint64_t mf_id_key_hash(const mf_id_key *key)
{
    if (key->length > MF_INLINE_ID) return key->head;
    __uint128_t product = (__uint128_t)(key->head ^ 0xbf58476d1ce4e5b9U) * (key->tail ^ 0x94d049bb133111ebU);
    uint64_t mixed = ((uint64_t)product ^ (uint64_t)(product >> 64) ^ key->length) * 0x9e3779b97f4a7c15U;
    return mixed ^ mixed >> 32;
}

static inline bool mf_id_key_equal(const mf_id_key *a, const mf_id_key *b)
{
    if (a->head != b->head || a->length != b->length) return false;
    return a->length > MF_INLINE_ID ? memcmp(a->text, b->text, a->length) == 0 : a->tail == b->tail;
}

static inline const mf_id_slots *mf_interner_slots(const mf_interner *interner, uint64_t hash)
{
    return __atomic_load_n(&interner->slots[hash >> (64 - MF_SHARD_BITS)], __ATOMIC_ACQUIRE);
}

/* Asks for the ID's slot early, so that the cache misses of a batch of IDs overlap. */
static inline void mf_interner_prefetch(const mf_interner *interner, uint64_t hash)
{
    const mf_id_slots *table = mf_interner_slots(interner, hash);
    const mf_id_key *slot = &table->slots[hash & table->mask];
    __builtin_prefetch(slot);
    __builtin_prefetch((const char *)slot + 2 * sizeof *slot - 1);
}

/* The ID's number, or -1. */
static inline int32_t mf_interner_find(const mf_interner *interner, const mf_id_key *key, uint64_t hash)
{
    const mf_id_slots *table = mf_interner_slots(interner, hash);
    for (uint64_t at = hash;; at++) {
        const mf_id_key *slot = &table->slots[at & table->mask];
        int32_t number = __atomic_load_n(&slot->number, __ATOMIC_ACQUIRE);
        if (number == 0 || mf_id_key_equal(slot, key)) return number - 1;
    }
}

/* The ID's number, which is new if the ID is. `hash` is mf_id_key_hash(key). */
static inline int32_t mf_interner_number(mf_interner *interner, const mf_id_key *key, uint64_t hash)
{
    int32_t number = mf_interner_find(interner, key, hash);
    return number >= 0 ? number : mf_interner_insert(interner, key, hash);
}

static inline int32_t mf_interner_add(mf_interner *interner, mf_text id)
{
    mf_id_key key = mf_id_key_of(id);
    return mf_interner_number(interner, &key, mf_id_key_hash(&key));
}

#endif
