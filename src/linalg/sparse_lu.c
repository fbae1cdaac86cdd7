#include "linalg/sparse_lu.h"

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
    if (analysis->program.slot)
        return BSV_SUCCESS;
    return bsv_choose_pivots(analysis, input->items, input->read, input->context, input->most_bytes,
                             error);
}
