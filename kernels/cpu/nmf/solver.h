/* The CPU's NMF operations. The includer defines the type `real`, and NMF_TABLE as the table's name.
 * A thread takes a block of rows through its products and its update. */
#include <omp.h>

#include "kernels/cpu/nmf/hals.h"

enum { GRAM_PIECES = 32, NO_SIDE = -1 };

typedef struct {
    mf_nmf_job job;
    int64_t width;
    real *factors[2];     /* by side, [rows * width] */
    const real *dense[2]; /* by side: A and its transpose, so that both sides stream their rows */
    real *panels;         /* the fixed side, transposed TILE rows at a time */
    real *numerators;     /* [rows * width] */
    real *gram;           /* [(width + 1) * width]: the fixed side's moments, or `mix` */
    real *gram_pieces;    /* GRAM_PIECES of those */
    double *moments[2];   /* by side; likewise */
    double *row_losses;   /* [users] */
    int fresh;            /* the side whose A Y and Y'Y are at hand */
    int n_threads;
    int64_t scratch_size;
    real *scratch; /* [n_threads * scratch_size] */
    mf_pool pool;
} solver;

/* Rows first..first + count - 1 of a side, and their thread's scratch. */
typedef struct {
    mf_side side;
    int64_t first;
    int count;
    real *x, *n;
    const real *y;
    real *d;     /* [BLOCK * width] */
    real *v, *p; /* [BLOCK * TILE] */
    int down;    /* between their rows */
} block;

typedef void block_work(const solver *s, const block *b, const void *context);

/* The distance between the rows of a panel, and of a tile: a short side does not pay for whole ones. */
static int tile_width(const solver *s, mf_side fixed)
{
    return (int)mf_min(TILE, mf_round_up(s->job.rows[fixed], LANES));
}

static void for_each_block(const solver *s, mf_side side, block_work *work, const void *context)
{
    int64_t rows = s->job.rows[side], width = s->width;
    int64_t size = mf_clamp(mf_round_up(rows / s->n_threads, STRIP), STRIP, BLOCK);
#pragma omp parallel for schedule(dynamic) num_threads(s->n_threads)
    for (int64_t first = 0; first < rows; first += size) {
        block b = {side,
                   first,
                   (int)mf_min(size, rows - first),
                   .x = s->factors[side] + first * width,
                   .n = s->numerators + first * width,
                   .y = s->factors[!side],
                   .down = tile_width(s, !side)};
        b.d = s->scratch + omp_get_thread_num() * s->scratch_size;
        b.v = b.d + BLOCK * width;
        b.p = b.v + BLOCK * TILE;
        work(s, &b, context);
    }
}

static void clear(real *values, int64_t count)
{
    memset(values, 0, (size_t)count * sizeof *values);
}

/* Fills s->moments[side], and s->gram with the same. */
static void take_moments(solver *s, mf_side side)
{
    int64_t width = s->width, size = (width + 1) * width, rows = s->job.rows[side];
    int n_pieces = (int)mf_clamp(rows / TILE, 1, GRAM_PIECES);
#pragma omp parallel for if (n_pieces > 1)
    for (int piece = 0; piece < n_pieces; piece++) {
        static const real one = 1;
        int64_t first = rows * piece / n_pieces, count = rows * (piece + 1) / n_pieces - first;
        real *sums = s->gram_pieces + piece * size, *x = s->factors[side] + first * width;
        clear(sums, size);
        add_product(sums, (strided){x, 1, width}, x, s->job.rank, (int)width, count);
        add_product(sums + width * width, (strided){&one, 0, 0}, x, 1, (int)width, count);
    }
    double *moments = memset(s->moments[side], 0, (size_t)size * sizeof(double));
    for (int piece = 0; piece < n_pieces; piece++)
        for (int64_t i = 0; i < size; i++) moments[i] += s->gram_pieces[piece * size + i];
    for (int64_t i = 0; i < size; i++) s->gram[i] = (real)moments[i];
}

static bool forms_tiles(const mf_nmf_job *job)
{
    return job->dense || mf_nmf_source_of(job) == MF_D_FROM_ALL_CELLS;
}

static void make_panels(solver *s, mf_side fixed)
{
#pragma omp parallel for
    for (int64_t j = 0; j < s->job.rows[fixed]; j += TILE)
        transpose(s->panels + j * s->job.rank, tile_width(s, fixed), s->factors[fixed] + j * s->width,
                  s->width, mf_min(TILE, s->job.rows[fixed] - j), s->job.rank);
}

/* b->v = the tile of V that starts at column j. Returns its number of columns. */
static int form_tile(const solver *s, const block *b, int64_t j)
{
    clear(b->v, b->count * b->down);
    add_product(b->v, (strided){b->x, s->width, 1}, s->panels + j * s->job.rank, b->count, b->down,
                s->job.rank);
    return (int)mf_min(TILE, s->job.rows[!b->side] - j);
}

/* Row i of the block from column j on, or NULL if the matrix is sparse. */
static const real *cells(const solver *s, const block *b, int i, int64_t j)
{
    return s->job.dense ? s->dense[b->side] + (b->first + i) * s->job.rows[!b->side] + j : NULL;
}

/* Adds to N if the matrix is dense, and to D if that is a sum over all cells. */
static void add_tiles(const solver *s, const block *b)
{
    int width = (int)s->width;
    for (int64_t j = 0; j < s->job.rows[!b->side]; j += TILE) {
        int n = form_tile(s, b, j);
        for (int i = 0; i < b->count; i++)
            weigh(b->p + i * b->down, b->v + i * b->down, cells(s, b, i, j), n, &s->job);
        if (s->job.dense)
            add_product(b->n, (strided){b->p, b->down, 1}, b->y + j * width, b->count, width, n);
        if (s->job.beta != 1)
            add_product(b->d, (strided){b->v, b->down, 1}, b->y + j * width, b->count, width, n);
    }
}

/* Adds a sparse matrix's A Y to N if `plain`. Otherwise adds to N, and to D if that is a sum over entries. */
static void add_entries(const solver *s, const block *b, bool plain)
{
    const mf_nmf_rows *a = &s->job.sparse[b->side];
    int width = (int)s->width;
    for (int i = 0; i < b->count; i++) {
        for (int64_t j = a->indptr[b->first + i], end = a->indptr[b->first + i + 1]; j < end; j += TILE) {
            int n = (int)mf_min(TILE, end - j);
            const real *values = (const real *)a->values + j;
            if (!plain) {
                dot_gathered(b->v, b->x + i * width, a->indices + j, n, b->y, width);
                weigh(b->p, b->v, values, n, &s->job);
                if (s->job.skips_absent) add_gathered(b->d + i * width, b->v, a->indices + j, n, b->y, width);
            }
            add_gathered(b->n + i * width, plain ? values : b->p, a->indices + j, n, b->y, width);
        }
    }
}

/* N = A Y. */
static void multiply_plainly(const solver *s, const block *b)
{
    int64_t columns = s->job.rows[!b->side];
    clear(b->n, b->count * s->width);
    if (s->job.dense)
        add_product(b->n, (strided){cells(s, b, 0, 0), columns, 1}, b->y, b->count, (int)s->width, columns);
    else
        add_entries(s, b, true);
}

static void update_by_mu(const solver *s, const block *b, const void *context)
{
    (void)context;
    const mf_nmf_job job = s->job;
    int64_t width = s->width;
    mf_nmf_source source = mf_nmf_source_of(&job);
    clear(b->d, b->count * width);
    if (source == MF_D_FROM_GRAM) {
        if (s->fresh != (int)b->side) multiply_plainly(s, b);
        add_product(b->d, (strided){b->x, width, 1}, s->gram, b->count, (int)width, job.rank);
    } else {
        clear(b->n, b->count * width);
        if (forms_tiles(&job)) add_tiles(s, b);
        if (!job.dense) add_entries(s, b, false);
    }
    for (int i = 0; source == MF_D_FROM_SUMS && i < b->count; i++)
        for (int f = 0; f < width; f += LANES)
            *(lanes *)(b->d + i * width + f) = *(lanes *)(s->gram + width * width + f);
    multiply_factors(b->x, b->n, b->d, (int)(b->count * width), &job);
}

static void update_by_hals(const solver *s, const block *b, const void *context)
{
    const mf_nmf_half *half = context;
    if (!s->job.skips_absent) {
        if (s->fresh != (int)b->side) multiply_plainly(s, b);
        hals_block(b->x, b->n, b->count, s->gram, s->width, (real)half->momentum, &s->job, b->d);
        return;
    }
    const mf_nmf_rows *a = &s->job.sparse[b->side];
    for (int i = 0; i < b->count; i++) {
        int64_t j = a->indptr[b->first + i];
        hals_row(b->x + i * s->width, (const real *)a->values + j, a->indices + j,
                 a->indptr[b->first + i + 1] - j, b->y, s->width, &s->job, b->d);
    }
}

static mf_status update(mf_nmf_solver *handle, const mf_nmf_half *half, mf_error *err)
{
    (void)err;
    solver *s = (solver *)handle;
    mf_nmf_source source = mf_nmf_source_of(&s->job);
    if (source <= MF_D_FROM_SUMS && s->fresh != (int)half->side) take_moments(s, !half->side);
    if (source != MF_D_FROM_GRAM && forms_tiles(&s->job)) make_panels(s, !half->side);
    for_each_block(s, half->side, half->hals ? update_by_hals : update_by_mu, half);
    s->fresh = source == MF_D_FROM_GRAM ? (int)half->side : NO_SIDE;
    return MF_OK;
}

static void multiply_block(const solver *s, const block *b, const void *context)
{
    (void)context;
    multiply_plainly(s, b);
    clear(b->x, b->count * s->width);
    add_product(b->x, (strided){b->n, s->width, 1}, s->gram, b->count, (int)s->width, s->job.rank);
}

static void pad_rows(const solver *s, real *to, const double *from, int64_t rows)
{
#pragma omp parallel for if (rows > MF_MAX_RANK)
    for (int64_t i = 0; i < rows; i++)
        for (int f = 0; f < s->width; f++)
            to[i * s->width + f] = f < s->job.rank ? (real)from[i * s->job.rank + f] : 0;
}

static mf_status multiply(mf_nmf_solver *handle, mf_side side, const double *mix, double *gram, mf_error *err)
{
    (void)err;
    solver *s = (solver *)handle;
    int64_t rank = s->job.rank;
    s->fresh = NO_SIDE;
    pad_rows(s, s->gram, mix, rank);
    for_each_block(s, side, multiply_block, NULL);
    take_moments(s, side);
    for (int64_t f = 0; f < rank; f++)
        memcpy(gram + f * rank, s->moments[side] + f * s->width, (size_t)rank * sizeof *gram);
    return MF_OK;
}

/* `a` is NULL for zeros. */
static double divergence_of_cells(const real *a, const real *v, int n, const mf_nmf_job *job)
{
    double sum = 0;
    if (a && job->beta == 2) {
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < n; j++) sum += mf_nmf_divergence(a[j], v[j], 2, 0);
        return sum;
    }
    for (int j = 0; j < n; j++) sum += mf_nmf_divergence(a ? a[j] : 0, v[j], job->beta, job->floor);
    return sum;
}

/* At beta 2, the entries of a sparse row whose gaps are zeros add a'a / 2 - x'(Y'a) to the moments' loss. */
static void take_squared_losses(const solver *s, const block *b, const void *context)
{
    (void)context;
    const mf_nmf_rows *a = &s->job.sparse[MF_USER_SIDE];
    const real *values = a->values;
    block apart = *b; /* b->n may be fresh for the items */
    apart.n = b->d;
    multiply_plainly(s, &apart);
    for (int i = 0; i < b->count; i++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = a->indptr[b->first + i]; j < a->indptr[b->first + i + 1]; j++)
            sum += 0.5 * values[j] * values[j];
        for (int f = 0; f < s->job.rank; f++)
            sum -= (double)b->x[i * s->width + f] * apart.n[i * s->width + f];
        s->row_losses[b->first + i] = sum;
    }
}

static void take_row_losses(const solver *s, const block *b, const void *context)
{
    (void)context;
    double *losses = memset(s->row_losses + b->first, 0, (size_t)b->count * sizeof *losses);
    for (int64_t j = 0; forms_tiles(&s->job) && j < s->job.rows[MF_ITEM_SIDE]; j += TILE) {
        int n = form_tile(s, b, j);
        for (int i = 0; i < b->count; i++)
            losses[i] += divergence_of_cells(cells(s, b, i, j), b->v + i * b->down, n, &s->job);
    }
    const mf_nmf_rows *a = &s->job.sparse[MF_USER_SIDE];
    for (int i = 0; !s->job.dense && i < b->count; i++) {
        double sum = 0;
        for (int64_t j = a->indptr[b->first + i]; j < a->indptr[b->first + i + 1]; j++) {
            real v = dot(b->x + i * s->width, b->y + a->indices[j] * s->width, s->width);
            sum += mf_nmf_entry_divergence(((const real *)a->values)[j], v, &s->job);
        }
        losses[i] += sum;
    }
}

static mf_status loss(mf_nmf_solver *handle, mf_nmf_loss *out, mf_error *err)
{
    (void)err;
    solver *s = (solver *)handle;
    mf_side fixed = s->fresh == MF_ITEM_SIDE ? MF_USER_SIDE : MF_ITEM_SIDE;
    take_moments(s, !fixed);
    take_moments(s, fixed); /* last, so that s->gram stays fresh */
    *out = mf_nmf_loss_of_moments(&s->job, s->moments[0], s->moments[1], s->width);
    if (forms_tiles(&s->job)) make_panels(s, MF_ITEM_SIDE);
    bool is_squared = !s->job.dense && mf_nmf_source_of(&s->job) == MF_D_FROM_GRAM;
    for_each_block(s, MF_USER_SIDE, is_squared ? take_squared_losses : take_row_losses, NULL);
    for (int32_t user = 0; user < s->job.rows[MF_USER_SIDE]; user++) out->divergence += s->row_losses[user];
    return MF_OK;
}

static mf_status load(mf_nmf_solver *handle, mf_side side, const double *factors, mf_error *err)
{
    (void)err;
    solver *s = (solver *)handle;
    s->fresh = NO_SIDE;
    pad_rows(s, s->factors[side], factors, s->job.rows[side]);
    return MF_OK;
}

static mf_status fetch(mf_nmf_solver *handle, mf_side side, double *factors, mf_error *err)
{
    (void)err;
    const solver *s = (solver *)handle;
#pragma omp parallel for
    for (int64_t i = 0; i < s->job.rows[side]; i++)
        for (int f = 0; f < s->job.rank; f++)
            factors[i * s->job.rank + f] = s->factors[side][i * s->width + f];
    return MF_OK;
}

static int64_t scratch_size(const mf_nmf_job *job, int64_t width)
{
    int64_t longest = 0;
    for (int side = 0; job->skips_absent && side <= (int)job->solves_items; side++)
        for (int32_t row = 0; row < job->rows[side]; row++)
            longest = mf_max(longest, job->sparse[side].indptr[row + 1] - job->sparse[side].indptr[row]);
    return mf_max(BLOCK * (4 * width + 2 * TILE), mf_round_up(longest, 64) * (1 + LANES));
}

static void transpose_matrix(solver *s)
{
    enum { BAND = 64 };
    int64_t users = s->job.rows[MF_USER_SIDE], items = s->job.rows[MF_ITEM_SIDE];
    real *to = MF_NEW(&s->pool, real, users * items);
    s->dense[MF_ITEM_SIDE] = to;
    if (!to) return;
#pragma omp parallel for
    for (int64_t j = 0; j < items; j += BAND)
        transpose(to + j * users, users, s->dense[MF_USER_SIDE] + j, items, users, mf_min(BAND, items - j));
}

static mf_status begin(mf_device *dev, mf_nmf_solver **out, const mf_nmf_job *job, mf_error *err)
{
    (void)dev;
    mf_pool pool = {0};
    solver *s = MF_NEW(&pool, solver, 1);
    if (!s) return mf_pool_check(&pool, err);
    int64_t width = mf_round_up(job->rank, LANES), rows = mf_max(job->rows[0], job->rows[1]);
    *s = (solver){*job,
                  width,
                  .dense = {job->dense},
                  .fresh = NO_SIDE,
                  .n_threads = omp_get_max_threads(),
                  .scratch_size = scratch_size(job, width),
                  .pool = pool};
    *out = (mf_nmf_solver *)s;
    for (int side = 0; side < 2; side++) {
        s->factors[side] = MF_NEW(&s->pool, real, job->rows[side] * width);
        s->moments[side] = MF_NEW(&s->pool, double, (width + 1) * width);
    }
    if (forms_tiles(job)) s->panels = MF_NEW(&s->pool, real, mf_round_up(rows, TILE) * job->rank);
    s->numerators = MF_NEW(&s->pool, real, rows * width);
    s->gram = MF_NEW(&s->pool, real, (width + 1) * width);
    s->gram_pieces = MF_NEW(&s->pool, real, GRAM_PIECES * (width + 1) * width);
    s->row_losses = MF_NEW(&s->pool, double, job->rows[MF_USER_SIDE]);
    s->scratch = MF_NEW(&s->pool, real, s->n_threads * s->scratch_size);
    if (job->dense && job->solves_items) transpose_matrix(s);
    return mf_pool_check(&s->pool, err);
}

static void end(mf_nmf_solver *handle)
{
    if (!handle) return;
    mf_pool pool = ((solver *)handle)->pool; /* it holds the solver too */
    mf_pool_free(&pool);
}

const mf_nmf_operations NMF_TABLE = {begin, load, fetch, update, multiply, loss, end, NULL};
