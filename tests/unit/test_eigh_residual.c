/* A working solver never shows that the check can fail, so these hand it wrong answers. */
#define BSV_COMPLEX 1
#define BSV_DOUBLE 1
#include "ops/eigh/residual.h"
#include "testing.h"

/* [[2, i], [−i, 2]] has the values 1 and 3. */
static const scalar matrix[] = {2, -I, I, 2};
static const real values[] = {1, 3};
#define H M_SQRT1_2

static double residual(const real *claimed, const scalar *vectors) {
    const bsv_problem problem = {.operands = {{.rows = 2, .columns = 2}},
                                 .options.subset = {true, 0, 2}};
    scalar product[4];
    return bsv_eigh_vector_residual_z(&problem, matrix, 1, claimed, vectors, product);
}

static void wrong_vectors_are_found(void **state) {
    (void)state;
    const scalar right[] = {H, H, H * I, -H * I}, conjugated[] = {H, H, -H * I, H * I};
    const scalar repeated[] = {H, H, H * I, H * I};
    assert_true(residual(values, right) < 1e-15);
    assert_float_equal(residual(values, conjugated), sqrt(8.0 / 10), 1e-6);
    assert_float_equal(residual((real[]){1, 1}, repeated), 1, 1e-6);
    assert_float_equal(residual(values, (scalar[4]){0}), 1, 1e-6);
    assert_true(isnan(residual((real[]){1, NAN}, right)));
}

static void wrong_values_are_found(void **state) {
    (void)state;
    assert_true(bsv_eigh_invariant_residual_z(2, matrix, values) < 1e-15);
    assert_true(bsv_eigh_invariant_residual_z(2, matrix, (real[]){2, 2}) > 0.1);
    assert_true(bsv_eigh_invariant_residual_z(2, matrix, (real[]){-1, 3}) > 0.1);
    assert_true(isnan(bsv_eigh_invariant_residual_z(2, matrix, (real[]){NAN, 3})));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(wrong_vectors_are_found),
                                       cmocka_unit_test(wrong_values_are_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
