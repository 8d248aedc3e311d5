#include "algorithms/svd/subspace.h"

#include "algorithms/common/block_snapshot.h"

enum { EXTRA_COLUMNS = 64, FEWEST_EXTRA_COLUMNS = 12, BAND = 256 };

/* A squared singular value below this share of the largest is only fp32's rounding. */
static const double NEGLIGIBLE = 1e-11;

int32_t mf_subspace_width(int32_t rank, int64_t n_users, int64_t n_items)
{
    int64_t wanted =
        mf_round_up(rank + mf_clamp(rank, FEWEST_EXTRA_COLUMNS, EXTRA_COLUMNS), MF_BLOCK_ALIGNMENT);
    return (int32_t)mf_min(wanted, mf_min(n_users, n_items));
}

double mf_subspace_core_seconds(const mf_matrix *shape, int32_t rank, int32_t passes)
{
    double width = mf_subspace_width(rank, shape->users.count, shape->items.count),
           rows = fmin(shape->users.count, shape->items.count);
    double products = (double)shape->n_entries * width * (shape->is_dense ? 0.08 : 0.6),
           dense = rows * width * width / 20;
    return 1e-9 *
           (products * (passes + 2) + dense * (passes + 3) + width * width * width * (passes / 8.0 + 1));
}

static mf_status upload(mf_subspace *s, mf_block *out, const float *rows, int64_t n_rows, int32_t columns,
                        mf_error *err)
{
    MF_TRY(s->operations->make(s->session, out, n_rows, columns, err));
    return s->operations->write(s->session, *out, rows, columns, err);
}

static mf_status upload_means(mf_subspace *s, const mf_svd_matrix *m, mf_error *err)
{
    int32_t n_users = m->rows[MF_USER_SIDE].rows;
    float *ones = MF_NEW(&s->pool, float, n_users);
    MF_TRY(mf_pool_check(&s->pool, err));
    for (int32_t user = 0; user < n_users; user++) ones[user] = 1;
    MF_TRY(upload(s, &s->offsets[MF_USER_SIDE], ones, n_users, 1, err));
    MF_TRY(upload(s, &s->offsets[MF_ITEM_SIDE], m->column_means, m->rows[MF_ITEM_SIDE].rows, 1, err));
    return s->operations->make(s->session, &s->offset_sums, 1, BAND, err);
}

static mf_status draw_basis(mf_subspace *s, int32_t n_rows, int32_t width, uint64_t key, mf_error *err)
{
    mf_vectors start = {MF_NEW(&s->pool, float, (size_t)n_rows *width), width, width};
    MF_TRY(mf_pool_check(&s->pool, err));
    mf_vectors_draw(start, n_rows, NULL, 1, key);
    MF_TRY(upload(s, &s->basis, start.at, n_rows, width, err));
    mf_pool_release(&s->pool, start.at);
    return MF_OK;
}

mf_status mf_subspace_begin(mf_subspace *out, const mf_compute *compute, const mf_svd_matrix *matrix,
                            int32_t rank, uint64_t key, mf_error *err)
{
    const mf_block_operations *op = out->operations = compute->backend->blocks;
    int32_t n[] = {matrix->rows[0].rows, matrix->rows[1].rows};
    out->n_own_users = n[MF_USER_SIDE];
    out->cluster = matrix->cluster;
    if (out->cluster) {
        out->first_user = matrix->starts[out->cluster->self];
        n[MF_USER_SIDE] = (int32_t)matrix->starts[out->cluster->count];
    }
    int32_t width = mf_subspace_width(rank, n[0], n[1]);
    out->side = n[MF_USER_SIDE] < n[MF_ITEM_SIDE] ? MF_USER_SIDE : MF_ITEM_SIDE;
    out->squares = MF_NEW(&out->pool, double, width);
    MF_TRY(mf_pool_check(&out->pool, err));
    MF_TRY(op->begin(compute->device, &out->session, err));
    MF_TRY(op->make(out->session, &out->image, n[out->side], width, err));
    MF_TRY(op->make(out->session, &out->band, n[!out->side], (int32_t)mf_min(width, BAND), err));
    MF_TRY(op->make(out->session, &out->square, width, width, err));
    MF_TRY(draw_basis(out, n[out->side], width, key, err));
    if (out->n_own_users == 0) return MF_OK;
    if (matrix->column_means) MF_TRY(upload_means(out, matrix, err));
    return matrix->cells ? upload(out, &out->cells, matrix->cells, out->n_own_users, n[1], err)
                         : mf_subspace_change(out, matrix->rows, rank, err);
}

void mf_subspace_end(mf_subspace *s)
{
    if (s->operations) s->operations->end(s->session);
    mf_pool_free(&s->pool);
    *s = (mf_subspace){0};
}

mf_status mf_subspace_adopt(mf_subspace *s, const mf_earlier_vectors *earlier, const float *scales,
                            mf_error *err)
{
    int32_t n = (int32_t)s->basis.rows, rank = (int32_t)mf_min(earlier->vectors.rank, s->basis.columns);
    if (!earlier->vectors.at) return MF_OK;
    mf_vectors start = {MF_NEW(&s->pool, float, (size_t)n *rank), rank, rank};
    MF_TRY(mf_pool_check(&s->pool, err));
    mf_vectors_draw(start, n, NULL, 1e-12, 0); /* so that no column is zero for good */
    mf_vectors_adopt(start, n, earlier, 0);
    mf_vectors_scale(start, n, scales, NULL);
    MF_TRY(s->operations->write(s->session, mf_block_columns(s->basis, 0, rank), start.at, rank, err));
    mf_pool_release(&s->pool, start.at);
    return MF_OK;
}

mf_status mf_subspace_change(mf_subspace *s, const mf_sparse_rows *rows, int32_t rank, mf_error *err)
{
    int32_t width = (int32_t)mf_min(s->basis.columns, mf_subspace_width(rank, s->basis.rows, s->band.rows));
    s->basis.columns = s->image.columns = s->square.columns = width;
    s->square.rows = width;
    for (int side = 0; side < 2; side++)
        MF_TRY(s->operations->make_sparse(s->session, &s->sparse[side], &rows[side], err));
    return MF_OK;
}

/* With this process's rows of A, and of the block that is on the users' side. */
static mf_status multiply_own(const mf_subspace *s, mf_side side, mf_block out, mf_block in, mf_error *err)
{
    const mf_block_operations *op = s->operations;
    mf_block *users = side == MF_USER_SIDE ? &out : &in;
    users->at += s->first_user * users->stride;
    users->rows = s->n_own_users;
    if (users->rows == 0) return MF_OK;
    if (!s->cells.at)
        MF_TRY(op->sparse_product(s->session, out, s->sparse[side], in, err));
    else if (side == MF_USER_SIDE)
        MF_TRY(op->product(s->session, out, s->cells, in, false, err));
    else
        MF_TRY(op->cross_product(s->session, out, s->cells, in, err));
    if (!s->offset_sums.at) return MF_OK;
    mf_block sums = mf_block_columns(s->offset_sums, 0, in.columns);
    MF_TRY(op->cross_product(s->session, sums, s->offsets[!side], in, err));
    return op->product(s->session, out, s->offsets[side], sums, true, err);
}

/* Replaces each process's share of a product by the sum of them all. */
static mf_status add_shares(const mf_subspace *s, mf_side side, mf_block block, mf_pool *pool, mf_error *err)
{
    size_t size = (size_t)block.rows * block.columns;
    float *cells = MF_NEW(pool, float, size);
    double *sums = MF_NEW(pool, double, size);
    MF_TRY(mf_pool_check(pool, err));
    MF_TRY(s->operations->read(s->session, cells, block.columns, block, err));
    int64_t first = side == MF_USER_SIDE ? s->first_user : 0,
            end = side == MF_USER_SIDE || s->n_own_users == 0 ? first + s->n_own_users : block.rows;
    for (int64_t i = first * block.columns; i < end * block.columns; i++) sums[i] = cells[i];
    MF_TRY(mf_cluster_sum(s->cluster, sums, size, err));
    for (size_t i = 0; i < size; i++) cells[i] = (float)sums[i];
    return s->operations->write(s->session, block, cells, block.columns, err);
}

/* out = A in for the users' side, and A' in for the items'. */
static mf_status multiply(const mf_subspace *s, mf_side side, mf_block out, mf_block in, mf_error *err)
{
    mf_pool pool = {0};
    mf_status status = multiply_own(s, side, out, in, err);
    if (status == MF_OK && s->cluster) status = add_shares(s, side, out, &pool, err);
    mf_pool_free(&pool);
    return status;
}

/* Takes the basis to the other side and back, into the image. On the way, a process needs only its own users.
 */
static mf_status go_and_return(const mf_subspace *s, mf_error *err)
{
    for (int32_t first = 0; first < s->basis.columns; first += BAND) {
        int32_t n = (int32_t)mf_min(BAND, s->basis.columns - first);
        mf_block band = mf_block_columns(s->band, 0, n);
        MF_TRY((s->side == MF_ITEM_SIDE ? multiply_own : multiply)(
            s, !s->side, band, mf_block_columns(s->basis, first, n), err));
        MF_TRY(multiply(s, s->side, mf_block_columns(s->image, first, n), band, err));
    }
    return MF_OK;
}

/* From an orthonormal basis and its image. */
static mf_status estimate(const mf_subspace *s, bool with_vectors, mf_error *err)
{
    MF_TRY(s->operations->cross_product(s->session, s->square, s->basis, s->image, err));
    return s->operations->diagonalise(s->session, s->square, s->squares, with_vectors, err);
}

/* Takes half of the basis's least squared singular value from all of them (Feng et al. 2024). Those that the
 * basis does not hold then lie on both sides of zero, and fade sooner. */
static mf_status shift_image(mf_subspace *s, mf_error *err)
{
    int32_t width = s->basis.columns;
    float *shift = MF_NEW(&s->pool, float, (size_t)width *width);
    MF_TRY(mf_pool_check(&s->pool, err));
    for (int64_t f = 0; f < width; f++) shift[f * width + f] = (float)fmax(s->squares[width - 1] / 2, 0);
    MF_TRY(s->operations->write(s->session, s->square, shift, width, err));
    mf_pool_release(&s->pool, shift);
    return s->operations->product(s->session, s->image, s->basis, s->square, true, err);
}

static void swap_blocks(mf_subspace *s)
{
    mf_block basis = s->basis;
    s->basis = s->image;
    s->image = basis;
}

static mf_status orthonormalise_again(mf_subspace *s, mf_error *err)
{
    swap_blocks(s);
    return s->operations->orthonormalise(s->session, s->basis, s->image, err);
}

mf_status mf_subspace_pass(mf_subspace *s, bool estimates, mf_error *err)
{
    if (estimates) MF_TRY(orthonormalise_again(s, err));
    MF_TRY(go_and_return(s, err));
    if (estimates) {
        MF_TRY(estimate(s, false, err));
        MF_TRY(shift_image(s, err));
    }
    MF_TRY(s->operations->orthonormalise(s->session, s->basis, s->image, err));
    return s->operations->wait(s->session, err);
}

/* From a basis on the users' side, both sides come out multiplied by the singular values. */
static mf_status read_vectors(const mf_subspace *s, const mf_vectors vectors[2], int32_t rank, mf_error *err)
{
    for (int32_t first = 0; first < rank; first += BAND) {
        int32_t n = (int32_t)mf_min(BAND, rank - first);
        mf_block blocks[2], own = mf_block_columns(s->basis, first, n),
                            other = mf_block_columns(s->band, 0, n);
        blocks[s->side] = s->side == MF_ITEM_SIDE ? own : mf_block_columns(s->image, first, n);
        blocks[!s->side] = other;
        MF_TRY(multiply(s, !s->side, other, own, err));
        if (s->side == MF_USER_SIDE) MF_TRY(multiply(s, MF_USER_SIDE, blocks[MF_USER_SIDE], other, err));
        for (int side = 0; side < 2; side++)
            MF_TRY(s->operations->read(s->session, vectors[side].at + first, vectors[side].stride,
                                       blocks[side], err));
    }
    return MF_OK;
}

mf_status mf_subspace_finish(mf_subspace *s, const mf_vectors vectors[2], float *values, mf_error *err)
{
    int32_t rank = (int32_t)mf_min(vectors[0].rank, s->basis.columns), n[2];
    float scales[MF_MAX_MODEL_RANK];
    bool needs_scaling = s->side == MF_USER_SIDE;
    MF_TRY(orthonormalise_again(s, err));
    MF_TRY(go_and_return(s, err));
    MF_TRY(estimate(s, true, err));
    if (!isfinite(s->squares[0]))
        return mf_fail(err, MF_EDATA, "the singular values outgrew 32-bit floats; scale the values down");
    MF_TRY(s->operations->product(s->session, s->image, s->basis, s->square, false, err));
    swap_blocks(s);
    MF_TRY(read_vectors(s, vectors, rank, err));
    for (int32_t f = 0; f < vectors[0].rank; f++) {
        values[f] = f < rank && s->squares[f] > NEGLIGIBLE * s->squares[0] ? (float)sqrt(s->squares[f]) : 0;
        scales[f] = values[f] == 0 ? 0 : s->side == MF_USER_SIDE ? 1 / values[f] : 1;
        needs_scaling |= values[f] == 0;
    }
    n[s->side] = (int32_t)s->basis.rows;
    n[!s->side] = (int32_t)s->band.rows;
    for (int side = 0; side < 2 && needs_scaling; side++)
        mf_vectors_scale(vectors[side], n[side], NULL, scales);
    return MF_OK;
}

mf_status mf_subspace_transfer(mf_subspace *s, mf_snapshot *snapshot, mf_error *err)
{
    mf_snapshot_held(snapshot, "subspace.squares", MF_F64, s->basis.columns, 0, s->squares);
    return mf_snapshot_block(snapshot, "subspace.basis", s->operations, s->session, s->basis, err);
}
