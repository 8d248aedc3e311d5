/* Assembling against qsort and a plain merge, and the interner under many threads. */
#include <omp.h>
#include <stdio.h>

#include "base/entries.h"
#include "base/interner.h"
#include "base/random.h"
#include "tests/support/check.h"

typedef struct {
    int32_t user, item;
    float value;
    int64_t time, place;
} entry;

static int compare(const void *first, const void *second)
{
    const entry *a = first, *b = second;
    if (a->user != b->user) return a->user < b->user ? -1 : 1;
    if (a->item != b->item) return a->item < b->item ? -1 : 1;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

static int32_t draw_skewed(uint64_t key, int64_t j, int32_t n)
{
    return (int32_t)(n * pow(mf_random_uniform(key, (uint64_t)j), 6));
}

/* In any order (0), user by user (1), or fully sorted (2). */
static entry *draw_entries(mf_entries *e, int64_t count, uint64_t seed, int order)
{
    entry *list = calloc((size_t)count + 1, sizeof *list);
    assert_ok(mf_entries_alloc(e, count, seed % 4 != 0, &test_error));
    require(list, "out of memory");
    for (int64_t j = 0; j < count; j++)
        list[j] = (entry){order == 1 ? (int32_t)(j / 3 * 3 * e->users.count / count)
                                     : draw_skewed(3 * seed, j, e->users.count),
                          draw_skewed(3 * seed + 1, j, e->items.count), (float)(j % 9),
                          e->times ? draw_skewed(3 * seed + 2, j, 4) - 1 : 0, j};
    if (order == 2) qsort(list, (size_t)count, sizeof *list, compare);
    for (int64_t j = 0; j < count; j++) {
        e->rows[j] = list[j].user;
        e->columns[j] = list[j].item;
        e->values[j] = list[j].value;
        if (e->times) e->times[j] = list[j].time;
    }
    qsort(list, (size_t)count, sizeof *list, compare);
    return list;
}

static void assert_merged(const mf_matrix *m, const entry *list, int64_t count, mf_duplicates rule)
{
    int64_t j = 0;
    for (int64_t first = 0, end; first < count; first = end, j++) {
        double sum = 0;
        for (end = first;
             end < count && list[end].user == list[first].user && list[end].item == list[first].item; end++)
            sum += list[end].value;
        entry last = list[end - 1];
        double want = rule == MF_DUPLICATES_LATEST ? last.value
                      : rule == MF_DUPLICATES_SUM  ? sum
                                                   : sum / (double)(end - first);
        assert_true(m->indptr[last.user] <= j && j < m->indptr[last.user + 1] && m->indices[j] == last.item);
        assert_true(m->values[j] == (float)want && (!m->times || m->times[j] == last.time));
    }
    assert_true(j == m->n_entries && j == m->indptr[m->users.count]);
}

static void equals_a_plain_sort_and_merge(void **state)
{
    (void)state;
    /* Users, items and entries. The last shape's pairs need more than 32 bits. */
    static const int32_t shapes[][3] = {{1, 1, 5},      {3, 2, 0},         {1, 5000, 20001},
                                        {700, 1, 9000}, {300, 257, 40003}, {150000, 300000, 30000}};
    for (uint64_t seed = 0; seed < 54; seed++) {
        const int32_t *shape = shapes[seed % 6];
        mf_duplicates rule = (mf_duplicates)(seed / 18);
        mf_entries e = {0};
        mf_matrix m = {0};
        omp_set_num_threads(1 + (int)(seed % 5));
        assert_ok(mf_entries_set_shape(&e, shape[0], shape[1], &test_error));
        entry *list = draw_entries(&e, shape[2], seed, (int)(seed / 6 % 3));
        assert_ok(mf_entries_assemble(&m, &e, rule, &test_error));
        assert_merged(&m, list, shape[2], rule);
        mf_matrix_free(&m);
        free(list);
    }
}

/* IDs of 1 to 40 bytes, of which many differ in one byte only or in length only. */
static mf_text spell_id(char text[48], int64_t j)
{
    uint64_t bits = mf_random(7, (uint64_t)j % 30011);
    size_t length = 1 + bits % 40;
    memset(text, bits >> 8 & 1 ? '1' : '\0', length);
    text[(bits >> 16) % length] = (char)(bits >> 40);
    return (mf_text){text, length};
}

static void threads_agree_on_ids(void **state)
{
    (void)state;
    enum { COUNT = 100000 };
    static int32_t numbers[COUNT];
    static mf_interner interner;
    mf_pool pool = {0};
    mf_ids ids;
    mf_id_index index;
    char text[48];
    assert_ok(mf_interner_start(&interner, &test_error));
#pragma omp parallel for schedule(dynamic, 100) num_threads(8) private(text)
    for (int64_t j = 0; j < COUNT; j++) numbers[j] = mf_interner_add(&interner, spell_id(text, j));
    assert_ok(mf_interner_finish(&interner, &ids, &pool, numbers, COUNT, &test_error));
    for (int64_t j = 0; j < COUNT; j++)
        assert_int_equal(mf_text_compare(mf_ids_get(&ids, numbers[j]), spell_id(text, j)), 0);
    assert_ok(mf_id_index_build(&index, &pool, &ids, &test_error));
    assert_int_equal(index.repeated, -1);
    mf_interner_free(&interner);
    mf_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equals_a_plain_sort_and_merge),
        cmocka_unit_test(threads_agree_on_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
