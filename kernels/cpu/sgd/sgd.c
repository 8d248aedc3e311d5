/* SGD on the CPU, as a wavefront. Threads take stripes in turn; each goes through the bands in one order and
 * enters a band once the stripe before has left it. No two threads ever share a row, and the result is that
 * of one thread doing the stripes one after another: the same bytes at any thread count. */
#include "kernels/cpu/sgd/sgd.h"

#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { ROW_ALIGNMENT = 16, SPINS_BEFORE_YIELD = 2000 };

struct mf_stripe_state {
    _Alignas(64) int32_t bands_done; /* a cache line each, since the next stripe's thread polls it */
    double squared_error;
};

static mf_status load_side(mf_sgd_trainer *t, mf_sgd_side *side, const mf_factor_side *from,
                           const mf_grid_axis *axis, mf_error *err)
{
    size_t rank = (size_t)t->job.model->rank, width = (size_t)t->width;
    side->factors = MF_NEW(&t->pool, float, from->ids.count *width);
    side->bias = MF_NEW(&t->pool, float, from->ids.count);
    side->bias_lambda = MF_NEW(&t->pool, float, from->ids.count);
    side->pace = MF_NEW(&t->pool, float, from->ids.count);
    side->groups = MF_NEW(&t->pool, int32_t, from->ids.count);
    MF_TRY(mf_pool_check(&t->pool, err));
    mf_narrow_row_function *narrow_row = MF_SIMD_PICK(mf_narrow_row, t->device->simd);
#pragma omp parallel for
    for (int32_t row = 0; row < from->ids.count; row++) {
        memcpy(side->factors + row * width, from->factors + axis->old_number[row] * rank,
               rank * sizeof(float));
        if (t->job.precision != MF_FP32) narrow_row(side->factors + row * width, t->width);
        side->bias[row] = from->bias[axis->old_number[row]];
        side->pace[row] = mf_sgd_row_pace((float)from->counts[axis->old_number[row]]);
        side->bias_lambda[row] = MF_BIAS_RIDGE / (float)mf_max(from->counts[axis->old_number[row]], 1);
    }
    return MF_OK;
}

static void keep_side(const mf_sgd_trainer *t, const mf_sgd_side *side, mf_factor_side *to,
                      const mf_grid_axis *axis)
{
    size_t rank = (size_t)t->job.model->rank, width = (size_t)t->width;
#pragma omp parallel for
    for (int32_t row = 0; row < to->ids.count; row++) {
        memcpy(to->factors + row * rank, side->factors + axis->new_number[row] * width, rank * sizeof(float));
        to->bias[row] = side->bias[axis->new_number[row]];
    }
}

static void number_groups(mf_sgd_side *side, const mf_groups *groups, int32_t first, const mf_grid_axis *axis)
{
    for (int32_t group = 0, row = 0; group < groups->count; group++)
        for (; row < groups->ends[group]; row++) side->groups[axis->new_number[row]] = first + group;
}

static mf_status load_groups(mf_sgd_trainer *t, mf_error *err)
{
    const mf_matrix *m = t->job.ratings;
    t->n_groups = 1;
    if (t->job.precision == MF_MIXED) {
        t->n_groups = m->user_groups.count + m->item_groups.count;
        number_groups(&t->users, &m->user_groups, 0, &t->grid.stripes);
        number_groups(&t->items, &m->item_groups, m->user_groups.count, &t->grid.bands);
        t->gradients = MF_NEW(&t->pool, double, (size_t)t->grid.bands.n_parts * t->n_groups * (t->width + 1));
    }
    t->is_wide = MF_NEW(&t->pool, bool, t->n_groups);
    return mf_pool_check(&t->pool, err);
}

static mf_status load_valid(mf_sgd_trainer *t, mf_error *err)
{
    const mf_pairs *from = &t->job.valid;
    t->valid = (mf_pairs){from->count, MF_NEW(&t->pool, int32_t, from->count),
                          MF_NEW(&t->pool, int32_t, from->count), NULL};
    MF_TRY(mf_pool_check(&t->pool, err));
    for (int64_t j = 0; j < from->count; j++) {
        t->valid.users[j] = from->users[j] < 0 ? -1 : t->grid.stripes.new_number[from->users[j]];
        t->valid.items[j] = from->items[j] < 0 ? -1 : t->grid.bands.new_number[from->items[j]];
    }
    return MF_OK;
}

static mf_status sgd_begin(mf_device *dev, mf_sgd_trainer **out, const mf_sgd_job *job, mf_error *err)
{
    mf_pool pool = {0};
    mf_sgd_trainer *t = *out = MF_NEW(&pool, mf_sgd_trainer, 1);
    MF_TRY(mf_pool_check(&pool, err));
    *t = (mf_sgd_trainer){.device = dev, .job = *job, .pool = pool};
    t->width = (int)mf_round_up(job->model->rank, ROW_ALIGNMENT);
    MF_TRY(mf_grid_build(&t->grid, &t->pool, job, t->width * sizeof(float), err));
    t->stripes = MF_NEW(&t->pool, struct mf_stripe_state, t->grid.stripes.n_parts);
    MF_TRY(load_side(t, &t->users, &job->model->users, &t->grid.stripes, err));
    MF_TRY(load_side(t, &t->items, &job->model->items, &t->grid.bands, err));
    MF_TRY(load_groups(t, err));
    return load_valid(t, err);
}

static void wait_beyond(const int32_t *bands_done, int32_t band)
{
    for (int spins = 0; __atomic_load_n(bands_done, __ATOMIC_ACQUIRE) <= band;
         spins += spins < SPINS_BEFORE_YIELD)
        if (spins == SPINS_BEFORE_YIELD) sched_yield();
}

/* Each epoch takes the stripes and the bands in a new order. */
static void run_stripe(mf_sgd_trainer *t, const mf_epoch *epoch, int32_t turn)
{
    mf_sgd_block_function *step_block = MF_SIMD_PICK(mf_sgd_block, t->device->simd);
    int32_t n_bands = t->grid.bands.n_parts;
    int32_t stripe = (int32_t)mf_random_shuffle(mf_random(epoch->key, 0), turn, t->grid.stripes.n_parts);
    double squared_error = 0;
    for (int32_t visit = 0; visit < n_bands; visit++) {
        int32_t band = (int32_t)mf_random_shuffle(mf_random(epoch->key, 1), visit, n_bands);
        if (turn > 0) wait_beyond(&t->stripes[turn - 1].bands_done, visit);
        squared_error += step_block(t, epoch, stripe, band);
        __atomic_store_n(&t->stripes[turn].bands_done, visit + 1, __ATOMIC_RELEASE);
    }
    t->stripes[turn].squared_error = squared_error;
}

static void collect_gradients(mf_sgd_trainer *t, mf_gradient_sums *out)
{
    size_t row = (size_t)t->width + 1, table = t->n_groups * row;
    for (int32_t group = 0; group < t->n_groups; group++) {
        double *sums = t->gradients + group * row;
        for (int32_t band = 1; band < t->grid.bands.n_parts; band++)
            for (size_t f = 0; f < row; f++) sums[f] += sums[band * table + f];
        out[group] = (mf_gradient_sums){.sum_of_squares = sums[t->width]};
        for (int f = 0; f < t->width; f++) out[group].squared_sum += sums[f] * sums[f];
    }
    memset(t->gradients, 0, t->grid.bands.n_parts * table * sizeof *t->gradients);
}

static mf_status sgd_epoch(mf_sgd_trainer *t, const mf_epoch *epoch, mf_epoch_result *result, mf_error *err)
{
    (void)err;
    int32_t n_stripes = t->grid.stripes.n_parts, next = 0;
    memset(t->stripes, 0, n_stripes * sizeof *t->stripes);
#pragma omp parallel num_threads(mf_clamp(t->grid.bands.n_parts / 2, 1, omp_get_max_threads()))
    for (int32_t turn; (turn = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED)) < n_stripes;)
        run_stripe(t, epoch, turn);
    result->squared_error = 0;
    for (int32_t turn = 0; turn < n_stripes; turn++) result->squared_error += t->stripes[turn].squared_error;
    if (epoch->sample_share > 0) collect_gradients(t, result->gradients);
    return MF_OK;
}

static mf_status sgd_widen(mf_sgd_trainer *t, int32_t group, mf_error *err)
{
    (void)err;
    t->is_wide[group] = true;
    return MF_OK;
}

static mf_status sgd_score(mf_sgd_trainer *t, float *scores, mf_error *err)
{
    mf_factor_model view = {.rank = t->width,
                            .users = {.factors = t->users.factors, .bias = t->users.bias},
                            .items = {.factors = t->items.factors, .bias = t->items.bias}};
    return mf_cpu_score(t->device, &view, &t->valid, scores, err);
}

static mf_status sgd_keep(mf_sgd_trainer *t, mf_error *err)
{
    (void)err;
    keep_side(t, &t->users, &t->job.model->users, &t->grid.stripes);
    keep_side(t, &t->items, &t->job.model->items, &t->grid.bands);
    return MF_OK;
}

/* What was kept is in the model already. */
static mf_status sgd_fetch(mf_sgd_trainer *t, mf_error *err)
{
    (void)t;
    (void)err;
    return MF_OK;
}

/* Where a row's values are. */
typedef struct {
    float *factors, *bias;
} row_place;

static row_place place_of(const mf_sgd_trainer *t, mf_side side, bool kept, int32_t row)
{
    const mf_factor_side *model = mf_side_of(t->job.model, side);
    if (kept) return (row_place){model->factors + (size_t)row * t->job.model->rank, model->bias + row};
    const mf_sgd_side *rows = side == MF_USER_SIDE ? &t->users : &t->items;
    size_t number = (size_t)(side == MF_USER_SIDE ? &t->grid.stripes : &t->grid.bands)->new_number[row];
    return (row_place){rows->factors + number * t->width, rows->bias + number};
}

static mf_status sgd_read_rows(mf_sgd_trainer *t, mf_side side, bool kept, float *factors, float *bias,
                               mf_error *err)
{
    (void)err;
    size_t rank = (size_t)t->job.model->rank;
#pragma omp parallel for
    for (int32_t row = 0; row < mf_side_of(t->job.model, side)->ids.count; row++) {
        row_place from = place_of(t, side, kept, row);
        memcpy(factors + row * rank, from.factors, rank * sizeof *factors);
        bias[row] = *from.bias;
    }
    return MF_OK;
}

static mf_status sgd_write_rows(mf_sgd_trainer *t, mf_side side, bool kept, const float *factors,
                                const float *bias, mf_error *err)
{
    (void)err;
    size_t rank = (size_t)t->job.model->rank;
#pragma omp parallel for
    for (int32_t row = 0; row < mf_side_of(t->job.model, side)->ids.count; row++) {
        row_place to = place_of(t, side, kept, row);
        memcpy(to.factors, factors + row * rank, rank * sizeof *factors);
        *to.bias = bias[row];
    }
    return MF_OK;
}

static void sgd_end(mf_sgd_trainer *t)
{
    if (!t) return;
    mf_pool pool = t->pool; /* the trainer itself is in it */
    mf_pool_free(&pool);
}

const mf_sgd_operations mf_cpu_sgd = {sgd_begin, sgd_epoch,     sgd_widen,      sgd_score, sgd_keep,
                                      sgd_fetch, sgd_read_rows, sgd_write_rows, sgd_end};
