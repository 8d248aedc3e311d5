/* Products and factorizations of blocks: dense fp32 matrices that stay on a device between operations.
 * Subspace iteration and the softmax's training are written once on top of them. No result depends on the
 * number of threads. */
#ifndef MF_KERNELS_BLOCKS_H
#define MF_KERNELS_BLOCKS_H

#include "base/numbers.h"
#include "base/random.h"
#include "kernels/types.h"

/* Rows start at multiples of this many floats. */
enum { MF_BLOCK_ALIGNMENT = 16 };

/* Stored row by row. Operations may read and write the padding at a row's end, which stays zero. */
typedef struct {
    float *at; /* on the device */
    int64_t rows;
    int32_t columns, stride;
} mf_block;

/* Some columns of a block, from an aligned one. Their padding is the block's next columns, if it has more. */
static inline mf_block mf_block_columns(mf_block block, int32_t first, int32_t count)
{
    mf_block part = {block.at + first, block.rows, count, block.stride};
    return part;
}

enum { MF_MAX_SOFTMAX_RANK = 256 };
#define MF_LOWEST_TEMPERATURE 0.05

/* The users and the items are each shuffled by mf_softmax_row, and cut into groups. A user's softmax runs
 * over the items of the group with the same number. No row is longer than 1. */
typedef struct {
    mf_block rows[2]; /* by side */
    mf_block counts;  /* one column: each user's weight */
    float temperature;
    int32_t n_groups; /* at most as many as either side has rows */
    uint64_t key;
    float largest_count;
} mf_softmax_job;

/* The row at a place in a group, or -1 after the group's last. */
MF_INLINE int32_t mf_softmax_row(const mf_softmax_job *job, int side, int64_t group, int64_t place)
{
    int64_t n = job->rows[side].rows, at = place * job->n_groups + group;
    if (at >= n) return -1;
    return (int32_t)(job->n_groups == 1 ? (uint64_t)at : mf_random_shuffle(mf_random(job->key, side), at, n));
}

enum { MF_RIVALS = 32 };

/* The pairwise loss. User u is in group u % n_groups, and each of their entries is set against that group's
 * rivals: an entry of weight w costs w times the mean over the rivals j of log(1 + exp(p . q[j] - p . q)),
 * and w lambda (p . p + q . q) / 2. */
typedef struct {
    mf_block rows[2]; /* by side, of a rank up to MF_MAX_SOFTMAX_RANK */
    float lambda;
    int32_t n_groups; /* at most as many as either side has rows */
    uint64_t key;
} mf_pairwise_job;

MF_INLINE int mf_count_rivals(const mf_pairwise_job *job, int64_t group)
{
    return (int)mf_min(MF_RIVALS, mf_ceil_div(job->rows[1].rows - group, job->n_groups));
}

/* No item is a rival twice. */
MF_INLINE int32_t mf_rival(const mf_pairwise_job *job, int64_t group, int64_t place)
{
    return (int32_t)mf_random_shuffle(job->key, place * job->n_groups + group, job->rows[1].rows);
}

/* One step of Adam. The gradient with respect to `unit` is push - pull. */
typedef struct {
    mf_block raw, unit, first, second, push, pull; /* `first` and `second` are Adam's moments */
    float rate;                                    /* with the first moment's correction */
    float correction;                              /* what the second moment is multiplied by */
    bool keeps_lengths;                            /* `unit` is `raw` itself, and not its rows at length 1 */
} mf_adam_step;

#define MF_ADAM_FIRST 0.9F
#define MF_ADAM_SECOND 0.999F
#define MF_ADAM_EPSILON 1e-8F

/* Both are private to each back end. A session owns the blocks and sparse matrices that are made in it. */
typedef struct mf_blocks mf_blocks;
typedef struct mf_sparse mf_sparse;

/* No output may overlap an input. */
typedef struct {
    /* The caller ends a session even when `begin` failed. */
    mf_status (*begin)(mf_device *dev, mf_blocks **out, mf_error *err);
    void (*end)(mf_blocks *session); /* accepts NULL */

    mf_status (*make)(mf_blocks *session, mf_block *out, int64_t rows, int32_t columns,
                      mf_error *err); /* zeroed */
    /* The same for a block that is mostly read in order. A GPU without room leaves it in the host's memory.
     */
    mf_status (*make_anywhere)(mf_blocks *session, mf_block *out, int64_t rows, int32_t columns,
                               mf_error *err);
    /* The host's rows are `stride` floats apart. */
    mf_status (*write)(mf_blocks *session, mf_block to, const float *from, int64_t stride, mf_error *err);
    mf_status (*read)(mf_blocks *session, float *to, int64_t stride, mf_block from, mf_error *err);
    /* The caller keeps the arrays until the end. */
    mf_status (*make_sparse)(mf_blocks *session, mf_sparse **out, const mf_sparse_rows *rows, mf_error *err);

    /* out = a b. */
    mf_status (*sparse_product)(mf_blocks *session, mf_block out, const mf_sparse *a, mf_block b,
                                mf_error *err);
    /* The same, for a whole block whose rows are no longer than 1. A GPU rounds them to fp16. */
    mf_status (*unit_product)(mf_blocks *session, mf_block out, const mf_sparse *a, mf_block b,
                              mf_error *err);
    /* out = a b, or out - a b. */
    mf_status (*product)(mf_blocks *session, mf_block out, mf_block a, mf_block b, bool subtracts,
                         mf_error *err);
    /* out = a' b. */
    mf_status (*cross_product)(mf_blocks *session, mf_block out, mf_block a, mf_block b, mf_error *err);

    /* One round of Cholesky QR: out = a R^-1, where R'R = a'a with 1e-6 of its diagonal added. A column that
     * depends on earlier ones comes out short, and a second round makes the others orthonormal to fp32's
     * precision. */
    mf_status (*orthonormalise)(mf_blocks *session, mf_block out, mf_block a, mf_error *err);
    /* Gives a symmetric block's eigenvalues, the largest first. `with_vectors`, it replaces the block by its
     * unit eigenvectors, as columns. */
    mf_status (*diagonalise)(mf_blocks *session, mf_block square, double *values, bool with_vectors,
                             mf_error *err);

    /* With s[u][j] = counts[u] x the softmax over j of p[u] . q[j] / temperature, sets push[0] = s q, and
     * push[1] = s' p unless that has no memory. The users x items array never exists. A GPU rounds the rows
     * and s to fp16. */
    mf_status (*softmax)(mf_blocks *session, const mf_block push[2], const mf_softmax_job *job,
                         mf_error *err);
    /* Sets the gradients of both sides, or the users' alone if the items' has no memory. `entries` is one
     * matrix, by side. */
    mf_status (*pairwise)(mf_blocks *session, const mf_block gradients[2], const mf_pairwise_job *job,
                          mf_sparse *const entries[2], mf_error *err);
    /* Moves `raw` and the moments, and then sets `unit`. A row of zeros stays. */
    mf_status (*adam)(mf_blocks *session, const mf_adam_step *step, mf_error *err);

    /* A GPU's operations may still be running when they return. This waits for them, so that they can be
     * timed. */
    mf_status (*wait)(mf_blocks *session, mf_error *err);
} mf_block_operations;

#endif
