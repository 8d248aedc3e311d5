/* Preconditioned conjugate gradients that never form A: a product with it is one pass over the row's entries,
 * so a step costs entries x rank. Implicit rows step in groups, to share the product with G. */
#include "kernels/cpu/als_terms.h"

enum { WAYS = 4, GROUP_FLOATS = 1 << 16 /* the gathered rows of a group should stay in the cache */ };

/* Below these shares, the residual and a direction's curvature are rounding errors. Following them would
 * carry a singular system's solution off along its null space. */
static const float SETTLED = 1e-13F, FLAT = 1e-6F;

/* Each array holds a vector of p->width floats for every row of the group. */
typedef struct {
    int count;
    int32_t rows[MF_ALS_GROUP];
    float *x, *residual, *direction, *product;
    float *ridge, *diagonal;  /* of R and of A */
    float *sums, *squares;    /* one vector each, for a chunk of entries */
    float size[MF_ALS_GROUP]; /* residual' residual / diagonal; 0 once the row has settled */
    float floor[MF_ALS_GROUP];
} group;

/* One pass over entries: sums += (target - weight y . v) y, and, if wanted, squares += weight y^2. */
typedef struct {
    const float *v;
    float *sums, *squares;
    float targets[MF_ALS_CHUNK + WAYS], weights[MF_ALS_CHUNK + WAYS];
} pass;

static inline __attribute__((always_inline)) void add_chunk(const mf_als_problem *p, pass *s, int64_t from,
                                                            int n, const bool with_squares)
{
    const int stride = p->stride;
    const float *v = s->v;
    float *sums = s->sums, *squares = s->squares;
    float v_bias = p->job->biases ? v[p->rank] : 0, sum = 0, weight = 0;
    for (int e = n; e < n + WAYS; e++) s->targets[e] = s->weights[e] = 0;
    for (int e = 0; e < n; e += WAYS) {
        const float *y[WAYS];
        mf_vector dots[WAYS] = {0};
        float c[WAYS], w[WAYS];
        for (int i = 0; i < WAYS; i++) y[i] = mf_als_other_row(p, from + mf_min(e + i, n - 1));
        for (int i = 0; i < WAYS && with_squares; i++) mf_als_prefetch(p, from + e + i);
        for (int f = 0; f < stride; f += MF_LANES)
            for (int i = 0; i < WAYS; i++) dots[i] += MF_VECTOR_AT(y[i] + f) * MF_VECTOR_AT(v + f);
        for (int i = 0; i < WAYS; i++) {
            w[i] = s->weights[e + i];
            c[i] = (with_squares ? s->targets[e + i] : 0) - w[i] * (mf_vector_sum(dots[i]) + v_bias);
        }
        sum += (c[0] + c[1]) + (c[2] + c[3]);
        weight += (w[0] + w[1]) + (w[2] + w[3]);
        for (int f = 0; f < stride; f += MF_LANES) {
            mf_vector y0 = MF_VECTOR_AT(y[0] + f), y1 = MF_VECTOR_AT(y[1] + f), y2 = MF_VECTOR_AT(y[2] + f),
                      y3 = MF_VECTOR_AT(y[3] + f);
            MF_VECTOR_AT(sums + f) += c[0] * y0 + c[1] * y1 + c[2] * y2 + c[3] * y3;
            if (with_squares)
                MF_VECTOR_AT(squares + f) +=
                    w[0] * y0 * y0 + w[1] * y1 * y1 + w[2] * y2 * y2 + w[3] * y3 * y3;
        }
    }
    if (p->job->biases) sums[p->rank] += sum;
    if (p->job->biases && with_squares) squares[p->rank] += weight;
}

/* Moves a chunk's sums, which leaves them zero for the next. */
static inline void drain(float *total, float *part, int width)
{
    for (int f = 0; f < width; f += MF_LANES) {
        MF_VECTOR_AT(total + f) += MF_VECTOR_AT(part + f);
        MF_VECTOR_AT(part + f) = (mf_vector){0};
    }
}

/* out -= the entries' part of A v. With `diagonal`, their parts of b and of A's diagonal are added too. */
static void add_entries(const mf_als_problem *p, const group *g, int32_t row, const float *v, float *out,
                        float *diagonal)
{
    pass s;
    s.v = v;
    s.sums = g->sums;
    s.squares = g->squares;
    for (int64_t from = p->entries->indptr[row], end = p->entries->indptr[row + 1]; from < end;
         from += MF_ALS_CHUNK) {
        int n = (int)mf_min(MF_ALS_CHUNK, end - from);
        mf_als_weights(s.weights, p, from, n);
        if (diagonal) {
            mf_als_targets(s.targets, p, row, from, n);
            add_chunk(p, &s, from, n, true);
            drain(diagonal, s.squares, p->width);
        } else {
            add_chunk(p, &s, from, n, false);
        }
        drain(out, s.sums, p->width);
    }
}

/* out -= G v, for every row of the group. */
static void subtract_gram(const mf_als_problem *p, const group *g, const float *v, float *out)
{
    if (!p->job->implicit) return;
    mf_product m = {v, (size_t)p->width, 1, p->gram, NULL, p->width, p->rank, -1};
    m.c = out;
    for (int i = 0; i < g->count; i += MF_TILE_ROWS) mf_product_rows(&m, i, 0);
}

/* The sum of a b c over one vector. */
static inline float weighted_dot(const float *a, const float *b, const float *c, int width)
{
    mf_vector sum = {0};
    for (int f = 0; f < width; f += MF_LANES)
        sum += MF_VECTOR_AT(a + f) * MF_VECTOR_AT(b + f) * MF_VECTOR_AT(c + f);
    return mf_vector_sum(sum);
}

/* Takes the next direction from the residual. */
static void turn(const mf_als_problem *p, group *g, int i, bool is_first)
{
    size_t at = (size_t)i * p->width;
    float *direction = g->direction + at, *scaled = g->product + at;
    for (int f = 0; f < p->width; f += MF_LANES)
        MF_VECTOR_AT(scaled + f) = MF_VECTOR_AT(g->residual + at + f) / MF_VECTOR_AT(g->diagonal + at + f);
    float size = mf_vector_dot(scaled, g->residual + at, p->width), kept = is_first ? 0 : size / g->size[i];
    if (is_first) {
        g->floor[i] = SETTLED * (size + weighted_dot(g->x + at, g->diagonal + at, g->x + at, p->width));
        memset(direction, 0, (size_t)p->width * sizeof *direction);
    }
    for (int f = 0; f < p->width; f += MF_LANES)
        MF_VECTOR_AT(direction + f) = MF_VECTOR_AT(scaled + f) + kept * MF_VECTOR_AT(direction + f);
    g->size[i] = size <= g->floor[i] && isfinite(size) ? 0 : size;
}

static void start_row(const mf_als_problem *p, group *g, int i)
{
    size_t at = (size_t)i * p->width;
    int32_t row = g->rows[i];
    int width = p->width;
    float *restrict x = g->x + at, *restrict residual = g->residual + at;
    float *restrict ridge = g->ridge + at, *restrict diagonal = g->diagonal + at;
    memcpy(x, p->x.factors + (size_t)row * p->stride, (size_t)p->stride * sizeof *x);
    if (p->job->biases) x[p->rank] = p->x.bias[row];
    mf_als_prior(ridge, residual, p, row);
    for (int f = 0; f < width; f++) {
        residual[f] -= ridge[f] * x[f];
        diagonal[f] = ridge[f];
    }
    if (p->job->implicit)
        for (int f = 0; f < width; f++) diagonal[f] += p->gram[(size_t)f * width + f];
    add_entries(p, g, row, x, residual, diagonal);
    for (int f = 0; f < width; f++) diagonal[f] = diagonal[f] > 1e-30F ? diagonal[f] : 1;
}

/* `product` holds -G direction. */
static void step_row(const mf_als_problem *p, group *g, int i, bool is_last)
{
    size_t at = (size_t)i * p->width;
    const float *direction = g->direction + at;
    float *product = g->product + at;
    for (int f = 0; f < p->width; f += MF_LANES)
        MF_VECTOR_AT(product + f) -= MF_VECTOR_AT(g->ridge + at + f) * MF_VECTOR_AT(direction + f);
    add_entries(p, g, g->rows[i], direction, product, NULL);
    float curvature = -mf_vector_dot(direction, product, p->width), length = g->size[i] / curvature;
    if (curvature <= FLAT * weighted_dot(direction, g->diagonal + at, direction, p->width) &&
        isfinite(curvature)) {
        g->size[i] = 0;
        return;
    }
    for (int f = 0; f < p->width; f += MF_LANES) {
        MF_VECTOR_AT(g->x + at + f) += length * MF_VECTOR_AT(direction + f);
        MF_VECTOR_AT(g->residual + at + f) += length * MF_VECTOR_AT(product + f);
    }
    if (!is_last) turn(p, g, i, false);
}

static void solve_group(const mf_als_problem *p, group *g)
{
    for (int i = 0; i < g->count; i++) start_row(p, g, i);
    subtract_gram(p, g, g->x, g->residual);
    for (int i = 0; i < g->count; i++) turn(p, g, i, true);
    for (int32_t left = p->half->cg_steps, moving = 1; left > 0 && moving; left--) {
        memset(g->product, 0, (size_t)g->count * p->width * sizeof *g->product);
        subtract_gram(p, g, g->direction, g->product);
        moving = 0;
        for (int i = 0; i < g->count; i++) {
            if (g->size[i] != 0) step_row(p, g, i, left == 1);
            moving += g->size[i] != 0;
        }
    }
    for (int i = 0; i < g->count; i++) mf_als_store(p, g->rows[i], g->x + (size_t)i * p->width);
}

void MF_SIMD(mf_als_solve_cg)(const mf_als_problem *p, int32_t first, int32_t end, float *scratch)
{
    group g;
    float **arrays[] = {&g.x,     &g.residual, &g.direction, &g.product,
                        &g.ridge, &g.diagonal, &g.sums,      &g.squares};
    size_t each = (size_t)MF_ALS_GROUP * p->width;
    for (size_t a = 0; a < MF_COUNT(arrays); a++) *arrays[a] = scratch + a * each;
    memset(scratch, 0, MF_COUNT(arrays) * each * sizeof *scratch);

    const int64_t *indptr = p->entries->indptr;
    int most = p->job->implicit ? MF_ALS_GROUP : 1;
    for (int32_t row = first; row < end;) {
        int64_t limit = indptr[row] + GROUP_FLOATS / p->stride;
        for (g.count = 0; row < end && g.count < most && indptr[row] < limit; row++)
            if (indptr[row + 1] > indptr[row]) g.rows[g.count++] = row;
        solve_group(p, &g);
    }
}

double MF_SIMD(mf_als_squared_error)(const mf_als_problem *p, int32_t first, int32_t end)
{
    const mf_matrix *m = p->entries;
    float per_unit = 1 / p->job->scale;
    double sum = 0;
    for (int32_t row = first; row < end; row++) {
        const float *x = p->x.factors + (size_t)row * p->stride;
        for (int64_t j = m->indptr[row]; j < m->indptr[row + 1]; j++) {
            float error = (m->values[j] - p->job->mean) * per_unit - p->y.bias[m->indices[j]] -
                          p->x.bias[row] - mf_vector_dot(x, mf_als_other_row(p, j), p->stride);
            sum += (double)error * error;
        }
    }
    return sum;
}
