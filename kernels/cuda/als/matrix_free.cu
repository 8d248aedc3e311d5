/* CG that never forms A. The rows of a batch step together: one kernel walks their entries for the products,
 * a long row in many walks, and another adds those up and advances each row. */
#include "kernels/cuda/als/cg.cuh"
#include "kernels/cuda/als/dense.cuh"
#include "kernels/cuda/als/solvers.cuh"
#include "kernels/cuda/als/walk.cuh"

namespace mf::als
{
namespace
{

constexpr int64_t SMALLEST_BATCH_BYTES = 4 << 20, LARGEST_BATCH_BYTES = 192 << 20;
constexpr int STEPS_PER_CHECK = 4;

/* Vectors in scratch memory, each `stride` factors and then the bias. */
struct Vectors {
    float *data;
    int stride;

    static __host__ __device__ int pitch(int stride) { return stride + CHUNK; }
    __device__ float *operator[](int64_t i) const { return data + i * pitch(stride); }

    template <int N> __device__ Vector<N> load(int64_t i) const
    {
        return Vector<N>::load((*this)[i], stride, (*this)[i][stride]);
    }

    template <int N> __device__ void store(int64_t i, const Vector<N> &v) const
    {
        v.store((*this)[i], stride);
        if (lane_id() == 0) (*this)[i][stride] = v[N];
    }

    /* The warp's sum of a Share for each of its entries. */
    template <int CHUNKS>
    __device__ void store_sum(int64_t i, Share<CHUNKS> share, float unit, float bias) const
    {
        using Row = Share<CHUNKS>;
        Row::for_each(
            [&](int c, int f) { share.at[c][f] = unit * sum_over_entries<CHUNKS>(share.at[c][f], stride); });
        bias = sum_over_entries<CHUNKS>(bias, stride);
        if (lane_id() >= Row::lanes(stride)) return;
        Row::for_each([&](int c, int f) {
            if (Row::first_dimension(stride, c) < stride)
                (*this)[i][Row::first_dimension(stride, c) + f] = share.at[c][f];
        });
        if (lane_id() == 0) (*this)[i][stride] = bias;
    }
};

struct RowState {
    CgProgress progress;
    bool moving;
};

/* A row is a sum of walks, and a walk's slot is its row's place in the batch. */
struct Batch {
    static constexpr int ROW_VECTORS = 5, WALK_VECTORS = 2; /* a row's fifth has room for its state */

    const Task *rows, *walks;
    int32_t n_rows, n_walks;
    int *last_moving; /* the latest number of products after which a row wanted another */
    RowState *states;
    Vectors p, r, scaling, gram_p; /* by row */
    Vectors products, diagonals;   /* by walk */

    void place(char *scratch, int stride)
    {
        float *next = reinterpret_cast<float *>(scratch);
        for (Vectors *v : {&products, &diagonals, &p, &r, &scaling, &gram_p}) {
            *v = {next, stride};
            next += size_t(v == &products || v == &diagonals ? n_walks : n_rows) * Vectors::pitch(stride);
        }
        states = reinterpret_cast<RowState *>(next);
    }

    int64_t bytes(int stride) const
    {
        return (int64_t(n_rows) * ROW_VECTORS + int64_t(n_walks) * WALK_VECTORS) * Vectors::pitch(stride) * 4;
    }
};

/* What an entry adds to b is this times y. */
__device__ float pull_of(const System &s, const Noise &noise, int32_t other, float value)
{
    if (s.implicit) return value >= 0 ? 1 + value : 0;
    return s.tau * (value - s.fixed.biases[other] + (s.draws ? s.deviation * noise.of_entry(other) : 0));
}

/* walk_kernel: a walk's part of A p. The FIRST pass gives its part of A x - b instead, and of A's diagonal.
 *
 * Work     A warp for each walk.
 * Numbers  fp32, from rows in fp16 or fp32. No atomics.
 * Limit    Memory: a row of the fixed side for each entry and each step.
 * Checked  by tests/conformance/als.c.
 */
template <class Kind, bool FIRST>
__global__ void __launch_bounds__(WALK_THREADS)
    walk_kernel(const __grid_constant__ System s, const __grid_constant__ Batch batch)
{
    using Row = Share<Kind::CHUNKS>;
    if (warp_id() >= batch.n_walks) return;
    Task task = batch.walks[warp_id()];
    if (!FIRST && !batch.states[task.slot].moving) return;
    const float *p = batch.p[task.slot];
    Noise noise(s, task.row);
    Row product{}, diagonal{};
    float p_bias = p[s.stride], for_bias = 0, weights = 0;
    walk<typename Kind::Y, Kind::CHUNKS>(
        s, task, p, [&](int, int32_t other, float value, float dot, const Row &y) {
            float weight = s.implicit ? fabsf(value) : s.tau;
            float factor = weight * (dot + p_bias) - (FIRST ? pull_of(s, noise, other, value) : 0);
            Row::for_each([&](int c, int f) {
                product.at[c][f] += factor * y.at[c][f];
                if (FIRST) diagonal.at[c][f] += weight * y.at[c][f] * y.at[c][f];
            });
            for_bias += factor;
            weights += weight;
        });
    batch.products.store_sum(warp_id(), product, s.fixed.unit, for_bias);
    if (FIRST) batch.diagonals.store_sum(warp_id(), diagonal, s.fixed.unit * s.fixed.unit, weights);
}

template <int N> __device__ void add(Vector<N> &sum, const Vector<N> &term)
{
#pragma unroll
    for (int i = 0; i <= N; i++) sum[i] += term[i];
}

template <int N> __device__ void add_walks(Vector<N> &sum, const Vectors &by_walk, const Task &row)
{
    for (int32_t i = 0; i < row.n_parts; i++) add(sum, by_walk.load<N>(row.slot + i));
}

template <int N> __device__ void begin_row(Cg<N> &cg, const System &s, const Batch &batch, const Task &row)
{
    Vector<N> diagonal = regulariser<N>(s, s.ridge[row.row]),
              b = prior_pull(s, row.row, diagonal, Noise(s, row.row));
    add_walks(diagonal, batch.diagonals, row);
#pragma unroll
    for (int i = 0; i < N; i++)
        if (s.implicit && Vector<N>::is_unknown(s, i))
            diagonal[i] += s.fixed.gram[Vector<N>::dimension(i) * (s.stride + 1)];
    cg.begin(s, load_row<N>(s, row.row), b, diagonal);
    batch.scaling.store(warp_id(), cg.scaling);
}

/* advance_kernel: a warp completes a row's product, and takes the next step of its CG. */
template <int N>
__global__ void __launch_bounds__(WALK_THREADS)
    advance_kernel(const __grid_constant__ System s, const __grid_constant__ Batch batch, bool first)
{
    int64_t at = warp_id();
    if (at >= batch.n_rows || (!first && !batch.states[at].moving)) return;
    Task row = batch.rows[at];
    Cg<N> cg;
    if (first)
        begin_row(cg, s, batch, row);
    else
        cg = {load_row<N>(s, row.row), batch.r.load<N>(at), batch.p.load<N>(at), batch.scaling.load<N>(at),
              batch.states[at].progress};
    Vector<N> product = regulariser<N>(s, s.ridge[row.row]);
#pragma unroll
    for (int i = 0; i <= N; i++) product[i] *= cg.p[i];
    if (s.implicit) add(product, Vector<N>::load(batch.gram_p[at], s.stride, 0));
    add_walks(product, batch.products, row);
    bool moving = cg.advance(s, product);
    __syncwarp(); /* every lane has read what lane 0 now writes */
    store_row(s, row.row, cg.x);
    batch.r.store(at, cg.r);
    batch.p.store(at, cg.p);
    if (lane_id() != 0) return;
    batch.states[at] = {cg.progress, moving};
    if (moving && cg.progress.products % STEPS_PER_CHECK == 0)
        atomicMax(batch.last_moving, cg.progress.products);
}

/* The first product is with x. */
void load_directions(const System &s, const Batch &batch)
{
    for_each(int64_t(batch.n_rows) * (s.stride + 1), [=] __device__(int64_t i) {
        int at = int(i) / (s.stride + 1), f = int(i) % (s.stride + 1);
        size_t row = batch.rows[at].row;
        batch.p[at][f] = f < s.stride ? s.factors[row * s.stride + f] : s.implicit ? 0 : s.biases[row];
    });
}

void take_step(const System &s, const Batch &batch, bool first)
{
    if (s.implicit)
        times_gram(batch.gram_p.data, Vectors::pitch(s.stride), batch.p.data, Vectors::pitch(s.stride),
                   batch.n_rows, s.fixed.gram, s.stride, s.stride);
    choose_walk(s, [&](auto kind) {
        using Kind = decltype(kind);
        auto *kernel = first ? walk_kernel<Kind, true> : walk_kernel<Kind, false>;
        kernel<<<walk_blocks(batch.n_walks), WALK_THREADS>>>(s, batch);
        advance_kernel<Kind::CHUNKS * CHUNK><<<walk_blocks(batch.n_rows), WALK_THREADS>>>(s, batch, first);
    });
}

class MatrixFreeSolver : public RowSolver
{
  public:
    MatrixFreeSolver(mf_device *dev, const Rows &rows, int stride) : dev_(dev), source_(rows)
    {
        int64_t batch_bytes = mf_clamp(room() / 2, SMALLEST_BATCH_BYTES, LARGEST_BATCH_BYTES);
        std::vector<Task> sums, walks;
        for (int32_t row : rows.order) sums.push_back(rows.part(row, 0, 1, 0));
        deliveries_ = rows.plan_deliveries(sums);
        for (const Delivery &delivery : deliveries_) {
            for (size_t i = delivery.first_task; i < delivery.end_task; i++) {
                if (i == delivery.first_task || batches_.back().bytes(stride) >= batch_bytes)
                    batches_.emplace_back();
                Batch &batch = batches_.back();
                sums[i].slot = batch.n_walks;
                batch.n_walks += sums[i].n_parts = cut_walks(walks, rows, sums[i].row, batch.n_rows++);
                scratch_bytes_ = mf_max(scratch_bytes_, batch.bytes(stride));
            }
        }
        rows_ = Buffer<Task>(dev, sums.data(), sums.size());
        walks_ = Buffer<Task>(dev, walks.data(), walks.size());
    }

    size_t scratch_bytes() const override { return scratch_bytes_; }

    void solve(System s, char *scratch) override
    {
        const Task *rows = rows_.get(), *walks = walks_.get();
        auto delivery = deliveries_.begin();
        for (Batch batch : batches_) {
            if (delivery != deliveries_.end() && rows == rows_.get() + delivery->first_task)
                source_.deliver(s, *delivery++);
            batch.rows = std::exchange(rows, rows + batch.n_rows);
            batch.walks = std::exchange(walks, walks + batch.n_walks);
            batch.last_moving = last_moving_.get();
            batch.place(scratch, s.stride);
            solve_batch(s, batch);
        }
    }

  private:
    mf_device *dev_;
    const Rows &source_;
    std::vector<Delivery> deliveries_; /* each serves all the steps of its rows */
    std::vector<Batch> batches_;       /* only their sizes */
    Buffer<Task> rows_, walks_;
    Buffer<int> last_moving_{1, Home::gpu};
    size_t scratch_bytes_ = 0;

    void solve_batch(const System &s, const Batch &batch)
    {
        last_moving_.zero();
        load_directions(s, batch);
        for (int products = 0; products <= most_cg_steps(s); products++) {
            int last_moving = products;
            if (products && products % STEPS_PER_CHECK == 0) last_moving_.copy_to(dev_, &last_moving);
            if (last_moving < products) return;
            take_step(s, batch, products == 0);
        }
    }
};

} // namespace

std::unique_ptr<RowSolver> make_matrix_free_solver(mf_device *dev, const Rows &rows, int stride)
{
    return std::make_unique<MatrixFreeSolver>(dev, rows, stride);
}

} // namespace mf::als
