#include "tests/support/als_fixture.h"

#include "base/random.h"
#include "kernels/cpu/backend.h"
#include "tests/support/check.h"
#include "tests/support/samples.h"

bool target_is_gpu(void)
{
    return target.backend != &mf_cpu_backend;
}

mf_factor_side *als_side(als_fixture *f, int side)
{
    return mf_side_of(&f->model, side);
}

static void add_prior(als_fixture *f)
{
    int32_t n = f->model.rank + 1;
    float *precision = MF_NEW(&f->model.pool, float, n), *mean = MF_NEW(&f->model.pool, float, n);
    for (int32_t i = 0; i < n; i++) {
        precision[i] = (float)(1 + 8 * mf_random_uniform(1, i));
        mean[i] = (float)(0.3 * mf_random_normal(2, i));
    }
    f->half = (mf_als_half){.tau = 2.5F, .precision = precision, .mean = mean};
}

als_fixture *als_prepare(mf_matrix ratings, int32_t rank, als_kind kind, mf_precision precision)
{
    als_fixture *f = calloc(1, sizeof *f);
    require(f, "out of memory");
    f->ratings = ratings;
    f->model = sample_model(ratings.users.count, ratings.items.count, rank, rank);
    f->job = (mf_als_job){.ratings = &f->ratings,
                          .implicit = kind == IMPLICIT,
                          .biases = kind == WITH_BIASES || kind == WITH_PRIOR,
                          .mean = kind == IMPLICIT ? 0 : 3.1F,
                          .scale = 1.3F,
                          .model = &f->model,
                          .solves = {true, true},
                          .precision = precision};
    f->half.tau = 1;
    f->tolerance = precision == MF_FP32 ? 1e-4 : 5e-3;
    f->rows_checked = 40;
    assert_ok(mf_matrix_count(f->model.users.counts, f->model.items.counts, &ratings, &test_error));
    for (int side = 0; side < 2; side++) {
        const mf_factor_side *rows = als_side(f, side);
        f->job.ridge[side] = f->ridge[side] = MF_NEW(&f->model.pool, float, rows->ids.count);
        for (int32_t row = 0; row < rows->ids.count; row++)
            f->ridge[side][row] = 1 + 0.05F * (float)rows->counts[row];
        if (kind == IMPLICIT) memset(rows->bias, 0, rows->ids.count * sizeof *rows->bias);
    }
    if (kind == WITH_PRIOR) add_prior(f);
    for (int64_t j = 0; kind == IMPLICIT && j < ratings.n_entries; j++) ratings.values[j] -= 2;
    return f;
}

void als_start(als_fixture *f)
{
    assert_ok(target.backend->als->begin(target.device, &f->solver, &f->job, &test_error));
}

void als_finish(als_fixture *f)
{
    target.backend->als->end(f->solver);
    mf_factors_free(&f->model);
    mf_matrix_free(&f->ratings);
    free(f);
}

void als_solve(als_fixture *f, mf_side side, int32_t cg_steps)
{
    f->half.side = side;
    f->half.cg_steps = cg_steps;
    mf_als_half half = f->half;
    half.shifts = f->device_shifts;
    half.day_biases = f->device_day_biases;
    assert_ok(target.backend->als->solve(f->solver, &half, &test_error));
    assert_ok(target.backend->als->fetch(f->solver, false, &test_error));
}

double als_squared_error(als_fixture *f)
{
    double sum = 0, *by_user = MF_NEW(&f->model.pool, double, f->model.users.ids.count);
    assert_ok(target.backend->als->squared_error(f->solver, by_user, &test_error));
    for (int32_t user = 0; user < f->model.users.ids.count; user++) sum += by_user[user];
    return sum;
}

void als_run(als_fixture *f)
{
    als_start(f);
    for (int half = 0; half < 3; half++) {
        als_solve(f, (mf_side)(half % 2), 3);
        if (half) assert_ok(target.backend->als->keep(f->solver, 1 / (float)half, &test_error));
    }
    assert_ok(target.backend->als->fetch(f->solver, true, &test_error));
}

void als_assert_same_rows(als_fixture *a, als_fixture *b)
{
    for (int side = 0; side < 2; side++) {
        const mf_factor_side *one = als_side(a, side), *other = als_side(b, side);
        size_t bytes = one->ids.count * sizeof(float);
        assert_true(memcmp(one->factors, other->factors, bytes * a->model.rank) == 0);
        assert_true(memcmp(one->bias, other->bias, bytes) == 0);
    }
}

double als_row_error(als_fixture *f, const mf_factor_side *before, const double *gram, int32_t row)
{
    const mf_factor_side *after = als_side(f, f->half.side);
    row_system s = reference_system(&f->job, &f->half, before, als_side(f, !f->half.side), gram, row);
    if (s.n_entries && f->half.cg_steps)
        (f->job.in_blocks ? reference_cg_in_blocks : reference_cg)(&s, f->half.cg_steps);
    if (s.n_entries && !f->half.cg_steps) reference_cholesky(&s);
    double error = 0, size = 1;
    for (int i = 0; i < s.n; i++) {
        double got = unknown_of(after, f->model.rank, row, i), weight = s.a[(size_t)i * s.n + i];
        error += s.n_entries ? weight * (got - s.x[i]) * (got - s.x[i]) : got != 0 ? INFINITY : 0;
        size += weight * s.x[i] * s.x[i];
    }
    mf_pool_free(&s.pool);
    return !f->job.biases && after->bias[row] != before->bias[row] ? INFINITY : sqrt(error / size);
}

void als_check(als_fixture *f, mf_side side, int32_t cg_steps)
{
    mf_pool pool = {0};
    mf_factor_side before = *als_side(f, side);
    int32_t n_rows = before.ids.count, rank = f->model.rank,
            gap = (int32_t)mf_ceil_div(n_rows, f->rows_checked);
    before.factors = mf_pool_copy(&pool, before.factors, (size_t)n_rows * rank, sizeof(float));
    before.bias = mf_pool_copy(&pool, before.bias, n_rows, sizeof(float));
    double *errors = MF_NEW(&pool, double, n_rows),
           *gram = reference_gram(&pool, &f->job, als_side(f, !side));
    assert_ok(mf_pool_check(&pool, &test_error));
    als_solve(f, side, cg_steps);
#pragma omp parallel for schedule(dynamic)
    for (int32_t row = rank % gap; row < n_rows; row += gap)
        errors[row] = als_row_error(f, &before, gram, row);
    for (int32_t row = 0; row < n_rows; row++)
        require(errors[row] <= f->tolerance,
                "rank %d, %s, precision %d, %d steps: row %d of side %d is off by %.3g", rank,
                f->job.implicit ? "implicit" : "explicit", f->job.precision, cg_steps, row, side,
                errors[row]);
    mf_pool_free(&pool);
}
