/* The row solver on the CPU, in fp32 at either precision. One thread solves a whole row, and sums over rows
 * run in fixed blocks, so the threads do not change the result. */
#include "kernels/cpu/als/solver.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/layout.h"
#include "base/numbers.h"
#include "kernels/cpu/score.h"

enum { BLOCKS = MF_ALS_BLOCKS, GRAM_FLOATS = 1 << 24, SLICES_PER_THREAD = 32 };

static bool is_empty(const mf_als_solver *s, int side, int32_t row)
{
    return s->entries[side].indptr[row + 1] == s->entries[side].indptr[row];
}

static int32_t block_start(int32_t n_rows, int block, int n_blocks)
{
    return (int32_t)((int64_t)n_rows * block / n_blocks);
}

static void copy_rows(mf_als_rows to, size_t to_stride, mf_als_rows from, size_t from_stride, int32_t n,
                      int rank)
{
#pragma omp parallel for
    for (int32_t row = 0; row < n; row++) {
        memcpy(to.factors + row * to_stride, from.factors + row * from_stride, rank * sizeof(float));
        to.bias[row] = from.bias[row];
    }
}

static mf_als_rows new_rows(mf_als_solver *s, int side)
{
    return (mf_als_rows){MF_NEW(&s->pool, float, (size_t)s->n_rows[side] * s->stride),
                         MF_NEW(&s->pool, float, s->n_rows[side])};
}

/* The kernels index by row, so the share's indptr is set into one for the whole side. */
static mf_status load_share(mf_als_solver *s, int side, mf_error *err)
{
    const mf_als_share *share = &s->job.shares[side];
    size_t n = (size_t)(share->end - share->first);
    int64_t *indptr = MF_NEW(&s->pool, int64_t, (size_t)share->end + 1);
    MF_TRY(mf_pool_check(&s->pool, err));
    memcpy(indptr + share->first, share->indptr, (n + 1) * sizeof *indptr);
    s->first[side] = share->first;
    s->end[side] = share->end;
    s->days[side] = share->days;
    s->entries[side] = (mf_matrix){.n_entries = share->indptr[n],
                                   .indptr = indptr,
                                   .indices = (int32_t *)share->indices,
                                   .values = (float *)share->values};
    return MF_OK;
}

/* A change of layout only moves the values, so the days can go as such. */
static mf_status turn_days(mf_als_solver *s, mf_error *err)
{
    mf_matrix days = s->entries[MF_ITEM_SIDE];
    days.values = (float *)s->job.days;
    days.exact = NULL;
    mf_status status = mf_matrix_to_layout(&days, MF_CSC, err);
    if (status == MF_OK) mf_pool_release(&days.pool, days.indices);
    s->days[MF_ITEM_SIDE] = (const int32_t *)days.values;
    mf_pool_absorb(&s->pool, &days.pool);
    return status;
}

static mf_status load_entries(mf_als_solver *s, int side, mf_error *err)
{
    if (side == MF_ITEM_SIDE && !mf_als_reads_columns(&s->job)) return MF_OK;
    if (s->job.shares) return load_share(s, side, err);
    s->end[side] = s->n_rows[side];
    s->entries[side] = mf_matrix_view(s->job.ratings);
    s->entries[side].times = NULL;
    s->days[side] = s->job.days;
    if (side == MF_USER_SIDE) return MF_OK;
    if (s->job.days) MF_TRY(turn_days(s, err));
    return mf_matrix_to_layout(&s->entries[side], MF_CSC, err);
}

static mf_status load_side(mf_als_solver *s, int side, mf_error *err)
{
    const mf_factor_side *start = mf_side_of(s->job.model, side);
    s->n_rows[side] = start->ids.count;
    s->present[side] = new_rows(s, side);
    s->kept[side] = s->job.solves[side] ? new_rows(s, side) : s->present[side];
    MF_TRY(mf_pool_check(&s->pool, err));
    copy_rows(s->present[side], s->stride, (mf_als_rows){start->factors, start->bias}, s->rank,
              s->n_rows[side], s->rank);
    return load_entries(s, side, err);
}

static mf_status begin(mf_device *dev, mf_als_solver **out, const mf_als_job *job, mf_error *err)
{
    mf_als_solver *s = *out = calloc(1, sizeof *s);
    if (!s) return mf_fail(err, MF_ENOMEM, "out of memory; free some and try again");
    s->job = *job;
    s->job.biases &= !job->implicit;
    s->simd = dev->simd;
    s->rank = job->model->rank;
    s->stride = (int)mf_round_up(s->rank, MF_ALS_PADDING);
    s->width = (int)mf_round_up(s->rank + s->job.biases, MF_ALS_PADDING);
    s->n_grams = job->implicit ? (int)mf_min(BLOCKS, GRAM_FLOATS / (s->stride * s->stride)) : 0;
    s->grams = MF_NEW(&s->pool, float, (size_t)s->n_grams * s->stride * s->stride);
    s->gram_diagonal = MF_NEW(&s->pool, float, s->width);
    s->scratch = MF_NEW(&s->pool, float, mf_als_scratch_size(s->width) * omp_get_max_threads());
    s->block_sums = MF_NEW(&s->pool, double, (size_t)BLOCKS * 2 * (s->rank + 1));
    MF_TRY(load_side(s, MF_USER_SIDE, err));
    return load_side(s, MF_ITEM_SIDE, err);
}

static void sum_gram(mf_als_solver *s, int side)
{
    size_t stride = (size_t)s->stride, size = stride * stride;
    int32_t n = s->n_rows[side];
    int n_blocks = (int)mf_clamp(n / (4 * MF_ALS_CHUNK), 1, s->n_grams);
#pragma omp parallel for schedule(dynamic)
    for (int b = 0; b < n_blocks; b++) {
        int32_t first = block_start(n, b, n_blocks);
        MF_SIMD_PICK(mf_als_gram, s->simd)
        (s->grams + b * size, s->present[side].factors + first * stride,
         block_start(n, b + 1, n_blocks) - first, s->stride);
    }
#pragma omp parallel for schedule(dynamic, 16)
    for (size_t i = 0; i < stride; i++) {
        for (size_t j = i; j < stride; j++) {
            double sum = 0;
            for (int b = 0; b < n_blocks; b++) sum += s->grams[b * size + i * stride + j];
            s->grams[i * stride + j] = s->grams[j * stride + i] = (float)sum;
        }
        s->gram_diagonal[i] = s->grams[i * stride + i];
    }
}

static mf_als_problem problem_of(const mf_als_solver *s, int side, const mf_als_half *half)
{
    return (mf_als_problem){&s->job,           half,    &s->entries[side], s->days[side], s->present[side],
                            s->present[!side], s->rank, s->stride,         s->width,      s->grams,
                            s->gram_diagonal};
}

static void clear_empty_rows(mf_als_solver *s, int side, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        if (!is_empty(s, side, row)) continue;
        memset(s->present[side].factors + (size_t)row * s->stride, 0, s->rank * sizeof(float));
        if (s->job.biases) s->present[side].bias[row] = 0;
    }
}

/* The first row of a slice, where slices cost about the same: a row costs as much as `rank` entries. */
static int32_t slice_start(const mf_als_solver *s, int side, int slice, int n_slices)
{
    const int64_t *indptr = s->entries[side].indptr;
    int64_t low = s->first[side], high = s->end[side], before = indptr[low] + low * s->rank;
    int64_t wanted = before + (indptr[high] + high * s->rank - before) * slice / n_slices;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (indptr[middle] + middle * s->rank < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return (int32_t)low;
}

static mf_status solve(mf_als_solver *s, const mf_als_half *half, mf_error *err)
{
    (void)err;
    int side = half->side, n_slices = SLICES_PER_THREAD * omp_get_max_threads();
    if (s->job.implicit) sum_gram(s, !side);
    mf_als_problem problem = problem_of(s, side, half);
    mf_als_solve_function *solve_rows =
        half->cg_steps ? MF_SIMD_PICK(mf_als_solve_cg, s->simd) : MF_SIMD_PICK(mf_als_solve_exact, s->simd);
#pragma omp parallel for schedule(dynamic)
    for (int slice = 0; slice < n_slices; slice++) {
        int32_t first = slice_start(s, side, slice, n_slices),
                end = slice_start(s, side, slice + 1, n_slices);
        if (first == end) continue;
        clear_empty_rows(s, side, first, end);
        solve_rows(&problem, first, end, s->scratch + mf_als_scratch_size(s->width) * omp_get_thread_num());
    }
    return MF_OK;
}

static void sum_block(const mf_als_solver *s, int side, int block, mf_als_rows rows, size_t stride,
                      size_t bias_stride, double *restrict sums, double *restrict squares)
{
    const int64_t *counts = mf_side_of(s->job.model, side)->counts;
    int rank = s->rank;
    int32_t end = block_start(s->n_rows[side], block + 1, BLOCKS);
    for (int f = 0; f <= rank; f++) sums[f] = squares[f] = 0;
    for (int32_t row = block_start(s->n_rows[side], block, BLOCKS); row < end; row++) {
        if (counts[row] == 0) continue;
        const float *x = rows.factors + row * stride;
        double bias = rows.bias[row * bias_stride];
#pragma omp simd
        for (int f = 0; f < rank; f++) {
            sums[f] += x[f];
            squares[f] += (double)x[f] * x[f];
        }
        sums[rank] += bias;
        squares[rank] += bias * bias;
    }
}

void mf_als_sum_moments(const mf_als_moments *out, mf_als_solver *s, int side, mf_als_rows rows,
                        size_t stride, size_t bias_stride)
{
    size_t n = (size_t)s->rank + 1;
    double *sums = s->block_sums, *squares = sums + BLOCKS * n;
#pragma omp parallel for if (s->n_rows[side] * n > 1 << 18)
    for (int b = 0; b < BLOCKS; b++)
        sum_block(s, side, b, rows, stride, bias_stride, sums + b * n, squares + b * n);
    for (size_t f = 0; f < n; f++) {
        out->sums[f] = out->squares[f] = 0;
        for (int b = 0; b < BLOCKS; b++) {
            out->sums[f] += sums[b * n + f];
            out->squares[f] += squares[b * n + f];
        }
    }
}

static mf_status moments(mf_als_solver *s, mf_side side, const mf_als_moments *out, mf_error *err)
{
    (void)err;
    mf_als_sum_moments(out, s, side, s->present[side], s->stride, 1);
    return MF_OK;
}

void mf_als_sum_errors(const mf_als_solver *s, const float *day_biases, double *by_user, float *by_day)
{
    mf_als_half half = {.day_biases = day_biases};
    mf_als_problem problem = problem_of(s, MF_USER_SIDE, &half);
    mf_als_error_function *sum_rows = MF_SIMD_PICK(mf_als_squared_error, s->simd);
#pragma omp parallel for schedule(dynamic)
    for (int b = 0; b < BLOCKS; b++)
        sum_rows(&problem, slice_start(s, MF_USER_SIDE, b, BLOCKS),
                 slice_start(s, MF_USER_SIDE, b + 1, BLOCKS), by_user, by_day);
}

static mf_status squared_error(mf_als_solver *s, double *by_user, mf_error *err)
{
    (void)err;
    mf_als_sum_errors(s, NULL, by_user, NULL);
    return MF_OK;
}

static mf_status score(mf_als_solver *s, bool kept, float *scores, mf_error *err)
{
    const mf_als_rows *rows = kept ? s->kept : s->present;
    mf_factor_model padded = {
        .rank = s->stride,
        .users = {.factors = rows[MF_USER_SIDE].factors, .bias = rows[MF_USER_SIDE].bias},
        .items = {.factors = rows[MF_ITEM_SIDE].factors, .bias = rows[MF_ITEM_SIDE].bias}};
    return mf_cpu_score(&(mf_device){s->simd}, &padded, &s->job.valid, scores, err);
}

static void blend(float *kept, const float *present, int64_t n, float weight)
{
    if (weight == 1) {
        memcpy(kept, present, (size_t)n * sizeof *kept);
        return;
    }
#pragma omp parallel for simd if (parallel : n > 1 << 18)
    for (int64_t i = 0; i < n; i++) kept[i] += weight * (present[i] - kept[i]);
}

static mf_status keep(mf_als_solver *s, float weight, mf_error *err)
{
    (void)err;
    for (int side = 0; side < 2; side++) {
        if (!s->job.solves[side]) continue;
        blend(s->kept[side].factors, s->present[side].factors, (int64_t)s->n_rows[side] * s->stride, weight);
        blend(s->kept[side].bias, s->present[side].bias, s->n_rows[side], weight);
    }
    return MF_OK;
}

static mf_status fetch(mf_als_solver *s, bool kept, mf_error *err)
{
    (void)err;
    for (int side = 0; side < 2; side++) {
        mf_als_rows to = {mf_side_of(s->job.model, side)->factors, mf_side_of(s->job.model, side)->bias};
        if (s->job.solves[side])
            copy_rows(to, s->rank, kept ? s->kept[side] : s->present[side], s->stride, s->n_rows[side],
                      s->rank);
    }
    return MF_OK;
}

static mf_als_rows rows_from(const mf_als_solver *s, mf_side side, bool kept, int32_t first)
{
    mf_als_rows all = kept ? s->kept[side] : s->present[side];
    return (mf_als_rows){all.factors + (size_t)first * s->stride, all.bias + first};
}

static mf_status read_rows(mf_als_solver *s, mf_side side, bool kept, int32_t first, int32_t end,
                           float *factors, float *bias, mf_error *err)
{
    (void)err;
    copy_rows((mf_als_rows){factors, bias}, s->rank, rows_from(s, side, kept, first), s->stride, end - first,
              s->rank);
    return MF_OK;
}

static mf_status write_rows(mf_als_solver *s, mf_side side, bool kept, int32_t first, int32_t end,
                            const float *factors, const float *bias, mf_error *err)
{
    (void)err;
    copy_rows(rows_from(s, side, kept, first), s->stride, (mf_als_rows){(float *)factors, (float *)bias},
              s->rank, end - first, s->rank);
    return MF_OK;
}

static void end(mf_als_solver *s)
{
    if (!s) return;
    mf_matrix_free(&s->entries[MF_ITEM_SIDE]);
    mf_pool_free(&s->pool);
    free(s);
}

const mf_als_operations mf_cpu_als = {begin, solve, moments,   squared_error, score,
                                      keep,  fetch, read_rows, write_rows,    end};
