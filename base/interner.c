#include "base/interner.h"

#include <string.h>

#include "base/hash.h"
#include "base/id_order.h"
#include "base/numbers.h"

enum { SHARDS = 1 << MF_SHARD_BITS, INLINE_ID = 16, BATCH = 128, ALIGNMENT = 64 };
enum { FIRST_BLOCK = 64 << 10, BLOCK = 8 << 20, TEXT_BLOCK = 2 << 10 };

/* Small tables stay sparse, which spares a mispredicted second probe; large ones fill to a half. */
enum { FIRST_BITS = 4, SPARSE_UP_TO = 1024 };

/* An ID of up to INLINE_ID bytes is held as its first and last bytes, which may overlap, so that finding
 * it costs one cache miss. A longer one is its hash and a pointer. */
typedef struct {
    uint64_t head;
    union {
        uint64_t tail;
        const char *text;
    };
    uint32_t length;
    int32_t number; /* in a slot: the ID's number plus one, or 0 if it is free */
} id_key;

typedef struct {
    id_key *slots; /* [mask + 1] */
    uint64_t mask;
} table;

/* A long ID's key borrows its bytes. */
static inline void set_key(id_key *key, mf_text id)
{
    const unsigned char *bytes = (const unsigned char *)id.bytes;
    uint64_t head = 0, tail = 0;
    key->length = (uint32_t)id.length;
    if (id.length > INLINE_ID) {
        key->head = mf_hash(bytes, id.length);
        key->text = id.bytes;
        return;
    }
    if (id.length >= 8) {
        memcpy(&head, bytes, 8);
        memcpy(&tail, bytes + id.length - 8, 8);
    } else if (id.length >= 4) {
        uint32_t first, last;
        memcpy(&first, bytes, 4);
        memcpy(&last, bytes + id.length - 4, 4);
        head = first;
        tail = last;
    } else if (id.length > 0) {
        head = bytes[0] | (uint64_t)bytes[id.length / 2] << 8;
        tail = bytes[id.length - 1];
    }
    key->head = head;
    key->tail = tail;
}

static inline uint64_t hash_key(const id_key *key)
{
    if (key->length > INLINE_ID) return key->head;
    __uint128_t product = (__uint128_t)(key->head ^ 0xbf58476d1ce4e5b9U) * (key->tail ^ 0x94d049bb133111ebU);
    uint64_t mixed = ((uint64_t)product ^ (uint64_t)(product >> 64) ^ key->length) * 0x9e3779b97f4a7c15U;
    return mixed ^ mixed >> 32;
}

static inline bool keys_equal(const id_key *a, const id_key *b)
{
    if (a->head != b->head || a->length != b->length) return false;
    return a->length > INLINE_ID ? memcmp(a->text, b->text, a->length) == 0 : a->tail == b->tail;
}

static inline size_t shard_of(uint64_t hash)
{
    return hash >> (64 - MF_SHARD_BITS);
}

static inline table table_of(const mf_interner *interner, size_t shard)
{
    char *tagged = __atomic_load_n(&interner->tables[shard], __ATOMIC_ACQUIRE);
    uintptr_t bits = (uintptr_t)tagged % ALIGNMENT;
    return (table){(id_key *)(tagged - bits), ((uint64_t)1 << bits) - 1};
}

/* The ID's number, or -1. */
static inline int32_t find(const mf_interner *interner, const id_key *key, uint64_t hash)
{
    table t = table_of(interner, shard_of(hash));
    for (uint64_t at = hash;; at++) {
        const id_key *slot = &t.slots[at & t.mask];
        int32_t number = __atomic_load_n(&slot->number, __ATOMIC_ACQUIRE);
        if (number == 0 || keys_equal(slot, key)) return number - 1;
    }
}

static char *take(mf_stock *stock, size_t size)
{
    stock->next += size;
    stock->left -= size;
    return stock->next - size;
}

/* Zeroed memory, or NULL. `size` is a multiple of ALIGNMENT. */
static char *allocate(mf_interner *interner, size_t size)
{
    pthread_mutex_lock(&interner->stock_lock);
    mf_stock *stock = &interner->stock;
    if (stock->left < size) {
        size_t block = (size_t)mf_max((int64_t)size, stock->next ? BLOCK : FIRST_BLOCK);
        char *memory = MF_NEW(&interner->pool, char, block);
        if (memory) *stock = (mf_stock){memory, block};
    }
    char *taken = stock->left >= size ? take(stock, size) : NULL;
    pthread_mutex_unlock(&interner->stock_lock);
    return taken;
}

mf_status mf_interner_start(mf_interner *out, mf_error *err)
{
    out->stock_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (int s = 0; s < SHARDS; s++) {
        char *slots = allocate(out, sizeof(id_key) << FIRST_BITS);
        MF_TRY(mf_pool_check(&out->pool, err));
        out->shards[s].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        out->tables[s] = slots + FIRST_BITS;
    }
    return MF_OK;
}

void mf_interner_free(mf_interner *interner)
{
    mf_pool_free(&interner->pool);
    *interner = (mf_interner){0};
}

mf_status mf_interner_check(const mf_interner *interner, mf_error *err)
{
    MF_TRY(mf_pool_check(&interner->pool, err));
    if (interner->count <= MF_MAX_IDS) return MF_OK;
    return mf_fail(err, MF_EDATA,
                   "there are more than %d users or items, which is the limit; use part of the data",
                   MF_MAX_IDS);
}

static void place(table t, const id_key *key, uint64_t hash)
{
    while (t.slots[hash & t.mask].number) hash++;
    id_key *slot = &t.slots[hash & t.mask];
    memcpy(slot, key, offsetof(id_key, number));
    __atomic_store_n(&slot->number, key->number, __ATOMIC_RELEASE);
}

static bool make_room(mf_interner *interner, size_t shard)
{
    table old = table_of(interner, shard);
    uint64_t size = old.mask + 1;
    if ((uint64_t)interner->shards[shard].used < size / (size <= SPARSE_UP_TO ? 4 : 2)) return true;
    char *grown = allocate(interner, 2 * size * sizeof(id_key));
    if (!grown) return false;
    for (const id_key *key = old.slots; key < old.slots + size; key++)
        if (key->number) place((table){(id_key *)grown, 2 * size - 1}, key, hash_key(key));
    __atomic_store_n(&interner->tables[shard], grown + __builtin_ctzll(2 * size), __ATOMIC_RELEASE);
    return true;
}

static bool keep_text(id_key *key, mf_interner *interner, mf_stock *texts)
{
    if (key->length <= INLINE_ID) return true;
    if (texts->left < key->length) {
        size_t size = (size_t)mf_round_up(key->length, TEXT_BLOCK);
        *texts = (mf_stock){allocate(interner, size), size};
        if (!texts->next) return false;
    }
    key->text = memcpy(take(texts, key->length), key->text, key->length);
    return true;
}

static int32_t insert_locked(mf_interner *interner, id_key key, uint64_t hash)
{
    size_t s = shard_of(hash);
    mf_id_shard *shard = &interner->shards[s];
    shard->failed = shard->failed || !make_room(interner, s) || !keep_text(&key, interner, &shard->texts);
    int64_t number = shard->failed ? MF_MAX_IDS : __atomic_fetch_add(&interner->count, 1, __ATOMIC_RELAXED);
    if (number >= MF_MAX_IDS) return 0;
    key.number = (int32_t)number + 1;
    place(table_of(interner, s), &key, hash);
    shard->used++;
    return (int32_t)number;
}

static int32_t insert(mf_interner *interner, const id_key *key, uint64_t hash)
{
    pthread_mutex_t *lock = &interner->shards[shard_of(hash)].lock;
    pthread_mutex_lock(lock);
    int32_t number = find(interner, key, hash);
    if (number < 0) number = insert_locked(interner, *key, hash);
    pthread_mutex_unlock(lock);
    return number;
}

/* An ID that repeats the one before, as in rows that come user by user, needs no search. */
static void add_batch(mf_interner *interner, int32_t *numbers, const mf_text *ids, int count)
{
    id_key keys[BATCH];
    uint64_t hashes[BATCH];
    bool repeats[BATCH];
    for (int i = 0; i < count; i++) {
        set_key(&keys[i], ids[i]);
        repeats[i] = i > 0 && keys_equal(&keys[i], &keys[i - 1]);
        if (repeats[i]) continue;
        hashes[i] = hash_key(&keys[i]);
        table t = table_of(interner, shard_of(hashes[i]));
        const char *slot = (const char *)&t.slots[hashes[i] & t.mask];
        __builtin_prefetch(slot);
        __builtin_prefetch(slot + (t.mask < SPARSE_UP_TO ? 1 : 2) * sizeof(id_key) - 1);
    }
    for (int32_t i = 0, number = 0; i < count; numbers[i++] = number)
        if (!repeats[i] && (number = find(interner, &keys[i], hashes[i])) < 0)
            number = insert(interner, &keys[i], hashes[i]);
}

void mf_interner_add_all(mf_interner *interner, int32_t *numbers, const mf_text *ids, int count)
{
    for (int done = 0; done < count; done += BATCH)
        add_batch(interner, numbers + done, ids + done, (int)mf_min(BATCH, count - done));
}

/* The reverse of set_key. */
static void spell(char *text, const id_key *key)
{
    size_t length = key->length, width = length >= 8 ? 8 : 4;
    if (length > INLINE_ID) {
        memcpy(text, key->text, length);
    } else if (length >= 4) {
        memcpy(text, &key->head, width);
        memcpy(text + length - width, &key->tail, width);
    } else if (length > 0) {
        text[0] = (char)key->head;
        text[length / 2] = (char)(key->head >> 8);
        text[length - 1] = (char)key->tail;
    }
}

/* Notes each ID's length in ids->offsets while ids->bytes is NULL, and spells the IDs afterwards. */
static void visit_slots(mf_ids *ids, const mf_interner *interner)
{
#pragma omp parallel for if (ids->count > 1 << 14)
    for (int s = 0; s < SHARDS; s++) {
        table t = table_of(interner, (size_t)s);
        for (const id_key *key = t.slots; key <= t.slots + t.mask; key++) {
            if (key->number && ids->bytes) spell(ids->bytes + ids->offsets[key->number - 1], key);
            if (key->number && !ids->bytes) ids->offsets[key->number] = key->length;
        }
    }
}

static mf_status list_by_number(mf_ids *out, mf_pool *pool, const mf_interner *interner, mf_error *err)
{
    *out = (mf_ids){.count = (int32_t)interner->count, .offsets = MF_NEW(pool, int64_t, interner->count + 1)};
    MF_TRY(mf_pool_check(pool, err));
    visit_slots(out, interner);
    for (int32_t i = 0; i < out->count; i++) out->offsets[i + 1] += out->offsets[i];
    out->bytes = MF_NEW(pool, char, out->offsets[out->count]);
    MF_TRY(mf_pool_check(pool, err));
    visit_slots(out, interner);
    return MF_OK;
}

static mf_status renumber(mf_ids *out, mf_pool *pool, const mf_ids *found, int32_t *numbers, int64_t n,
                          mf_pool *scratch, mf_error *err)
{
    int32_t *order = MF_NEW(scratch, int32_t, found->count), *row_of = MF_NEW(scratch, int32_t, found->count);
    MF_TRY(mf_pool_check(scratch, err));
    MF_TRY(mf_ids_order(order, found, err));
    for (int32_t row = 0; row < found->count; row++) row_of[order[row]] = row;
#pragma omp parallel for if (n > 1 << 16)
    for (int64_t j = 0; j < n; j++) numbers[j] = row_of[numbers[j]];
    return mf_ids_select(out, pool, found, order, found->count, err);
}

mf_status mf_interner_finish(const mf_interner *interner, mf_ids *out, mf_pool *pool, int32_t *numbers,
                             int64_t n, mf_error *err)
{
    mf_pool scratch = {0};
    mf_ids found;
    MF_TRY(mf_interner_check(interner, err));
    mf_status status = list_by_number(&found, &scratch, interner, err);
    if (status == MF_OK) status = renumber(out, pool, &found, numbers, n, &scratch, err);
    mf_pool_free(&scratch);
    return status;
}
