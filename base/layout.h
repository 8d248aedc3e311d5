/* Changes of layout between CSR, CSC and COO. */
#ifndef MF_BASE_LAYOUT_H
#define MF_BASE_LAYOUT_H

#include "base/matrix.h"

/* Replaces the entries' arrays, on all threads; the result does not depend on their number. */
MF_MUST_USE mf_status mf_matrix_to_layout(mf_matrix *m, mf_layout layout, mf_error *err);

#endif
