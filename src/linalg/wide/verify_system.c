/* Verifies the stored solutions of solve, inv and lstsq, one right-hand side at a time. For a
 * square system the residual is the normwise backward error
 *
 *     ‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞)
 *
 * (Rigal and Gaches, J. ACM 14, 1967), with and without equilibration of the rows. For least
 * squares it is ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)), in Frobenius norms. */
#include <string.h>

#include "linalg/system.h"
#include "linalg/wide/verification.h"

/* Row i of A: its values are `step` apart, and `columns` is NULL if it is dense. */
typedef struct {
    const scalar *values;
    const int32_t *columns;
    int64_t count, step;
} matrix_row;

static matrix_row row_of(const bsv_verifier *space, int64_t i) {
    const bsv_pattern *pattern = space->problem->pattern;
    if (!pattern)
        return (matrix_row){space->a + i, NULL, space->n, space->m};
    const int32_t start = pattern->row_start[i];
    return (matrix_row){space->a + start, pattern->column + start,
                        pattern->row_start[i + 1] - start, 1};
}

/* Returns the residual of the b in `space->left` and the x in `space->right`. */
static double rhs_error(const bsv_verifier *space) {
    const scalar *b = space->left, *x = space->right;
    scalar *gradient = memset(space->products, 0, (size_t)space->n * sizeof(scalar));
    /* Each array holds the largest |b − A x|ᵢ, the largest row sum of |A|, and the largest |bᵢ|. */
    double size = 0, plain[3] = {0}, scaled[3] = {0};
    for (int64_t j = 0; j < space->n; j++)
        size = worse(size, magnitude(x[j]));
    for (int64_t i = 0; i < space->m; i++) {
        const matrix_row row = row_of(space, i);
        scalar misfit = b[i];
        double sum = 0, largest = 0;
        for (int64_t k = 0; k < row.count; k++) {
            misfit -= row.values[k * row.step] * x[row.columns ? row.columns[k] : k];
            sum += magnitude(row.values[k * row.step]);
            largest = fmax(largest, largest_part(row.values[k * row.step]));
        }
        for (int64_t k = 0; k < row.count; k++)
            gradient[row.columns ? row.columns[k] : k] +=
                conjugate(row.values[k * row.step]) * misfit;
        const double own[] = {magnitude(misfit), sum, magnitude(b[i])};
        for (int k = 0; k < 3; k++) {
            plain[k] = worse(plain[k], own[k]);
            scaled[k] = worse(scaled[k], own[k] * unit_scale(largest));
        }
    }
    if (bsv_has_rank(space->problem)) {
        const double norm = frobenius_norm(space->problem->operands[0].elements, space->a);
        return distance(space->n, gradient,
                        norm * (norm * frobenius_norm(space->n, x) + frobenius_norm(space->m, b)));
    }
    const double error = relative(plain[0], plain[1] * size + plain[2]);
    /* Equilibrated rows are no fair test of a positive definite matrix, which is scaled by its
     * diagonal instead, or of a sweep, whose terms may cancel in one row. */
    if (space->problem->options.assume == BSV_ASSUME_SPD || space->term_sizes[0] > 0)
        return error;
    return worse(error, relative(scaled[0], scaled[1] * size + scaled[2]));
}

static double verify_system(const bsv_verifier *space) {
    const bsv_problem *problem = space->problem;
    const double scale = TYPED(bsv_verifier_load_a)(
        space, problem->options.assume == BSV_ASSUME_SPD || problem->options.uplo != BSV_UPLO_BOTH);
    const int64_t rhs_count = problem->operands[problem->operand_count - 1].columns;
    const strides in_b = strides_of(problem, space->m, rhs_count),
                  in_x = strides_of(problem, space->n, rhs_count);
    const scalar *b = space->item->operands[1], *x = space->item->results[BSV_SYSTEM_X];
    double error = 0;
    for (int64_t rhs = 0; rhs < rhs_count; rhs++) {
        for (int64_t i = 0; i < space->m; i++)
            space->left[i] =
                (b ? b[i * in_b.row + rhs * in_b.column] : (real)(i == rhs)) * (real)scale;
        for (int64_t j = 0; j < space->n; j++)
            space->right[j] = x[j * in_x.row + rhs * in_x.column];
        error = worse(error, rhs_error(space));
    }
    return error / TYPED(bsv_verifier_cancellation_of)(space, 0);
}

bsv_code TYPED(bsv_verify_system)(const bsv_problem *problem, const bsv_batch *item, int variant,
                                  void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_verifier space = TYPED(bsv_verifier_lay_out)(problem, item, &arena);
    return TYPED(bsv_verifier_conclude)(&space, verify_system(&space), error);
}
