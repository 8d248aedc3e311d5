#include <omp.h>

#include "tests/support/check.h"
#include "tests/support/conformance.h"
#include "tests/support/samples.h"
#include "tests/support/trainer.h"

static const int32_t RANKS[] = {1,  2,   7,   8,   9,   16,  17,  32,  33,   64,
                                65, 100, 128, 129, 256, 257, 512, 513, 1000, 1024};

/* Where no two updates share a row their order cannot matter, so every back end must follow the reference. */
static void independent_steps_match_at_every_rank_and_precision(void **state)
{
    (void)state;
    for (size_t i = 0; i < 3 * MF_COUNT(RANKS); i++) {
        trial t;
        mf_epoch_result result = {0};
        mf_precision precision = (mf_precision)(i % 3);
        trial_prepare(&t, matched_pairs(1 + (int32_t)(i * 37 % 101)), RANKS[i / 3], precision);
        trial_begin(&t);
        for (uint64_t key = 0; key < 3; key++) trial_epoch(&t, &(mf_epoch){key, 0.02F, 0}, &result);
        trial_fetch(&t);
        double tolerance = precision == MF_FP32 ? 2e-5 : 2e-2;
        assert_near(trial_distance(&t, false), 0, tolerance);
        assert_near(trial_distance(&t, true), 0, tolerance);
        assert_near(result.squared_error / t.reference_error, 1, tolerance);
        trial_end(&t);
    }
}

static void the_other_losses_match_too(void **state)
{
    (void)state;
    for (size_t i = 0; i < 6 * MF_COUNT(RANKS); i++) {
        trial t;
        mf_epoch_result result = {0};
        mf_precision precision = (mf_precision)(i % 3);
        trial_prepare(&t, matched_pairs(5 + (int32_t)(i * 37 % 41)), RANKS[i / 6], precision);
        t.job.loss = i % 2 ? MF_LOSS_LOGISTIC : MF_LOSS_ABSOLUTE;
        t.job.mean = i % 2 ? -0.5F : 3;
        t.job.yes = 4;
        t.job.first_lr = 0.05F;
        trial_begin(&t);
        /* Rounding to fp16 could turn a later residual's sign. */
        for (uint64_t key = 0; key < (precision == MF_FP32 ? 3 : 1); key++)
            trial_epoch(&t, &(mf_epoch){key, 0.02F, 0}, &result);
        trial_fetch(&t);
        double tolerance = precision == MF_FP32 ? 2e-5 : 4e-2;
        assert_near(trial_distance(&t, false), 0, tolerance);
        assert_near(trial_distance(&t, true), 0, tolerance);
        assert_near(result.squared_error / t.reference_error, 1, 2e-5);
        trial_end(&t);
    }
}

/* With a small step, order matters only to second order; a lost or repeated entry shows at first order. */
static void check_every_entry_steps_once(mf_matrix ratings, int32_t rank, mf_precision precision, float lr)
{
    trial t;
    mf_epoch_result result = {0};
    trial_prepare(&t, ratings, rank, precision);
    trial_begin(&t);
    for (int32_t group = 0; group < t.ratings.user_groups.count + t.ratings.item_groups.count; group++)
        assert_ok(target.backend->sgd->widen(t.trainer, group, &test_error));
    trial_epoch(&t, &(mf_epoch){(uint64_t)rank, lr, 0}, &result);
    trial_fetch(&t);
    assert_near(trial_distance(&t, false), 0, 0.02);
    assert_near(trial_distance(&t, true), 0, 0.02);
    assert_near(result.squared_error / t.reference_error, 1, 1e-3);
    trial_end(&t);
}

static void shared_rows_get_every_step(void **state)
{
    (void)state;
    check_every_entry_steps_once(sample_matrix(1, 301, 1, 1), 5, MF_FP32, 0x1p-16F);
    check_every_entry_steps_once(sample_matrix(301, 1, 1, 2), 40, MF_FP32, 0x1p-16F);
    for (size_t i = 0; i < MF_COUNT(RANKS); i++)
        check_every_entry_steps_once(sample_matrix(67, 45, 0.3, i), RANKS[i], i % 2 ? MF_FP32 : MF_MIXED,
                                     0x1p-16F);
}

/* Rows with more entries have other paces and ridges. */
static void shared_rows_match_under_the_logistic_loss(void **state)
{
    (void)state;
    trial t;
    trial_prepare(&t, sample_matrix(150, 12, 0.3, 1), 20, MF_FP32);
    t.job.loss = MF_LOSS_LOGISTIC;
    t.job.mean = 0;
    t.job.yes = t.ratings.values[0];
    t.job.first_lr = 0x1p-12F;
    trial_begin(&t);
    trial_epoch(&t, &(mf_epoch){1, 0x1p-14F, 0}, &(mf_epoch_result){0});
    trial_fetch(&t);
    assert_near(trial_distance(&t, false), 0, 0.01);
    assert_near(trial_distance(&t, true), 0, 0.01);
    trial_end(&t);
}

static void the_cpu_gives_the_same_bytes_on_any_number_of_threads(void **state)
{
    (void)state;
    if (target.is_gpu) skip();
    static const int threads[] = {1, 2, 7};
    for (int precision = MF_FP16; precision <= MF_FP32; precision++) {
        trial runs[MF_COUNT(threads)];
        for (size_t i = 0; i < MF_COUNT(threads); i++) {
            mf_gradient_sums sums[9];
            mf_epoch_result result = {.gradients = sums};
            omp_set_num_threads(threads[i]);
            trial_prepare(&runs[i], sample_matrix(600, 500, 0.3, 5), 20, (mf_precision)precision);
            trial_begin(&runs[i]);
            trial_epoch(&runs[i], &(mf_epoch){9, 0.03F, precision == MF_MIXED ? 0.1F : 0}, &result);
            trial_fetch(&runs[i]);
            assert_memory_equal(runs[i].model.users.factors, runs[0].model.users.factors,
                                sizeof(float[600][20]));
            assert_memory_equal(runs[i].model.items.factors, runs[0].model.items.factors,
                                sizeof(float[500][20]));
            assert_memory_equal(runs[i].model.items.bias, runs[0].model.items.bias, sizeof(float[500]));
        }
        for (size_t i = 0; i < MF_COUNT(threads); i++) trial_end(&runs[i]);
    }
}

static void validation_scores_are_those_of_the_model(void **state)
{
    (void)state;
    int32_t users[] = {0, 39, -1, 12, -1, 25}, items[] = {0, 29, 3, -1, -1, 11};
    for (int precision = MF_FP16; precision <= MF_FP32; precision++) {
        trial t;
        float got[MF_COUNT(users)], want[MF_COUNT(users)];
        trial_prepare(&t, sample_matrix(40, 30, 0.4, 3), 21, (mf_precision)precision);
        t.job.valid = (mf_pairs){MF_COUNT(users), users, items, NULL};
        t.model.mean = 0;
        trial_begin(&t);
        if (precision == MF_MIXED) assert_ok(target.backend->sgd->widen(t.trainer, 0, &test_error));
        trial_epoch(&t, &(mf_epoch){1, 0.02F, 0}, &(mf_epoch_result){0});
        assert_ok(target.backend->sgd->score(t.trainer, got, &test_error));
        trial_fetch(&t);
        assert_ok(target.backend->score(target.device, &t.model, &t.job.valid, want, &test_error));
        for (size_t j = 0; j < MF_COUNT(users); j++) assert_near(got[j], want[j], 1e-5);
        trial_end(&t);
    }
}

static void fetch_gives_what_was_kept_not_what_came_after(void **state)
{
    (void)state;
    trial t;
    mf_epoch_result result = {0};
    trial_prepare(&t, matched_pairs(50), 10, MF_FP32);
    trial_begin(&t);
    trial_epoch(&t, &(mf_epoch){1, 0.05F, 0}, &result);
    assert_ok(target.backend->sgd->keep(t.trainer, &test_error));
    assert_ok(target.backend->sgd->epoch(t.trainer, &(mf_epoch){2, 0.05F, 0}, &result, &test_error));
    assert_ok(target.backend->sgd->fetch(t.trainer, &test_error));
    assert_near(trial_distance(&t, false), 0, 1e-5);
    assert_near(trial_distance(&t, true), 0, 1e-5);
    trial_end(&t);
}

/* Only data of this size fills a GPU, and gets long runs and tiles of several users. */
static void large_data_gets_every_step(void **state)
{
    (void)state;
    if (!target.is_gpu) skip();
    check_every_entry_steps_once(sample_matrix(7001, 3001, 1, 4), 128, MF_FP32, 0x1p-19F);
    check_every_entry_steps_once(sample_matrix(9001, 5003, 0.5, 5), 100, MF_MIXED, 0x1p-19F);
}

static void streamed_data_gets_every_step(void **state)
{
    (void)state;
    if (!target.is_gpu) skip();
    mf_compute_limit_memory(&target, 16 << 20);
    check_every_entry_steps_once(sample_matrix(3001, 2003, 0.5, 6), 20, MF_FP32, 0x1p-19F);
    check_every_entry_steps_once(sample_matrix(1003, 4001, 0.6, 7), 130, MF_FP32, 0x1p-19F);
    mf_memory_use use = mf_compute_memory_use(&target);
    mf_compute_limit_memory(&target, SIZE_MAX);
    assert_true(use.resident <= 16 << 20 && use.streamed > 16 << 20);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(independent_steps_match_at_every_rank_and_precision),
        cmocka_unit_test(the_other_losses_match_too),
        cmocka_unit_test(shared_rows_get_every_step),
        cmocka_unit_test(shared_rows_match_under_the_logistic_loss),
        cmocka_unit_test(the_cpu_gives_the_same_bytes_on_any_number_of_threads),
        cmocka_unit_test(validation_scores_are_those_of_the_model),
        cmocka_unit_test(fetch_gives_what_was_kept_not_what_came_after),
        cmocka_unit_test(streamed_data_gets_every_step),
        cmocka_unit_test(large_data_gets_every_step),
    };
    conformance_start(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
