/* SGD's trainer on the GPU. */
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/score.cuh"
#include "kernels/cuda/sgd/epoch.cuh"
#include "kernels/cuda/sgd/factors.cuh"

namespace mf
{
namespace
{

/* How much work is in flight. Entries that teams hold at the same moment do not see each other's steps, so
 * they are kept to a small share of the data: small data gets short runs, and then fewer teams. */
struct Schedule {
    StreamShape shape;
    int n_warps;
    float user_share, item_share; /* of a row's entries, how many are in flight */
};

Schedule plan(const mf_device *dev, const EpochKernel &kernel, int64_t n_entries)
{
    constexpr int FEWEST_ROUNDS = 64, SHORTEST_RUN = 8, LONGEST_RUN = 128, RUN_PER_USER = 8;
    int64_t most_in_flight = n_entries / FEWEST_ROUNDS, teams = kernel.teams_per_warp();
    int64_t run = most_in_flight / (kernel.resident_warps(dev, kernel.largest_tile()) * teams);
    run = mf_clamp(run, SHORTEST_RUN, LONGEST_RUN);
    int tile = int(mf_min(run / RUN_PER_USER, kernel.largest_tile()));
    int n_warps = int(mf_clamp(most_in_flight / (run * teams), 1, kernel.resident_warps(dev, tile)));
    /* A team holds its users for a whole run, and an item for the tile's entries and one ahead. */
    float others = fmaxf(float(n_warps * teams - 1), 1e-9f) / float(n_entries);
    return {{tile, int(teams), int(run)}, n_warps, fminf(1, others * run), fminf(1, others * (tile + 1))};
}

int count_groups(const mf_sgd_job &job)
{
    return job.precision == MF_MIXED ? job.ratings->user_groups.count + job.ratings->item_groups.count : 0;
}

/* Of the tables of sampled gradients. */
int count_copies(const mf_sgd_job &job)
{
    return int(mf_clamp(8192 / (count_groups(job) + 1), 1, 32));
}

size_t gradient_floats(const mf_sgd_job &job)
{
    return size_t(count_copies(job)) * count_groups(job) * row_units(job.model->rank) * UNIT;
}

/* What is made of each side, and where the large arrays go. */
struct Placement {
    Factors::Options users, items;
    StreamHomes stream;
};

/* Opens the feed if the entries need it. */
Placement place_arrays(const mf_sgd_job &job, const Schedule &schedule, Feed &feed)
{
    const mf_matrix &m = *job.ratings;
    int rank = job.model->rank;
    int32_t n_user_groups = job.precision == MF_MIXED ? m.user_groups.count : 1;
    Placement p{{rank, job.precision, m.user_groups, 0, schedule.user_share, Home::any, false},
                {rank, job.precision, m.item_groups, n_user_groups, schedule.item_share, Home::any, true},
                {}};
    Plan plan(Factors::resident_bytes(m.users.count, p.users) +
              Factors::resident_bytes(m.items.count, p.items) + gradient_floats(job) * sizeof(float));
    p.stream.tables = plan.place(stream_bytes(job, schedule.shape));
    feed.open(plan.place_feed(m.n_entries * sizeof(Entry)));
    p.stream.entries = plan.place(m.n_entries * sizeof(Entry));
    plan.place(DevicePairs::bytes(job.valid));
    p.items.kept_home = plan.place(size_t(m.items.count) * rank * sizeof(float));
    p.users.kept_home = plan.place(size_t(m.users.count) * rank * sizeof(float));
    return p;
}

/* Sums the copies of the tables into `out`, a pair of doubles for each group. */
void sum_gradients(GradientTables tables, int width, mf_gradient_sums *out)
{
    for_each(int64_t(tables.n_groups) * (width + 1), [=] __device__(int64_t i) {
        int64_t group = i / (width + 1), f = i % (width + 1);
        double sum = 0;
        for (int64_t table = group; table < int64_t(tables.copies) * tables.n_groups;
             table += tables.n_groups)
            sum += f < width ? tables.sums[table * width + f] : tables.squares[table];
        if (f < width)
            atomicAdd(&out[group].squared_sum, sum * sum);
        else
            out[group].sum_of_squares = sum;
    });
}

} // namespace
} // namespace mf

struct mf_sgd_trainer {
    mf_device *dev;
    mf_sgd_job job;
    mf::EpochKernel kernel;
    mf::Schedule schedule;
    mf::Feed feed;
    mf::Placement placement;
    mf::Stream stream; /* before the factors, so that its temporary copy of the ratings is gone by then */
    mf::Factors users, items;
    mf::DevicePairs valid;
    mf::Buffer<mf::EpochCounters> counters{1, mf::Home::gpu};
    int n_groups, copies, width;
    mf::Buffer<float> gradient_sums, gradient_squares;
    mf::Buffer<mf_gradient_sums> gradient_totals;

    mf_sgd_trainer(mf_device *device, const mf_sgd_job &j)
        : dev(device), job(j), kernel(j.model->rank, j.precision, j.loss),
          schedule(mf::plan(dev, kernel, j.ratings->n_entries)),
          placement(mf::place_arrays(j, schedule, feed)),
          stream(mf::build_stream(dev, j, schedule.shape, placement.stream, feed)),
          users(dev, &j.model->users, placement.users), items(dev, &j.model->items, placement.items),
          valid(dev, j.valid), n_groups(mf::count_groups(j)), copies(mf::count_copies(j)),
          width(mf::row_units(j.model->rank) * mf::UNIT),
          gradient_sums(mf::gradient_floats(j), mf::Home::gpu), gradient_squares(size_t(copies) * n_groups),
          gradient_totals(n_groups)
    {
        mf::check(cudaDeviceSynchronize());
    }

    /* In a shuffled order, and one at a time, which keeps the updates in flight within their bound. */
    void run_batches(mf::EpochArguments a)
    {
        uint64_t key = a.epoch.key;
        for (size_t turn = 0; turn < stream.deliveries.size(); turn++) {
            const mf::Delivery &batch =
                stream.deliveries[mf_random_shuffle(key, turn, stream.deliveries.size())];
            cudaStream_t queue = feed.next(stream.entries);
            a.stream.entries = feed.bring(stream.entries, batch.first_entry, batch.end_entry);
            a.stream.tasks = stream.tasks.get() + batch.first_task;
            a.stream.n_tasks = batch.end_task - batch.first_task;
            a.epoch.key = turn ? mf_random(key, turn) : key;
            feed.wait_for_previous();
            mf::check(cudaMemsetAsync(&a.counters->tasks_taken, 0, sizeof a.counters->tasks_taken, queue));
            kernel.launch(a, queue);
        }
    }

    void run_epoch(const mf_epoch &epoch, mf_epoch_result &result)
    {
        bool samples = epoch.sample_share > 0;
        mf::GradientTables tables{gradient_sums.get(), gradient_squares.get(), copies, n_groups};
        counters.zero();
        if (samples) {
            gradient_sums.zero();
            gradient_squares.zero();
            gradient_totals.zero();
        }
        mf::WriteMode mode{job.rounding == MF_ROUND_STOCHASTIC, dev->generation >= 90};
        run_batches({stream.view(),
                     users.view(),
                     items.view(),
                     epoch,
                     job.lambda,
                     mode,
                     schedule.n_warps,
                     counters.get(),
                     tables,
                     {job.loss, job.mean, job.scale, job.first_lr}});
        if (samples) {
            mf::sum_gradients(tables, width, gradient_totals.get());
            gradient_totals.copy_to(dev, result.gradients);
        }
        mf::EpochCounters counted;
        counters.copy_to(dev, &counted);
        result.squared_error = counted.squared_error;
    }
};

namespace mf
{

static mf_status sgd_begin(mf_device *dev, mf_sgd_trainer **out, const mf_sgd_job *job, mf_error *err)
{
    *out = nullptr;
    if (job->ratings->items.count > MOST_ITEMS)
        return mf_fail(err, MF_EDEVICE, "SGD on the GPU takes up to %d items; use --device cpu", MOST_ITEMS);
    return guarded(err, [&] { *out = new mf_sgd_trainer(dev, *job); });
}

static mf_status sgd_epoch(mf_sgd_trainer *t, const mf_epoch *epoch, mf_epoch_result *result, mf_error *err)
{
    return guarded(err, [&] { t->run_epoch(*epoch, *result); });
}

static mf_status sgd_widen(mf_sgd_trainer *t, int32_t group, mf_error *err)
{
    int32_t user_groups = t->users.n_groups();
    return guarded(
        err, [&] { group < user_groups ? t->users.widen(group) : t->items.widen(group - user_groups); });
}

static mf_status sgd_score(mf_sgd_trainer *t, float *scores, mf_error *err)
{
    return guarded(err, [&] {
        t->valid.score(t->dev, t->users.view(), t->items.view(), t->job.model->rank, 0, scores);
    });
}

static mf_status sgd_keep(mf_sgd_trainer *t, mf_error *err)
{
    return guarded(err, [&] {
        t->users.keep();
        t->items.keep();
    });
}

static mf_status sgd_fetch(mf_sgd_trainer *t, mf_error *err)
{
    return guarded(err, [&] {
        t->users.fetch(t->dev);
        t->items.fetch(t->dev);
    });
}

static mf_status sgd_read_rows(mf_sgd_trainer *t, mf_side side, bool kept, float *factors, float *bias,
                               mf_error *err)
{
    return guarded(err,
                   [&] { (side == MF_USER_SIDE ? t->users : t->items).read(t->dev, kept, factors, bias); });
}

static mf_status sgd_write_rows(mf_sgd_trainer *t, mf_side side, bool kept, const float *factors,
                                const float *bias, mf_error *err)
{
    return guarded(err,
                   [&] { (side == MF_USER_SIDE ? t->users : t->items).write(t->dev, kept, factors, bias); });
}

static void sgd_end(mf_sgd_trainer *t)
{
    delete t;
}

const mf_sgd_operations sgd = {sgd_begin, sgd_epoch,     sgd_widen,      sgd_score, sgd_keep,
                               sgd_fetch, sgd_read_rows, sgd_write_rows, sgd_end};

} // namespace mf
