/* Grouping: histogram, sort, renumber, boundaries. Thrust is slow to compile, so it stays in this file. */
#include <thrust/execution_policy.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include "kernels/cuda/operations.cuh"
#include "kernels/group_ends.h"

namespace mf
{
namespace
{

/* One axis in its new order. */
struct Axis {
    Buffer<int64_t> counts; /* by new number, once sorted */
    Buffer<int32_t> new_number;

    explicit Axis(int32_t n) : counts(n), new_number(n) { counts.zero(); }
};

void count_entries(Axis &users, Axis &items, const Buffer<int64_t> &row_starts,
                   const Buffer<int32_t> &columns)
{
    const int64_t *indptr = row_starts.get();
    const int32_t *indices = columns.get();
    int64_t *user_counts = users.counts.get();
    auto *item_counts = reinterpret_cast<unsigned long long *>(items.counts.get());
    for_each(users.counts.size(),
             [=] __device__(int64_t user) { user_counts[user] = indptr[user + 1] - indptr[user]; });
    for_each(columns.size(), [=] __device__(int64_t j) { atomicAdd(item_counts + indices[j], 1); });
}

void sort_axis(mf_device *dev, Axis &axis, const mf_grouping &grouping)
{
    int32_t n = int32_t(axis.counts.size()), wanted = grouping.wanted;
    Buffer<int32_t> old_numbers(n), boundaries(mf_min(wanted, n) + 1);
    int32_t *order = old_numbers.get(), *new_number = axis.new_number.get();
    int32_t *n_groups = boundaries.get(), *ends = n_groups + 1;
    int64_t *counts = axis.counts.get();

    for_each(n, [=] __device__(int64_t row) { order[row] = int32_t(row); });
    thrust::stable_sort_by_key(thrust::device, counts, counts + n, order);
    for_each(n, [=] __device__(int64_t row) { new_number[order[row]] = int32_t(row); });
    for_each(1, [=] __device__(int64_t) { *n_groups = mf_group_ends(ends, counts, n, wanted); });

    old_numbers.copy_to(dev, grouping.order);
    download(dev, &grouping.groups->count, n_groups, sizeof *n_groups);
    download(dev, grouping.groups->ends, ends, grouping.groups->count * sizeof *ends);
}

/* Sorts whole rows, a piece at a time: Thrust's sort doubles the memory of what it is given, and in older
 * releases it counts in 32 bits. */
void sort_rows(int64_t *keys, int64_t *places, const int64_t *indptr, int32_t n_rows)
{
    constexpr int64_t PIECE = 1 << 26;
    for (int64_t row = 0, end; row < n_rows; row = end) {
        end = mf_max(row + 1, mf_range_of(indptr, int64_t(n_rows) + 1, indptr[row] + PIECE));
        thrust::stable_sort_by_key(thrust::device, keys + indptr[row], keys + indptr[end],
                                   places + indptr[row]);
    }
}

/* Replaces `columns` by the new items in the new order, and returns the old place of each entry. The users'
 * counts have been summed into where their rows end, which `new_indptr` holds on the host. */
Buffer<int64_t> sort_entries(const Axis &users, const Axis &items, const Buffer<int64_t> &row_starts,
                             Buffer<int32_t> &columns, const int64_t *new_indptr)
{
    int64_t n = columns.size(), n_users = users.counts.size();
    Buffer<int64_t> sort_keys(n), old_places(n);
    int64_t *keys = sort_keys.get(), *places = old_places.get();
    const int64_t *indptr = row_starts.get(), *new_ends = users.counts.get();
    const int32_t *new_user = users.new_number.get(), *new_item = items.new_number.get();
    int32_t *indices = columns.get();

    for_each(n, [=] __device__(int64_t j) {
        int64_t user = mf_range_of(indptr, n_users, j),
                to = new_ends[new_user[user]] - (indptr[user + 1] - j);
        keys[to] = int64_t(new_user[user]) << 32 | new_item[indices[j]];
        places[to] = j;
    });
    sort_rows(keys, places, new_indptr, int32_t(n_users));
    for_each(n, [=] __device__(int64_t j) { indices[j] = int32_t(keys[j]); });
    return old_places;
}

template <class T> void gather(mf_device *dev, T *out, const T *in, const Buffer<int64_t> &old_places)
{
    Buffer<T> before(dev, in, old_places.size()), after(old_places.size());
    const int64_t *places = old_places.get();
    const T *from = before.get();
    T *to = after.get();
    for_each(old_places.size(), [=] __device__(int64_t j) { to[j] = from[places[j]]; });
    after.copy_to(dev, out);
}

} // namespace

mf_status group(mf_device *dev, mf_matrix *out, const mf_matrix *in, const mf_grouping *user_grouping,
                const mf_grouping *item_grouping, mf_error *err)
{
    return guarded(err, [&] {
        Buffer<int64_t> indptr(dev, in->indptr, size_t(in->users.count) + 1);
        Buffer<int32_t> indices(dev, in->indices, in->n_entries);
        Axis users(in->users.count), items(in->items.count);
        count_entries(users, items, indptr, indices);
        sort_axis(dev, users, *user_grouping);
        sort_axis(dev, items, *item_grouping);
        int64_t *counts = users.counts.get();
        thrust::inclusive_scan(thrust::device, counts, counts + in->users.count, counts);
        users.counts.copy_to(dev, out->indptr + 1);

        Buffer<int64_t> places = sort_entries(users, items, indptr, indices, out->indptr);
        indices.copy_to(dev, out->indices);
        gather(dev, out->values, in->values, places);
        if (in->times) gather(dev, out->times, in->times, places);
    });
}

} // namespace mf
