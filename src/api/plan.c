/* Creates and destroys plans, binds their sparse patterns, and answers questions about them. */
#include "api/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/request.h"
#include "core/sweep_terms.h"
#include "ops/operations.h"

/* About what a plan keeps for each entry of a pattern: its indices by rows and by columns, and the
 * move that gathers it. */
enum { PATTERN_ENTRY_BYTES = 32 };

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
    return bsv_request_parse(self->operation, self->option_text, &self->request, error);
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
    for (int i = 0; i < BSV_MOST_ARRAYS; i++)
        if (*plan->arrays[i].name == *name && strcmp(plan->arrays[i].name, name) == 0)
            return &plan->arrays[i];
    return NULL;
}

static bsv_code clean_pattern(const bsv_plan *plan, int64_t m, int64_t n, const int32_t *indptr,
                              const int32_t *indices, bsv_plan_pattern *sparse, bsv_error *error) {
    /* If indptr is malformed, its last entry does not tell how many indices there are. So no index
     * is read then, and bsv_pattern_clean reports the fault. */
    bool rises = indptr[0] == 0 || indptr[0] == 1;
    for (int64_t i = 0; i < m; i++)
        rises &= indptr[i] <= indptr[i + 1];
    sparse->entries = rises ? indptr[m] - indptr[0] : 0;
    int64_t *wide = calloc((size_t)(m + 1 + sparse->entries), sizeof *wide);
    if (!wide)
        return BSV_OUT_OF_MEMORY(error);
    /* `wide` holds indptr and then the indices, in 64 bits. */
    for (int64_t i = 0; i <= m + sparse->entries; i++)
        wide[i] = i <= m ? indptr[i] : indices[i - m - 1];
    const bsv_stored_pattern stored = {m,     n,
                                       false, bsv_stored_part_of(plan->request.options.uplo),
                                       m + 1, sparse->entries,
                                       wide,  wide + m + 1};
    const bsv_code code = bsv_pattern_clean(&stored, &sparse->pattern, &sparse->gather, error);
    free(wide);
    return code;
}

/* Prepares a cleaned pattern for solving. If the operation has no sparse method with these options,
 * the gather is made to expand each item to a dense matrix, and no analysis is needed. */
static bsv_code analyze_pattern(const bsv_plan *plan, bsv_plan_pattern *sparse, bsv_error *error) {
    const bsv_operation *operation = plan->operation;
    const bsv_options *options = &plan->request.options;
    if (operation->needs_square && sparse->pattern.rows != sparse->pattern.columns)
        return BSV_FAIL(error, BSV_INVALID, "the pattern is %d x %d; %s expects square matrices",
                        sparse->pattern.rows, sparse->pattern.columns, operation->name);
    sparse->gathering = (bsv_sweep){.terms = (int32_t)sparse->entries, .gather = &sparse->gather};
    if (!bsv_stays_sparse(operation, options)) {
        sparse->needs_gather = true;
        bsv_gather_densify(&sparse->gather, &sparse->pattern, options->column_major);
        return BSV_SUCCESS;
    }
    sparse->needs_gather =
        !bsv_gather_is_identity(&sparse->gather, &sparse->pattern, sparse->entries);
    return bsv_analyze(&sparse->pattern, operation->factorization, &sparse->analysis, error);
}

static void free_pattern(bsv_plan_pattern *sparse) {
    if (!sparse)
        return;
    bsv_analysis_free(&sparse->analysis);
    bsv_pattern_free(&sparse->pattern);
    free(sparse->gather.moves);
    free(sparse);
}

static bsv_code bind_pattern(bsv_plan *plan, int64_t m, int64_t n, const int32_t *indptr,
                             const int32_t *indices, bsv_error *error) {
    if (!plan || !indptr || !indices)
        return BSV_FAIL(error, BSV_INVALID, "the plan, indptr or indices is NULL");
    if (plan->sparse)
        return BSV_FAIL(error, BSV_INVALID, "the plan has a pattern already");
    if (plan->packed.m > 0 && (m != plan->packed.m || n != plan->packed.n))
        return BSV_FAIL(error, BSV_INVALID, "the plan was made for matrices of another size");
    if (bsv_min(m, n) < 1 || bsv_max(m, n) > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID,
                        "the pattern is %" PRId64 " x %" PRId64 "; expected sizes from 1 to 2^31",
                        m, n);
    bsv_plan_pattern *sparse = calloc(1, sizeof *sparse);
    if (!sparse)
        return BSV_OUT_OF_MEMORY(error);
    if (clean_pattern(plan, m, n, indptr, indices, sparse, error) ||
        analyze_pattern(plan, sparse, error)) {
        free_pattern(sparse);
        return error->code;
    }
    bsv_plan_unload(plan);
    plan->sparse = sparse;
    plan->is_defined = false;
    return BSV_SUCCESS;
}

bsv_code bsv_plan_bind_pattern(bsv_plan *plan, int64_t m, int64_t n, const int32_t *indptr,
                               const int32_t *indices, bsv_error *error) {
    bsv_error own;
    return bsv_report(bind_pattern(plan, m, n, indptr, indices, &own), &own, error);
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
    const int64_t pattern = plan->sparse ? plan->sparse->entries * PATTERN_ENTRY_BYTES +
                                               plan->sparse->analysis.program.bytes
                                         : 0;
    int64_t terms = 0;
    for (int i = 0; i < BSV_MOST_SWEEPS; i++)
        if (plan->sweeps[i].stored)
            terms += plan->sweeps[i].stored_bytes + bsv_sweep_bytes(&plan->problem, i);
    return pattern + terms + plan->buffer.bytes +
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

void bsv_plan_free_buffer(bsv_plan_buffer *buffer) {
    if (buffer->backend && buffer->memory)
        buffer->backend->free(buffer->gpu, buffer->memory);
    else
        free(buffer->memory);
    *buffer = (bsv_plan_buffer){0};
}

void bsv_plan_destroy(bsv_plan *plan) {
    if (!plan)
        return;
    bsv_plan_unload(plan);
    bsv_plan_free_buffer(&plan->buffer);
    free_pattern(plan->sparse);
    free(plan->option_text);
    free(plan);
}
