#include "api/packed.h"

#include <inttypes.h>

#include "api/binding.h"
#include "core/stage_values.h"
#include "core/stages.h"

/* Binds an array whose items follow each other. With `by_columns`, its matrices are
 * column-major. */
static bsv_code bind_packed(bsv_plan *plan, const char *name, const void *data, bsv_type type,
                            const bsv_shape *shape, bool by_columns, bsv_error *error) {
    int64_t strides[BSV_MAX_AXES], stride = 1;
    for (int axis = 1; by_columns && axis < shape->rank; axis++) {
        strides[axis] = stride;
        stride = bsv_mul(stride, shape->dims[axis]);
    }
    strides[0] = stride;
    return bsv_plan_bind(plan, name, data, type, shape->rank, shape->dims,
                         by_columns ? strides : NULL, error);
}

static bsv_code bind_result(bsv_plan *plan, const char *name, void *data, bsv_error *error) {
    bsv_type type = BSV_FLOAT32;
    bsv_shape shape = {0};
    BSV_TRY(bsv_plan_describe(plan, name, &type, &shape.rank, shape.dims, error));
    return bind_packed(plan, name, data, type, &shape, plan->problem.options.column_major, error);
}

static bsv_code bind_outcome(bsv_plan *plan, uint8_t *status, float *residual, bsv_error *error) {
    BSV_TRY(bind_result(plan, "status", status, error));
    return plan->problem.options.no_check ? BSV_SUCCESS
                                          : bind_result(plan, "residual", residual, error);
}

/* The program's operands may be a sweep's coefficients or points, so they are bound as bytes. */
bsv_code bsv_plan_run_batch(bsv_plan *plan, const bsv_batch *batch, bsv_error *error) {
    const bsv_problem *problem = &plan->problem;
    for (BSV_EACH_INPUT(i, problem)) {
        const bsv_shape shape = {
            2, {problem->operands[i].is_shared ? 1 : batch->count, bsv_operand_bytes(problem, i)}};
        BSV_TRY(bind_packed(plan, bsv_input_name(plan->operation, i), batch->operands[i], BSV_UINT8,
                            &shape, false, error));
    }
    for (int i = 0; i < problem->result_count; i++)
        BSV_TRY(bind_result(plan, problem->results[i].name, batch->results[i], error));
    BSV_TRY(bind_outcome(plan, batch->status, batch->residual, error));
    return bsv_plan_run(plan, BSV_HOST, error);
}

/* Binds `count` items of the sizes that the plan was made for, and defines its problem. */
static bsv_code bind_inputs(bsv_plan *plan, int64_t count, const void *const data[2],
                            bsv_error *error) {
    for (int i = 0; i < (plan->packed.sides > 0 ? 2 : 1); i++) {
        const bsv_operand_description *operand = &plan->operation->operands[i];
        const int64_t items = plan->request.is_shared[i] ? 1 : count;
        bsv_shape shape = {3,
                           {items, plan->packed.m, i == 0 ? plan->packed.n : plan->packed.sides}};
        if (plan->sparse[i])
            shape = (bsv_shape){2, {items, plan->sparse[i]->stored.indices_length}};
        BSV_TRY(bind_packed(plan, operand->name, data[i], plan->packed.type, &shape,
                            plan->request.options.column_major, error));
        bsv_plan_find(plan, operand->name)->label = operand->option; /* the C parameter's name */
    }
    return bsv_plan_define(plan, error);
}

static bsv_code check_sizes(const bsv_plan *plan, bsv_error *error) {
    const bsv_operation *operation = plan->operation;
    const int64_t m = plan->packed.m, n = plan->packed.n, sides = plan->packed.sides;
    if ((unsigned)plan->packed.type >= BSV_TYPE_COUNT)
        return BSV_FAIL(error, BSV_INVALID, "the type is %d; expected a floating-point bsv_type",
                        (int)plan->packed.type);
    if (bsv_min(m, n) < 1 || bsv_max(bsv_max(m, n), sides) > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID,
                        "m is %" PRId64 ", n %" PRId64 " and sides %" PRId64
                        "; expected sizes from 1 to 2^31",
                        m, n, sides);
    if (operation->needs_square && m != n)
        return BSV_FAIL(error, BSV_INVALID,
                        "the matrices are %" PRId64 " x %" PRId64 "; %s expects square ones", m, n,
                        operation->name);
    const bsv_problem asked = {operation, .options = plan->request.options,
                               .stages.asked = plan->request.stages};
    if (bsv_changes_shapes(&asked))
        return BSV_FAIL(error, BSV_INVALID,
                        "these options change the shapes of the results, so they need a plan from "
                        "bsv_plan_create, with its arrays bound by name");
    const char *expected = sides == 0 ? NULL : "0";
    if (operation->operands[1].is_rhs)
        expected = sides >= 1 ? NULL : "at least 1";
    else if (operation->operands[1].name)
        expected = sides == 0 || sides == n ? NULL : "0, or n with a B";
    if (expected)
        return BSV_FAIL(error, BSV_INVALID, "sides is %" PRId64 "; %s expects %s", sides,
                        operation->name, expected);
    return BSV_SUCCESS;
}

typedef struct {
    const int32_t *indptr, *indices;
} csr_pattern;

/* Checks the plan's sizes, and defines its problem from two items that have no data yet. `pattern`
 * is NULL for a dense A. */
static bsv_code declare_sizes(bsv_plan *plan, const csr_pattern *pattern, bsv_error *error) {
    BSV_TRY(check_sizes(plan, error));
    if (pattern)
        BSV_TRY(bsv_plan_bind_pattern(plan, plan->packed.m, plan->packed.n, pattern->indptr,
                                      pattern->indices, error));
    return bind_inputs(plan, 2, (const void *[]){NULL, NULL}, error);
}

static bsv_code make_plan(bsv_plan **plan, const char *operation, bsv_type type, int64_t m,
                          int64_t n, int64_t sides, const csr_pattern *pattern, const char *options,
                          bsv_error *error) {
    BSV_TRY(bsv_plan_create(plan, operation, options, error));
    (*plan)->packed.type = type;
    (*plan)->packed.m = m;
    (*plan)->packed.n = n;
    (*plan)->packed.sides = sides;
    bsv_error own;
    const bsv_code code = declare_sizes(*plan, pattern, &own);
    if (code != BSV_SUCCESS) {
        bsv_plan_destroy(*plan);
        *plan = NULL;
    }
    return bsv_report(code, &own, error);
}

bsv_code bsv_plan_dense(bsv_plan **plan, const char *operation, bsv_type type, int64_t m, int64_t n,
                        int64_t sides, const char *options, bsv_error *error) {
    return make_plan(plan, operation, type, m, n, sides, NULL, options, error);
}

bsv_code bsv_plan_sparse(bsv_plan **plan, const char *operation, bsv_type type, int64_t m,
                         int64_t n, const int32_t *indptr, const int32_t *indices, int64_t sides,
                         const char *options, bsv_error *error) {
    return make_plan(plan, operation, type, m, n, sides, &(csr_pattern){indptr, indices}, options,
                     error);
}

const char *bsv_plan_result(const bsv_plan *plan, int index, int64_t *bytes) {
    if (!plan || (plan->operation->listed_results > 0 && index >= plan->operation->listed_results))
        return NULL;
    for (int i = 0; i < plan->problem.result_count; i++) {
        if (plan->problem.results[i].place != index)
            continue;
        if (bytes)
            *bytes = bsv_result_bytes(&plan->problem, i);
        return plan->problem.results[i].name;
    }
    return NULL;
}

static bsv_code bind_call(bsv_plan *plan, int64_t count, const void *const inputs[2],
                          void *const *results, bsv_error *error) {
    if (count < 0)
        return BSV_FAIL(error, BSV_INVALID, "the count is negative");
    if (!plan || !results)
        return BSV_FAIL(error, BSV_INVALID, "the plan or the list of results is NULL");
    if (plan->packed.m == 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "this plan has no sizes; bind its arrays and use bsv_plan_run");
    if (inputs[1] && plan->packed.sides == 0)
        return BSV_FAIL(error, BSV_INVALID, "b is given, and the plan was made with no sides");
    plan->array_count = 0;
    BSV_TRY(bind_inputs(plan, count, inputs, error));
    const char *name = NULL;
    for (int i = 0; (name = bsv_plan_result(plan, i, NULL)); i++)
        BSV_TRY(bind_result(plan, name, results[i], error));
    return BSV_SUCCESS;
}

bsv_code bsv_plan_execute(bsv_plan *plan, void *where, int64_t count, const void *a, const void *b,
                          void *const *results, uint8_t *status, float *residual,
                          bsv_error *error) {
    bsv_error own;
    bsv_code code = bind_call(plan, count, (const void *[]){a, b}, results, &own);
    if (code == BSV_SUCCESS)
        code = bind_outcome(plan, status, residual, &own);
    if (code == BSV_SUCCESS)
        code = bsv_plan_run(plan, where, &own);
    return bsv_report(code, &own, error);
}
