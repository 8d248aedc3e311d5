/* The row solver's shifts and day biases, and the operations of Gibbs sampling, against float64. */
#include "tests/support/als_fixture.h"
#include "tests/support/check.h"
#include "tests/support/sample_blocks.h"
#include "tests/support/samples.h"

enum { DAYS_EACH = 3 };
enum { SIZES, ERRORS, BIASES, KEPT, DAY_ARRAYS };

typedef struct {
    als_fixture *f;
    bench b;
    mirrored day_rows;
    mf_day_arrays days;
} chain;

static chain start(int32_t n_users, int32_t n_items, int32_t rank, mf_precision precision)
{
    chain c = {als_prepare(sample_matrix(n_users, n_items, 0.3, 1), rank, WITH_PRIOR, precision),
               .b = bench_open()};
    als_fixture *f = c.f;
    int32_t *days = MF_NEW(&f->model.pool, int32_t, f->ratings.n_entries), n_days = n_users * DAYS_EACH;
    for (int32_t user = 0; user < n_users; user++)
        for (int64_t j = f->ratings.indptr[user]; j < f->ratings.indptr[user + 1]; j++)
            days[j] = user * DAYS_EACH + (int32_t)(mf_random(1, j) % DAYS_EACH);
    c.day_rows = bench_block(&c.b, DAY_ARRAYS, n_days, 2);
    for (int32_t day = 0; day < n_days; day++) CELL(c.day_rows, SIZES, day) = (float)(day % 5);
    bench_send(&c.b, c.day_rows);
    float *at = c.day_rows.block.at;
    size_t n = (size_t)c.day_rows.block.stride;
    c.days = (mf_day_arrays){n_days, at, at + n, at + 2 * n, at + 3 * n};
    f->job.days = days;
    f->job.sets_bytes = 1;
    als_start(f);
    return c;
}

static void finish(chain *c)
{
    bench_close(&c->b);
    als_finish(c->f);
}

static void rows_are_solved_around_their_own_means_and_days(void **state)
{
    (void)state;
    static const int32_t ranks[] = {1, 16, 37, 64};
    for (size_t i = 0; i < 2 * MF_COUNT(ranks); i++) {
        chain c = start(150, 200, ranks[i / 2], i % 2 ? MF_FP32 : MF_FP16);
        als_fixture *f = c.f;
        mirrored shifts =
            bench_block(&c.b, 200, (int32_t)mf_round_up(f->model.rank + 1, MF_BLOCK_ALIGNMENT), 3);
        CELL(c.day_rows, BIASES, 4) = 40; /* beyond the range of the values */
        bench_send(&c.b, c.day_rows);
        f->half.shifts = shifts.at;
        f->half.shift_stride = shifts.block.stride;
        f->half.day_biases = &CELL(c.day_rows, BIASES, 0);
        f->device_shifts = shifts.block.at;
        f->device_day_biases = c.days.biases;
        for (int half = 0; half < 4; half++) als_check(f, (mf_side)(half % 2), half < 2 ? 3 : 0);
        f->half.day_biases = f->device_day_biases = NULL;
        als_check(f, MF_USER_SIDE, 0);
        finish(&c);
    }
}

static double error_of(const chain *c, int32_t user, int64_t j)
{
    const als_fixture *f = c->f;
    const mf_factor_model *m = &f->model;
    int32_t item = f->ratings.indices[j];
    double error = ((double)f->ratings.values[j] - f->job.mean) / f->job.scale - m->users.bias[user] -
                   m->items.bias[item];
    for (int i = 0; i < m->rank; i++)
        error -= unknown_of(&m->users, m->rank, user, i) * unknown_of(&m->items, m->rank, item, i);
    return error - CELL(c->day_rows, BIASES, f->job.days[j]);
}

static void errors_are_summed_by_user_and_by_day(void **state)
{
    (void)state;
    enum { USERS = 31 };
    chain c = start(USERS, 2500, 21, MF_FP32);
    const mf_matrix *m = &c.f->ratings;
    double by_user[USERS], sums[USERS * DAYS_EACH] = {0};
    memset(&CELL(c.day_rows, ERRORS, 0), 0, c.days.count * sizeof(float));
    bench_send(&c.b, c.day_rows);
    for (int again = 0; again < 2; again++)
        assert_ok(target.backend->gibbs->errors_by_day(c.f->solver, &c.days, by_user, &test_error));
    bench_fetch(&c.b, c.day_rows);
    for (int32_t user = 0; user < USERS; user++) {
        double squares = 0;
        for (int64_t j = m->indptr[user]; j < m->indptr[user + 1]; j++) {
            sums[c.f->job.days[j]] += error_of(&c, user, j);
            squares += pow(error_of(&c, user, j), 2);
        }
        assert_near(by_user[user], squares, 1e-5 * squares);
    }
    for (int day = 0; day < c.days.count; day++) assert_near(CELL(c.day_rows, ERRORS, day), sums[day], 2e-3);
    finish(&c);
}

static void days_are_summed_drawn_and_kept(void **state)
{
    (void)state;
    const mf_gibbs_operations *op = target.backend->gibbs;
    chain c = start(4001, 5, 2, MF_FP32);
    mirrored old = c.day_rows;
    mf_day_sums got, want = {0};
    double moments[2] = {0}, n = c.days.count;
    old.at = mf_pool_copy(&c.b.pool, old.at, (size_t)DAY_ARRAYS * c.days.count, sizeof(float));
    assert_ok(op->sum_days(c.f->solver, &c.days, &got, &test_error));
    assert_ok(op->draw_days(&c.days, &(mf_day_draw){3, 2, 1}, &test_error));
    assert_ok(op->keep_days(&c.days, 0.25F, &test_error));
    bench_fetch(&c.b, c.day_rows);
    for (int day = 0; day < c.days.count; day++) {
        double size = CELL(old, SIZES, day), bias = CELL(old, BIASES, day), error = CELL(old, ERRORS, day);
        double drawn = CELL(c.day_rows, BIASES, day), precision = 3 + 2 * size;
        double noise = (drawn - 2 * (error + size * bias) / precision) * sqrt(precision);
        want = (mf_day_sums){want.squares + bias * bias, want.effects + size * bias * bias,
                             want.products + bias * error};
        moments[0] += noise / n;
        moments[1] += noise * noise / n;
        assert_near(CELL(c.day_rows, KEPT, day), 0.75 * CELL(old, KEPT, day) + 0.25 * drawn, 1e-6);
        assert_near(CELL(c.day_rows, ERRORS, day), 0, 0);
    }
    assert_near(got.squares, want.squares, 1e-3);
    assert_near(got.effects, want.effects, 1e-3);
    assert_near(got.products, want.products, 1e-3);
    assert_near(moments[0], 0, 0.04);
    assert_near(moments[1], 1, 0.05);
    finish(&c);
}

static void check_sets(chain *c, mf_side side, int32_t columns)
{
    const mf_matrix *m = &c->f->ratings;
    const mf_factor_side *rows = als_side(c->f, side);
    mirrored in = bench_block(&c->b, als_side(c->f, !side)->ids.count, columns, 1),
             out = bench_block(&c->b, rows->ids.count, columns, 2);
    double *want = MF_NEW(&c->b.pool, double, (size_t)rows->ids.count *columns);
    assert_ok(target.backend->gibbs->sum_sets(c->f->solver, side, out.block, in.block, &test_error));
    assert_ok(target.backend->gibbs->divide_by_roots(c->f->solver, side, out.block, &test_error));
    bench_fetch(&c->b, out);
    for (int32_t user = 0; user < m->users.count; user++) {
        for (int64_t j = m->indptr[user]; j < m->indptr[user + 1]; j++) {
            int64_t ends[] = {user, m->indices[j]};
            for (int32_t f = 0; f < columns; f++)
                want[ends[side] * columns + f] +=
                    CELL(in, ends[!side], f) / sqrt((double)rows->counts[ends[side]]);
        }
    }
    for (int64_t i = 0; i < (int64_t)rows->ids.count * columns; i++) assert_near(out.at[i], want[i], 2e-5);
}

static void rated_sets_are_summed_on_either_side(void **state)
{
    (void)state;
    static const int32_t widths[] = {1, 33, 128, 131};
    chain c = start(1300, 41, 3, MF_FP16);
    for (size_t i = 0; i < 2 * MF_COUNT(widths); i++) check_sets(&c, (mf_side)(i % 2), widths[i / 2]);
    finish(&c);
}

static void check_reflection(chain *c, mf_side side)
{
    const mf_factor_side *x = als_side(c->f, side);
    int32_t rank = c->f->model.rank;
    mirrored rows = bench_block(&c->b, x->ids.count, rank + 1, 1), old = rows;
    double sums[MF_MAX_RANK + 1], squares[MF_MAX_RANK + 1];
    old.at = mf_pool_copy(&c->b.pool, old.at, (size_t)x->ids.count * (rank + 1), sizeof(float));
    assert_ok(target.backend->gibbs->reflect(c->f->solver, side, rows.block, c->f->half.mean,
                                             &(mf_als_moments){sums, squares}, &test_error));
    bench_fetch(&c->b, rows);
    for (int32_t f = 0; f <= rank; f++) {
        for (int32_t row = 0; row < x->ids.count; row++) {
            double before = CELL(old, row, f),
                   after = unknown_of(x, rank, row, f) - c->f->half.mean[f] - before;
            assert_near(CELL(rows, row, f), x->counts[row] ? after : before, 1e-6);
            sums[f] -= x->counts[row] ? before : 0;
            squares[f] -= x->counts[row] ? before * before : 0;
        }
        assert_near(sums[f], 0, 1e-9);
        assert_near(squares[f], 0, 1e-9);
    }
}

static void shifts_turn_into_residuals(void **state)
{
    (void)state;
    static const int32_t ranks[] = {1, 31, 32, 70};
    for (size_t i = 0; i < MF_COUNT(ranks); i++) {
        chain c = start(1100, 7, ranks[i], MF_FP16);
        check_reflection(&c, MF_USER_SIDE);
        check_reflection(&c, MF_ITEM_SIDE);
        finish(&c);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_are_solved_around_their_own_means_and_days),
                                       cmocka_unit_test(errors_are_summed_by_user_and_by_day),
                                       cmocka_unit_test(days_are_summed_drawn_and_kept),
                                       cmocka_unit_test(rated_sets_are_summed_on_either_side),
                                       cmocka_unit_test(shifts_turn_into_residuals)};
    conformance_start(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
