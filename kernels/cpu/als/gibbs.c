/* The operations of Gibbs sampling on the CPU. */
#include <string.h>

#include "kernels/cpu/als/solver.h"
#include "kernels/cpu/blocks/products.h"

static mf_status sum_sets(mf_als_solver *s, mf_side side, mf_block out, mf_block in, mf_error *err)
{
    (void)err;
    const mf_matrix *m = &s->entries[side];
    mf_sparse_rows pattern = {s->end[side] - s->first[side], m->indptr + s->first[side], m->indices, NULL};
    out.at += (size_t)s->first[side] * out.stride;
    MF_SIMD_PICK(mf_products, s->simd).sparse(out, &pattern, in);
    return MF_OK;
}

static mf_status divide_by_roots(mf_als_solver *s, mf_side side, mf_block b, mf_error *err)
{
    (void)err;
    const int64_t *counts = mf_side_of(s->job.model, side)->counts;
#pragma omp parallel for if (b.rows * b.columns > 1 << 18)
    for (int64_t row = 0; row < b.rows; row++) {
        float times = counts[row] ? 1 / sqrtf((float)counts[row]) : 0;
#pragma omp simd
        for (int32_t c = 0; c < b.columns; c++) b.at[row * b.stride + c] *= times;
    }
    return MF_OK;
}

static mf_status reflect(mf_als_solver *s, mf_side side, mf_block b, const float *mean,
                         const mf_als_moments *before, mf_error *err)
{
    (void)err;
    const int64_t *counts = mf_side_of(s->job.model, side)->counts;
    int rank = s->rank;
    if (before) mf_als_sum_moments(before, s, side, (mf_als_rows){b.at, b.at + rank}, b.stride, b.stride);
#pragma omp parallel for if (b.rows * b.columns > 1 << 16)
    for (int64_t row = 0; row < b.rows; row++) {
        const float *x = s->present[side].factors + row * s->stride;
        float *own = b.at + row * b.stride;
        if (counts[row] == 0) continue;
#pragma omp simd
        for (int f = 0; f < rank; f++) own[f] = x[f] - mean[f] - own[f];
        own[rank] = s->present[side].bias[row] - mean[rank] - own[rank];
    }
    return MF_OK;
}

static mf_status errors_by_day(mf_als_solver *s, const mf_day_arrays *days, double *by_user, mf_error *err)
{
    (void)err;
    mf_als_sum_errors(s, days->biases, by_user, days->errors);
    return MF_OK;
}

static mf_status sum_days(mf_als_solver *s, const mf_day_arrays *d, mf_day_sums *out, mf_error *err)
{
    (void)s, (void)err;
    mf_day_sums blocks[MF_ALS_BLOCKS];
#pragma omp parallel for if (d->count > 1 << 16)
    for (int64_t b = 0; b < MF_ALS_BLOCKS; b++) {
        mf_day_sums sums = {0};
        for (int64_t day = d->count * b / MF_ALS_BLOCKS; day < d->count * (b + 1) / MF_ALS_BLOCKS; day++) {
            double bias = d->biases[day];
            sums.squares += bias * bias;
            sums.effects += d->sizes[day] * bias * bias;
            sums.products += bias * d->errors[day];
        }
        blocks[b] = sums;
    }
    *out = (mf_day_sums){0};
    for (const mf_day_sums *b = blocks; b < blocks + MF_ALS_BLOCKS; b++)
        *out =
            (mf_day_sums){out->squares + b->squares, out->effects + b->effects, out->products + b->products};
    return MF_OK;
}

static mf_status draw_days(const mf_day_arrays *d, const mf_day_draw *draw, mf_error *err)
{
    (void)err;
#pragma omp parallel for if (d->count > 1 << 16)
    for (int32_t day = 0; day < d->count; day++) mf_draw_day(d, draw, day);
    return MF_OK;
}

static mf_status keep_days(const mf_day_arrays *d, float weight, mf_error *err)
{
    (void)err;
#pragma omp parallel for if (d->count > 1 << 18)
    for (int32_t day = 0; day < d->count; day++) d->kept[day] += weight * (d->biases[day] - d->kept[day]);
    return MF_OK;
}

const mf_gibbs_operations mf_cpu_gibbs = {sum_sets, divide_by_roots, reflect,  errors_by_day,
                                          sum_days, draw_days,       keep_days};
