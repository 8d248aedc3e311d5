/* The row solver's solutions, at every size and scale. */
#include <omp.h>

#include "base/random.h"
#include "tests/support/als_fixture.h"
#include "tests/support/check.h"
#include "tests/support/samples.h"

/* On a GPU, these reach each width of the tensor cores' kernel and the solver beyond it. */
static const int32_t GPU_RANKS[] = {5, 64, 90, 100, 128, 190, 256, 300, 0}, CPU_RANKS[] = {5, 40, 0};

typedef void variant_test(int32_t rank, als_kind kind, mf_precision precision);

/* The CPU works in fp32 at either precision. */
static void try_precisions(variant_test *test, int32_t rank, als_kind kind)
{
    if (target_is_gpu()) test(rank, kind, MF_FP16);
    test(rank, kind, MF_FP32);
}

static void try_paths(variant_test *test, als_kind kind)
{
    for (const int32_t *rank = target_is_gpu() ? GPU_RANKS : CPU_RANKS; *rank; rank++)
        try_precisions(test, *rank, kind);
}

static void check_and_finish(als_fixture *f)
{
    als_start(f);
    als_check(f, MF_USER_SIDE, 3);
    als_check(f, MF_ITEM_SIDE, 0);
    als_check(f, MF_USER_SIDE, 0);
    als_check(f, MF_ITEM_SIDE, 1);
    als_finish(f);
}

static void check_rank(int32_t rank, als_kind kind, mf_precision precision)
{
    als_fixture *f = als_prepare(sample_matrix(24, rank > 256 ? 40 : 150, 0.4, rank), rank, kind, precision);
    f->rows_checked = rank <= 256 ? 24 : target_is_gpu() ? 3 : 1;
    check_and_finish(f);
}

static void small_ranks_match(void **state)
{
    (void)state;
    for (int32_t rank = 1; rank <= 130; rank++)
        if (target_is_gpu() || rank <= 3 || (rank + 1) % 64 <= 2 || rank == 16 || rank == 100)
            for (als_kind kind = 0; kind < N_ALS_KINDS; kind++) try_precisions(check_rank, rank, kind);
}

static void large_ranks_match(void **state)
{
    (void)state;
    static const int32_t ranks[] = {145, 192, 193, 256, 257, 512, 513, 1000, 1024};
    for (size_t i = 0; i < MF_COUNT(ranks); i++)
        for (als_kind kind = 0; kind < N_ALS_KINDS; kind++)
            if (target_is_gpu() || (ranks[i] == 257 && kind == IMPLICIT) ||
                (ranks[i] == 1024 && kind == WITH_PRIOR))
                try_precisions(check_rank, ranks[i], kind);
}

/* Many short rows on one side, and on the other a few long ones. On a GPU, there are enough for the long ones
 * to be split, and at the highest rank to need two batches. */
static als_fixture *prepare_tall(int32_t rank, als_kind kind, mf_precision precision)
{
    int32_t n_users = !target_is_gpu() ? 3000 : rank > 256 ? 25000 : 8000;
    return als_prepare(sample_matrix(n_users, 48, 0.3, 1), rank, kind, precision);
}

static void check_tall(int32_t rank, als_kind kind, mf_precision precision)
{
    als_fixture *f = prepare_tall(rank, kind, precision);
    als_start(f);
    f->rows_checked = 8;
    als_check(f, MF_ITEM_SIDE, 3);
    f->rows_checked = 300;
    als_check(f, MF_USER_SIDE, 3);
    als_finish(f);
}

static void long_rows_and_many_rows_match(void **state)
{
    (void)state;
    try_paths(check_tall, WITH_PRIOR);
    try_paths(check_tall, IMPLICIT);
}

/* Small enough for a race detector, but with rows that are split. */
static void check_split(int32_t rank, als_kind kind, mf_precision precision)
{
    als_fixture *f = als_prepare(sample_matrix(4, 2500, 1, 1), rank, kind, precision);
    f->job.solves[MF_ITEM_SIDE] = false;
    als_start(f);
    als_check(f, MF_USER_SIDE, 2);
    als_finish(f);
}

static void one_side_is_solved_alone(void **state)
{
    (void)state;
    try_paths(check_split, WITH_BIASES);
    try_paths(check_split, IMPLICIT);
}

static void check_blocks(mf_matrix ratings, int32_t rank)
{
    als_fixture *f = als_prepare(ratings, rank, IMPLICIT, MF_FP16);
    f->job.in_blocks = true;
    f->rows_checked = 5;
    als_start(f);
    for (int half = 0; half < 3; half++) als_check(f, (mf_side)(half % 2), 3);
    als_finish(f);
}

static void blocks_of_coordinates_are_solved_in_turn(void **state)
{
    (void)state;
    static const int32_t ranks[] = {257, 300, 512, 1000};
    if (!target_is_gpu()) skip();
    for (size_t i = 0; i < MF_COUNT(ranks); i++) check_blocks(sample_matrix(300, 400, 0.3, i), ranks[i]);
    check_blocks(sample_matrix(5, 2500, 1, 1), 270);
}

static void check_repeats(int32_t rank, als_kind kind, mf_precision precision)
{
    als_fixture *runs[2];
    int threads = omp_get_max_threads();
    for (int i = 0; i < 2; i++) {
        if (!target_is_gpu()) omp_set_num_threads(1 + 2 * i);
        als_fixture *f = runs[i] = prepare_tall(rank, kind, precision);
        f->half.draws = kind == WITH_PRIOR;
        als_run(f);
    }
    omp_set_num_threads(threads);
    als_assert_same_rows(runs[0], runs[1]);
    for (int i = 0; i < 2; i++) als_finish(runs[i]);
}

static void every_run_gives_the_same_bytes(void **state)
{
    (void)state;
    try_precisions(check_repeats, 100, WITH_PRIOR);
    try_precisions(check_repeats, 20, IMPLICIT);
}

static void multiply(float *values, int64_t count, float factor)
{
    for (int64_t i = 0; i < count; i++) values[i] *= factor;
}

/* With one side's factors times c, the other's over c and the ridges to suit, the problem is the same. */
static void check_factor_scales(int32_t rank, als_kind kind, mf_precision precision)
{
    als_fixture *f = als_prepare(sample_matrix(24, 150, 0.4, 1), rank, kind, precision);
    for (int side = 0; side < 2; side++) {
        float factor = side ? 1e7F : 1e-7F;
        multiply(als_side(f, side)->factors, (int64_t)als_side(f, side)->ids.count * rank, factor);
        multiply(f->ridge[side], als_side(f, side)->ids.count, 1 / (factor * factor));
    }
    check_and_finish(f);
}

static void check_value_scales(int32_t rank, als_kind kind, mf_precision precision)
{
    for (int large = 0; large < 2; large++) {
        als_fixture *f = als_prepare(sample_matrix(24, 150, 0.4, 1), rank, kind, precision);
        f->job.scale = large ? 1e-9F : 1e9F;
        if (large && kind == IMPLICIT) multiply(f->ridge[MF_USER_SIDE], 24, 1e9F);
        als_start(f);
        als_check(f, MF_USER_SIDE, 0);
        als_finish(f);
    }
}

static void no_scale_overflows_or_underflows(void **state)
{
    (void)state;
    try_paths(check_factor_scales, WITH_BIASES);
    try_paths(check_factor_scales, IMPLICIT);
    try_paths(check_value_scales, WITH_BIASES);
    try_paths(check_value_scales, IMPLICIT);
}

/* One entry of each row outweighs the others. fp32 holds the light ones to a few digits in any solver. */
static void check_play_counts(int32_t rank, als_kind kind, mf_precision precision)
{
    als_fixture *f = als_prepare(sample_matrix(24, 600, 0.2, 1), rank, kind, precision);
    for (int32_t user = 0; user < 24; user++)
        if (f->model.users.counts[user]) f->ratings.values[f->ratings.indptr[user]] = 350000;
    multiply(f->ridge[MF_USER_SIDE], 24, 10);
    f->tolerance = 0.05;
    als_start(f);
    als_check(f, MF_USER_SIDE, 0);
    als_finish(f);
}

static void huge_counts_leave_room_for_small_ones(void **state)
{
    (void)state;
    try_paths(check_play_counts, IMPLICIT);
}

static als_fixture *prepare_singular(int32_t rank, als_kind kind, mf_precision precision)
{
    als_fixture *f = als_prepare(sample_matrix(12, 20, 1, 1), rank, kind, precision);
    const mf_matrix *m = &f->ratings;
    for (int32_t user = 0; user < 12; user++)
        for (int64_t j = m->indptr[user]; j < m->indptr[user + 1]; j++)
            m->values[j] = (float)((1 + user % 3) * (1 + m->indices[j] % 4));
    f->job.mean = 0;
    f->job.scale = 4;
    multiply(f->ridge[MF_USER_SIDE], 12, 0);
    multiply(f->ridge[MF_ITEM_SIDE], 20, 0);
    return f;
}

static void assert_finite(als_fixture *f)
{
    for (int side = 0; side < 2; side++) {
        const mf_factor_side *rows = als_side(f, side);
        assert_true(mf_all_finite(rows->factors, (int64_t)rows->ids.count * f->model.rank));
        assert_true(mf_all_finite(rows->bias, rows->ids.count));
    }
}

/* The data has rank 1, and there is no ridge. */
static void check_singular(int32_t rank, als_kind kind, mf_precision precision)
{
    for (int32_t cg_steps = 0; cg_steps <= 3; cg_steps += 3) {
        als_fixture *f = prepare_singular(rank, kind, precision);
        als_start(f);
        f->half.cg_steps = cg_steps;
        for (int half = 0; half < 400; half++) {
            f->half.side = (mf_side)(half % 2);
            assert_ok(target.backend->als->solve(f->solver, &f->half, &test_error));
        }
        als_solve(f, MF_USER_SIDE, cg_steps);
        assert_finite(f);
        if (kind != IMPLICIT) assert_near(sqrt(als_squared_error(f) / (double)f->ratings.n_entries), 0, 0.01);
        als_finish(f);
    }
}

static void singular_systems_stay_finite(void **state)
{
    (void)state;
    for (int32_t rank = 5; rank <= (target_is_gpu() ? 100 : 5); rank += 95) {
        try_precisions(check_singular, rank, WITH_BIASES);
        try_precisions(check_singular, rank, IMPLICIT);
    }
}

/* The fixed side is all zeros, and then there are no entries either. */
static void check_nothing(int32_t rank, als_kind kind, mf_precision precision)
{
    for (int empty = 0; empty < 2; empty++) {
        als_fixture *f = als_prepare(sample_matrix(9, 30, empty ? 0 : 0.5, 1), rank, kind, precision);
        multiply(f->model.items.factors, 30 * (int64_t)rank, 0);
        check_and_finish(f);
    }
}

static void zeros_are_solved(void **state)
{
    (void)state;
    try_paths(check_nothing, WITH_BIASES);
    try_paths(check_nothing, IMPLICIT);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_ranks_match),
        cmocka_unit_test(large_ranks_match),
        cmocka_unit_test(long_rows_and_many_rows_match),
        cmocka_unit_test(blocks_of_coordinates_are_solved_in_turn),
        cmocka_unit_test(one_side_is_solved_alone),
        cmocka_unit_test(every_run_gives_the_same_bytes),
        cmocka_unit_test(no_scale_overflows_or_underflows),
        cmocka_unit_test(huge_counts_leave_room_for_small_ones),
        cmocka_unit_test(singular_systems_stay_finite),
        cmocka_unit_test(zeros_are_solved),
    };
    conformance_start(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
