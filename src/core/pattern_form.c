#include "core/pattern_form.h"

#include <string.h>

#include "core/stages.h"

bsv_storage_wish bsv_storage_wish_of(const bsv_operation *operation,
                                     const bsv_solver_request *request) {
    for (const bsv_method *method = operation->methods; method->name; method++)
        if (strcmp(method->name, bsv_requested_method(request)) == 0)
            return method->is_sparse ? BSV_WISH_SPARSE : BSV_WISH_DENSE;
    return request->options.storage;
}

/* Whether the dense methods also serve the problem. */
static bool may_expand(const bsv_problem *problem) {
    return problem->operation->prefers_sparse || problem->options.assume != BSV_ASSUME_GENERAL;
}

const char *bsv_chosen_sparse_method(const bsv_problem *problem) {
    if (!problem->pattern || !may_expand(problem))
        return NULL;
    const bsv_method *method = problem->operation->methods;
    while (!method->is_sparse || method->device != BSV_DEVICE_CPU ||
           (method->why_not && method->why_not(problem)))
        method++;
    return method->name;
}

static bool keeps_pattern(const bsv_problem *problem, const bsv_sparse_facts *facts) {
    /* With --assume, the dense methods are as fast for a matrix that is small or nearly full. */
    enum { MOST_DENSE_ROWS = 256, LEAST_PLACES_PER_ENTRY = 16 };
    const bsv_operation *operation = problem->operation;
    if (!operation->factorization || problem->stages.asked.gram ||
        problem->operands[BSV_OFFSET].is_given || facts->has_dense_b ||
        bsv_needs_all_pairs(problem))
        return false;
    if (!may_expand(problem))
        return true;
    if (problem->options.storage != BSV_WISH_NEITHER)
        return problem->options.storage == BSV_WISH_SPARSE;
    if (problem->options.assume == BSV_ASSUME_GENERAL)
        return operation->prefers_sparse(&problem->options, facts);
    return facts->rows > MOST_DENSE_ROWS &&
           facts->entries <= facts->rows * facts->rows / LEAST_PLACES_PER_ENTRY;
}

bsv_pattern_form bsv_pattern_form_of(const bsv_problem *problem, const bsv_sparse_facts *facts) {
    if (!keeps_pattern(problem, facts))
        return BSV_EXPANDED;
    if (bsv_factorization_of(problem) == BSV_SPARSE_LDL)
        return BSV_SPARSE_HERMITIAN;
    return bsv_adds_to_a(problem) || problem->options.assume >= BSV_ASSUME_LOWER
               ? BSV_SPARSE_WITH_DIAGONAL
               : BSV_SPARSE;
}

/* Shapes that do not fit are left as they are, for the problem's definition to refuse. */
bsv_code bsv_form_patterns(const bsv_problem *problem, bsv_pattern_form form,
                           bsv_gathered_pattern a, bsv_gathered_pattern b, bsv_error *error) {
    const int32_t n = a.pattern->rows;
    if (a.pattern->columns != n)
        return BSV_SUCCESS;
    if (problem->options.assume >= BSV_ASSUME_LOWER)
        BSV_TRY(bsv_pattern_keep_triangle(a.pattern, a.gather,
                                          problem->options.assume == BSV_ASSUME_LOWER, error));
    if (bsv_transposes_a(problem))
        BSV_TRY(bsv_pattern_transpose(a.pattern, a.gather, error));
    if (form != BSV_SPARSE)
        BSV_TRY(bsv_pattern_add_diagonal(a.pattern, a.gather, error));
    if (form != BSV_SPARSE_HERMITIAN)
        return BSV_SUCCESS;
    BSV_TRY(bsv_pattern_add_mirrored(a.pattern, a.gather, a.pattern, error));
    if (!b.pattern || b.pattern->rows != n || b.pattern->columns != n)
        return BSV_SUCCESS;
    BSV_TRY(bsv_pattern_add_mirrored(a.pattern, a.gather, b.pattern, error));
    return bsv_pattern_add_mirrored(b.pattern, b.gather, a.pattern, error);
}
