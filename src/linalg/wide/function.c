#include "linalg/wide/function.h"

#include "linalg/wide/stored.h"

static bsv_function_item lay_out(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t n = problem->operands[0].rows;
    bsv_function_item own = {problem, .n = n};
    own.a = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    own.x = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    own.uncertainty = bsv_arena_take(arena, bsv_mul(n, n + 1), sizeof(double));
    own.scratch = *arena;
    return own;
}

int64_t TYPED(bsv_function_bytes)(const bsv_matrix_function *function, const bsv_problem *problem) {
    bsv_arena arena = {0};
    const int64_t n = lay_out(problem, &arena).n;
    return bsv_add(arena.used, function->scratch_bytes(n));
}

/* An entry that is a sum of terms is uncertain by the rounding of those, however small it is. */
static void find_uncertainty(const bsv_function_item *own, const bsv_batch *item, int shift) {
    const bsv_problem *problem = own->problem;
    const double epsilon = fmax(bsv_type_epsilon(problem->type), problem->options.matrix_epsilon);
    const scalar *sizes = own->a;
    if (problem->operands[0].has_term_sizes) {
        TYPED(bsv_load_square)(problem, item->term_sizes, own->x);
        shift_all(own->n * own->n, own->x, shift);
        sizes = own->x;
    }
    for (int64_t at = 0; at < own->n * own->n; at++)
        own->uncertainty[at] = epsilon * largest_part(sizes[at]);
}

static bsv_function_outcome evaluate(const bsv_matrix_function *function, bsv_function_item *own,
                                     const bsv_batch *item) {
    const bsv_status status =
        TYPED(bsv_load_screened)(own->problem, item->operands[0], own->a, own->uncertainty);
    if (status != BSV_OK)
        return (bsv_function_outcome){.status = status};
    const double largest = largest_of(own->a, own->n * own->n);
    const int shift = function->undo_shift && largest > 0 && largest < 0x1p-900 ? 1024 : 0;
    shift_all(shift ? own->n * own->n : 0, own->a, shift);
    if (bsv_inverted_operand(own->problem) == 0)
        find_uncertainty(own, item, shift);
    own->is_hermitian = equals_its_adjoint(own->n, own->a, 1);
    bsv_function_outcome outcome = function->evaluate(own);
    if (outcome.status == BSV_OK && shift)
        function->undo_shift(own, shift);
    if (outcome.status == BSV_OK && !isfinite(largest_of(own->x, own->n * own->n)))
        outcome.status = BSV_NONFINITE;
    if (outcome.status == BSV_OK && !(outcome.error <= BSV_MOST_FUNCTION_ERROR))
        outcome.status = BSV_ILL_CONDITIONED;
    return outcome;
}

/* A stored number may have underflowed. No growth of errors excuses a difference of 1%. */
static double difference_from_stored(const bsv_function_item *own, const bsv_batch *item,
                                     double error) {
    const bsv_options *options = &own->problem->options;
    const int64_t count = own->n * own->n;
    const scalar *x = own->x;
    scalar *difference = own->a;
    TYPED(bsv_load_dense)(own->problem, own->n, own->n, item->results[0], difference);
    for (int64_t at = 0; at < count; at++)
        difference[at] -= x[at];
    const double least = options->input_epsilon > DBL_EPSILON ? FLT_MIN : DBL_MIN;
    const double growth = fmin(error / DBL_EPSILON, BSV_MOST_FUNCTION_ERROR / options->tolerance);
    return frobenius_norm(count, difference) / fmax(frobenius_norm(count, x), least) /
           fmax(growth, 1);
}

void TYPED(bsv_run_function)(const bsv_matrix_function *function, const bsv_problem *problem,
                             const bsv_batch *item, int variant, void *memory) {
    bsv_arena arena = bsv_arena_at(memory);
    bsv_function_item own = lay_out(problem, &arena);
    own.checks = item->residual != NULL;
    own.estimates = variant == BSV_VERIFIES_FUNCTION;
    bsv_function_outcome outcome = evaluate(function, &own, item);
    if (variant == BSV_VERIFIES_FUNCTION) {
        conclude_verified(problem, item,
                          outcome.status == BSV_OK
                              ? difference_from_stored(&own, item, outcome.error)
                              : INFINITY);
        return;
    }
    if (outcome.status == BSV_OK &&
        !TYPED(bsv_store_dense)(problem, own.n, own.n, own.x, item->results[0]))
        outcome.status = BSV_NONFINITE;
    bsv_conclude(problem, item, outcome.status, outcome.residual);
}
