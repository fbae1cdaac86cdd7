/* Walks the list of operations, so that a part which a new one has forgotten is found without a
 * GPU. */
#include <string.h>

#include "api/gpu.h"
#include "core/option_table.h"
#include "cpu/implementation.h"
#include "ops/operations.h"
#include "testing.h"

/* A small dense problem, with every input that the operation needs. */
static bsv_problem small_problem(const bsv_operation *operation, bsv_type type) {
    bsv_problem problem = {operation, .type = type, .options.power = 2};
    bsv_shape shapes[BSV_MAX_OPERANDS], batch;
    bsv_error error;
    for (int i = 0; i < BSV_MAX_OPERANDS; i++)
        shapes[i] = (bsv_shape){3, {5, 3, 3}};
    assert_int_equal(bsv_problem_define(&problem, shapes, &batch, &error), BSV_SUCCESS);
    return problem;
}

static void assert_can_run(bsv_cpu_picker *pick, const bsv_problem *problem) {
    const bsv_cpu_implementation *code = pick ? pick(problem) : NULL;
    assert_true(code && code->solve && code->workspace_bytes);
}

static void every_descriptor_is_whole(void **state) {
    (void)state;
    for (const bsv_operation *const *each = bsv_operations; *each; each++) {
        const bsv_operation *operation = *each;
        assert_true(operation->summary && strstr(operation->examples, operation->name));
        assert_true(bsv_required_operands(operation) >= 1);
        for (bsv_type type = BSV_FLOAT32; type <= BSV_COMPLEX128; type++) {
            const bsv_problem problem = small_problem(operation, type);
            assert_true(problem.result_count >= 1 && !problem.results[0].is_extra &&
                        problem.flops > 0);
            assert_can_run(operation->retry, &problem);
            assert_can_run(operation->verifier, &problem);
            for (const bsv_method *method = operation->methods; method->name; method++)
                if (method->device == BSV_DEVICE_CPU)
                    assert_can_run(method->cpu, &problem);
        }
    }
}

static void every_own_option_is_in_the_table_or_names_an_input(void **state) {
    (void)state;
    for (const bsv_operation *const *each = bsv_operations; *each; each++)
        for (const char *const *name = (*each)->own_options; *name; name++) {
            bool is_known = false;
            for (const bsv_option *option = bsv_solver_options; option->name; option++)
                is_known |= option->is_own && strcmp(option->name, *name) == 0;
            for (const bsv_operand_description *input = (*each)->operands; input->name; input++)
                is_known |= strcmp(input->option, *name) == 0;
            assert_true(is_known);
        }
}

static void every_operation_has_dense_methods_on_both_devices(void **state) {
    (void)state;
    for (const bsv_operation *const *each = bsv_operations; *each; each++) {
        bool runs_on[BSV_DEVICE_GPU + 1] = {false};
        for (const bsv_method *method = (*each)->methods; method->name; method++)
            runs_on[method->device] |= !method->is_sparse;
        assert_true(runs_on[BSV_DEVICE_CPU] && runs_on[BSV_DEVICE_GPU]);
    }
}

static void the_module_has_every_gpu_method(void **state) {
    (void)state;
    const bsv_gpu_backend *backend = NULL;
    bsv_error error;
    if (!bsv_gpu_module_exists())
        skip();
    assert_int_equal(bsv_gpu_backend_load(&backend, &error), BSV_SUCCESS);
    for (const bsv_operation *const *each = bsv_operations; *each; each++) {
        const bsv_problem problem = small_problem(*each, BSV_FLOAT64);
        for (const bsv_method *method = (*each)->methods; method->name; method++)
            if (method->device == BSV_DEVICE_GPU && !(method->why_not && method->why_not(&problem)))
                assert_true(backend && backend->has_method(*each, method));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_descriptor_is_whole),
        cmocka_unit_test(every_own_option_is_in_the_table_or_names_an_input),
        cmocka_unit_test(every_operation_has_dense_methods_on_both_devices),
        cmocka_unit_test(the_module_has_every_gpu_method),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
