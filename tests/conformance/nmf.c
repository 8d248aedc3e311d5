/* Every NMF operation against plain float64 loops over a full table of cells. */
#include <omp.h>

#include "base/random.h"
#include "tests/support/check.h"
#include "tests/support/conformance.h"

typedef enum { DENSE, SPARSE, MASKED } storage;

typedef struct {
    int32_t users, items, rank;
    storage storage;
    mf_precision precision;
    double beta, l1, l2;
    double spread; /* rows and columns are scaled by up to this factor, either way */
} trial_plan;

typedef struct {
    mf_nmf_job job;
    double *cells;      /* [users * items]; NAN where unknown */
    double *factors[2]; /* the reference's */
    double tolerance;
    const mf_nmf_operations *nmf;
    mf_nmf_solver *solver;
    mf_pool pool;
} trial;

static double cell(const trial *t, mf_side side, int64_t row, int64_t other)
{
    int64_t items = t->job.rows[MF_ITEM_SIDE];
    return t->cells[side == MF_USER_SIDE ? row * items + other : other * items + row];
}

static void put(void *values, int64_t at, double value, mf_precision precision)
{
    if (precision == MF_FP64)
        ((double *)values)[at] = value;
    else
        ((float *)values)[at] = (float)value;
}

static mf_nmf_rows compress(trial *t, mf_side side)
{
    int64_t n = 0, most = (int64_t)t->job.rows[0] * t->job.rows[1];
    int64_t *indptr = MF_NEW(&t->pool, int64_t, t->job.rows[side] + 1);
    int32_t *indices = MF_NEW(&t->pool, int32_t, most);
    void *values = MF_NEW(&t->pool, double, most);
    for (int32_t row = 0; row < t->job.rows[side]; indptr[++row] = n) {
        for (int32_t other = 0; other < t->job.rows[!side]; other++) {
            double a = cell(t, side, row, other);
            if (t->job.skips_absent ? isnan(a) : a == 0) continue;
            indices[n] = other;
            put(values, n++, a, t->job.precision);
        }
    }
    return (mf_nmf_rows){indptr, indices, values};
}

static double row_scale(const trial_plan *plan, mf_side side, int64_t row)
{
    return plan->spread ? pow(plan->spread, 2 * mf_random_uniform(side, row) - 1) : 1;
}

/* Where zeros or gaps are allowed, user 1 and item 2 have nothing else. */
static void fill_cells(trial *t, const trial_plan *plan)
{
    void *dense = MF_NEW(&t->pool, double, plan->users * plan->items);
    for (int32_t at = 0; at < plan->users * plan->items; at++) {
        int32_t user = at / plan->items, item = at % plan->items;
        bool absent = user == 1 || item == 2 || mf_random_uniform(2, at) < 0.3;
        t->cells[at] = (float)((0.1 + 5 * mf_random_uniform(3, at)) * row_scale(plan, MF_USER_SIDE, user) *
                               row_scale(plan, MF_ITEM_SIDE, item));
        if (absent && plan->storage == MASKED) t->cells[at] = NAN;
        if (absent && plan->storage != MASKED && plan->beta > 0) t->cells[at] = 0;
        put(dense, at, t->cells[at], plan->precision);
    }
    if (plan->storage == DENSE) t->job.dense = dense;
    for (int side = 0; plan->storage != DENSE && side < 2; side++) t->job.sparse[side] = compress(t, side);
}

static void start(trial *t, trial_plan plan)
{
    *t = (trial){.job = {{plan.users, plan.items},
                         plan.rank,
                         plan.precision,
                         .skips_absent = plan.storage == MASKED,
                         .solves_items = true,
                         .beta = plan.beta,
                         .l1 = plan.l1,
                         .l2 = plan.l2,
                         .floor = 1e-12}};
    t->tolerance = plan.precision == MF_FP64 ? 1e-11 : plan.precision == MF_FP32 ? 2e-4 : 4e-3;
    t->cells = MF_NEW(&t->pool, double, plan.users *plan.items);
    fill_cells(t, &plan);
    t->nmf = target.backend->nmf(target.device, plan.precision);
    assert_ok(t->nmf->begin(target.device, &t->solver, &t->job, &test_error));
    for (int side = 0; side < 2; side++) {
        t->factors[side] = MF_NEW(&t->pool, double, t->job.rows[side] * plan.rank);
        for (int64_t i = 0; i < t->job.rows[side] * plan.rank; i++)
            t->factors[side][i] =
                (float)(0.01 + pow(mf_random_uniform(4 + side, i), 3) * 6 / sqrt(plan.rank)) *
                (float)row_scale(&plan, side, i / plan.rank);
        assert_ok(t->nmf->load(t->solver, side, t->factors[side], &test_error));
    }
}

static void finish(trial *t)
{
    t->nmf->end(t->solver);
    mf_pool_free(&t->pool);
}

static double dot(const double *a, const double *b, int n)
{
    double sum = 0;
    for (int f = 0; f < n; f++) sum += a[f] * b[f];
    return sum;
}

static double divergence(double a, double v, double beta)
{
    if (beta == 0) return a / v - log(a / v) - 1;
    if (beta == 1) return a == 0 ? v : a * log(a / v) - a + v;
    return (pow(a, beta) + (beta - 1) * pow(v, beta) - (a == 0 ? 0 : beta * a * pow(v, beta - 1))) /
           (beta * (beta - 1));
}

static mf_nmf_loss row_loss(const trial *t, mf_side side, int64_t row, const double *x)
{
    mf_nmf_loss loss = {0, 0};
    int rank = t->job.rank;
    for (int64_t j = 0; j < t->job.rows[!side]; j++)
        if (!isnan(cell(t, side, row, j)))
            loss.divergence +=
                divergence(cell(t, side, row, j), dot(x, t->factors[!side] + j * rank, rank), t->job.beta);
    for (int f = 0; f < rank; f++) loss.penalty += t->job.l1 * x[f] + t->job.l2 / 2 * x[f] * x[f];
    return loss;
}

static double row_objective(const trial *t, mf_side side, int64_t row, const double *x)
{
    mf_nmf_loss loss = row_loss(t, side, row, x);
    return loss.divergence + loss.penalty;
}

static void reference_mu(const trial *t, mf_side side, int64_t row, double *x)
{
    double n[MF_MAX_RANK] = {0}, d[MF_MAX_RANK] = {0}, beta = t->job.beta;
    int rank = t->job.rank;
    for (int64_t j = 0; j < t->job.rows[!side]; j++) {
        const double *y = t->factors[!side] + j * rank;
        double a = cell(t, side, row, j), v = fmax(dot(x, y, rank), beta < 2 ? t->job.floor : 0),
               power = pow(v, beta - 2);
        for (int f = 0; !isnan(a) && f < rank; f++) n[f] += a * power * y[f], d[f] += v * power * y[f];
    }
    double gamma = beta < 1 ? 1 / (2 - beta) : beta > 2 ? 1 / (beta - 1) : 1;
    for (int f = 0; f < rank; f++)
        x[f] *= n[f] == 0 ? 0 : pow(n[f] / (d[f] + t->job.l1 + t->job.l2 * x[f]), gamma);
}

static void reference_sweeps(const trial *t, mf_side side, int64_t row, double *x)
{
    int rank = t->job.rank, n = t->job.rows[!side];
    const double *y = t->factors[!side];
    double *errors = test_calloc(n, sizeof *errors);
    for (int j = 0; j < n; j++) errors[j] = dot(x, y + j * rank, rank) - cell(t, side, row, j);
    for (int step = 0; step < MF_HALS_SWEEPS * rank; step++) {
        int f = step % rank;
        double old = x[f], slope = t->job.l1 + t->job.l2 * old, curvature = t->job.l2;
        for (int j = 0; j < n; j++)
            if (!isnan(errors[j]))
                slope += errors[j] * y[j * rank + f], curvature += y[j * rank + f] * y[j * rank + f];
        if (curvature > 0) x[f] = fmax(0, old - slope / curvature);
        for (int j = 0; j < n; j++) errors[j] += (x[f] - old) * y[j * rank + f];
    }
    test_free(errors);
}

/* Rounding may decide a near tie either way, so there the reference follows `got`. */
static void reference_hals(const trial *t, const mf_nmf_half *half, int64_t row, double *x, const double *got)
{
    double far[MF_MAX_RANK], before = row_objective(t, half->side, row, x), far_gap = 0, near_gap = 0;
    memcpy(far, x, t->job.rank * sizeof *x);
    reference_sweeps(t, half->side, row, x);
    if (t->job.skips_absent) return;
    for (int f = 0; f < t->job.rank; f++) {
        far[f] = fmax(0, x[f] + half->momentum * (x[f] - far[f]));
        far_gap += fabs(far[f] - got[f]), near_gap += fabs(x[f] - got[f]);
    }
    double change = row_objective(t, half->side, row, far) - before;
    if (fabs(change) < t->tolerance * before ? far_gap < near_gap : change <= 0)
        memcpy(x, far, t->job.rank * sizeof *x);
}

/* The factors, with a guard behind them. */
static double *fetch(trial *t, mf_side side)
{
    int64_t count = (int64_t)t->job.rows[side] * t->job.rank;
    double *got = MF_NEW(&t->pool, double, count + 1);
    for (int64_t i = 0; i <= count; i++) got[i] = NAN;
    assert_ok(t->nmf->fetch(t->solver, side, got, &test_error));
    assert_true(isnan(got[count]));
    return got;
}

static void assert_close(const trial *t, const double *got, const double *want, int n, double size)
{
    for (int f = 0; f < n; f++)
        require(fabs(got[f] - want[f]) <= t->tolerance * size,
                "%d x %d, rank %d, beta %g, precision %d, %s: %.9g is not %.9g", t->job.rows[0],
                t->job.rows[1], t->job.rank, t->job.beta, t->job.precision,
                t->job.dense          ? "dense"
                : t->job.skips_absent ? "masked"
                                      : "sparse",
                got[f], want[f]);
}

/* Afterwards the reference goes on from the solver's factors, so that errors do not add up. */
static void check_update(trial *t, mf_nmf_half half)
{
    assert_ok(t->nmf->update(t->solver, &half, &test_error));
    double *got = fetch(t, half.side);
    int rank = t->job.rank;
    for (int64_t row = 0; row < t->job.rows[half.side]; row++) {
        double *x = t->factors[half.side] + row * rank, size = half.hals ? sqrt(dot(x, x, rank)) : 0;
        if (half.hals)
            reference_hals(t, &half, row, x, got + row * rank);
        else
            reference_mu(t, half.side, row, x);
        assert_close(t, got + row * rank, x, rank, size + sqrt(dot(x, x, rank)));
        for (int f = 0; f < rank; f++) assert_true(got[row * rank + f] >= 0);
    }
    t->factors[half.side] = got;
}

static double check_loss(trial *t)
{
    mf_nmf_loss got, want = {0, 0};
    assert_ok(t->nmf->loss(t->solver, &got, &test_error));
    for (int side = 0; side < 2; side++) {
        for (int64_t row = 0; row < t->job.rows[side]; row++) {
            mf_nmf_loss loss = row_loss(t, side, row, t->factors[side] + row * t->job.rank);
            want.divergence += loss.divergence / 2;
            want.penalty += loss.penalty;
        }
    }
    assert_close(t, &got.divergence, &want.divergence, 1, want.divergence + 1);
    assert_close(t, &got.penalty, &want.penalty, 1, want.penalty);
    return want.divergence + want.penalty;
}

/* The users go twice, the second time on the products of the first, with a loss in between. */
static void check_epoch(trial_plan plan, bool hals)
{
    trial t;
    start(&t, plan);
    double before = check_loss(&t);
    check_update(&t, (mf_nmf_half){MF_ITEM_SIDE, hals, 0.5});
    check_update(&t, (mf_nmf_half){MF_USER_SIDE, hals, 0.5});
    assert_true(check_loss(&t) <= before);
    check_update(&t, (mf_nmf_half){MF_USER_SIDE, hals, 0});
    finish(&t);
}

static void check_multiply(trial_plan plan)
{
    trial t;
    start(&t, plan);
    int rank = plan.rank;
    double *mix = MF_NEW(&t.pool, double, rank *rank), *gram = MF_NEW(&t.pool, double, rank *rank);
    for (int i = 0; i < rank * rank; i++) mix[i] = (float)mf_random_normal(7, i) / 16;
    for (int side = 0; side < 2; side++) {
        assert_ok(t.nmf->multiply(t.solver, side, mix, gram, &test_error));
        double *got = t.factors[side] = fetch(&t, side), *want_gram = MF_NEW(&t.pool, double, rank *rank);
        for (int64_t row = 0; row < t.job.rows[side]; row++) {
            double n[MF_MAX_RANK] = {0}, x[MF_MAX_RANK] = {0}, size = 0;
            for (int64_t j = 0; j < t.job.rows[!side]; j++)
                for (int f = 0; cell(&t, side, row, j) > 0 && f < rank; f++)
                    n[f] += cell(&t, side, row, j) * t.factors[!side][j * rank + f];
            for (int i = 0; i < rank * rank; i++) {
                x[i % rank] += n[i / rank] * mix[i];
                size += fabs(n[i / rank] * mix[i]) / rank;
                want_gram[i] += got[row * rank + i / rank] * got[row * rank + i % rank];
            }
            assert_close(&t, got + row * rank, x, rank, size);
        }
        assert_close(&t, gram, want_gram, rank * rank, sqrt(dot(want_gram, want_gram, rank * rank)));
    }
    finish(&t);
}

static void mu_matches_for_every_beta_and_storage(void **state)
{
    (void)state;
    static const double betas[] = {-0.5, 0, 0.5, 1, 1.3, 2, 3};
    for (size_t b = 0; b < MF_COUNT(betas); b++)
        for (storage s = DENSE; s <= MASKED; s++)
            for (mf_precision p = MF_FP32; p <= MF_FP64 && (betas[b] > 0 || s != SPARSE); p++)
                check_epoch(
                    (trial_plan){53, 41, 7, s, p, betas[b], 0.3 * (b % 2), .l2 = 0.2 * (betas[b] == 2)},
                    false);
}

static void hals_matches_for_every_storage(void **state)
{
    (void)state;
    for (storage s = DENSE; s <= MASKED; s++)
        for (mf_precision p = MF_FP32; p <= MF_FP64; p++)
            for (int penalised = 0; penalised < 2; penalised++)
                check_epoch((trial_plan){67, 53, 6, s, p, 2, 0.7 * penalised, .l2 = 1.5 * penalised}, true);
}

/* Either side longer than a tile, a segment and a piece; one cell; ranks on each side of every width. */
static const int32_t SHAPES[][3] = {{1, 1, 1},    {5, 2190, 3}, {2190, 7, 9}, {131, 70, 20}, {40, 35, 33},
                                    {30, 67, 64}, {19, 23, 65}, {9, 11, 128}, {7, 9, 130},   {5, 4, 1024}};

static void awkward_shapes_match(void **state)
{
    (void)state;
    for (size_t i = 0; i < MF_COUNT(SHAPES); i++) {
        for (storage s = DENSE; s <= MASKED; s++) {
            trial_plan plan = {
                SHAPES[i][0], SHAPES[i][1], SHAPES[i][2], s, (i + s) % 2 ? MF_FP32 : MF_FP64, 2, .l2 = 1};
            check_epoch(plan, true);
            check_epoch(plan, false);
            if (s != MASKED) check_multiply(plan);
            plan.beta = i % 2 ? 1 : 0.5;
            plan.l2 = 0;
            check_epoch(plan, false);
        }
    }
}

static void fp16_matches_at_every_shape(void **state)
{
    (void)state;
    for (size_t i = 0; i < MF_COUNT(SHAPES) && SHAPES[i][2] <= 128; i++) {
        trial_plan plan = {SHAPES[i][0], SHAPES[i][1], SHAPES[i][2], DENSE, MF_FP16, 2, .l2 = 1};
        check_epoch(plan, true);
        check_epoch(plan, false);
        check_multiply(plan);
        plan.beta = 1;
        plan.l2 = 0;
        check_epoch(plan, false);
    }
    for (int hals = 0; hals < 2; hals++) {
        check_epoch((trial_plan){2190, 7, 33, SPARSE, MF_FP16, 2, .l2 = 1}, hals);
        check_epoch((trial_plan){19, 23, 130, SPARSE, MF_FP16, 2, .l2 = 1}, hals);
    }
}

/* A GPU has kernels of their own for these, up to rank 64. */
static void known_cells_and_kl_in_fp64_match_at_every_shape(void **state)
{
    (void)state;
    for (size_t i = 0; SHAPES[i][2] <= 65; i++) {
        check_epoch((trial_plan){SHAPES[i][0], SHAPES[i][1], SHAPES[i][2], MASKED, MF_FP32, 2, 0.1, .l2 = 1},
                    true);
        check_epoch((trial_plan){SHAPES[i][0], SHAPES[i][1], SHAPES[i][2], DENSE, MF_FP64, .beta = 1}, false);
    }
    check_epoch((trial_plan){5, 13001, 34, MASKED, MF_FP32, 2, .l2 = 1}, true);
}

static double *columns_of(trial *t, const double *all, mf_side side, const mf_nmf_restarts *r,
                          int32_t restart)
{
    double *own = MF_NEW(&t->pool, double, t->job.rows[side] * r->rank);
    for (int32_t i = 0; i < t->job.rows[side] * r->rank; i++)
        own[i] = all[i / r->rank * t->job.rank + restart * r->rank + i % r->rank];
    return own;
}

/* A restart is a trial of its own, in which the users that it leaves out stay zero. */
static void check_restart(trial *t, const mf_nmf_half *half, const mf_nmf_restarts *r, int32_t restart,
                          const double *got_all, double objective)
{
    trial own = *t;
    double *got = columns_of(t, got_all, half->side, r, restart), want = 0, size = 0,
           zeros[MF_MAX_RANK] = {0};
    own.job.rank = r->rank;
    for (int side = 0; side < 2; side++)
        own.factors[side] = columns_of(t, t->factors[side], side, r, restart);
    for (int64_t row = 0; row < t->job.rows[half->side]; row++) {
        double *x = own.factors[half->side] + row * r->rank, before = sqrt(dot(x, x, r->rank));
        reference_hals(&own, half, row, x, got + row * r->rank);
        if (half->side == MF_USER_SIDE && mf_nmf_is_held(r, restart, row)) x = zeros, before = 0;
        assert_close(&own, got + row * r->rank, x, r->rank, before + sqrt(dot(x, x, r->rank)));
        size += row_objective(&own, half->side, row, zeros);
        want += row_objective(&own, half->side, row, got + row * r->rank);
    }
    for (int64_t row = 0; row < t->job.rows[!half->side]; row++)
        want += row_loss(&own, !half->side, row, own.factors[!half->side] + row * r->rank).penalty;
    assert_near(objective, want - size, t->tolerance * size / 10);
}

static void restarts_side_by_side_match_each_alone(void **state)
{
    (void)state;
    static const int32_t shapes[][2] = {{1, 3}, {5, 20}, {9, 14}, {17, 7}, {32, 4}};
    if (!target.backend->nmf(target.device, MF_FP16)->update_restarts) skip();
    for (size_t i = 0; i < MF_COUNT(shapes); i++) {
        mf_nmf_restarts r = {shapes[i][0], shapes[i][1], 7, 10, 100};
        double objectives[MF_NMF_MOST_FP16_RANK];
        trial t;
        start(&t,
              (trial_plan){131, 70, MF_NMF_MOST_FP16_RANK, i % 2 ? DENSE : SPARSE, MF_FP16, 2, 0.3, .l2 = 1});
        for (int side = 0; side < 2; side++) {
            mf_nmf_half half = {side, true, 0.5};
            assert_ok(t.nmf->update_restarts(t.solver, &half, &r, objectives, &test_error));
            double *got = fetch(&t, side);
            for (int32_t restart = 0; restart < r.count; restart++)
                check_restart(&t, &half, &r, restart, got, objectives[restart]);
            t.factors[side] = got;
        }
        finish(&t);
    }
}

static void fp16_takes_rows_and_columns_of_any_scale(void **state)
{
    (void)state;
    for (int beta = 1; beta <= 2; beta++)
        check_epoch((trial_plan){150, 140, 10, DENSE, MF_FP16, beta, .spread = 1e4}, false);
}

static void bytes_do_not_depend_on_the_run_or_the_threads(void **state)
{
    (void)state;
    for (int variant = 0; variant < 9; variant++) {
        trial t[2];
        double *got[2];
        for (int run = 0; run < 2; run++) {
            omp_set_num_threads(1 + 4 * run);
            start(&t[run], (trial_plan){600, 50, 11, variant % 3, MF_FP32, .beta = variant < 6 ? 2 : 0.5});
            for (int side = 1; side >= 0; side--)
                assert_ok(
                    t[run].nmf->update(t[run].solver, &(mf_nmf_half){side, variant < 3, 0.5}, &test_error));
            got[run] = fetch(&t[run], MF_USER_SIDE);
        }
        assert_memory_equal(got[0], got[1], sizeof(double) * 600 * 11);
        finish(&t[0]);
        finish(&t[1]);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mu_matches_for_every_beta_and_storage),
        cmocka_unit_test(hals_matches_for_every_storage),
        cmocka_unit_test(awkward_shapes_match),
        cmocka_unit_test(fp16_matches_at_every_shape),
        cmocka_unit_test(known_cells_and_kl_in_fp64_match_at_every_shape),
        cmocka_unit_test(restarts_side_by_side_match_each_alone),
        cmocka_unit_test(fp16_takes_rows_and_columns_of_any_scale),
        cmocka_unit_test(bytes_do_not_depend_on_the_run_or_the_threads),
    };
    conformance_start(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
