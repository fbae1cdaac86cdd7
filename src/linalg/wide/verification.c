#include "linalg/wide/verification.h"

#include <string.h>

#include "core/option_parser.h"
#include "core/sweep_weights.h"
#include "linalg/wide/sparse_hermitian.h"
#include "stages/queue.h"

/* A sparse B may be singular, and its verifier judges it. */
static bool has_condition(const bsv_problem *problem) {
    const int inverted = bsv_inverted_operand(problem);
    return (problem->pattern ? inverted == 0 : inverted >= 0) && !bsv_has_rank(problem);
}

bsv_verifier TYPED(bsv_verifier_lay_out)(const bsv_problem *problem, const bsv_batch *item,
                                         bsv_arena *arena) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns,
                  longer = bsv_max(m, n);
    const int64_t room =
        bsv_is_rhs(problem->operation, 1) || problem->pattern ? longer : bsv_mul(m, n);
    bsv_verifier space = {problem, item, m, .n = n};
    if (has_condition(problem)) {
        const bool is_definite = problem->operation->is_hermitian;
        space.system = TYPED(bsv_system_lay_out)(
            problem, is_definite ? BSV_ASSUME_SPD : problem->options.assume, arena);
    } else { /* bsv_system_release still expects the properties at the start */
        bsv_arena_take(arena, 1, sizeof(bsv_system_properties));
    }
    space.term_sizes = bsv_arena_take(arena, BSV_MAX_OPERANDS, sizeof(double));
    space.a = bsv_arena_take(arena, problem->operands[0].elements, sizeof(scalar));
    space.left = bsv_arena_take(arena, room, sizeof(scalar));
    space.right = bsv_arena_take(arena, room, sizeof(scalar));
    space.products = bsv_arena_take(arena, room, sizeof(scalar));
    space.work = bsv_arena_take(arena, 3 * longer, sizeof(scalar));
    space.values = bsv_arena_take(arena, longer, sizeof(real));
    space.real_work = bsv_arena_take(arena, 3 * longer, sizeof(real));
    return space;
}

int64_t TYPED(bsv_verifier_bytes)(const bsv_problem *problem, int variant) {
    (void)variant;
    bsv_arena arena = {0};
    TYPED(bsv_verifier_lay_out)(problem, NULL, &arena);
    return arena.used;
}

/* A packed list may be that of a larger matrix, of which A is the leading block. */
static double largest_stored(const bsv_problem *problem, const scalar *a) {
    const bsv_stages *stages = &problem->stages;
    if (!stages->asked.packed)
        return largest_of(a, problem->operands[0].elements);
    double largest = 0;
    for (int64_t i = 0; i < problem->operands[0].rows; i++)
        for (int64_t j = 0; j <= i; j++)
            largest =
                worse(largest,
                      largest_part(
                          a[bsv_place_in_list(stages->asked.packed, stages->packed_size, i, j)]));
    return largest;
}

/* Returns the size of the first term of the built A, which is its source times the scale. `size` is
 * that of the terms of a sweep, or 0. A stored source needs a size only if other terms may cancel
 * it. */
static double size_once_built(const bsv_problem *problem, const bsv_batch *item, double size) {
    const bsv_stage_options *asked = &problem->stages.asked;
    const bsv_operand *a = &problem->operands[0];
    if (!a->sweep && bsv_adds_to_a(problem) && bsv_triangle_read(problem, 0) == BSV_UPLO_BOTH)
        size = largest_stored(problem, item->operands[0]);
    if (asked->gram)
        size *= size * (double)(asked->gram == BSV_GRAM_ROWS ? a->columns : a->rows);
    const bsv_coefficient scale = {
        bsv_input_items(problem, item, BSV_SCALE),
        {asked->scale.is_number ? asked->scale.real : 1, asked->scale.imaginary}};
    return size * bsv_size(bsv_coefficient_of(&scale, 0));
}

/* The rounding error of a sweep's sum is about eps·Σ |wₜ| max|basisₜ|, however much its terms
 * cancel. */
void TYPED(bsv_verifier_weigh_terms)(const bsv_problem *problem, const bsv_problem *solved,
                                     const bsv_batch *item, void *memory) {
    bsv_arena arena = bsv_arena_at(memory);
    double *sizes = TYPED(bsv_verifier_lay_out)(solved, item, &arena).term_sizes;
    for (int i = 0; i < problem->operand_count; i++) {
        const bsv_sweep *sweep = problem->operands[i].sweep;
        const int64_t count = problem->operands[i].elements;
        sizes[i] = 0;
        for (int t = 0; sweep && sweep->basis && t < bsv_sweep_weights(sweep); t++)
            sizes[i] +=
                largest_part((scalar)bsv_sweep_weight(sweep, problem->type, item->operands[i], t)) *
                largest_of((const scalar *)sweep->basis + t * count, count);
    }
    if (problem->stages.builds)
        sizes[0] = size_once_built(problem, item, sizes[0]);
}

double TYPED(bsv_verifier_cancellation_of)(const bsv_verifier *space, int operand) {
    if (!(space->term_sizes[operand] > 0))
        return 1;
    const double largest =
        largest_of(space->item->operands[operand], space->problem->operands[operand].elements);
    return fmax(1, space->term_sizes[operand] / largest);
}

double TYPED(bsv_verifier_norm_of_a)(const bsv_verifier *space, double scale) {
    return worse(frobenius_norm(space->m * space->n, space->a), space->term_sizes[0] * scale);
}

double TYPED(bsv_verifier_load_a)(const bsv_verifier *space, bool is_hermitian) {
    const bsv_problem *problem = space->problem;
    const scalar *stored = space->item->operands[0];
    const int64_t count = problem->operands[0].elements;
    double *work = space->real_work;
    bsv_status status = BSV_OK;
    if (problem->pattern && problem->options.assume == BSV_ASSUME_SPD)
        status = TYPED(bsv_load_sparse_hermitian)(problem, stored, space->a, work, work + space->n);
    else if (problem->pattern)
        memcpy(space->a, stored, (size_t)count * sizeof(scalar));
    else if (is_hermitian)
        status = TYPED(bsv_load_screened)(problem, stored, space->a, work);
    else
        load_matrix(problem, space->m, space->n, stored, 1, space->a);
    if (status != BSV_OK)
        return NAN;
    if (!problem->pattern && problem->options.assume >= BSV_ASSUME_LOWER)
        clear_triangle(space->n, problem->options.assume == BSV_ASSUME_LOWER, space->a);
    const double largest = largest_of(space->a, count);
    const real scale = largest > 0 ? unit_scale(largest) : 1;
    for (int64_t at = 0; at < count; at++)
        space->a[at] *= scale;
    return isfinite(largest) ? scale : NAN;
}

double TYPED(bsv_verifier_skew_of)(const bsv_verifier *space, CBLAS_TRANSPOSE first, int64_t k,
                                   int64_t length, const scalar *vectors) {
    multiply(first, first == CblasNoTrans ? CblasConjTrans : CblasNoTrans, k, k, length, vectors,
             vectors, 0, space->products);
    return distance_from_identity(k, space->products);
}

/* Whether the recomputed rcond supports the item's status and its stored rcond. The limit is
 * halved, because a run in single precision saw the matrix after rounding. The stored rcond may be
 * much larger, because it may be an estimate, and may belong to another scaling. */
static bool has_its_condition(const bsv_verifier *space) {
    enum { MOST_OVERESTIMATE = 1000 };
    const bsv_system_properties *properties = space->system.properties;
    const double *stored = bsv_batch_rcond(space->problem, space->item);
    return properties->status != BSV_NOT_HERMITIAN && properties->status != BSV_NONFINITE &&
           properties->rcond >= bsv_given_number(space->problem->options.rcond) / 2 &&
           (!stored || *stored <= MOST_OVERESTIMATE * properties->rcond);
}

bsv_code TYPED(bsv_verifier_conclude)(const bsv_verifier *space, double residual,
                                      bsv_error *error) {
    const bsv_batch *item = space->item;
    *item->residual = (float)residual;
    if (!(residual <= space->problem->options.tolerance))
        *item->status = BSV_INACCURATE;
    if (*item->status != BSV_OK || !has_condition(space->problem))
        return BSV_SUCCESS;
    BSV_TRY(TYPED(bsv_system_assess)(&space->system, item, error));
    if (!has_its_condition(space))
        *item->status = BSV_ILL_CONDITIONED;
    return BSV_SUCCESS;
}
