/* Making plans, and what they tell. */
#include "api/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ops/eigh.h"

typedef struct {
    const char *operation;
    bsv_type type;
    int64_t m, n, sides;
    const char *options;
    bool is_sparse;
    const int32_t *indptr, *indices;
} description;

static bsv_code check_sizes(const bsv_operation *operation, const description *given,
                            bsv_error *error) {
    if ((unsigned)given->type >= BSV_TYPE_COUNT)
        return BSV_FAIL(error, BSV_INVALID, "the type is %d; expected one of bsv_type",
                        (int)given->type);
    if (bsv_min(given->m, given->n) < 1 ||
        bsv_max(bsv_max(given->m, given->n), given->sides) > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID,
                        "m is %" PRId64 ", n %" PRId64 " and sides %" PRId64
                        "; expected sizes from 1 to 2^31",
                        given->m, given->n, given->sides);
    if (operation->needs_square && given->m != given->n)
        return BSV_FAIL(error, BSV_INVALID,
                        "the matrices are %" PRId64 " x %" PRId64 "; %s expects square ones",
                        given->m, given->n, operation->name);
    const bool needs_sides = operation->operand_count > 1,
               takes_b = operation == &bsv_eigh_operation;
    if (needs_sides ? given->sides < 1
                    : given->sides != 0 && !(takes_b && given->sides == given->n))
        return BSV_FAIL(error, BSV_INVALID, "sides is %" PRId64 "; %s expects %s", given->sides,
                        operation->name,
                        needs_sides ? "at least 1" : (takes_b ? "0, or n with a B" : "0"));
    return BSV_SUCCESS;
}

static bsv_code take_pattern(bsv_plan *plan, const description *given, int64_t *entries,
                             bsv_error *error) {
    if (!given->indptr || !given->indices)
        return BSV_FAIL(error, BSV_INVALID, "indptr or indices is NULL");
    /* Where indptr is malformed, its last entry says nothing of how many indices there are. None is
     * read then, and cleaning names the fault. */
    bool rises = given->indptr[0] == 0 || given->indptr[0] == 1;
    for (int64_t i = 0; i < given->m; i++)
        rises &= given->indptr[i] <= given->indptr[i + 1];
    *entries = rises ? given->indptr[given->m] - given->indptr[0] : 0;
    int64_t *wide = calloc((size_t)(given->m + 1 + *entries), sizeof *wide);
    if (!wide)
        return BSV_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i <= given->m + *entries; i++)
        wide[i] = i <= given->m ? given->indptr[i] : given->indices[i - given->m - 1];
    const bsv_stored_pattern stored = {
        given->m,     given->n, false, bsv_stored_part_of(plan->request.options.uplo),
        given->m + 1, *entries, wide,  wide + given->m + 1};
    const bsv_code code = bsv_pattern_clean(&stored, &plan->pattern, &plan->gather, error);
    free(wide);
    return code;
}

static bsv_code complete_sparse(bsv_plan *plan, int64_t entries, bsv_error *error) {
    bsv_problem *problem = &plan->problem;
    if (!problem->pattern || !bsv_gather_is_identity(&plan->gather, &plan->pattern, entries)) {
        if (!problem->pattern)
            bsv_gather_densify(&plan->gather, &plan->pattern, problem->options.column_major);
        plan->gathering = (bsv_sweep){.terms = (int32_t)entries, .gather = &plan->gather};
        problem->operands[0].sweep = &plan->gathering;
    }
    if (!problem->pattern)
        return BSV_SUCCESS;
    problem->analysis = &plan->analysis;
    return bsv_analyze(&plan->pattern, problem->operation->factorization, &plan->analysis, error);
}

static bsv_code describe(bsv_plan *plan, const description *given, bsv_error *error) {
    const bsv_operation *operation =
        given->operation ? bsv_operation_named(given->operation) : NULL;
    if (!operation)
        return BSV_FAIL(error, BSV_INVALID,
                        "the operation must be eigh, solve, inv, cholesky, lstsq or svd");
    BSV_TRY(check_sizes(operation, given, error));
    BSV_TRY(bsv_request_parse(operation, given->options, &plan->request, error));
    const bsv_request *request = &plan->request;
    if ((request->is_shared[0] || request->is_shared[1]) &&
        (given->sides == 0 || request->is_shared[0] == request->is_shared[1]))
        return BSV_FAIL(error, BSV_INVALID, "shared-a and shared-b are for one of two operands");
    int64_t entries = 0;
    if (given->is_sparse)
        BSV_TRY(take_pattern(plan, given, &entries, error));
    plan->problem = (bsv_problem){
        operation, given->type, request->options, .operand_count = 1 + (given->sides > 0),
        .pattern = given->is_sparse && bsv_stays_sparse(operation, &request->options)
                       ? &plan->pattern
                       : NULL};
    bsv_shape stored[BSV_MAX_OPERANDS], batch;
    for (int i = 0; i < BSV_MAX_OPERANDS; i++) {
        const int64_t columns = i ? given->sides : given->n;
        const bool swaps = request->options.column_major;
        stored[i] = (bsv_shape){3,
                                {request->is_shared[i] ? 1 : 2, swaps ? columns : given->m,
                                 swaps ? given->m : columns}};
    }
    BSV_TRY(bsv_problem_define(&plan->problem, stored, &batch, error));
    if (bsv_batch_bytes(&plan->problem, 1) == BSV_TOO_LARGE)
        return BSV_FAIL(error, BSV_INVALID, "one item is too large for 64-bit sizes");
    return given->is_sparse ? complete_sparse(plan, entries, error) : BSV_SUCCESS;
}

static bsv_code make_plan(bsv_plan **plan, const description *given, bsv_error *error) {
    bsv_error own;
    if (!plan)
        return bsv_report(BSV_FAIL(&own, BSV_INVALID, "the place for the plan is NULL"), &own,
                          error);
    *plan = calloc(1, sizeof **plan);
    const bsv_code code = *plan ? describe(*plan, given, &own) : BSV_OUT_OF_MEMORY(&own);
    if (code != BSV_SUCCESS) {
        bsv_plan_destroy(*plan);
        *plan = NULL;
    }
    return bsv_report(code, &own, error);
}

bsv_code bsv_plan_dense(bsv_plan **plan, const char *operation, bsv_type type, int64_t m, int64_t n,
                        int64_t sides, const char *options, bsv_error *error) {
    return make_plan(plan, &(description){operation, type, m, n, sides, options, false, NULL, NULL},
                     error);
}

bsv_code bsv_plan_sparse(bsv_plan **plan, const char *operation, bsv_type type, int64_t m,
                         int64_t n, const int32_t *indptr, const int32_t *indices, int64_t sides,
                         const char *options, bsv_error *error) {
    return make_plan(
        plan, &(description){operation, type, m, n, sides, options, true, indptr, indices}, error);
}

bsv_code bsv_plan_for_job(bsv_plan **plan, const bsv_problem *problem, const bsv_method *method,
                          const bsv_resources *resources, bsv_error *error) {
    *plan = malloc(sizeof **plan);
    if (!*plan)
        return BSV_OUT_OF_MEMORY(error);
    **plan = (bsv_plan){*problem, .is_fixed = true, .method = method, .resources = *resources};
    return bsv_engine_create(problem, method, resources, &(*plan)->engine, error);
}

const char *bsv_plan_result(const bsv_plan *plan, int index, int64_t *bytes) {
    if (!plan || index < 0 || index >= plan->problem.result_count)
        return NULL;
    index = bsv_listed_place(&plan->problem, index);
    if (bytes)
        *bytes = bsv_result_bytes(&plan->problem, index);
    return plan->problem.results[index].name;
}

const char *bsv_plan_method(const bsv_plan *plan) {
    return plan && plan->method ? plan->method->name : "";
}

const char *bsv_plan_device(const bsv_plan *plan) {
    return plan && plan->method ? bsv_device_name(plan->method->device) : "";
}

int64_t bsv_plan_retries(const bsv_plan *plan) {
    return plan ? plan->retries : 0;
}

void bsv_plan_interrupt(bsv_plan *plan) {
    if (plan)
        plan->is_interrupted = true;
}

void bsv_plan_destroy(bsv_plan *plan) {
    if (!plan)
        return;
    bsv_engine_destroy(plan->engine);
    bsv_analysis_free(&plan->analysis);
    bsv_pattern_free(&plan->pattern);
    free(plan->gather.moves);
    free(plan);
}
