/* The method `lapack` of eigh. An item is screened, scaled, decomposed as A = V Λ Vᴴ, stored and
 * checked. The decomposition is LAPACK's divide and conquer, ?syevd or ?heevd (Anderson and others,
 * LAPACK Users' Guide, 3rd edition, 1999). pencil.h first reduces a problem with a B. */
#include "ops/eigh/op.h"

#include <limits.h>
#include <string.h>

#include "cpu/implementation.h"
#include "cpu/typed/lapack.h"
#include "linalg/cpu/grading.h"
#include "linalg/cpu/hermitian.h"
#include "linalg/cpu/phase.h"
#include "ops/eigh/pencil.h"
#include "ops/eigh/residual.h"

/* Columns of workspace that let LAPACK use its blocked reductions. */
enum { PANEL = 66 };

typedef struct {
    /* QR iteration replaces divide and conquer if the workspace of divide and conquer would be too
     * long for LAPACK's 32-bit counts. */
    bool by_qr_iteration;
    int64_t n;
    char job;        /* LAPACK's: 'V' for eigenvectors, 'N' for values only */
    scalar *scaled;  /* the matrix that is solved */
    scalar *vectors; /* its eigenvectors; once they are stored, the check's workspace */
    real *spectrum;  /* all n eigenvalues of `scaled`, ascending */
    void *work, *real_work;
    lapack_int *integer_work;
    int64_t work_length, real_work_length, integer_work_length;
    bsv_pencil pencil; /* only with a B */
} workspace;

static workspace lay_out(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t n = problem->operands[0].rows, square = bsv_mul(n, n);
    const bool values_only = problem->options.values_only;
    workspace space = {.n = n, .job = values_only ? 'N' : 'V'};
    space.scaled = bsv_arena_take(arena, square, sizeof(scalar));
    space.vectors = bsv_arena_take(arena, square, sizeof(scalar));
    space.spectrum = bsv_arena_take(arena, n, sizeof(real));

    const int64_t panel = bsv_add(bsv_mul(n, PANEL), 8);
    int64_t merging = values_only ? 0 : bsv_mul(2, square);
    space.by_qr_iteration = bsv_add(merging, panel) > INT_MAX;
    if (space.by_qr_iteration)
        merging = 0;
    space.work_length = bsv_add(BSV_COMPLEX ? merging / 2 : merging, panel);
    space.real_work_length = BSV_COMPLEX ? bsv_add(merging, panel) : 0;
    space.integer_work_length = bsv_add(bsv_mul(5, n), 3);
    space.work = bsv_arena_take(arena, space.work_length, sizeof(scalar));
    space.real_work = bsv_arena_take(arena, space.real_work_length, sizeof(real));
    space.integer_work = bsv_arena_take(arena, space.integer_work_length, sizeof(lapack_int));
    if (problem->operand_count > 1)
        space.pencil = TYPED(bsv_pencil_lay_out)(n, arena);
    return space;
}

/* Finds the eigenpairs of space->scaled. Returns LAPACK's `info`, which is 0 on success. */
static lapack_int decompose(const workspace *space) {
    const lapack_int n = (lapack_int)space->n, length = (lapack_int)space->work_length;
    memcpy(space->vectors, space->scaled, (size_t)(space->n * space->n) * sizeof(scalar));
    if (space->by_qr_iteration)
        return LAPACK_HEEV(LAPACK_COL_MAJOR, space->job, 'L', n, space->vectors, n, space->spectrum,
                           space->work, length IF_COMPLEX(, space->real_work));
    return LAPACK_HEEVD(LAPACK_COL_MAJOR, space->job, 'L', n, space->vectors, n, space->spectrum,
                        space->work,
                        length IF_COMPLEX(, space->real_work, (lapack_int)space->real_work_length),
                        space->integer_work, (lapack_int)space->integer_work_length);
}

/* Divides the subset of the spectrum by `scale`, and writes it to `values`. */
static bsv_status store_values(const bsv_problem *problem, const workspace *space, double scale,
                               real *values) {
    const bsv_range subset = problem->options.subset;
    for (int64_t j = subset.start; j < subset.stop; j++) {
        if (!isfinite(space->spectrum[j]))
            return BSV_NO_CONVERGENCE;
        const real value = (real)(space->spectrum[j] / scale);
        values[j - subset.start] = value;
        if (!isfinite(value))
            return BSV_NONFINITE;
        space->spectrum[j] = (real)(value * scale); /* so that the check sees any underflow */
    }
    return BSV_OK;
}

/* Applies the phase rule to the subset of the eigenvectors, and writes them to `vectors`. */
static bsv_status store_vectors(const bsv_problem *problem, const workspace *space,
                                scalar *vectors) {
    const bsv_range subset = problem->options.subset;
    const strides at = strides_of(problem, space->n, subset.stop - subset.start);
    for (int64_t j = subset.start; j < subset.stop; j++) {
        scalar *vector = space->vectors + j * space->n;
        TYPED(bsv_apply_phase)(problem, space->n, vector);
        for (int64_t i = 0; i < space->n; i++) {
            if (!is_finite(vector[i]))
                return BSV_NO_CONVERGENCE;
            vectors[i * at.row + (j - subset.start) * at.column] = vector[i];
        }
    }
    return BSV_OK;
}

/* Screens A and B, and reduces them to a standard problem in space->scaled. A fault of A is
 * reported before one of B, unless B is not finite. An ill-conditioned B leaves the item to the
 * retry. */
static bsv_status reduce_pencil(const bsv_problem *problem, const bsv_batch *item,
                                workspace *space) {
    bsv_pencil *pencil = &space->pencil;
    const bsv_status of_a = TYPED(bsv_load_hermitian)(problem, item->operands[0], pencil->a, NULL);
    const bsv_status of_b = TYPED(bsv_load_hermitian)(problem, item->operands[1], pencil->b, NULL);
    if (of_a != BSV_OK || of_b != BSV_OK)
        return of_a == BSV_OK || of_b == BSV_NONFINITE ? of_b : of_a;
    const bsv_status status = TYPED(bsv_pencil_reduce)(pencil, space->scaled);
    if (status == BSV_OK && pencil->b_rcond < bsv_retry_rcond(problem))
        return BSV_INACCURATE;
    return status;
}

/* Whether a small eigenvalue may have lost its digits, because A is graded or B is ill-conditioned:
 * see core/retry_limits.h. `scale` is what A was multiplied by, and is not used with a B. */
static bool may_have_lost_a_value(const bsv_problem *problem, const bsv_batch *item,
                                  const workspace *space, double scale) {
    const bsv_pencil *pencil = &space->pencil;
    if (!has_small_value(problem->options.subset, space->n, space->spectrum))
        return false;
    if (problem->operand_count == 1)
        return is_graded_hermitian(problem, item->operands[0], NULL, 1 / scale);
    return pencil->b_rcond < bsv_harmless_b_rcond(BSV_DOUBLE, (int)space->n) ||
           is_graded_hermitian(problem, item->operands[0], pencil->balance, 1 / pencil->a_scale);
}

/* Solves one item and returns its status. Writes `residual` if the item is solved and checked. */
static bsv_status solve(const bsv_problem *problem, const bsv_batch *item, workspace *space,
                        double *residual) {
    real *values = item->results[BSV_EIGH_VALUES];
    scalar *vectors = problem->options.values_only ? NULL : item->results[BSV_EIGH_VECTORS];
    bsv_pencil *pencil = problem->operand_count > 1 ? &space->pencil : NULL;
    const int64_t first = problem->options.subset.start, k = problem->options.subset.stop - first;
    scalar *chosen = space->vectors + first * space->n;
    real scale = 1;
    bsv_status status =
        pencil ? reduce_pencil(problem, item, space)
               : TYPED(bsv_load_hermitian)(problem, item->operands[0], space->scaled, &scale);
    if (status == BSV_OK && decompose(space) != 0)
        status = BSV_NO_CONVERGENCE;
    if (status == BSV_OK && may_have_lost_a_value(problem, item, space, scale))
        status = BSV_INACCURATE;
    if (status == BSV_OK)
        status = store_values(problem, space, pencil ? pencil->a_scale * pencil->c_scale : scale,
                              values);
    if (status == BSV_OK && vectors && pencil)
        TYPED(bsv_pencil_restore)(pencil, k, chosen);
    if (status == BSV_OK && vectors)
        status = store_vectors(problem, space, vectors);
    if (status != BSV_OK || !item->residual)
        return status;
    if (!vectors)
        *residual = TYPED(bsv_eigh_invariant_residual)(space->n, space->scaled, space->spectrum);
    else if (pencil)
        *residual = TYPED(bsv_pencil_residual)(pencil, k, space->spectrum + first, chosen);
    else
        *residual = TYPED(bsv_eigh_vector_residual)(problem, space->scaled, scale, values, vectors,
                                                    space->vectors);
    return BSV_OK;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    workspace space = lay_out(problem, &arena);
    double residual = 0;
    const bsv_status status = solve(problem, item, &space, &residual);
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_eigh_lapack) = {.workspace_bytes = workspace_bytes,
                                                       .solve = solve_in};
