/* Creates and destroys plans, binds their sparse patterns, and answers questions about them. */
#include "api/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/request.h"
#include "core/stage_values.h"
#include "core/sweep_terms.h"
#include "ops/operations.h"

static bsv_code refuse_operation(bsv_error *error) {
    bsv_text names = {""};
    for (const bsv_operation *const *each = bsv_operations; *each; each++)
        bsv_append(names.text, sizeof names.text, "%s%s", *names.text ? ", " : "", (*each)->name);
    return BSV_FAIL(error, BSV_INVALID, "the operation must be one of %s", names.text);
}

static bsv_code start_plan(bsv_plan **plan, const char *operation, const char *options,
                           bsv_error *error) {
    bsv_plan *self = *plan = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    self->operation = operation ? bsv_operation_named(operation) : NULL;
    if (!self->operation)
        return refuse_operation(error);
    self->option_text = strdup(options ? options : "");
    if (!self->option_text)
        return BSV_OUT_OF_MEMORY(error);
    BSV_TRY(bsv_request_parse(self->operation, self->option_text, &self->request, error));
    const char *rows = self->request.stages.rows;
    return rows ? bsv_read_row_list(rows, &self->rows, &self->row_count, error) : BSV_SUCCESS;
}

bsv_code bsv_plan_create(bsv_plan **plan, const char *operation, const char *options,
                         bsv_error *error) {
    bsv_error own;
    if (!plan)
        return bsv_report(BSV_FAIL(&own, BSV_INVALID, "the place for the plan is NULL"), &own,
                          error);
    const bsv_code code = start_plan(plan, operation, options, &own);
    if (code != BSV_SUCCESS) {
        bsv_plan_destroy(*plan);
        *plan = NULL;
    }
    return bsv_report(code, &own, error);
}

bsv_code bsv_plan_for_job(bsv_plan **plan, const bsv_problem *problem, const bsv_method *method,
                          const bsv_resources *resources, bsv_error *error) {
    *plan = malloc(sizeof **plan);
    if (!*plan)
        return BSV_OUT_OF_MEMORY(error);
    **plan = (bsv_plan){problem->operation, .is_fixed = true, .problem = *problem, .method = method,
                        .resources = *resources};
    return bsv_engine_create(problem, method, resources, &(*plan)->engine, error);
}

bsv_bound_array *bsv_plan_find(bsv_plan *plan, const char *name) {
    for (int i = 0; i < plan->array_count; i++)
        if (*plan->arrays[i].name == *name && strcmp(plan->arrays[i].name, name) == 0)
            return &plan->arrays[i];
    return NULL;
}

static bsv_code bind_pattern(bsv_plan *plan, int operand, int64_t m, int64_t n,
                             const int32_t *indptr, const int32_t *indices, bsv_error *error) {
    if (!plan || !indptr || !indices)
        return BSV_FAIL(error, BSV_INVALID, "the plan, indptr or indices is NULL");
    if (!plan->operation->operands[operand].name || bsv_is_rhs(plan->operation, operand))
        return BSV_FAIL(error, BSV_INVALID, "%s has no matrix B", plan->operation->name);
    if (plan->sparse[operand])
        return BSV_FAIL(error, BSV_INVALID, "the plan has a pattern already");
    if (plan->packed.m > 0 && (m != plan->packed.m || n != plan->packed.n))
        return BSV_FAIL(error, BSV_INVALID, "the plan was made for matrices of another size");
    if (bsv_min(m, n) < 1 || bsv_max(m, n) > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID,
                        "the pattern is %" PRId64 " x %" PRId64 "; expected sizes from 1 to 2^31",
                        m, n);
    const bool has_b = operand > 0 || plan->sparse[1] || plan->packed.sides > 0;
    const bsv_problem asked = {plan->operation, .options = plan->request.options,
                               .operand_count = 1 + has_b, .stages.asked = plan->request.stages};
    bsv_plan_unload(plan);
    plan->is_defined = false;
    if (bsv_plan_pattern_create(&asked, m, n, indptr, indices, &plan->sparse[operand], error) ||
        bsv_plan_patterns_prepare(plan->sparse, &asked, error)) {
        bsv_plan_pattern_destroy(plan->sparse[operand]);
        plan->sparse[operand] = NULL;
        return error->code;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_plan_bind_pattern(bsv_plan *plan, int64_t m, int64_t n, const int32_t *indptr,
                               const int32_t *indices, bsv_error *error) {
    bsv_error own;
    return bsv_report(bind_pattern(plan, 0, m, n, indptr, indices, &own), &own, error);
}

bsv_code bsv_plan_bind_b_pattern(bsv_plan *plan, int64_t n, const int32_t *indptr,
                                 const int32_t *indices, bsv_error *error) {
    bsv_error own;
    return bsv_report(bind_pattern(plan, 1, n, n, indptr, indices, &own), &own, error);
}

const char *bsv_plan_input(const bsv_plan *plan, int index, int *is_optional) {
    if (!plan || index < 0 || index >= BSV_MAX_OPERANDS)
        return NULL;
    if (is_optional)
        *is_optional = plan->operation->operands[index].is_optional;
    return plan->operation->operands[index].name;
}

const char *bsv_plan_method(const bsv_plan *plan) {
    return plan && plan->method ? plan->method->name : "";
}

const char *bsv_plan_device(const bsv_plan *plan) {
    return plan && plan->method ? bsv_device_name(plan->method->device) : "";
}

int64_t bsv_plan_retries(const bsv_plan *plan) {
    return plan ? plan->tally.retries : 0;
}

void bsv_plan_interrupt(bsv_plan *plan) {
    if (plan)
        plan->is_interrupted = true;
}

int64_t bsv_plan_held_bytes(const bsv_plan *plan) {
    int64_t tables = 0;
    for (int i = 0; i < BSV_MOST_SWEEPS; i++) {
        tables += bsv_plan_pattern_bytes(plan->sparse[i]);
        if (plan->sweeps[i].stored)
            tables += plan->sweeps[i].stored_bytes + bsv_sweep_bytes(&plan->problem, i);
    }
    return tables + plan->buffer.bytes + plan->summer_buffer.bytes +
           (plan->engine ? bsv_engine_held_bytes(plan->engine) : 0);
}

void bsv_plan_drop_engine(bsv_plan *plan) {
    bsv_engine_destroy(plan->engine);
    plan->engine = NULL;
}

void bsv_plan_unload(bsv_plan *plan) {
    bsv_plan_drop_engine(plan);
    for (bsv_plan_sweep *each = plan->sweeps; each < plan->sweeps + BSV_MOST_SWEEPS; each++) {
        bsv_sweep_free(&each->sweep);
        free(each->stored);
        each->stored = NULL;
        each->stored_bytes = 0;
    }
}

void bsv_plan_destroy(bsv_plan *plan) {
    if (!plan)
        return;
    bsv_plan_unload(plan);
    bsv_buffer_free(&plan->buffer);
    bsv_buffer_free(&plan->summer_buffer);
    for (int i = 0; i < BSV_MOST_SWEEPS; i++)
        bsv_plan_pattern_destroy(plan->sparse[i]);
    free(plan->rows);
    free(plan->option_text);
    free(plan);
}
