#include "algorithms/softmax/descent.h"

#include "algorithms/common/block_snapshot.h"

/* Of a row's elements: at random, and about what training leaves. Adam's steps do not depend on it, so it
 * decides how fast a row turns. */
static const double START_DEVIATION = 0.1, TRAINED_DEVIATION = 0.3;

/* A user who is folded in starts from the mean of their items. */
static const double FOLD_IN_DEVIATION = 0.2;

static bool is_pairwise(mf_descent_shape shape)
{
    return !(shape.temperature > 0);
}

static mf_status make_side(mf_descent *d, mf_side side, mf_vectors start, int32_t n_rows, mf_error *err)
{
    const mf_block_operations *op = d->operations;
    mf_adam_step *s = &d->sides[side];
    mf_block *const blocks[] = {&s->unit, &s->raw, &s->first, &s->second, &s->push, &s->pull, NULL};
    bool moves = side == MF_USER_SIDE || d->moves_items;
    for (size_t i = 0; blocks[i] && (moves || i == 0); i++)
        MF_TRY(op->make(d->session, blocks[i], n_rows, start.rank, err));
    d->job.rows[side] = s->unit;
    s->keeps_lengths = is_pairwise(d->shape);
    MF_TRY(op->write(d->session, moves ? s->raw : s->unit, start.at, start.stride, err));
    return moves ? op->adam(d->session, s, err) : MF_OK; /* with no gradient, that only sets `unit` */
}

static mf_status weigh_users(mf_descent *d, const mf_sparse_rows *rows, double contrast, mf_error *err)
{
    float *weights = MF_NEW(&d->pool, float, rows->rows);
    MF_TRY(mf_pool_check(&d->pool, err));
#pragma omp parallel for schedule(dynamic, 1024)
    for (int32_t user = 0; user < rows->rows; user++) {
        double sum = 0;
        for (int64_t j = rows->indptr[user]; j < rows->indptr[user + 1]; j++) sum += rows->values[j];
        weights[user] = (float)(contrast * sum);
    }
    d->job.largest_count = mf_largest_size(weights, rows->rows);
    MF_TRY(d->operations->make(d->session, &d->job.counts, rows->rows, 1, err));
    return d->operations->write(d->session, d->job.counts, weights, 1, err);
}

static mf_status load(mf_descent *d, const mf_compute *compute, const mf_feedback *feedback,
                      mf_descent_shape shape, const mf_vectors start[2], mf_error *err)
{
    int32_t n_users = feedback->rows[MF_USER_SIDE].rows, n_items = feedback->rows[MF_ITEM_SIDE].rows;
    d->operations = compute->backend->blocks;
    d->shape = shape;
    d->job.temperature = (float)shape.temperature;
    d->job.n_groups =
        (int32_t)mf_clamp(mf_ceil_div(n_items, is_pairwise(shape) ? MF_RIVALS : shape.negatives), 1, n_users);
    MF_TRY(d->operations->begin(compute->device, &d->session, err));
    for (int side = 0; side < 2; side++)
        MF_TRY(make_side(d, side, start[side], feedback->rows[side].rows, err));
    for (int side = 0; side <= d->moves_items; side++)
        MF_TRY(d->operations->make_sparse(d->session, &d->feedback[side], &feedback->rows[side], err));
    return is_pairwise(shape) ? MF_OK : weigh_users(d, &feedback->rows[MF_USER_SIDE], shape.contrast, err);
}

mf_status mf_descent_begin(mf_descent *out, const mf_compute *compute, const mf_feedback *feedback,
                           mf_descent_shape shape, const mf_vectors vectors[2],
                           const mf_earlier_vectors earlier[2], uint64_t seed, mf_error *err)
{
    enum { FOR_GROUPS = 2 }; /* the seed's stream, after those of the sides */
    for (int side = 0; side < 2; side++) {
        int32_t n = feedback->rows[side].rows;
        mf_vectors_draw(vectors[side], n, feedback->counts[side], START_DEVIATION, mf_random(seed, side));
        if (earlier)
            mf_vectors_adopt(vectors[side], n, &earlier[side],
                             is_pairwise(shape) ? 0 : TRAINED_DEVIATION * sqrt(vectors[side].rank));
    }
    out->moves_items = true;
    out->key = mf_random(seed, FOR_GROUPS);
    return load(out, compute, feedback, shape, vectors, err);
}

void mf_descent_end(mf_descent *d)
{
    if (d->operations) d->operations->end(d->session);
    mf_pool_free(&d->pool);
    *d = (mf_descent){0};
}

static mf_status find_gradients(mf_descent *d, mf_error *err)
{
    const mf_block_operations *op = d->operations;
    mf_block push[] = {d->sides[0].push, d->sides[1].push};
    mf_pairwise_job pairs = {
        {d->sides[0].unit, d->sides[1].unit}, (float)d->shape.lambda, d->job.n_groups, d->job.key};
    if (is_pairwise(d->shape)) return op->pairwise(d->session, push, &pairs, d->feedback, err);
    MF_TRY(op->softmax(d->session, push, &d->job, err));
    for (int side = 0; side <= d->moves_items; side++)
        MF_TRY(
            op->unit_product(d->session, d->sides[side].pull, d->feedback[side], d->sides[!side].unit, err));
    return MF_OK;
}

mf_status mf_descent_step(mf_descent *d, int32_t step, mf_error *err)
{
    const mf_block_operations *op = d->operations;
    d->job.key = mf_random(d->key, step);
    MF_TRY(find_gradients(d, err));
    for (int side = 0; side <= d->moves_items; side++) {
        d->sides[side].rate = (float)(d->shape.rate / (1 - pow(MF_ADAM_FIRST, step)));
        d->sides[side].correction = (float)(1 / (1 - pow(MF_ADAM_SECOND, step)));
        MF_TRY(op->adam(d->session, &d->sides[side], err));
    }
    return op->wait(d->session, err);
}

mf_status mf_descent_read(const mf_descent *d, const mf_vectors vectors[2], mf_error *err)
{
    for (int side = 0; side <= d->moves_items; side++)
        MF_TRY(d->operations->read(d->session, vectors[side].at, vectors[side].stride, d->sides[side].unit,
                                   err));
    return MF_OK;
}

mf_status mf_descent_transfer(mf_descent *d, mf_snapshot *s, mf_error *err)
{
    static const char *const names[] = {"raw", "unit", "first", "second"};
    for (int side = 0; side < 2; side++) {
        const mf_adam_step *own = &d->sides[side];
        mf_block blocks[] = {own->raw, own->unit, own->first, own->second};
        for (size_t i = 0; i < MF_COUNT(blocks); i++)
            MF_TRY(mf_snapshot_block(s, mf_snapshot_name("descent", side, names[i]).text, d->operations,
                                     d->session, blocks[i], err));
    }
    return MF_OK;
}

mf_status mf_descent_fold_in(const mf_vectors vectors[2], const mf_compute *compute,
                             const mf_feedback *feedback, mf_descent_shape shape, mf_error *err)
{
    mf_descent d = {0};
    mf_vectors users = vectors[MF_USER_SIDE];
    mf_vectors_sum(users, &feedback->rows[MF_USER_SIDE], vectors[MF_ITEM_SIDE]);
    mf_vectors_set_length(users, feedback->rows[MF_USER_SIDE].rows, FOLD_IN_DEVIATION * sqrt(users.rank));
    shape.negatives = INT32_MAX;
    /* New items come last, and were no rivals in training. */
    mf_feedback trained = *feedback;
    int32_t *n_items = &trained.rows[MF_ITEM_SIDE].rows;
    while (*n_items > 1 && trained.counts[MF_ITEM_SIDE][*n_items - 1] == 0) --*n_items;
    mf_status status = load(&d, compute, &trained, shape, vectors, err);
    for (int32_t step = 1; status == MF_OK && step <= (is_pairwise(shape) ? 4 : 1) * MF_FOLD_IN_STEPS; step++)
        status = mf_descent_step(&d, step, err);
    if (status == MF_OK) status = mf_descent_read(&d, vectors, err);
    mf_descent_end(&d);
    return status;
}
