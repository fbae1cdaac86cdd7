#include <stdlib.h>

#include "base/arena.h"
#include "base/parallel.h"
#include "base/shape.h"
#include "testing.h"

static void sizes_saturate(void **state) {
    (void)state;
    assert_true(bsv_add(bsv_mul(INT64_C(1) << 32, INT64_C(1) << 31), 1) == BSV_TOO_LARGE);
    assert_true(bsv_shape_count(&(bsv_shape){3, {INT64_MAX, 2, 0}}) == 0);
    bsv_arena arena = {0};
    bsv_arena_take(&arena, 1, 1);
    assert_int_equal(arena.used, BSV_ALIGNMENT);
    bsv_arena_take(&arena, INT64_MAX / 2, 3);
    assert_true(arena.used == BSV_TOO_LARGE);
}

static void invalid_utf8_is_replaced(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"é€😀", "é€😀"},
        {"a\xe9z", "a?z"},
        {"\xc0\x80", "??"},
        {"\xed\xa0\x80", "???"},
        {"\xf4\x90\x80\x80", "????"},
        {"\xe2\x82", "??"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char *valid = bsv_valid_utf8(cases[i][0]);
        assert_string_equal(valid, cases[i][1]);
        free(valid);
    }
}

enum { THREADS = 5, INDICES = 1001 };

static bsv_code count_visits(void *context, int thread, int64_t first, int64_t last,
                             bsv_error *error) {
    if (thread >= THREADS || last > INDICES)
        return BSV_FAIL(error, BSV_FAILED, "out of range");
    for (int64_t i = first; i < last; i++)
        ((int *)context)[i]++;
    return BSV_SUCCESS;
}

static void a_parallel_loop_visits_each_index_once_and_returns_a_failure(void **state) {
    (void)state;
    int visits[INDICES] = {0};
    bsv_error error;
    assert_int_equal(bsv_parallel_for(THREADS, INDICES, count_visits, visits, &error), BSV_SUCCESS);
    for (int i = 0; i < INDICES; i++)
        assert_int_equal(visits[i], 1);
    assert_int_equal(bsv_parallel_for(THREADS, INDICES + 1, count_visits, visits, &error),
                     BSV_FAILED);
    assert_string_equal(error.message, "out of range");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_saturate),
        cmocka_unit_test(invalid_utf8_is_replaced),
        cmocka_unit_test(a_parallel_loop_visits_each_index_once_and_returns_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
