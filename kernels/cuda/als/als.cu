/* The row solver on the GPU: how its arrays are placed, and the table of operations. */
#include <numeric>

#include "kernels/cuda/als/dense.cuh"
#include "kernels/cuda/als/solver.cuh"
#include "kernels/cuda/operations.cuh"

using namespace mf;
using namespace mf::als;

/* The ratings come first, so that what turning them needs is free again before the factors arrive. */
mf_als_solver::mf_als_solver(mf_device *device, const mf_als_job &j)
    : dev(device), job(j), rank(j.model->rank), prior(2 * (rank + 1))
{
    size_t feed_bytes = load_ratings();
    for (int side : {MF_USER_SIDE, MF_ITEM_SIDE})
        sides[side].factors = Factors(dev, *mf_side_of(job.model, side), rank, job.precision);
    feed.open(feed_bytes);
    for (Side &side : sides) side.rows.feed = &feed;
    size_t scratch_bytes = mf_max(prepare_solver(MF_USER_SIDE), prepare_solver(MF_ITEM_SIDE));
    int stride = Factors::stride_of(rank);
    if (job.implicit) gram = Buffer<float>(stride * stride);
    scratch = Buffer<char>(mf_max(scratch_bytes, gram_bytes()));
    valid = DevicePairs(dev, job.valid);
}

size_t mf_als_solver::resident_bytes() const
{
    /* Where a row starts, its ridge, its heaviest value and its error; and its tasks. */
    constexpr size_t ROW_TABLES = 32 + 3 * sizeof(Task);
    size_t bytes = gram_bytes();
    for (int side : {MF_USER_SIDE, MF_ITEM_SIDE}) {
        int32_t n_rows = mf_side_of(job.model, side)->ids.count;
        bytes += Factors::resident_bytes(n_rows, rank, job.precision) + n_rows * ROW_TABLES;
    }
    return bytes;
}

/* Of the scratch memory, which the solvers use afterwards. */
size_t mf_als_solver::gram_bytes() const
{
    int64_t n_rows = mf_max(job.model->users.ids.count, job.model->items.ids.count);
    return job.implicit ? gram_scratch_bytes(Factors::stride_of(rank), n_rows) : 0;
}

/* Without shares, the items' has the users' entries, which are yet to be turned. */
mf_als_share mf_als_solver::share_of(int side) const
{
    if (job.shares) return job.shares[side];
    return {0,       job.ratings->users.count, job.ratings->indptr, job.ratings->indices, job.ratings->values,
            job.days};
}

size_t mf_als_solver::ratings_bytes(int side) const
{
    if (side == MF_ITEM_SIDE && !mf_als_reads_columns(&job)) return 0;
    mf_als_share share = share_of(side);
    return (share.indptr[share.end - share.first] - share.indptr[0]) *
           (share.days ? DATED_ENTRY_BYTES : ENTRY_BYTES);
}

/* Returns the bytes that the feed gets. */
size_t mf_als_solver::load_ratings()
{
    const mf_factor_side &users = job.model->users, &items = job.model->items;
    Plan plan(resident_bytes());
    /* A smaller ring holds too few parts of long rows to keep the GPU busy, which costs more than scratch
     * memory on the host does. */
    constexpr size_t USEFUL_RING = 24 << 20;
    int64_t n_entries = std::accumulate(users.counts, users.counts + users.ids.count, int64_t(0));
    plan.place(mf_max(usual_scratch_bytes(n_entries), gram_bytes()) - gram_bytes(), USEFUL_RING);
    if (job.in_blocks) /* two blocks for each row */
        plan.place((size_t(users.ids.count) + items.ids.count) * 2 * MF_ALS_BLOCK * sizeof(float),
                   USEFUL_RING);
    plan.place(job.sets_bytes, USEFUL_RING);
    size_t feed_bytes = plan.place_feed(ratings_bytes(MF_USER_SIDE) + ratings_bytes(MF_ITEM_SIDE));
    Home home = plan.place(ratings_bytes(MF_USER_SIDE));
    Rows &by_user = sides[MF_USER_SIDE].rows =
        upload_rows(dev, job, share_of(MF_USER_SIDE), users.ids.count, home);
    home = plan.place(ratings_bytes(MF_ITEM_SIDE));
    if (mf_als_reads_columns(&job))
        sides[MF_ITEM_SIDE].rows = job.shares
                                       ? upload_rows(dev, job, share_of(MF_ITEM_SIDE), items.ids.count, home)
                                       : transpose(dev, by_user, items.ids.count, home);
    return feed_bytes;
}

/* Returns the scratch memory that solving the side needs. */
size_t mf_als_solver::prepare_solver(int index)
{
    Side &side = sides[index];
    int stride = side.factors.stride();
    if (!job.solves[index]) return 0;
    side.ridge = Buffer<float>(dev, job.ridge[index], side.factors.count());
    side.heaviest = find_heaviest(side.rows);
    if (job.in_blocks)
        side.solver = make_block_solver(dev, side.rows, *mf_side_of(job.model, index));
    else if (job.precision != MF_FP32)
        side.solver = make_tensor_solver(dev, side.rows, *mf_side_of(job.model, index), rank,
                                         job.implicit ? Form::weighted : Form::rated);
    if (!side.solver) side.solver = make_matrix_free_solver(dev, side.rows, stride);
    return side.solver->scratch_bytes();
}

/* All but the entries and a half's settings. */
System mf_als_solver::system_of(int index, FactorsView x)
{
    const Side &side = sides[index];
    System s{};
    s.rank = rank;
    s.stride = x.stride;
    s.heaviest = side.heaviest.get();
    s.ridge = side.ridge.get();
    s.factors = x.factors;
    s.biases = x.biases;
    s.fixed = sides[!index].factors.fix();
    s.fixed.gram = gram.get();
    s.implicit = job.implicit;
    s.solves_bias = job.biases && !job.implicit;
    return s;
}

const float *mf_als_solver::upload_prior(const float *host, int place)
{
    float *to = prior.get() + place * (rank + 1);
    if (host) upload(dev, to, host, (rank + 1) * sizeof(float));
    return host ? to : nullptr;
}

void mf_als_solver::solve(const mf_als_half &half)
{
    Side &side = sides[half.side];
    int32_t n_fixed = sides[!half.side].factors.count();
    System s =
        system_of(half.side, side.factors.open(side.rows, half.cg_steps == 0, job.biases && !job.implicit));
    s.cg_steps = half.cg_steps;
    s.tau = job.implicit ? 1 : half.tau;
    s.precision = upload_prior(half.precision, 0);
    s.mean = upload_prior(half.mean, 1);
    s.draws = half.draws && !job.implicit;
    s.deviation = s.draws ? 1 / sqrtf(s.tau) : 0;
    s.key = half.key;
    s.shifts = half.shifts;
    s.shift_stride = half.shift_stride;
    float day_slack = side.rows.take_days_off(dev, half.day_biases);
    if (job.implicit)
        find_gram(gram.get(), s.fixed, n_fixed, s.stride, scratch.get());
    else
        s.target_slack =
            largest_magnitude(dev, s.fixed.biases, n_fixed) + day_slack + Noise::LARGEST * s.deviation;
    side.solver->solve(s, scratch.get());
}

void mf_als_solver::squared_error(double *by_user, const mf_day_arrays *days)
{
    Side &users = sides[MF_USER_SIDE];
    if (!error) error.emplace(dev, users.rows);
    users.rows.take_days_off(dev, nullptr);
    error->sum(system_of(MF_USER_SIDE, users.factors.view(false)), by_user, days);
}

namespace
{

mf_status als_begin(mf_device *dev, mf_als_solver **out, const mf_als_job *job, mf_error *err)
{
    *out = nullptr;
    return finished(err, [&] { *out = new mf_als_solver(dev, *job); });
}

mf_status als_solve(mf_als_solver *s, const mf_als_half *half, mf_error *err)
{
    return finished(err, [&] { s->solve(*half); });
}

mf_status als_moments(mf_als_solver *s, mf_side side, const mf_als_moments *out, mf_error *err)
{
    return finished(err, [&] {
        const Factors &factors = s->sides[side].factors;
        factors.sum_moments(*out, factors.view(false), 1);
    });
}

mf_status als_squared_error(mf_als_solver *s, double *by_user, mf_error *err)
{
    return finished(err, [&] { s->squared_error(by_user, nullptr); });
}

mf_status als_score(mf_als_solver *s, bool kept, float *scores, mf_error *err)
{
    return finished(err, [&] {
        s->valid.score(s->dev, s->sides[MF_USER_SIDE].factors.view(kept),
                       s->sides[MF_ITEM_SIDE].factors.view(kept), s->rank, 0, scores);
    });
}

mf_status als_keep(mf_als_solver *s, float weight, mf_error *err)
{
    return finished(err, [&] {
        for (int side : {MF_USER_SIDE, MF_ITEM_SIDE})
            if (s->job.solves[side]) s->sides[side].factors.keep(weight);
    });
}

mf_status als_read_rows(mf_als_solver *s, mf_side side, bool kept, int32_t first, int32_t end, float *factors,
                        float *bias, mf_error *err)
{
    return finished(err, [&] { s->sides[side].factors.read(kept, first, end, factors, bias); });
}

mf_status als_write_rows(mf_als_solver *s, mf_side side, bool kept, int32_t first, int32_t end,
                         const float *factors, const float *bias, mf_error *err)
{
    return finished(
        err, [&] { s->sides[side].factors.write(kept && s->job.solves[side], first, end, factors, bias); });
}

mf_status als_fetch(mf_als_solver *s, bool kept, mf_error *err)
{
    for (mf_side side : {MF_USER_SIDE, MF_ITEM_SIDE}) {
        const mf_factor_side &to = *mf_side_of(s->job.model, side);
        if (s->job.solves[side])
            MF_TRY(als_read_rows(s, side, kept, 0, to.ids.count, to.factors, to.bias, err));
    }
    return MF_OK;
}

void als_end(mf_als_solver *s)
{
    delete s;
}

} // namespace

const mf_als_operations mf::als_operations = {als_begin,      als_solve, als_moments, als_squared_error,
                                              als_score,      als_keep,  als_fetch,   als_read_rows,
                                              als_write_rows, als_end};
