#include "base/numbers.h"
#include "tests/support/check.h"
#include "tests/support/conformance.h"
#include "tests/support/sample_blocks.h"

static const int32_t shapes[][3] = {{1, 1, 1},      {2, 3, 5},     {13, 17, 16}, {64, 33, 257},
                                    {193, 200, 31}, {7, 513, 600}, {1001, 15, 9}};

static void check_product(int32_t rows, int32_t columns, int32_t depth, bool crosses, bool subtracts)
{
    bench b = bench_open();
    mirrored left = crosses ? bench_block(&b, depth, rows, 1) : bench_block(&b, rows, depth, 1);
    mirrored right = bench_block(&b, depth, columns, 2), out = bench_block(&b, rows, columns, 3),
             before = bench_block(&b, rows, columns, 3);
    assert_ok(crosses ? b.op->cross_product(b.session, out.block, left.block, right.block, &test_error)
                      : b.op->product(b.session, out.block, left.block, right.block, subtracts, &test_error));
    bench_fetch(&b, out);
    for (int32_t i = 0; i < rows; i++) {
        for (int32_t j = 0; j < columns; j++) {
            double sum = 0;
            for (int32_t k = 0; k < depth; k++)
                sum += (double)(crosses ? CELL(left, k, i) : CELL(left, i, k)) * CELL(right, k, j);
            assert_near(CELL(out, i, j), subtracts ? CELL(before, i, j) - sum : sum, 1e-6 * (depth + 4));
        }
    }
    bench_close(&b);
}

static void dense_products_match(void **state)
{
    (void)state;
    for (size_t i = 0; i < MF_COUNT(shapes); i++)
        for (int kind = 0; kind < 3; kind++)
            check_product(shapes[i][0], shapes[i][1], shapes[i][2], kind == 1, kind == 2);
}

/* The product takes the columns from `first`, and must leave the earlier ones alone. */
static void check_sparse_product(int32_t rows, int32_t columns, int32_t depth, int32_t first)
{
    bench b = bench_open();
    mf_sparse_rows a = sample_rows(&b.pool, rows, depth, 9, 4);
    mirrored right = bench_block(&b, depth, first + columns, 2),
             out = bench_block(&b, rows, first + columns, 3);
    mirrored before = bench_block(&b, rows, first + columns, 3);
    mf_sparse *sparse;
    assert_ok(b.op->make_sparse(b.session, &sparse, &a, &test_error));
    assert_ok(b.op->sparse_product(b.session, mf_block_columns(out.block, first, columns), sparse,
                                   mf_block_columns(right.block, first, columns), &test_error));
    bench_fetch(&b, out);
    for (int32_t i = 0; i < rows; i++) {
        for (int32_t f = 0; f < first + columns; f++) {
            double sum = 0;
            for (int64_t j = a.indptr[i]; j < a.indptr[i + 1]; j++)
                sum += (double)a.values[j] * CELL(right, a.indices[j], f);
            assert_near(CELL(out, i, f), f < first ? CELL(before, i, f) : sum,
                        2e-5 * sqrt((double)mf_sparse_row_length(&a, i)));
        }
    }
    bench_close(&b);
}

static void unit_rows_lose_only_their_rounding(void **state)
{
    (void)state;
    static const int32_t ranks[] = {1, 9, 100, 256};
    for (size_t r = 0; r < MF_COUNT(ranks); r++) {
        bench b = bench_open();
        mf_sparse_rows a = sample_rows(&b.pool, 30, 2100, 9, 4);
        mirrored right = bench_block(&b, 2100, ranks[r], 2), out = bench_block(&b, 30, ranks[r], 3);
        mf_sparse *sparse;
        for (int32_t i = 0; i < 2100 * ranks[r]; i++) right.at[i] = tanhf(right.at[i]) / 16;
        bench_send(&b, right);
        assert_ok(b.op->make_sparse(b.session, &sparse, &a, &test_error));
        assert_ok(b.op->unit_product(b.session, out.block, sparse, right.block, &test_error));
        bench_fetch(&b, out);
        for (int32_t i = 0; i < 30 * ranks[r]; i++) {
            double sum = 0;
            for (int64_t j = a.indptr[i / ranks[r]]; j < a.indptr[i / ranks[r] + 1]; j++)
                sum += (double)a.values[j] * CELL(right, a.indices[j], i % ranks[r]);
            assert_near(out.at[i], sum, 4e-5 * sqrt((double)mf_sparse_row_length(&a, i / ranks[r])));
        }
        bench_close(&b);
    }
}

static void sparse_products_match(void **state)
{
    (void)state;
    for (size_t i = 0; i < MF_COUNT(shapes); i++)
        check_sparse_product(shapes[i][0], shapes[i][1], shapes[i][2], i % 2 * 32);
    check_sparse_product(9, 20, 40001, 0);
    check_sparse_product(30, 256, 2100, 256);
}

static double column_product(mirrored a, int32_t i, mirrored b, int32_t j)
{
    double sum = 0;
    for (int64_t row = 0; row < a.block.rows; row++) sum += (double)CELL(a, row, i) * CELL(b, row, j);
    return sum;
}

static void check_basis(int32_t rows, int32_t columns)
{
    bench b = bench_open();
    mirrored a = bench_block(&b, rows, columns, 5), once = bench_block(&b, rows, columns, 0),
             q = bench_block(&b, rows, columns, 0);
    for (int64_t i = 0; i < (int64_t)rows * columns; i++)
        a.at[i] = (a.at[i] + 3 * a.at[i - i % columns]) * powf(10, (float)(i % columns % 5));
    bench_send(&b, a);
    assert_ok(b.op->orthonormalise(b.session, once.block, a.block, &test_error));
    assert_ok(b.op->orthonormalise(b.session, q.block, once.block, &test_error));
    bench_fetch(&b, q);
    for (int32_t i = 0; i < columns; i++) {
        double length = sqrt(column_product(a, i, a, i)), spanned = 0;
        for (int32_t j = 0; j <= i; j++) {
            assert_near(column_product(q, i, q, j), i == j, 2e-5);
            spanned += pow(column_product(a, i, q, j) / length, 2);
        }
        assert_near(spanned, 1, 1e-4);
    }
    bench_close(&b);
}

static void two_rounds_give_an_orthonormal_basis_of_the_same_columns(void **state)
{
    (void)state;
    static const int32_t sizes[][2] = {{1, 1}, {5, 2}, {40, 17}, {1001, 48}, {500, 209}};
    for (size_t i = 0; i < MF_COUNT(sizes); i++) check_basis(sizes[i][0], sizes[i][1]);
}

static void dependent_columns_stay_finite(void **state)
{
    (void)state;
    bench b = bench_open();
    mirrored a = bench_block(&b, 300, 20, 6), q = bench_block(&b, 300, 20, 0);
    for (int32_t i = 0; i < 300 * 20; i++) a.at[i] = i % 20 == 7 ? 0 : a.at[i - i % 20 + i % 20 % 3];
    bench_send(&b, a);
    assert_ok(b.op->orthonormalise(b.session, q.block, a.block, &test_error));
    bench_fetch(&b, q);
    for (int32_t i = 0; i < 20; i++) assert_near(column_product(q, i, q, i), i < 3, 1e-2);
    bench_close(&b);
}

static void check_eigenvectors(int32_t n)
{
    bench b = bench_open();
    mirrored a = bench_block(&b, 2 * n, n, 7), square = bench_block(&b, n, n, 0),
             vectors = bench_block(&b, n, n, 0);
    double *values = MF_NEW(&b.pool, double, n), *alone = MF_NEW(&b.pool, double, n);
    for (int32_t i = 0; i < n * n; i++)
        vectors.at[i] = square.at[i] = (float)column_product(a, i / n, a, i % n);
    bench_send(&b, vectors);
    assert_ok(b.op->diagonalise(b.session, vectors.block, alone, false, &test_error));
    assert_ok(b.op->diagonalise(b.session, vectors.block, values, true, &test_error));
    bench_fetch(&b, vectors);
    for (int32_t k = 0; k < n; k++) {
        assert_true(k == 0 || values[k] <= values[k - 1]);
        assert_near(alone[k], values[k], 1e-12 * values[0]);
        assert_near(column_product(vectors, k, vectors, k), 1, 1e-5);
        for (int32_t i = 0; i < n; i++)
            assert_near(column_product(square, i, vectors, k), values[k] * CELL(vectors, i, k),
                        1e-6 * values[0]);
    }
    bench_close(&b);
}

static void eigenvectors_match(void **state)
{
    (void)state;
    static const int32_t sizes[] = {1, 2, 17, 130};
    for (size_t i = 0; i < MF_COUNT(sizes); i++) check_eigenvectors(sizes[i]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_products_match),
        cmocka_unit_test(sparse_products_match),
        cmocka_unit_test(unit_rows_lose_only_their_rounding),
        cmocka_unit_test(two_rounds_give_an_orthonormal_basis_of_the_same_columns),
        cmocka_unit_test(dependent_columns_stay_finite),
        cmocka_unit_test(eigenvectors_match),
    };
    conformance_start(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
