/* Chooses the fused kernel's shape, and cuts a side into its tasks. */
#include <algorithm>

#include "kernels/cuda/als/fused.cuh"
#include "kernels/cuda/als/solvers.cuh"

namespace mf::als
{
namespace
{

constexpr int64_t SHORTEST_PART = 2048; /* entries; a longer row may be cut */

struct Kernel {
    void (*function)(System, FusedWork);
    int columns, threads, blocks;
    bool turing, group;
    size_t shared_bytes, part_bytes;
};

template <class Shape> Kernel describe()
{
    return {fused_kernel<Shape>,
            Shape::COLUMNS,
            Shape::THREADS,
            Shape::BLOCKS,
            Shape::TURING,
            Shape::GROUP,
            sizeof(FusedShared<Shape>),
            RowSums<Shape>::PART_SIZE * sizeof(float4)};
}

/* From the narrowest up. */
template <Form FORM> std::vector<Kernel> list_kernels()
{
    Kernel usual = describe<Shape<8, 2, 4, 3, false, FORM>>(),
           oldest = describe<Shape<8, 4, 2, 1, true, FORM>>();
    if constexpr (FORM == Form::in_blocks)
        return {usual, oldest};
    else {
        std::vector<Kernel> kernels{
            describe<Shape<2, 1, 16, 2, false, FORM>>(), describe<Shape<4, 1, 10, 2, false, FORM>>(),
            describe<Shape<6, 2, 6, 2, false, FORM>>(),  usual,
            describe<Shape<12, 6, 2, 2, false, FORM>>(), describe<Shape<16, 8, 1, 3, false, FORM>>(),
            describe<Shape<4, 1, 8, 1, true, FORM>>(),   oldest};
        if (FORM == Form::rated)
            kernels.insert(kernels.begin() + 3, {describe<GroupShape<104>>(), describe<GroupShape<128>>()});
        return kernels;
    }
}

/* The narrowest that is wide enough. */
const Kernel *choose_kernel(const mf_device *dev, int rank, Form form)
{
    static const std::vector<Kernel> kernels[] = {list_kernels<Form::rated>(), list_kernels<Form::weighted>(),
                                                  list_kernels<Form::in_blocks>()};
    for (const Kernel &kernel : kernels[int(form)])
        if (kernel.columns >= rank && kernel.turing == (dev->generation < 80) &&
            (dev->has_warpgroups || !kernel.group) && kernel.shared_bytes <= dev->shared_memory)
            return &kernel;
    return nullptr;
}

/* As short as the memory for the parts' sums allows. */
int64_t choose_longest_task(const mf_factor_side &side, size_t part_bytes)
{
    int64_t longest = SHORTEST_PART, n_entries = 0;
    std::vector<int64_t> lengths;
    for (int32_t row = 0; row < side.ids.count; row++) {
        n_entries += side.counts[row];
        if (side.counts[row] > longest) lengths.push_back(side.counts[row]);
    }
    for (;; longest += longest / 4) {
        size_t slots = 0;
        for (int64_t length : lengths) slots += length > longest ? mf_ceil_div(length, longest) : 0;
        if (slots * part_bytes <= usual_scratch_bytes(n_entries)) return longest;
    }
}

/* One launch. */
struct Bundles {
    Buffer<Task> tasks;
    Buffer<int32_t> starts;

    Bundles() = default;

    /* Short rows share a block, so that each one's entries arrive during the solve before; but every
     * multiprocessor must get many blocks, to finish with the others. */
    Bundles(mf_device *dev, const Kernel &kernel, const std::vector<Task> &list)
        : tasks(dev, list.data(), list.size())
    {
        constexpr int64_t SOLVE = 128, SMALLEST = 512, LARGEST = 4096; /* costs, in entries */
        constexpr int64_t BLOCKS_EACH = 8;
        int64_t total = 0, filled = 0;
        for (const Task &task : list) total += task.count + SOLVE;
        int64_t wanted =
            mf_clamp(total / (BLOCKS_EACH * kernel.blocks * dev->multiprocessors), SMALLEST, LARGEST);
        std::vector<int32_t> ends{0};
        for (size_t i = 1; i <= list.size(); i++) {
            filled += list[i - 1].count + SOLVE;
            if (filled < wanted && i - ends.back() < LARGEST_BUNDLE && i < list.size()) continue;
            ends.push_back(int32_t(i));
            filled = 0;
        }
        starts = Buffer<int32_t>(dev, ends.data(), ends.size());
    }
};

void lay_out_gram(float *tiled, const System &s, int width)
{
    int tiles = width / TILE, stride = s.stride, pitch = s.fixed.gram_stride;
    const float *gram = s.fixed.gram;
    for_each(width * width, [=] __device__(int64_t i) {
        int row = int(i / width), column = int(i % width);
        tiled[place_in_tiles(tiles, row, column)] =
            max(row, column) < stride ? gram[row * pitch + column] : 0;
    });
}

class TensorSolver : public RowSolver
{
  public:
    TensorSolver(mf_device *dev, const Rows &rows, const Kernel &kernel, int64_t longest)
        : rows_(rows), kernel_(kernel), gram_(size_t(kernel.columns) * kernel.columns)
    {
        std::vector<Task> tasks, sums;
        auto row = rows.order.begin();
        for (; row != rows.order.end() && rows.length(*row) > longest; ++row) {
            int32_t n_parts = rows.count_parts(*row, longest);
            sums.push_back({0, *row, 0, n_slots_, n_parts});
            for (int32_t i = 0; i < n_parts; i++) tasks.push_back(rows.part(*row, i, n_parts, n_slots_++));
        }
        rows.sort_by_position(tasks.begin(), tasks.end());
        for (; row != rows.order.end(); ++row) tasks.push_back(rows.part(*row, 0, 1, WHOLE_ROW));
        deliveries_ = rows.plan_deliveries(tasks);
        for (const Delivery &d : deliveries_)
            batches_.emplace_back(dev, kernel,
                                  std::vector(tasks.begin() + d.first_task, tasks.begin() + d.end_task));
        sums_ = Bundles(dev, kernel, sums);
        check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   int(kernel.shared_bytes)));
    }

    size_t scratch_bytes() const override { return n_slots_ * kernel_.part_bytes; }

    void solve(System s, char *scratch) override
    {
        if (s.implicit) lay_out_gram(gram_.get(), s, kernel_.columns);
        for (size_t i = 0; i < batches_.size(); i++) {
            cudaStream_t stream = rows_.deliver(s, deliveries_[i]);
            launch(s, batches_[i], scratch, stream);
        }
        if (n_slots_) launch(s, sums_, scratch, nullptr);
    }

  private:
    void launch(const System &s, const Bundles &bundles, char *scratch, cudaStream_t stream) const
    {
        FusedWork work{bundles.tasks.get(), bundles.starts.get(), reinterpret_cast<float4 *>(scratch),
                       reinterpret_cast<const float4 *>(gram_.get())};
        unsigned blocks = unsigned(bundles.starts.size() - 1);
        kernel_.function<<<blocks, kernel_.threads, kernel_.shared_bytes, stream>>>(s, work);
        check_launch();
    }

    const Rows &rows_;
    const Kernel &kernel_;
    Buffer<float> gram_;
    std::vector<Delivery> deliveries_;
    std::vector<Bundles> batches_; /* their parts and whole rows */
    Bundles sums_;                 /* of parts */
    int32_t n_slots_ = 0;
};

} // namespace

std::unique_ptr<RowSolver> make_tensor_solver(mf_device *dev, const Rows &rows, const mf_factor_side &side,
                                              int rank, Form form)
{
    const Kernel *kernel = choose_kernel(dev, rank, form);
    if (!kernel) return nullptr;
    return std::make_unique<TensorSolver>(dev, rows, *kernel, choose_longest_task(side, kernel->part_bytes));
}

} // namespace mf::als
