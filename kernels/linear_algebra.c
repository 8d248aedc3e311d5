/* LAPACK reads matrices column by column, so it sees the transpose of each one here: its lower triangle is
 * our upper one, and its columns are our rows. */
#include "kernels/linear_algebra.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "base/module.h"
#include "kernels/lapack_module.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const mf_lapack *lapack; /* NULL until it is loaded; used only under the lock */

static mf_status load_lapack(mf_error *err)
{
    static const mf_module module = {"libmfkit-lapack.so", "mf_lapack_entry", "LAPACK", "its LAPACK module"};
    const mf_lapack *(*entry)(void);
    mf_error cause; /* when it is short of memory, the loader names other causes */
    if (mf_module_load((void *)&entry, &module, &cause) != MF_OK)
        return mf_fail(err, MF_EDEVICE, "%s; free some memory, or else install mfkit again", cause.text);
    if (entry()->abi != MF_LAPACK_ABI)
        return mf_fail(err, MF_EDEVICE, "the LAPACK module is from another version of mfkit");
    lapack = entry();
    return MF_OK;
}

/* Takes the lock, checks the pool and makes `lapack` ready. Call `end` even if it fails. */
static mf_status begin(mf_pool *pool, mf_error *err)
{
    void *buffer = MF_NEW(pool, char, MF_LAPACK_BUFFER_SIZE);
    pthread_mutex_lock(&lock);
    MF_TRY(mf_pool_check(pool, err));
    if (!lapack) MF_TRY(load_lapack(err));
    lapack->set_buffer(buffer);
    return MF_OK;
}

static mf_status end(mf_pool *pool, mf_status status)
{
    pthread_mutex_unlock(&lock);
    mf_pool_free(pool);
    return status;
}

static bool is_finite(const double *gram, int n)
{
    for (int i = 0; i < n * n; i++)
        if (!isfinite(gram[i])) return false;
    return true;
}

static void fill(double *x, size_t count, double value)
{
    for (size_t i = 0; i < count; i++) x[i] = value;
}

/* Sets the upper triangle of `u` so that U'U = gram + ridge. Each diagonal entry's ridge is `share` of itself
 * plus `constant`. If rounding has left the matrix indefinite even so, the ridge grows until it is enough. */
static mf_status cholesky(double *u, const double *gram, int n, double share, double constant, mf_error *err)
{
    for (int attempt = 0; attempt < 20; attempt++) {
        memcpy(u, gram, (size_t)n * n * sizeof *u);
        for (int i = 0; i < n; i++) u[i * n + i] += share * gram[i * n + i] + constant;
        if (lapack->dpotrf(LAPACK_COL_MAJOR, 'L', n, u, n) == 0) return MF_OK;
        share *= 4;
        constant *= 4;
    }
    return mf_fail(err, MF_EDATA, "cannot factorize a %d x %d matrix: it is not positive definite", n, n);
}

mf_status mf_gram_solve(double *rows, int n_rows, const double *gram, int n, mf_error *err)
{
    if (!is_finite(gram, n)) {
        fill(rows, (size_t)n_rows * n, NAN);
        return MF_OK;
    }
    double ridge = 1e-300;
    for (int i = 0; i < n; i++) ridge += 1e-9 * gram[i * n + i] / n;
    mf_pool pool = {0};
    double *u = MF_NEW(&pool, double, (n * n));
    mf_status status = begin(&pool, err);
    if (status == MF_OK) status = cholesky(u, gram, n, 0, ridge, err);
    if (status == MF_OK) {
        lapack_int info = lapack->dpotrs(LAPACK_COL_MAJOR, 'L', n, n_rows, u, n, rows, n);
        assert(info == 0);
    }
    return end(&pool, status);
}

static bool is_live(const double *gram, int n, int column)
{
    double square = gram[column * n + column];
    return square >= 1e-30 && isfinite(square);
}

mf_status mf_gram_orthonormalise(double *mix, const double *gram, int n, mf_error *err)
{
    /* A dead column is factorized as a unit vector at right angles to the others, and is then dropped. */
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            mix[i * n + j] = is_live(gram, n, i) && is_live(gram, n, j) ? gram[i * n + j] : i == j;
    mf_pool pool = {0};
    double *u = MF_NEW(&pool, double, (n * n));
    mf_status status = begin(&pool, err);
    if (status == MF_OK) status = cholesky(u, mix, n, 1e-6, 0, err);
    if (status == MF_OK) {
        lapack_int info = lapack->dtrtri(LAPACK_COL_MAJOR, 'L', 'N', n, u, n);
        assert(info == 0);
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) mix[i * n + j] = j >= i && is_live(gram, n, j) ? u[i * n + j] : 0;
    }
    return end(&pool, status);
}

mf_status mf_gram_eigenvectors(double *vectors, double *values, const double *gram, int n, mf_error *err)
{
    if (!is_finite(gram, n)) {
        if (vectors) fill(vectors, (size_t)n * n, NAN);
        fill(values, (size_t)n, NAN);
        return MF_OK;
    }
    int n_work = 1 + 6 * n + 2 * n * n, n_indices = 3 + 5 * n; /* the sizes that dsyevd documents */
    mf_pool pool = {0};
    double *found = mf_pool_copy(&pool, gram, (size_t)n * n, sizeof *gram);
    double *ascending = MF_NEW(&pool, double, n), *work = MF_NEW(&pool, double, n_work);
    lapack_int *indices = MF_NEW(&pool, lapack_int, n_indices);
    mf_status status = begin(&pool, err);
    if (status == MF_OK && lapack->dsyevd(LAPACK_COL_MAJOR, vectors ? 'V' : 'N', 'L', n, found, n, ascending,
                                          work, n_work, indices, n_indices))
        status = mf_fail(err, MF_EDATA, "the eigenvalues of a %d x %d matrix did not converge", n, n);
    for (int i = 0; i < n && status == MF_OK; i++) {
        values[i] = ascending[n - 1 - i];
        if (vectors) memcpy(vectors + i * n, found + (n - 1 - i) * n, (size_t)n * sizeof *found);
    }
    return end(&pool, status);
}
