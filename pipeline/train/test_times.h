/* Which kind of split a test set from elsewhere stands for. Its items and values play no part. */
#ifndef MF_PIPELINE_TRAIN_TEST_TIMES_H
#define MF_PIPELINE_TRAIN_TEST_TIMES_H

#include "base/matrix.h"

/* By time if its entries follow all of `data`, by user-time if they follow their own users' entries, and
 * otherwise random. Auto if the times tell nothing. Both matrices have any layout. */
MF_MUST_USE mf_status mf_split_of_test(mf_split_kind *by, const mf_matrix *test, const mf_matrix *data,
                                       mf_error *err);

#endif
