#include "linalg/sparse_lu.h"

#include "sparse/front_pivots.h"

const char *bsv_why_not_definite(const bsv_problem *problem) {
    return problem->options.assume == BSV_ASSUME_SPD ? "takes no --assume spd" : NULL;
}

const char *bsv_why_not_triangular(const bsv_problem *problem) {
    return problem->options.assume >= BSV_ASSUME_LOWER ? "takes no --assume lower or upper" : NULL;
}

/* The host compiles the GPU's LU with a step for each multiply-add, which takes as long as a node's
 * cores do for some hundred large items. */
bool bsv_repays_lu_program(const bsv_problem *problem) {
    enum { LEAST_MATRICES = 128, FEW_STEPS = 1 << 22, MOST_STEPS = 1 << 27 };
    const double steps = problem->analysis->multiply_adds;
    return steps <= FEW_STEPS ||
           (steps <= MOST_STEPS && bsv_shape_count(&problem->operands[0].batch) >= LEAST_MATRICES);
}

/* The GPU memory for the factors of each matrix, and for the program that computes them. */
int64_t bsv_sparse_lu_bytes(const bsv_problem *problem, int64_t matrices) {
    const bsv_lu_program *program = &problem->analysis->program;
    return bsv_add(bsv_mul(bsv_mul(program->slots, matrices), bsv_type_size(problem->type)),
                   program->bytes);
}

/* Chooses the pivots that the items share, unless that has been done: a plan keeps the pivots of
 * its first batch. */
bsv_code bsv_analyze_for_pivots(bsv_analysis *analysis, const bsv_analysis_input *input,
                                bsv_error *error) {
    analysis->depends_on_sample = true;
    if (analysis->program.slot)
        return BSV_SUCCESS;
    return bsv_choose_pivots(analysis, input->items, input->read, input->context, input->most_bytes,
                             error);
}

/* Fronts pay once there is this much work for each entry of the factors. They ignore the block
 * triangular form, and one sample decides only which entries are on their diagonal. So the stricter
 * pivots of `lu` are kept for a small pattern that lacks some of those. */
bool bsv_repays_fronts(const bsv_problem *problem) {
    enum { LEAST_WORK_PER_ENTRY = 12 };
    const bsv_analysis *analysis = problem->analysis;
    const bool are_dense =
        analysis->splits_little &&
        analysis->multiply_adds >= LEAST_WORK_PER_ENTRY * analysis->factor_entries;
    if (bsv_repays_lu_program(problem) && !analysis->is_hermitian)
        return are_dense && !bsv_pattern_lacks_diagonal(problem->pattern);
    return (are_dense || analysis->prefers_supernodes) &&
           bsv_factor_entries(analysis, analysis->prefers_supernodes) <= INT32_MAX / 2;
}

/* A Hermitian matrix has half the factors, and a copy of its own. */
int64_t bsv_frontal_bytes(const bsv_problem *problem, int64_t matrices) {
    const bool is_hermitian = problem->analysis->is_hermitian;
    const int64_t size = bsv_type_size(problem->type);
    return bsv_add(bsv_front_bytes(problem->analysis, is_hermitian ? 1 : 2, size, matrices),
                   bsv_mul(size * is_hermitian * problem->pattern->count, matrices));
}

bsv_code bsv_analyze_for_fronts(bsv_analysis *analysis, const bsv_analysis_input *input,
                                bsv_error *error) {
    if (analysis->tree.fronts)
        return BSV_SUCCESS;
    if (analysis->is_hermitian)
        return bsv_plan_diagonal_fronts(analysis, error);
    analysis->depends_on_sample = true;
    return bsv_plan_matched_fronts(analysis, input->items, input->read, input->context, error);
}
