#include "base/numbers.h"
#include "tests/support/check.h"
#include "tests/support/conformance.h"
#include "tests/support/sample_blocks.h"

static double dot(const float *a, const float *b, int32_t n)
{
    double sum = 0;
    for (int32_t f = 0; f < n; f++) sum += (double)a[f] * b[f];
    return sum;
}

/* Rows of length 1 that lean one way, as trained ones do. Every eleventh is zero. */
static mirrored unit_rows(bench *b, int32_t rows, int32_t rank, uint64_t seed)
{
    mirrored m = bench_block(b, rows, rank, seed);
    for (int32_t row = 0; row < rows; row++) {
        float *own = &CELL(m, row, 0);
        own[row % 3 % rank] += sqrtf((float)rank);
        double factor = row % 11 == 10 ? 0 : 1 / sqrt(dot(own, own, rank));
        for (int32_t f = 0; f < rank; f++) own[f] = (float)(own[f] * factor);
    }
    bench_send(b, m);
    return m;
}

/* Each row of `pushes` ends with the sum of the shares that went into it. */
static void add_user(double *const pushes[2], const mf_softmax_job *job, const mirrored rows[2],
                     int32_t group, int32_t user, double count)
{
    int32_t rank = job->rows[0].columns, item;
    const float *p = &CELL(rows[0], user, 0);
    double total = 0;
    for (int64_t at = 0; (item = mf_softmax_row(job, 1, group, at)) >= 0; at++)
        total += exp(dot(p, &CELL(rows[1], item, 0), rank) / job->temperature);
    for (int64_t at = 0; (item = mf_softmax_row(job, 1, group, at)) >= 0; at++) {
        const float *q = &CELL(rows[1], item, 0);
        double share = count * exp(dot(p, q, rank) / job->temperature) / total;
        for (int32_t f = 0; f <= rank; f++) {
            pushes[0][user * (rank + 1) + f] += f < rank ? share * q[f] : share;
            pushes[1][item * (rank + 1) + f] += f < rank ? share * p[f] : share;
        }
    }
}

static void check_softmax(int32_t n_users, int32_t n_items, int32_t rank, int32_t n_groups, float temperature)
{
    bench b = bench_open();
    mirrored rows[] = {unit_rows(&b, n_users, rank, 1), unit_rows(&b, n_items, rank, 2)},
             counts = bench_block(&b, n_users, 1, 0);
    mirrored push[] = {bench_block(&b, n_users, rank, 3), bench_block(&b, n_items, rank, 4)};
    double *want[] = {MF_NEW(&b.pool, double, n_users *(rank + 1)),
                      MF_NEW(&b.pool, double, n_items *(rank + 1))};
    for (int32_t user = 0; user < n_users; user++)
        counts.at[user] = user % 11 == 10 ? 0 : user == 2 ? 30000 : (float)(1 + user % 50);
    bench_send(&b, counts);
    mf_softmax_job job = {{rows[0].block, rows[1].block},     counts.block, temperature, n_groups, 99,
                          mf_largest_size(counts.at, n_users)};
    assert_ok(b.op->softmax(b.session, (mf_block[]){push[0].block, push[1].block}, &job, &test_error));
    for (int32_t group = 0, user; group < n_groups; group++)
        for (int64_t at = 0; (user = mf_softmax_row(&job, 0, group, at)) >= 0; at++)
            add_user(want, &job, rows, group, user, counts.at[user]);
    /* A rounded cosine is divided by the temperature, and the smallest shares fall below fp16's range. */
    double share = target.is_gpu ? 1e-3 / temperature : 3e-6 / temperature + 1e-5,
           floor = target.is_gpu ? 0x1p-39 * job.largest_count * n_users : 1e-20;
    for (int side = 0; side < 2; side++) {
        bench_fetch(&b, push[side]);
        for (int64_t row = 0; row < push[side].block.rows; row++) {
            const double *own = want[side] + row * (rank + 1);
            for (int32_t f = 0; f < rank; f++)
                assert_near(CELL(push[side], row, f), own[f], share * own[rank] + floor);
        }
    }
    bench_close(&b);
}

static void pushes_match_at_every_kind_of_rank(void **state)
{
    (void)state;
    static const int32_t ranks[] = {1, 2, 15, 17, 64, 65, 100, 128, 129, 255, 256};
    for (size_t i = 0; i < MF_COUNT(ranks); i++) check_softmax(70, 391, ranks[i], 1, 0.12F);
}

static void pushes_match_for_any_shape_and_groups(void **state)
{
    (void)state;
    static const int32_t shapes[][3] = {{1, 1, 1},    {3, 2, 2},    {128, 128, 1},  {129, 65, 1},
                                        {801, 33, 1}, {5, 3001, 1}, {900, 1003, 7}, {40, 97, 40}};
    for (size_t i = 0; i < MF_COUNT(shapes); i++)
        check_softmax(shapes[i][0], shapes[i][1], 24, shapes[i][2], 0.2F);
}

static void pushes_match_at_any_temperature(void **state)
{
    (void)state;
    check_softmax(150, 500, 32, 1, MF_LOWEST_TEMPERATURE);
    check_softmax(150, 500, 32, 1, 1);
}

/* On a GPU, each block's stretch is then longer than its ring of tiles. */
static void pushes_match_over_many_tiles(void **state)
{
    (void)state;
    check_softmax(9, 13001, 40, 1, 0.1F);
    check_softmax(7001, 5, 256, 1, 0.1F);
}

static void add_pair(double *const sums[2], const mf_pairwise_job *job, const mirrored rows[2], int32_t user,
                     int32_t item, double weight)
{
    int32_t rank = job->rows[0].columns, group = user % job->n_groups, n = mf_count_rivals(job, group);
    const float *p = &CELL(rows[0], user, 0), *q = &CELL(rows[1], item, 0);
    for (int place = 0; place < n; place++) {
        int32_t rival = mf_rival(job, group, place);
        const float *r = &CELL(rows[1], rival, 0);
        double share = weight / n / (1 + exp(dot(p, q, rank) - dot(p, r, rank))),
               penalty = job->lambda * weight / n;
        for (int32_t f = 0; f < rank; f++) {
            sums[0][user * rank + f] += share * (r[f] - q[f]) + penalty * p[f];
            sums[1][item * rank + f] += penalty * q[f] - share * p[f];
            sums[1][rival * rank + f] += share * p[f];
        }
    }
}

static void check_pairwise(int32_t n_users, int32_t n_items, int32_t rank, int32_t n_groups)
{
    bench b = bench_open();
    mirrored rows[] = {bench_block(&b, n_users, rank, 1), bench_block(&b, n_items, rank, 2)};
    mirrored out[] = {bench_block(&b, n_users, rank, 3), bench_block(&b, n_items, rank, 4)};
    double *want[] = {MF_NEW(&b.pool, double, n_users *rank), MF_NEW(&b.pool, double, n_items *rank)};
    mf_sparse_rows m = sample_rows(&b.pool, n_users, n_items, 5, 5),
                   across = transposed_rows(&b.pool, &m, n_items);
    mf_sparse *entries[2];
    for (int side = 0; side < 2; side++)
        assert_ok(b.op->make_sparse(b.session, &entries[side], side ? &across : &m, &test_error));
    mf_pairwise_job job = {{rows[0].block, rows[1].block}, 0.03F, n_groups, 99};
    assert_ok(
        b.op->pairwise(b.session, (mf_block[]){out[0].block, out[1].block}, &job, entries, &test_error));
    for (int32_t user = 0; user < n_users; user++)
        for (int64_t j = m.indptr[user]; j < m.indptr[user + 1]; j++)
            add_pair(want, &job, rows, user, m.indices[j], m.values[j]);
    for (int side = 0; side < 2; side++) {
        bench_fetch(&b, out[side]);
        for (int64_t i = 0; i < out[side].block.rows * rank; i++)
            assert_near(out[side].at[i], want[side][i], 3e-4 + 1e-5 * fabs(want[side][i]));
    }
    bench_close(&b);
}

static void pairwise_gradients_match(void **state)
{
    (void)state;
    static const int32_t shapes[][4] = {{1, 1, 1, 1},    {9, 5, 3, 1},     {70, 100, 33, 4},
                                        {3, 400, 17, 3}, {300, 33, 64, 2}, {41, 97, 256, 4}};
    for (size_t i = 0; i < MF_COUNT(shapes); i++)
        check_pairwise(shapes[i][0], shapes[i][1], shapes[i][2], shapes[i][3]);
}

static void check_adam(int32_t n_rows, int32_t rank, bool keeps_lengths)
{
    bench b = bench_open();
    mirrored unit = unit_rows(&b, n_rows, rank, 1), raw = unit_rows(&b, n_rows, rank, 1),
             before = unit_rows(&b, n_rows, rank, 1);
    mirrored first = bench_block(&b, n_rows, rank, 2), second = bench_block(&b, n_rows, rank, 3);
    mirrored push = bench_block(&b, n_rows, rank, 4), pull = bench_block(&b, n_rows, rank, 5);
    for (int32_t i = 0; i < n_rows * rank; i++) raw.at[i] *= 3, second.at[i] = 0.1F + fabsf(second.at[i]);
    bench_send(&b, raw);
    bench_send(&b, second);
    mf_adam_step step = {raw.block,  unit.block, first.block, second.block, push.block,
                         pull.block, 0.05F,      2,           keeps_lengths};
    assert_ok(b.op->adam(b.session, &step, &test_error));
    bench_fetch(&b, raw);
    bench_fetch(&b, unit);
    for (int32_t row = 0; row < n_rows; row++) {
        const float *p = &CELL(before, row, 0), *moved = &CELL(raw, row, 0);
        double along = dot(&CELL(push, row, 0), p, rank) - dot(&CELL(pull, row, 0), p, rank),
               length = sqrt(dot(moved, moved, rank));
        for (int32_t f = 0; f < rank; f++) {
            double slope = (CELL(push, row, f) - CELL(pull, row, f) - along * p[f]) / 3;
            if (keeps_lengths) slope = CELL(push, row, f) - CELL(pull, row, f);
            double mean = 0.9 * CELL(first, row, f) + 0.1 * slope,
                   square = 0.999 * CELL(second, row, f) + 0.001 * slope * slope;
            assert_near(moved[f], row % 11 == 10 ? 0 : 3 * p[f] - 0.05 * mean / sqrt(2 * square), 1e-5);
            assert_near(CELL(unit, row, f), row % 11 == 10 ? 0 : moved[f] / (keeps_lengths ? 1 : length),
                        1e-6);
        }
    }
    bench_close(&b);
}

static void steps_of_adam_match(void **state)
{
    (void)state;
    static const int32_t ranks[] = {1, 7, 32, 33, 200, 256};
    for (size_t i = 0; i < 2 * MF_COUNT(ranks); i++) check_adam(45, ranks[i / 2], i % 2);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pushes_match_at_every_kind_of_rank),
        cmocka_unit_test(pushes_match_for_any_shape_and_groups),
        cmocka_unit_test(pushes_match_at_any_temperature),
        cmocka_unit_test(pushes_match_over_many_tiles),
        cmocka_unit_test(pairwise_gradients_match),
        cmocka_unit_test(steps_of_adam_match),
    };
    conformance_start(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
