/* The draws behind bayes's priors, against plain float64. */
#include "algorithms/bayes/draws.h"
#include "algorithms/bayes/feature_weights.h"
#include "algorithms/bayes/rated_sets.h"
#include "base/random.h"
#include "tests/support/check.h"
#include "tests/support/samples.h"

enum { USERS = 90, ITEMS = 20, RANK = 17, DIMENSIONS = RANK + 1, DRAWS = 400 };

static const double NOISE = 0.1;

static double five_normal_values(double variance, const void *squares)
{
    return -(*(const double *)squares / variance + 5 * log(variance)) / 2;
}

static void a_variance_is_drawn_from_its_posterior(void **state)
{
    (void)state;
    enum { STEPS = 20000 };
    double squares = 0.7, typical = 0.01, mass = 0, moment = 0, variance = 1, mean = 0;
    for (int i = 0; i < STEPS; i++) {
        double root = 10 * (i + 0.5) / STEPS;
        double density = exp(five_normal_values(root * root, &squares)) / (typical + root * root);
        mass += density;
        moment += density * log(root * root);
        variance = mf_draw_variance(i, variance, typical, five_normal_values, &squares);
        mean += log(variance) / STEPS;
    }
    assert_near(mean, moment / mass, 0.03);
}

/* Rows with an effect of the features in the even dimensions, and with noise in all. */
typedef struct {
    double features[USERS][ITEMS], rows[USERS][DIMENSIONS], effects[USERS][DIMENSIONS];
    double mean_fit[USERS][DIMENSIONS], mean_square[USERS][DIMENSIONS]; /* of F B, over the draws */
    float precision[DIMENSIONS];
    mf_residuals residuals;
    mf_matrix ratings;
    mf_factor_model model;
} problem;

static problem *start_problem(void)
{
    problem *p = calloc(1, sizeof *p);
    require(p, "out of memory");
    p->ratings = sample_matrix(USERS, ITEMS, 0.4, 1);
    p->model = sample_model(USERS, ITEMS, RANK, 1);
    assert_ok(mf_matrix_count(p->model.users.counts, p->model.items.counts, &p->ratings, &test_error));
    p->residuals = (mf_residuals){mf_block_new(&p->model.pool, USERS, DIMENSIONS), p->precision, 0};
    return p;
}

static void plant_rows(problem *p)
{
    for (int f = 0; f < DIMENSIONS; f++) {
        p->precision[f] = (float)(1 / (NOISE * NOISE));
        for (int row = 0; row < USERS; row++) {
            if (p->model.users.counts[row] == 0) continue;
            for (int c = 0; c < ITEMS && f % 2 == 0; c++)
                p->effects[row][f] += 5 * p->features[row][c] * mf_random_normal(f, c);
            p->rows[row][f] = p->effects[row][f] + NOISE * mf_random_normal(DIMENSIONS + f, row);
            p->residuals.rows.at[row * p->residuals.rows.stride + f] = (float)p->rows[row][f];
        }
    }
}

/* The residuals must be the rows less the features times these weights. */
static void note_draw(problem *p, mf_block weights)
{
    bool counts = ++p->residuals.key > DRAWS / 2;
    for (int row = 0; row < USERS; row++) {
        for (int f = 0; f < DIMENSIONS; f++) {
            double fit = 0;
            for (int c = 0; c < ITEMS; c++) fit += p->features[row][c] * weights.at[c * weights.stride + f];
            assert_near(p->residuals.rows.at[row * p->residuals.rows.stride + f], p->rows[row][f] - fit,
                        1e-3);
            p->mean_fit[row][f] += counts * 2 * fit / DRAWS;
            p->mean_square[row][f] += counts * 2 * fit * fit / DRAWS;
        }
    }
}

/* A strong effect has the posterior of least squares, whose fit varies by the noise in each of the features'
 * directions. One that is absent fades far below that. */
static void finish_problem(problem *p)
{
    double errors[2] = {0}, variances[2] = {0},
           expected = NOISE * NOISE * mf_side_warm_rows(&p->model.items) * DIMENSIONS / 2;
    for (int row = 0; row < USERS; row++) {
        for (int f = 0; f < DIMENSIONS; f++) {
            errors[f % 2] += pow(p->mean_fit[row][f] - p->effects[row][f], 2) / expected;
            variances[f % 2] += (p->mean_square[row][f] - pow(p->mean_fit[row][f], 2)) / expected;
        }
    }
    assert_near(errors[0], 1, 0.3);
    assert_near(variances[0], 1, 0.06);
    assert_near(errors[1], 0, 0.05);
    assert_near(variances[1], 0, 0.25);
    mf_matrix_free(&p->ratings);
    mf_factors_free(&p->model);
    free(p);
}

static void given_features_get_their_weights(void **state)
{
    (void)state;
    problem *p = start_problem();
    const mf_matrix *m = &p->ratings;
    for (int row = 0; row < USERS; row++)
        for (int64_t j = m->indptr[row]; j < m->indptr[row + 1]; j++)
            p->features[row][m->indices[j]] = m->values[j] = (m->values[j] - 2.5F) / 4;
    plant_rows(p);
    mf_features features = {.rows = mf_matrix_rows(m), ITEMS, {.count = 2}, (const int32_t[]){0, 7, ITEMS}};
    mf_feature_weights w = {0};
    assert_ok(mf_feature_weights_begin(&w, &features, &p->model.users, RANK, &test_error));
    for (int i = 0; i < DRAWS; i++) {
        mf_feature_weights_draw(&w, &p->residuals);
        note_draw(p, w.weights);
    }
    mf_pool_free(&w.pool);
    finish_problem(p);
}

/* With as many components as items, those are the left singular vectors of the centred sets. */
static void check_components(const problem *p)
{
    double sets[USERS][ITEMS] = {0}, products[ITEMS][ITEMS] = {0}, before = INFINITY;
    const mf_matrix *m = &p->ratings;
    for (int row = 0; row < USERS; row++)
        for (int64_t j = m->indptr[row]; j < m->indptr[row + 1]; j++)
            sets[row][m->indices[j]] = 1 / sqrt((double)p->model.users.counts[row]);
    for (int a = 0; a < ITEMS; a++)
        for (int row = 0; row < USERS; row++)
            for (int item = 0; item < ITEMS; item++)
                products[a][item] += p->features[row][a] * sets[row][item];
    for (int a = 0; a < ITEMS; a++) {
        for (int b = 0; b <= a; b++) {
            double dot = 0, sum = 0, covariance = 0;
            for (int row = 0; row < USERS; row++) dot += p->features[row][a] * p->features[row][b];
            for (int row = 0; row < USERS; row++) sum += p->features[row][a];
            for (int item = 0; item < ITEMS; item++) covariance += products[a][item] * products[b][item];
            assert_near(dot, a == b && a < mf_side_warm_rows(&p->model.items), 1e-3);
            assert_near(sum, 0, 1e-3);
            assert_true(a == b ? covariance <= before : fabs(covariance) < 1e-3);
            if (a == b) before = covariance;
        }
    }
}

static void the_rated_sets_get_their_components_and_weights(void **state)
{
    (void)state;
    problem *p = start_problem();
    mf_compute cpu = {0};
    const float ridge[USERS] = {0};
    mf_alternating a = {.job = {&p->ratings, .scale = 1, .model = &p->model, .ridge = {ridge, ridge}}};
    mf_rated_sets sets = {0};
    assert_ok(mf_compute_open(&cpu, MF_DEVICE_CPU, 0, 0, &test_error));
    assert_ok(mf_rated_sets_prepare(&a.job, &cpu, &test_error));
    assert_ok(cpu.backend->als->begin(cpu.device, &a.solver, &a.job, &test_error));
    assert_ok(mf_rated_sets_begin(&sets, &a, MF_USER_SIDE, &cpu, 1, &test_error));
    assert_int_equal(sets.components.columns, ITEMS);
    for (int row = 0; row < USERS; row++)
        for (int c = 0; c < ITEMS; c++)
            p->features[row][c] = sets.components.at[row * sets.components.stride + c];
    check_components(p);
    plant_rows(p);
    for (int i = 0; i < DRAWS; i++) {
        assert_ok(mf_rated_sets_draw(&sets, &p->residuals, &test_error));
        note_draw(p, sets.weights);
    }
    mf_rated_sets_end(&sets);
    cpu.backend->als->end(a.solver);
    mf_compute_close(&cpu);
    finish_problem(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_variance_is_drawn_from_its_posterior),
                                       cmocka_unit_test(given_features_get_their_weights),
                                       cmocka_unit_test(the_rated_sets_get_their_components_and_weights)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
