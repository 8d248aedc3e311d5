/* The rows that each process solves. Its users are those of its partition; the entries of its items come from
 * all the partitions. */
#ifndef MF_ALGORITHMS_COMMON_SHARES_H
#define MF_ALGORITHMS_COMMON_SHARES_H

#include "cluster/partition.h"
#include "kernels/als.h"

typedef struct {
    int64_t *starts[2]; /* by side, [processes + 1] */
    mf_als_share own[2];
    mf_matrix columns,
        column_days; /* behind the items' share; the second's values are the bytes of its days */
    mf_pool pool;
} mf_shares;

/* job->ratings is this process's partition, which the users' share borrows, as it does the job's days.
 * The cluster may be NULL if there are no days. Under MF_FP64 the columns have the exact values too. */
MF_MUST_USE mf_status mf_shares_make(mf_shares *out, const mf_als_job *job, mf_row_cost cost,
                                     mf_cluster *cluster, mf_error *err);
void mf_shares_free(mf_shares *shares);

#endif
