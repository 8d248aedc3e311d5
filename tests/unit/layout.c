#include "base/layout.h"

#include <omp.h>

#include "tests/support/check.h"
#include "tests/support/samples.h"

static void csc_holds_the_same_entries(void **state)
{
    (void)state;
    mf_matrix csr = sample_matrix(300, 200, 0.5, 1), csc = sample_matrix(300, 200, 0.5, 1);
    assert_ok(mf_matrix_to_layout(&csc, MF_CSC, &test_error));
    int64_t next[200];
    memcpy(next, csc.indptr, sizeof next);
    for (int32_t user = 0; user < 300; user++) {
        for (int64_t j = csr.indptr[user]; j < csr.indptr[user + 1]; j++) {
            int64_t k = next[csr.indices[j]]++;
            assert_int_equal(csc.indices[k], user);
            assert_true(csc.values[k] == csr.values[j] && csc.times[k] == csr.times[j]);
        }
    }
    assert_memory_equal(next, csc.indptr + 1, sizeof next);
    mf_matrix_free(&csc);
    mf_matrix_free(&csr);
}

static void every_route_leads_back(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 36; seed++) {
        omp_set_num_threads(1 + (int)(seed % 5));
        int32_t n_users = 1 + (int32_t)(seed * seed % 400), n_items = 1 + (int32_t)(seed * 37 % 300);
        double density = seed % 7 == 0 ? 0 : 0.4;
        mf_matrix m = sample_matrix(n_users, n_items, density, seed);
        mf_matrix original = sample_matrix(n_users, n_items, density, seed);
        assert_ok(mf_matrix_to_layout(&m, (mf_layout)(seed % 3), &test_error));
        assert_ok(mf_matrix_to_layout(&m, (mf_layout)(seed / 3 % 3), &test_error));
        assert_ok(mf_matrix_to_layout(&m, MF_CSR, &test_error));
        assert_matrices_equal(&m, &original);
        mf_matrix_free(&original);
        mf_matrix_free(&m);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csc_holds_the_same_entries),
        cmocka_unit_test(every_route_leads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
