/* The leading singular vectors of a matrix, by subspace iteration (Halko, Martinsson and Tropp 2011).
 *
 * The basis lies on the side with fewer rows, and the other side's vectors exist only a band of columns at a
 * time. Of several processes, each multiplies by its own users' rows of the matrix, and does the rest in
 * full. */
#ifndef MF_ALGORITHMS_SVD_SUBSPACE_H
#define MF_ALGORITHMS_SVD_SUBSPACE_H

#include "algorithms/common/vectors.h"
#include "cluster/cluster.h"
#include "formats/container/snapshot.h"
#include "kernels/compute.h"

/* The caller keeps the arrays until the end. */
typedef struct {
    mf_sparse_rows rows[2];    /* by side; of a dense matrix, only their numbers */
    const float *cells;        /* a dense matrix, row by row; or NULL */
    const float *column_means; /* to be taken from every cell inside the products; or NULL */
    mf_cluster *cluster;       /* or NULL. With one, the arrays above have only this process's users */
    const int64_t *starts;     /* in a cluster, [processes + 1]: each one's first user */
} mf_svd_matrix;

typedef struct {
    const mf_block_operations *operations;
    mf_blocks *session;
    mf_cluster *cluster;
    int64_t first_user, n_own_users;
    mf_side side; /* of the basis */
    mf_sparse *sparse[2];
    mf_block cells, offsets[2], offset_sums; /* the means are offsets[0] times offsets[1]' */
    mf_block basis, image, band, square;
    double *squares; /* [basis.columns] the squared singular values, as last estimated */
    mf_pool pool;
} mf_subspace;

/* How many columns a basis has for this rank. */
int32_t mf_subspace_width(int32_t rank, int64_t n_users, int64_t n_items);

/* Roughly, for a matrix of this shape. */
double mf_subspace_core_seconds(const mf_matrix *shape, int32_t rank, int32_t passes);

/* Starts from random columns. The caller ends it even if this fails. */
MF_MUST_USE mf_status mf_subspace_begin(mf_subspace *out, const mf_compute *compute,
                                        const mf_svd_matrix *matrix, int32_t rank, uint64_t key,
                                        mf_error *err);
void mf_subspace_end(mf_subspace *s);

/* Replaces the first columns by those of an earlier model's side, with each row multiplied by `scales` unless
 * that is NULL. */
MF_MUST_USE mf_status mf_subspace_adopt(mf_subspace *s, const mf_earlier_vectors *earlier,
                                        const float *scales, mf_error *err);

/* Goes on with another sparse matrix of the same shape, or with only the columns that a lower rank needs. */
MF_MUST_USE mf_status mf_subspace_change(mf_subspace *s, const mf_sparse_rows *rows, int32_t rank,
                                         mf_error *err);

/* One pass. If it `estimates`, it first sets `squares` from the basis that it starts with, which must come
 * from a pass, and uses them to converge sooner. */
MF_MUST_USE mf_status mf_subspace_pass(mf_subspace *s, bool estimates, mf_error *err);

/* Gives the items their right singular vectors V, the users A V, and `values` the singular values. Those
 * beyond the matrix's own rank are zeros. The basis stays as good a start as it was. */
MF_MUST_USE mf_status mf_subspace_finish(mf_subspace *s, const mf_vectors vectors[2], float *values,
                                         mf_error *err);

MF_MUST_USE mf_status mf_subspace_transfer(mf_subspace *s, mf_snapshot *snapshot, mf_error *err);

#endif
