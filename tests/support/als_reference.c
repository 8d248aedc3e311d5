#include "tests/support/als_reference.h"

#include "base/numbers.h"

#include "tests/support/check.h"

static double *new_doubles(mf_pool *pool, size_t count)
{
    double *array = MF_NEW(pool, double, count);
    if (!array) abort(); /* cmocka cannot fail on another thread */
    return array;
}

/* To the lower triangle. */
static void add_outer_product(double *a, double weight, const double *y, int n)
{
    for (int i = 0; i < n; i++) {
        double factor = weight * y[i], *row = a + (size_t)i * n;
#pragma omp simd
        for (int j = 0; j <= i; j++) row[j] += factor * y[j];
    }
}

static void load_fixed(double *y, const mf_factor_side *fixed, int32_t rank, int32_t row)
{
    for (int f = 0; f < rank; f++) y[f] = unknown_of(fixed, rank, row, f);
    y[rank] = 1;
}

double *reference_gram(mf_pool *pool, const mf_als_job *job, const mf_factor_side *fixed)
{
    if (!job->implicit) return NULL;
    int32_t rank = job->model->rank;
    double *gram = new_doubles(pool, (size_t)rank * rank);
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < rank; i++) {
        double sums[MF_MAX_RANK] = {0};
        for (int32_t row = 0; row < fixed->ids.count; row++) {
            const float *y = fixed->factors + (size_t)row * rank;
#pragma omp simd
            for (int j = 0; j <= i; j++) sums[j] += (double)y[i] * y[j];
        }
        memcpy(gram + (size_t)i * rank, sums, rank * sizeof *sums);
    }
    return gram;
}

/* The place of a pair among the entries, or -1. */
static int64_t find_entry(const mf_matrix *m, int32_t user, int32_t item)
{
    int64_t low = m->indptr[user], high = m->indptr[user + 1];
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (m->indices[middle] == item) return middle;
        if (m->indices[middle] < item)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

static void add_entries(row_system *s, const mf_als_job *job, const mf_als_half *half,
                        const mf_factor_side *fixed, int32_t row, double own_bias)
{
    double y[MF_MAX_RANK + 1];
    for (int32_t other = 0; other < fixed->ids.count; other++) {
        int64_t j = half->side == MF_USER_SIDE ? find_entry(job->ratings, row, other)
                                               : find_entry(job->ratings, other, row);
        if (j < 0) continue;
        double value = job->ratings->values[j], weight = half->tau;
        double pull = weight * ((value - job->mean) / job->scale - fixed->bias[other] - own_bias);
        if (half->day_biases) pull -= weight * half->day_biases[job->days[j]];
        if (job->implicit) {
            weight = fabs(value) / job->scale;
            pull = value >= 0 ? 1 + weight : 0;
        }
        load_fixed(y, fixed, job->model->rank, other);
        add_outer_product(s->a, weight, y, s->n);
        for (int f = 0; f < s->n; f++) s->b[f] += pull * y[f];
        s->n_entries++;
    }
}

row_system reference_system(const mf_als_job *job, const mf_als_half *half, const mf_factor_side *solved,
                            const mf_factor_side *fixed, const double *gram, int32_t row)
{
    int32_t rank = job->model->rank;
    size_t n = (size_t)rank + job->biases;
    row_system s = {.n = (int)n};
    s.a = new_doubles(&s.pool, n * n);
    s.b = new_doubles(&s.pool, n);
    s.x = new_doubles(&s.pool, n);
    if (gram) memcpy(s.a, gram, n * n * sizeof *gram);
    add_entries(&s, job, half, fixed, row, job->biases ? 0 : solved->bias[row]);
    for (int i = 0; i < s.n; i++) {
        if (i < rank) s.a[i * n + i] += job->ridge[half->side][row];
        if (half->precision) s.a[i * n + i] += half->precision[i];
        if (half->precision) s.b[i] += (double)half->precision[i] * half->mean[i];
        if (half->precision && half->shifts)
            s.b[i] += (double)half->precision[i] * half->shifts[(size_t)row * half->shift_stride + i];
        for (int j = 0; j < i; j++) s.a[j * n + i] = s.a[i * n + j];
        s.x[i] = unknown_of(solved, rank, row, i);
    }
    return s;
}

static double dot(const double *a, const double *b, size_t n)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (size_t i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

void reference_cg(row_system *s, int steps)
{
    size_t n = (size_t)s->n;
    double *r = new_doubles(&s->pool, 4 * n), *z = r + n, *p = z + n, *product = p + n, before = INFINITY;
    for (int step = 0; step < steps; step++) {
        for (size_t i = 0; i < n; i++) {
            r[i] = s->b[i] - dot(s->a + i * n, s->x, n);
            z[i] = r[i] / s->a[i * n + i];
        }
        double residual = dot(r, z, n);
        if (residual < 1e-24) return;
        for (size_t i = 0; i < n; i++) p[i] = z[i] + residual / before * p[i];
        for (size_t i = 0; i < n; i++) product[i] = dot(s->a + i * n, p, n);
        double length = residual / dot(p, product, n);
        for (size_t i = 0; i < n; i++) s->x[i] += length * p[i];
        before = residual;
    }
}

const double *reference_cholesky(row_system *s)
{
    size_t n = (size_t)s->n;
    double *l = new_doubles(&s->pool, n * n);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            double rest = s->a[i * n + j] - dot(l + i * n, l + j * n, j);
            l[i * n + j] = i == j ? sqrt(rest) : rest / l[j * n + j];
        }
        s->x[i] = (s->b[i] - dot(l + i * n, s->x, i)) / l[i * n + i];
    }
    for (size_t i = n; i--;) {
        s->x[i] /= l[i * n + i];
        for (size_t j = 0; j < i; j++) s->x[j] -= l[i * n + j] * s->x[i];
    }
    return l;
}

void reference_cg_in_blocks(row_system *s, int steps)
{
    for (int first = 0; first < s->n; first += MF_ALS_BLOCK) {
        int n = (int)mf_min(MF_ALS_BLOCK, s->n - first);
        row_system block = {.n = n, .x = s->x + first};
        block.a = MF_NEW(&block.pool, double, n *n);
        block.b = mf_pool_copy(&block.pool, s->b + first, n, sizeof(double));
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < s->n; j++) {
                double a = s->a[(first + i) * s->n + j];
                if (j >= first && j < first + n)
                    block.a[i * n + j - first] = a;
                else
                    block.b[i] -= a * s->x[j];
            }
        }
        reference_cg(&block, steps);
        mf_pool_free(&block.pool);
    }
}
