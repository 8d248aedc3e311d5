/* The softmax is two passes of `attend`: the users over the items, which gives their totals, and then the
 * items over the users, whose offsets hold their weights over those totals. Nothing is added atomically. */
#include "kernels/cuda/blocks/softmax.cuh"

#include "kernels/cuda/blocks/attend.cuh"

namespace mf::blocks
{
namespace
{

/* Each pass's powers are multiplied by 2 to a headroom, which moves them towards the top of fp16's range. In
 * the first they are at most 1, and in the second at most their user's weight. */
constexpr float TOP_EXPONENT = 15;

template <class T> void fit(Buffer<T> &buffer, int64_t count)
{
    if (buffer.size() != size_t(count)) buffer = Buffer<T>(count, Home::gpu);
}

void pack(int32_t *rows, __half *packed, const mf_softmax_job &job, int side, int64_t group_rows, int width)
{
    mf_block from = job.rows[side];
    for_each(group_rows * job.n_groups, [=] __device__(int64_t at) {
        rows[at] = mf_softmax_row(&job, side, at / group_rows, at % group_rows);
    });
    for_each(group_rows * job.n_groups * width / 2, [=] __device__(int64_t index) {
        int64_t at = index / (4 * width) * 8 + index / 4 % 8;
        int f = int(index % (4 * width) / 32 * 8 + index % 4 * 2);
        float2 pair = {};
        if (rows[at] >= 0 && f < from.stride)
            pair = *reinterpret_cast<const float2 *>(from.at + int64_t(rows[at]) * from.stride + f);
        reinterpret_cast<__half2 *>(packed)[index] = __floats2half2_rn(pair.x, pair.y);
    });
}

void set_item_offsets(float *offsets, const int32_t *rows, int64_t count, float offset)
{
    for_each(count, [=] __device__(int64_t at) { offsets[at] = rows[at] >= 0 ? offset : -INFINITY; });
}

/* Turns each user's total into what the first pass's sums are to be multiplied by. */
void weigh_users(float *offsets, float *totals, const int32_t *rows, int64_t count, int n_stretches,
                 mf_block counts, float offset)
{
    for_each(count, [=] __device__(int64_t at) {
        for (int i = 1; i < n_stretches && rows[at] >= 0; i++) totals[at] += totals[i * count + at];
        totals[at] = rows[at] >= 0 ? counts.at[int64_t(rows[at]) * counts.stride] / totals[at] : 0;
        offsets[at] = log2f(totals[at]) + offset;
    });
}

/* Multiplies by each row's factor or, if `factors` is null, by `common`. */
void unpack(mf_block to, const float *sums, const float *factors, float common, const int32_t *rows,
            int64_t count, int n_stretches, int width)
{
    int quarter = to.stride / 4;
    for_each(count * quarter, [=] __device__(int64_t index) {
        int64_t at = index / quarter, f = index % quarter * 4;
        if (rows[at] < 0) return;
        float factor = factors ? factors[at] : common;
        float4 four = {};
        for (int i = 0; i < n_stretches; i++) {
            float4 part = *reinterpret_cast<const float4 *>(sums + (i * count + at) * width + f);
            four = {four.x + part.x, four.y + part.y, four.z + part.z, four.w + part.w};
        }
        *reinterpret_cast<float4 *>(to.at + int64_t(rows[at]) * to.stride +
                                    f) = {four.x * factor, four.y * factor, four.z * factor, four.w * factor};
    });
}

/* A warp for each row. */
__global__ void adam_step(mf_adam_step s)
{
    constexpr int OWN = MF_MAX_SOFTMAX_RANK / WARP;
    int64_t row = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) / WARP,
            start = row * s.raw.stride + lane_id();
    if (row >= s.raw.rows) return;
    float raw[OWN] = {}, unit[OWN] = {}, slope[OWN] = {}, squares = 0, along = 0;
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        if (i * WARP + lane_id() >= s.raw.columns) continue;
        int64_t at = start + i * WARP;
        raw[i] = s.raw.at[at], unit[i] = s.unit.at[at], slope[i] = s.push.at[at] - s.pull.at[at];
        squares += raw[i] * raw[i];
        along += slope[i] * unit[i];
    }
    float length = sqrtf(warp_sum(squares));
    along = warp_sum(along);
    if (length == 0) return;
    if (s.keeps_lengths) length = 1, along = 0;
    squares = 0;
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        if (i * WARP + lane_id() >= s.raw.columns) continue;
        int64_t at = start + i * WARP;
        float own = (slope[i] - along * unit[i]) / length;
        float first = s.first.at[at] = MF_ADAM_FIRST * s.first.at[at] + (1 - MF_ADAM_FIRST) * own;
        float second = s.second.at[at] = MF_ADAM_SECOND * s.second.at[at] + (1 - MF_ADAM_SECOND) * own * own;
        s.raw.at[at] = raw[i] -= s.rate * first / (sqrtf(second * s.correction) + MF_ADAM_EPSILON);
        squares += raw[i] * raw[i];
    }
    float inverse_length = s.keeps_lengths ? 1 : rsqrtf(warp_sum(squares));
#pragma unroll
    for (int i = 0; i < OWN; i++)
        if (i * WARP + lane_id() < s.raw.columns) s.unit.at[start + i * WARP] = raw[i] * inverse_length;
}

} // namespace

void Softmax::run(const mf_device *dev, const mf_block push[2], const mf_softmax_job &job)
{
    int rank = job.rows[0].columns, width = rank <= 64 ? 64 : rank <= 128 ? 128 : 256;
    auto launch = width == 64 ? launch_attend<64> : width == 128 ? launch_attend<128> : launch_attend<256>;
    auto pieces = [&](int side, int size) {
        return int(mf_ceil_div(mf_ceil_div(job.rows[side].rows, job.n_groups), size));
    };
    for (int side = 0; side < 2; side++) {
        Side &s = sides_[side];
        s.group_rows = int64_t(pieces(side, GROUP_PADDING)) * GROUP_PADDING;
        s.n_stretches =
            count_stretches(dev, int64_t(pieces(side, OWN_ROWS)) * job.n_groups, pieces(!side, TILE));
        int64_t count = s.group_rows * job.n_groups;
        fit(s.rows, count), fit(s.packed, count * width), fit(s.offsets, count),
            fit(s.totals, count * s.n_stretches), fit(s.out, count * s.n_stretches * width);
        pack(s.rows.get(), s.packed.get(), job, side, s.group_rows, width);
    }
    Side &users = sides_[MF_USER_SIDE], &items = sides_[MF_ITEM_SIDE];
    float scale = float(M_LOG2E) / job.temperature, offset = TOP_EXPONENT - scale;
    float headroom = TOP_EXPONENT - log2f(fmaxf(job.largest_count, 1));
    auto pass = [&](mf_side side) {
        Side &own = sides_[side], &other = sides_[!side];
        launch(dev,
               {own.packed.get(), other.packed.get(), other.offsets.get(), own.group_rows, other.group_rows,
                pieces(side, OWN_ROWS), pieces(!side, TILE), job.n_groups, scale, own.out.get(),
                own.totals.get()},
               own.n_stretches);
    };
    set_item_offsets(items.offsets.get(), items.rows.get(), items.rows.size(), offset);
    pass(MF_USER_SIDE);
    weigh_users(users.offsets.get(), users.totals.get(), users.rows.get(), users.rows.size(),
                users.n_stretches, job.counts, offset + headroom);
    unpack(push[MF_USER_SIDE], users.out.get(), users.totals.get(), 0, users.rows.get(), users.rows.size(),
           users.n_stretches, width);
    if (!push[MF_ITEM_SIDE].at) return;
    pass(MF_ITEM_SIDE);
    unpack(push[MF_ITEM_SIDE], items.out.get(), nullptr, exp2f(-headroom), items.rows.get(),
           items.rows.size(), items.n_stretches, width);
}

void adam(const mf_adam_step &step)
{
    constexpr int THREADS = 256;
    adam_step<<<unsigned(mf_ceil_div(step.raw.rows * WARP, THREADS)), THREADS>>>(step);
    check_launch();
}

} // namespace mf::blocks
