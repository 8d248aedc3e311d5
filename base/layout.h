/* Changes of layout between CSR, CSC and COO. */
#ifndef MF_BASE_LAYOUT_H
#define MF_BASE_LAYOUT_H

#include "base/matrix.h"

/* Replaces the entries' arrays, on all threads; the result does not depend on their number. */
MF_MUST_USE mf_status mf_matrix_to_layout(mf_matrix *m, mf_layout layout, mf_error *err);

/* A matrix that borrows the arrays of `m`. Changing its layout, or freeing it, leaves `m` as it is. */
static inline mf_matrix mf_matrix_view(const mf_matrix *m)
{
    mf_matrix view = *m;
    view.pool = (mf_pool){0};
    return view;
}

#endif
