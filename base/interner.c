#include "base/interner.h"

#include "base/id_order.h"
#include "base/numbers.h"

/* Small tables stay sparse, which spares a mispredicted second probe; large ones fill to a half. */
enum { SHARDS = 1 << MF_SHARD_BITS, FIRST_SLOTS = 16, SPARSE_UP_TO = 1024, STORE_SIZE = 16 << 10 };

static mf_id_slots *new_slots(mf_pool *pool, uint64_t count)
{
    mf_id_slots *table = mf_pool_alloc(pool, 1, sizeof *table + count * sizeof *table->slots);
    if (table) table->mask = count - 1;
    return table;
}

mf_status mf_interner_start(mf_interner *out, mf_error *err)
{
    for (int s = 0; s < SHARDS; s++) {
        out->shards[s].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        out->slots[s] = new_slots(&out->shards[s].pool, FIRST_SLOTS);
    }
    return mf_interner_check(out, err);
}

void mf_interner_free(mf_interner *interner)
{
    for (int s = 0; s < SHARDS; s++) mf_pool_free(&interner->shards[s].pool);
    *interner = (mf_interner){0};
}

mf_status mf_interner_check(const mf_interner *interner, mf_error *err)
{
    for (int s = 0; s < SHARDS; s++) MF_TRY(mf_pool_check(&interner->shards[s].pool, err));
    if (interner->count <= MF_MAX_IDS) return MF_OK;
    return mf_fail(err, MF_EDATA, "has more than %d users or items, which is the limit; use part of the data",
                   MF_MAX_IDS);
}

static void place(mf_id_slots *table, mf_id_key key, uint64_t hash)
{
    while (table->slots[hash & table->mask].number) hash++;
    mf_id_key *slot = &table->slots[hash & table->mask];
    memcpy(slot, &key, offsetof(mf_id_key, number));
    __atomic_store_n(&slot->number, key.number, __ATOMIC_RELEASE);
}

static bool make_room(mf_id_slots **current, mf_id_shard *shard)
{
    const mf_id_slots *old = *current;
    uint64_t size = old->mask + 1;
    if ((uint64_t)shard->used < size / (size <= SPARSE_UP_TO ? 4 : 2)) return true;
    mf_id_slots *grown = new_slots(&shard->pool, 2 * size);
    if (!grown) return false;
    for (const mf_id_key *key = old->slots; key < old->slots + size; key++)
        if (key->number) place(grown, *key, mf_id_key_hash(key));
    __atomic_store_n(current, grown, __ATOMIC_RELEASE);
    return true;
}

static bool keep_text(mf_id_key *key, mf_id_shard *shard)
{
    if (key->length <= MF_INLINE_ID) return true;
    if (shard->store_left < key->length) {
        size_t size = (size_t)mf_max(STORE_SIZE, key->length);
        if (!(shard->store = MF_NEW(&shard->pool, char, size))) return false;
        shard->store_left = size;
    }
    key->text = memcpy(shard->store, key->text, key->length);
    shard->store += key->length;
    shard->store_left -= key->length;
    return true;
}

static int32_t insert_locked(mf_interner *interner, size_t s, mf_id_key key, uint64_t hash)
{
    mf_id_shard *shard = &interner->shards[s];
    if (shard->pool.refused || !make_room(&interner->slots[s], shard) || !keep_text(&key, shard)) return 0;
    int64_t number = __atomic_fetch_add(&interner->count, 1, __ATOMIC_RELAXED);
    if (number >= MF_MAX_IDS) return 0;
    key.number = (int32_t)number + 1;
    place(interner->slots[s], key, hash);
    shard->used++;
    return (int32_t)number;
}

int32_t mf_interner_insert(mf_interner *interner, const mf_id_key *key, uint64_t hash)
{
    size_t s = hash >> (64 - MF_SHARD_BITS);
    pthread_mutex_lock(&interner->shards[s].lock);
    int32_t number = mf_interner_find(interner, key, hash);
    if (number < 0) number = insert_locked(interner, s, *key, hash);
    pthread_mutex_unlock(&interner->shards[s].lock);
    return number;
}

/* The reverse of mf_id_key_of. */
static void spell(char *text, const mf_id_key *key)
{
    size_t length = key->length, width = length >= 8 ? 8 : 4;
    if (length > MF_INLINE_ID) {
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
        const mf_id_slots *table = interner->slots[s];
        for (const mf_id_key *key = table->slots; key <= table->slots + table->mask; key++) {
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
