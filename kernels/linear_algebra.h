/* Factorizations of small Gram matrices (X'X, for an X with n columns), by LAPACK on the CPU.
 *
 * Matrices are stored row by row, and `gram` is n x n and symmetric. It may be singular. Any thread may call
 * these functions, and calls take turns on one core. The first call loads the LAPACK module. A call fails if
 * that is missing or if memory is short. */
#ifndef MF_KERNELS_LINEAR_ALGEBRA_H
#define MF_KERNELS_LINEAR_ALGEBRA_H

#include "base/error.h"

/* Replaces the n_rows x n matrix `rows` by rows (gram + ridge I)^-1. The ridge is 1e-9 of the diagonal's
 * mean, which keeps the solution near zero in a dimension that X does not use. If `gram` is not finite, the
 * result is NaN. */
MF_MUST_USE mf_status mf_gram_solve(double *rows, int n_rows, const double *gram, int n, mf_error *err);

/* Sets the n x n matrix `mix` so that X mix has orthonormal columns: it is the inverse of the upper Cholesky
 * factor. `gram` may have been summed in fp32. Its diagonal is raised by 1e-6 of itself, so a column of X
 * that depends on earlier ones comes out short instead of blowing up. A column whose squared length is below
 * 1e-30, or is not finite, comes out as zeros. */
MF_MUST_USE mf_status mf_gram_orthonormalise(double *mix, const double *gram, int n, mf_error *err);

/* Sets `values` to the n eigenvalues, largest first, and the rows of `vectors` to their unit eigenvectors. If
 * `gram` is not finite, all are NaN. `vectors` may be NULL. */
MF_MUST_USE mf_status mf_gram_eigenvectors(double *vectors, double *values, const double *gram, int n,
                                           mf_error *err);

#endif
