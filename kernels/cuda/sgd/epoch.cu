/* epoch_kernel: one SGD step for every entry of the stream.
 *
 * Work     Warps take tasks in a shuffled order. A team of LANES lanes works through a run, each lane holding
 *          CHUNKS units of every row. The tile's users stay in shared memory for the whole run; an item stays
 *          in registers while successive entries name it, and the next item's row is already in flight.
 * Needs    THREADS threads a block; a tile of at most LANES users.
 * Numbers  fp32 arithmetic. Rows are changed by atomic additions: no update is lost, but their order varies.
 * Limit    L2's atomic units: one row added for each distinct item of a run.
 * Checked  by tests/conformance/sgd.c.
 */
#include "kernels/cuda/runtime/warp.cuh"
#include "kernels/cuda/sgd/epoch.cuh"

namespace mf
{
namespace
{

constexpr int THREADS = 128;
constexpr uint32_t NO_ENTRY = ~0U;

/* Beyond this many on a multiprocessor, teams only queue for the busiest rows. */
constexpr int MOST_TEAMS = 128;

/* 16-byte cells of shared memory for one unit of one user: its floats now, and its bytes as loaded. */
__host__ __device__ constexpr int cells_per_unit(mf_precision precision)
{
    return precision == MF_FP16 ? 3 : 4;
}

/* One row's step: own = keep * own + gain * error * other.
 *
 * The n updates in flight on a row all start from the same stale value, and together they overshoot once
 * gain * n * curvature passes about 1.5. The curvature is 1 for a bias, and less for factors on standardised
 * values. So the gain is held to the row's limit of 1 / n, and a bias's to this share of it. */
constexpr float BIAS_LIMIT = 0.5F;

struct Rate {
    float keep, gain;

    __device__ Rate(float lr, float limit, float lambda) : gain(fminf(lr, limit))
    {
        keep = 1 - gain * lambda;
    }
};

/* Only the GENERAL kernel samples gradients, or takes another loss than the squared one. */
template <mf_precision PRECISION, int LANES, int CHUNKS, bool GENERAL> class Team
{
  public:
    __device__ Team(const EpochArguments &arguments, uint4 *shared)
        : a(arguments), cells(shared + threadIdx.x), lane(threadIdx.x % LANES),
          noise(uint32_t(mf_random(arguments.epoch.key, blockIdx.x * THREADS + threadIdx.x)))
    {
    }

    /* Returns the run's loss. */
    __device__ float run(Task task)
    {
        int64_t tile = int64_t(task.bundle) * (32 / LANES) + threadIdx.x % 32 / LANES;
        find_run(tile, task);
        load_users(tile);
        float squared_error = step_through();
        store_users();
        return squared_error;
    }

  private:
    struct Cursor {
        uint32_t code;
        float value;
        Place place; /* of the item's row */
    };

    const EpochArguments &a;
    uint4 *const cells;
    const int lane;
    uint32_t noise;

    const Entry *tile_entries;
    uint32_t tile_size, first;
    int length;
    Entry far;   /* this lane's entry of the next batch */
    Cursor near; /* and of this one */

    /* Lane s looks after the user in slot s. */
    int32_t user;
    RowExtras user_extras;
    float user_bias;

    template <class T> __device__ static T from_lane(T value, int source)
    {
        return __shfl_sync(ALL_LANES, value, source, LANES);
    }

    __device__ static bool is_wide(Place place)
    {
        return PRECISION == MF_MIXED ? place.wide() : PRECISION == MF_FP32;
    }

    __device__ static Place place_of(const SideView &side, uint32_t row)
    {
        if (PRECISION == MF_MIXED) return {__ldg(&side.places[row].tagged)};
        return {reinterpret_cast<uintptr_t>(side.rows) +
                size_t(row) * (side.units * (PRECISION == MF_FP32 ? 32U : 16U))};
    }

    __device__ uint4 *unit_at(Place place, int chunk) const
    {
        return (PRECISION == MF_MIXED ? place.start() : reinterpret_cast<uint4 *>(place.tagged)) +
               chunk * LANES + lane;
    }

    __device__ bool holds(int chunk) const { return chunk * LANES + lane < a.items.units; }
    __device__ uint32_t draw() { return noise = noise * 1664525U + 1013904223U; }

    __device__ uint4 &cell(int slot, int chunk, int which) const
    {
        return cells[((slot * CHUNKS + chunk) * cells_per_unit(PRECISION) + which) * THREADS];
    }

    __device__ Unit get_user(int slot, int chunk) const
    {
        return unpack({cell(slot, chunk, 0), cell(slot, chunk, 1)}, true);
    }

    __device__ void set_user(int slot, int chunk, const Unit &unit) const
    {
        Packed packed;
        memcpy(&packed, &unit, sizeof packed);
        cell(slot, chunk, 0) = packed.low;
        cell(slot, chunk, 1) = packed.high;
    }

    /* The cuts between a tile's runs move round it from epoch to epoch. */
    __device__ void find_run(int64_t tile, Task task)
    {
        int64_t start = a.stream.tile_starts[tile];
        tile_entries = a.stream.entries + start;
        tile_size = uint32_t(a.stream.tile_starts[tile + 1] - start);
        uint32_t shortest = tile_size / task.n_parts, n_longer = tile_size % task.n_parts;
        length = shortest + (task.part < n_longer);
        first = shortest * task.part + min(uint32_t(task.part), n_longer) +
                __umulhi(uint32_t(mf_random_mix(a.epoch.key + tile)), tile_size);
        if (first >= tile_size) first -= tile_size;
        load_batch(0);
    }

    __device__ void load_batch(int from)
    {
        uint32_t at = first + from + lane;
        far = {NO_ENTRY, 0};
        if (from + lane >= length) return;
        uint2 bits =
            __ldcs(reinterpret_cast<const uint2 *>(tile_entries + (at < tile_size ? at : at - tile_size)));
        far = {bits.x, __uint_as_float(bits.y)};
    }

    /* Entry j of the run, for j = 0, 1, 2... in turn. */
    __device__ Cursor next_entry(int j)
    {
        if (j % LANES == 0) {
            near = {far.code, far.value, {}};
            if (PRECISION == MF_MIXED && far.code != NO_ENTRY)
                near.place = place_of(a.items, far.code >> SLOT_BITS);
            load_batch(j + LANES);
        }
        Cursor entry{from_lane(near.code, j), from_lane(near.value, j), {}};
        entry.place = PRECISION == MF_MIXED ? Place{from_lane(near.place.tagged, j)}
                                            : place_of(a.items, entry.code >> SLOT_BITS);
        return entry;
    }

    __device__ void load_users(int64_t tile)
    {
        user = lane < a.stream.tile && length > 0 ? a.stream.tile_users[tile * a.stream.tile + lane] : -1;
        user_extras = user < 0 ? RowExtras{0, 0} : load_extras(a.users, user);
        user_bias = user_extras.bias;
        for (int slot = 0; slot < a.stream.tile; slot++) {
            int32_t row = from_lane(user, slot);
#pragma unroll
            for (int c = 0; c < CHUNKS; c++) {
                Packed packed{};
                Place place = row < 0 ? Place{} : place_of(a.users, row);
                if (row >= 0 && holds(c)) load_unit(packed, unit_at(place, c), a.users.units, is_wide(place));
                set_user(slot, c, unpack(packed, is_wide(place)));
                cell(slot, c, 2) = packed.low;
                if (PRECISION != MF_FP16) cell(slot, c, 3) = packed.high;
            }
        }
    }

    __device__ void store_users()
    {
        if (user >= 0) atomicAdd(&a.users.extra(user).bias, user_bias - user_extras.bias);
        for (int slot = 0; slot < a.stream.tile; slot++) {
            int32_t row = from_lane(user, slot);
#pragma unroll
            for (int c = 0; c < CHUNKS; c++) {
                if (row < 0 || !holds(c)) continue;
                Place place = place_of(a.users, row);
                Packed before{cell(slot, c, 2), PRECISION == MF_FP16 ? uint4{} : cell(slot, c, 3)};
                write_back(unit_at(place, c), a.users.units, is_wide(place), get_user(slot, c), before,
                           a.mode, draw());
            }
        }
    }

    __device__ static RowExtras load_extras(const SideView &side, int32_t row)
    {
        float2 both = __ldcg(reinterpret_cast<const float2 *>(&side.extra(row)));
        return {both.x, both.y};
    }

    struct LoadedItem {
        Packed units[CHUNKS];
        RowExtras extras;
    };

    __device__ void load_item(LoadedItem &item, const Cursor &entry) const
    {
#pragma unroll
        for (int c = 0; c < CHUNKS; c++)
            if (holds(c))
                load_unit(item.units[c], unit_at(entry.place, c), a.items.units, is_wide(entry.place));
        item.extras = load_extras(a.items, entry.code >> SLOT_BITS);
    }

    __device__ void store_item(const Cursor &entry, const Unit *q, float bias, const LoadedItem &before)
    {
        draw();
#pragma unroll
        for (int c = 0; c < CHUNKS; c++)
            if (holds(c))
                write_back(unit_at(entry.place, c), a.items.units, is_wide(entry.place), q[c],
                           before.units[c], a.mode, noise);
        if (lane == 0) atomicAdd(&a.items.extra(entry.code >> SLOT_BITS).bias, bias - before.extras.bias);
    }

    /* Adds the gradient of `own` to its group's sums, if `counts` and the group is narrow. */
    __device__ void add_gradient(bool counts, const SideView &side, int32_t row, const Unit *own,
                                 const Unit *other, float error) const
    {
        counts = counts && !place_of(side, row).wide();
        size_t table =
            counts ? size_t(blockIdx.x % a.gradients.copies) * a.gradients.n_groups + side.groups[row] : 0;
        Place sums = Place::of(a.gradients.sums, table, side.units, true);
        float squares = 0;
#pragma unroll
        for (int c = 0; c < CHUNKS; c++) {
            Unit gradient;
#pragma unroll
            for (int f = 0; f < UNIT; f++) {
                gradient.f[f] = error * other[c].f[f] - a.lambda * own[c].f[f];
                if (own[c].f[f] < 0) gradient.f[f] = -gradient.f[f];
                squares += gradient.f[f] * gradient.f[f];
            }
            if (counts && holds(c)) add_wide(unit_at(sums, c), side.units, gradient, a.mode.vector_adds);
        }
        squares = warp_sum<LANES>(squares);
        if (counts && lane == 0) atomicAdd(a.gradients.squares + table, squares);
    }

    __device__ void sample(const Cursor &entry, int slot, const Unit *p, const Unit *q, float error) const
    {
        int32_t row = from_lane(user, slot), item = entry.code >> SLOT_BITS;
        bool sampled = entry.code != NO_ENTRY && mf_epoch_samples(&a.epoch, row, item);
        if (!__any_sync(ALL_LANES, sampled)) return;
        add_gradient(sampled, a.users, row, p, q, error);
        add_gradient(sampled, a.items, item, q, p, error);
    }

    __device__ bool has_loss(mf_loss kind) const
    {
        return (GENERAL ? a.loss.kind : MF_LOSS_SQUARED) == kind;
    }

    /* `rest` is the score without the item's bias. */
    __device__ mf_loss_terms terms_of(float target, float item_bias, float rest) const
    {
        if (has_loss(MF_LOSS_LOGISTIC))
            return mf_logistic_terms(target > 0, item_bias + rest, a.loss.mean, a.loss.scale);
        float residual = target - item_bias - rest;
        return has_loss(MF_LOSS_ABSOLUTE) ? mf_absolute_terms(residual)
                                          : mf_loss_terms{residual, residual * residual};
    }

    /* The logistic loss bends by up to scale^2 / 4, where the squared one bends by 1. */
    __device__ float safe(float limit) const
    {
        return has_loss(MF_LOSS_LOGISTIC) ? limit * 4 / (a.loss.scale * a.loss.scale) : limit;
    }

    __device__ Rate rate_of(const SideView &side, float limit) const
    {
        float lr = a.epoch.lr;
        if (has_loss(MF_LOSS_LOGISTIC))
            lr = mf_sgd_row_lr(a.loss.first_lr, lr, mf_sgd_row_pace(side.count_of(limit)));
        return {lr, safe(limit), a.lambda};
    }

    __device__ void step_bias(float &bias, const SideView &side, float limit, float error) const
    {
        float gain = fminf(a.epoch.lr, BIAS_LIMIT * safe(limit));
        if (has_loss(MF_LOSS_SQUARED))
            bias += gain * (error - a.lambda * bias);
        else
            bias = (bias + gain * error) / (1 + gain * MF_BIAS_RIDGE / side.count_of(limit));
    }

    /* Steps the entry's user and the item in `q`, and returns the loss before the step. A team that has run
     * out of entries comes along for the shuffles, and changes nothing that is kept. */
    __device__ float step(const Cursor &entry, Unit *q, float &item_bias, float item_limit)
    {
        bool live = entry.code != NO_ENTRY;
        int slot = live ? entry.code & ((1 << SLOT_BITS) - 1) : 0;
        Unit p[CHUNKS];
        float even = lane == slot ? user_bias : 0, odd = 0;
#pragma unroll
        for (int c = 0; c < CHUNKS; c++) {
            p[c] = get_user(slot, c);
#pragma unroll
            for (int f = 0; f < UNIT; f += 2) {
                even += p[c].f[f] * q[c].f[f];
                odd += p[c].f[f + 1] * q[c].f[f + 1];
            }
        }
        float user_limit = from_lane(user_extras.step_limit, slot);
        mf_loss_terms terms = terms_of(entry.value, item_bias, warp_sum<LANES>(even + odd));
        float error = terms.error;
        if (GENERAL && PRECISION == MF_MIXED && a.epoch.sample_share > 0) sample(entry, slot, p, q, error);
        if (!live) return 0;

        Rate for_p = rate_of(a.users, user_limit), for_q = rate_of(a.items, item_limit);
#pragma unroll
        for (int c = 0; c < CHUNKS; c++) {
#pragma unroll
            for (int f = 0; f < UNIT; f++) {
                float old_p = p[c].f[f];
                p[c].f[f] = fmaf(for_p.keep, old_p, for_p.gain * error * q[c].f[f]);
                q[c].f[f] = fmaf(for_q.keep, q[c].f[f], for_q.gain * error * old_p);
            }
            set_user(slot, c, p[c]);
        }
        if (lane == slot) step_bias(user_bias, a.users, user_limit, error);
        step_bias(item_bias, a.items, item_limit, error);
        return terms.loss;
    }

    __device__ float step_through()
    {
        LoadedItem coming{}, held{};
        Unit q[CHUNKS] = {};
        float item_bias = 0, squared_error = 0;
        Cursor entry = next_entry(0);
        bool arrives = entry.code != NO_ENTRY;
        if (arrives) load_item(coming, entry);
        /* The warp's first team has the largest tile, and so the longest run. */
        for (int j = 1, longest = __shfl_sync(ALL_LANES, length, 0); j <= longest; j++) {
            Cursor next = next_entry(j);
            if (arrives) {
                held = coming;
                item_bias = held.extras.bias;
#pragma unroll
                for (int c = 0; c < CHUNKS; c++) q[c] = unpack(held.units[c], is_wide(entry.place));
            }
            bool leaves = (next.code ^ entry.code) >> SLOT_BITS;
            arrives = leaves && next.code != NO_ENTRY;
            if (arrives) load_item(coming, next);
            squared_error += step(entry, q, item_bias, held.extras.step_limit);
            if (leaves) store_item(entry, q, item_bias, held);
            entry = next;
        }
        return squared_error;
    }
};

template <mf_precision PRECISION, int LANES, int CHUNKS, bool GENERAL>
__global__ void __launch_bounds__(THREADS, CHUNKS > 1                         ? 1
                                           : PRECISION == MF_FP16 && !GENERAL ? 8
                                                                              : 6)
    epoch_kernel(const __grid_constant__ EpochArguments a)
{
    extern __shared__ uint4 shared[];
    if ((blockIdx.x * THREADS + threadIdx.x) / 32 >= a.n_warps) return;
    Team<PRECISION, LANES, CHUNKS, GENERAL> team(a, shared);
    double squared_error = 0;
    for (;;) {
        unsigned long long turn = threadIdx.x % 32 ? 0 : atomicAdd(&a.counters->tasks_taken, 1);
        turn = __shfl_sync(ALL_LANES, turn, 0);
        if (turn >= a.stream.n_tasks) break;
        squared_error += team.run(a.stream.tasks[mf_random_shuffle(a.epoch.key, turn, a.stream.n_tasks)]);
    }
    if (threadIdx.x % LANES == 0) atomicAdd(&a.counters->squared_error, squared_error);
}

template <mf_precision PRECISION, bool GENERAL> EpochKernel::Function pick(int units)
{
    if (units <= 4) return epoch_kernel<PRECISION, 4, 1, GENERAL>;
    if (units <= 8) return epoch_kernel<PRECISION, 8, 1, GENERAL>;
    if (units <= 16) return epoch_kernel<PRECISION, 16, 1, GENERAL>;
    if (units <= 32) return epoch_kernel<PRECISION, 32, 1, GENERAL>;
    return units <= 64 ? epoch_kernel<PRECISION, 32, 2, GENERAL> : epoch_kernel<PRECISION, 32, 4, GENERAL>;
}

template <bool GENERAL> EpochKernel::Function pick_precision(mf_precision precision, int units)
{
    return precision == MF_FP16   ? pick<MF_FP16, GENERAL>(units)
           : precision == MF_FP32 ? pick<MF_FP32, GENERAL>(units)
                                  : pick<MF_MIXED, GENERAL>(units);
}

} // namespace

EpochKernel::EpochKernel(int rank, mf_precision precision, mf_loss loss) : precision_(precision)
{
    int units = 4;
    while (units < row_units(rank)) units *= 2;
    lanes_ = int(mf_min(units, 32));
    chunks_ = units / lanes_;
    general_ = pick_precision<true>(precision, units);
    usual_ = loss == MF_LOSS_SQUARED ? pick_precision<false>(precision, units) : general_;
}

/* Larger tiles share more items, but beyond this much shared memory too few blocks fit a multiprocessor. */
int EpochKernel::largest_tile() const
{
    constexpr size_t MOST_BYTES = 36 << 10;
    return int(mf_min(MOST_BYTES / shared_bytes(1), mf_min(lanes_, 1 << SLOT_BITS)));
}

size_t EpochKernel::shared_bytes(int tile) const
{
    return size_t(tile) * chunks_ * cells_per_unit(precision_) * THREADS * sizeof(uint4);
}

int EpochKernel::resident_warps(const mf_device *dev, int tile) const
{
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, usual_, THREADS, shared_bytes(tile)));
    blocks = mf_min(blocks, MOST_TEAMS * lanes_ / THREADS);
    return blocks * dev->multiprocessors * (THREADS / 32);
}

void EpochKernel::launch(const EpochArguments &arguments, cudaStream_t stream) const
{
    Function kernel = arguments.epoch.sample_share > 0 ? general_ : usual_;
    kernel<<<unsigned(mf_ceil_div(arguments.n_warps, THREADS / 32)), THREADS,
             shared_bytes(arguments.stream.tile), stream>>>(arguments);
    check_launch();
}

} // namespace mf
