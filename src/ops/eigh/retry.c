/* The retry of eigh, which finds A = V Λ Vᴴ in double precision, by linalg/wide/eigenpairs.h.
 *
 * With a B, the variables are reordered, and pencil.h then reduces the problem to a standard
 * one. */
#include "ops/eigh/op.h"

#include <string.h>

#include "linalg/cpu/phase.h"
#include "linalg/wide/eigenpairs.h"
#include "linalg/wide/system.h"
#include "ops/eigh/pencil.h"
#include "ops/eigh/residual.h"

typedef struct {
    const bsv_problem *problem;
    int64_t n, first, k; /* the subset has k eigenpairs, from index `first` */
    bsv_system b;        /* only with a B: finds its status and condition */
    bsv_pencil pencil;
    int32_t *order; /* variable i of the pencil is variable order[i] of the input */
    scalar *matrix, *spare, *vectors;
    bsv_eigenpairs pairs; /* which has those three too */
} workspace;

static bool has_b(const bsv_problem *problem) {
    return problem->operand_count > 1;
}

static workspace lay_out(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t n = problem->operands[0].rows, square = bsv_mul(n, n);
    const bsv_range subset = problem->options.subset;
    workspace space = {problem, n, subset.start, .k = subset.stop - subset.start};
    if (has_b(problem)) {
        space.b = TYPED(bsv_system_lay_out)(problem, BSV_ASSUME_SPD, arena);
        space.pencil = TYPED(bsv_pencil_lay_out)(n, arena);
        space.order = bsv_arena_take(arena, n, sizeof *space.order);
    }
    /* The arrays of B's system are free once B has been assessed, so they are used again. */
    space.matrix = has_b(problem) ? space.b.matrix : bsv_arena_take(arena, square, sizeof(scalar));
    space.spare = has_b(problem) ? space.b.factors : bsv_arena_take(arena, square, sizeof(scalar));
    space.pairs = TYPED(bsv_eigenpairs_lay_out)(n, arena);
    space.pairs.matrix = space.matrix;
    space.pairs.spare = space.spare;
    space.vectors = space.pairs.vectors;
    return space;
}

static bool decompose(const workspace *space, int *power) {
    const bsv_options *options = &space->problem->options;
    return TYPED(bsv_find_eigenpairs)(&space->pairs, options->values_only, options->subset, power);
}

/* Writes the subset of the eigenvalues to `values`, and returns whether they are finite. On entry
 * the spectrum is 2^`power` times the eigenvalues. On return it is 2^`unit` times them, and the
 * subset is rounded as it was stored, so that the check sees the stored values. */
static bool store_values(const workspace *space, int power, int unit, void *values) {
    bool are_finite = true;
    for (int64_t j = 0; j < space->n; j++) {
        const int64_t place = j - space->first;
        if (place < 0 || place >= space->k) {
            space->pairs.values[j] = ldexp(space->pairs.values[j], unit - power);
            continue;
        }
        const double value = store_real_at(space->problem, values, place,
                                           ldexp(space->pairs.values[j], -power) + 0.0);
        are_finite &= isfinite(value);
        space->pairs.values[j] = ldexp(value, unit);
    }
    return are_finite;
}

/* Applies the phase rule to the k `vectors`, and writes them to `stored`. Returns whether they are
 * finite. */
static bool store_vectors(const workspace *space, scalar *vectors, void *stored) {
    const bsv_problem *problem = space->problem;
    for (int64_t j = 0; j < space->k; j++)
        TYPED(bsv_apply_phase)(problem, space->n, vectors + j * space->n);
    return TYPED(bsv_store_dense)(problem, space->n, space->k, vectors, stored);
}

static bsv_status solve_standard(const workspace *space, const bsv_batch *item, double *residual) {
    const bsv_problem *problem = space->problem;
    scalar *chosen = space->vectors + space->first * space->n;
    const bsv_status status =
        TYPED(bsv_load_screened)(problem, item->operands[0], space->matrix, space->pairs.real_work);
    if (status != BSV_OK)
        return status;
    const int unit = unit_power(largest_of(space->matrix, space->n * space->n));
    int power = 0;
    if (!decompose(space, &power))
        return BSV_NO_CONVERGENCE;
    if (!store_values(space, power, unit, item->results[BSV_EIGH_VALUES]))
        return BSV_NONFINITE;
    if (problem->options.values_only) {
        *residual =
            TYPED(bsv_eigh_invariant_residual)(space->n, space->matrix, space->pairs.values);
        return BSV_OK;
    }
    if (!store_vectors(space, chosen, item->results[BSV_EIGH_VECTORS]))
        return BSV_NO_CONVERGENCE;
    bsv_problem by_columns = *problem;
    by_columns.options.column_major = true;
    *residual = TYPED(bsv_eigh_vector_residual)(
        &by_columns, space->matrix, 1, space->pairs.values + space->first, chosen, space->spare);
    return BSV_OK;
}

/* Chooses space->order, the order in which the reduction takes the variables.
 *
 * Row i of the reduced matrix mixes the variables up to i, and is divided by pivot i of B. So the
 * next variable is always the one with the least ratio of its size in A to what elimination has
 * left of its diagonal entry in B. The large rows then come last, where they spoil no others. If
 * all variables have the same size in A, this is Cholesky factorization with complete pivoting
 * (Davies, Higham and Tisseur, SIAM J. Matrix Anal. Appl. 23, 2001). */
static void order_variables(const workspace *space) {
    const int64_t n = space->n;
    const scalar *a = space->pencil.a;
    scalar *left = memcpy(space->spare, space->pencil.b, (size_t)(n * n) * sizeof(scalar));
    double *sizes = space->pairs.real_work;
    for (int64_t i = 0; i < n; i++) {
        space->order[i] = (int32_t)i;
        sizes[i] = fmax(magnitude(a[i + i * n]), DBL_MIN);
        /* A diagonal entry may be small by chance, so the rest of the column counts too. */
        for (int64_t j = 0; j < n; j++) {
            const double entry = magnitude(a[j + i * n]), other = magnitude(a[j + j * n]);
            if (entry > 0)
                sizes[i] = fmax(sizes[i], entry * (entry / fmax(entry, other)));
        }
    }
    for (int32_t *next = space->order; next < space->order + n; next++) {
        int32_t *best = next;
        for (int32_t *each = next; each < space->order + n; each++)
            if (real_part(left[*each * (n + 1)]) / sizes[*each] >
                real_part(left[*best * (n + 1)]) / sizes[*best])
                best = each;
        const int64_t p = *best;
        *best = *next;
        *next = (int32_t)p;
        for (const int32_t *j = next + 1; j < space->order + n; j++) {
            const scalar factor = left[p + *j * n] / real_part(left[p + p * n]);
            for (const int32_t *i = next + 1; i < space->order + n; i++)
                left[*i + *j * n] -= left[*i + p * n] * factor;
        }
    }
}

/* Puts the rows and columns of `matrix` in space->order. */
static void reorder_matrix(const workspace *space, scalar *matrix) {
    const int64_t n = space->n;
    memcpy(space->spare, matrix, (size_t)(n * n) * sizeof(scalar));
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++)
            matrix[i + j * n] = space->spare[space->order[i] + space->order[j] * n];
}

/* Screens A and B, reorders them, and reduces them to a standard problem in space->matrix. Writes
 * the item's status so far to `status`. */
static bsv_code load_pencil(workspace *space, const bsv_batch *item, bsv_status *status,
                            bsv_error *error) {
    const bsv_problem *problem = space->problem;
    bsv_pencil *pencil = &space->pencil;
    BSV_TRY(TYPED(bsv_system_assess)(&space->b, item, error));
    const bsv_status of_a =
        TYPED(bsv_load_screened)(problem, item->operands[0], pencil->a, space->pairs.real_work);
    const bsv_status of_b = space->b.properties->status;
    *status = of_a == BSV_OK || of_b == BSV_NONFINITE ? of_b : of_a;
    if (*status == BSV_ILL_CONDITIONED)
        *status = BSV_NOT_POSITIVE_DEFINITE;
    if (*status != BSV_OK)
        return BSV_SUCCESS;
    TYPED(bsv_load_square)(problem, item->operands[1], pencil->b);
    order_variables(space);
    reorder_matrix(space, pencil->a);
    reorder_matrix(space, pencil->b);
    *status = TYPED(bsv_pencil_reduce)(pencil, space->matrix);
    return BSV_SUCCESS;
}

/* Solves the problem that load_pencil has reduced, and stores the eigenvectors with their variables
 * in the order of the input. */
static bsv_status solve_pencil(const workspace *space, const bsv_batch *item, double *residual) {
    const bsv_pencil *pencil = &space->pencil;
    const int64_t n = space->n;
    const int unit = ilogb(pencil->a_scale) + ilogb(pencil->c_scale);
    scalar *chosen = space->vectors + space->first * n;
    int power = 0;
    if (!decompose(space, &power))
        return BSV_NO_CONVERGENCE;
    if (!store_values(space, power + unit, unit, item->results[BSV_EIGH_VALUES]))
        return BSV_NONFINITE;
    if (is_single(space->problem) && largest_of(pencil->a, n * n) > 0 &&
        ilogb(pencil->a_scale) >= FLT_MAX_EXP - 1)
        return BSV_NONFINITE; /* the values are below the range of the type */
    if (space->problem->options.values_only) {
        *residual = TYPED(bsv_eigh_invariant_residual)(n, space->matrix, space->pairs.values);
        return BSV_OK;
    }
    TYPED(bsv_pencil_restore)(pencil, space->k, chosen);
    for (int64_t at = 0; at < n * space->k; at++)
        space->spare[space->order[at % n] + at / n * n] = chosen[at];
    if (!store_vectors(space, space->spare, item->results[BSV_EIGH_VECTORS]))
        return BSV_NONFINITE;
    for (int64_t at = 0; at < n * space->k; at++)
        chosen[at] = space->spare[space->order[at % n] + at / n * n];
    *residual =
        TYPED(bsv_pencil_residual)(pencil, space->k, space->pairs.values + space->first, chosen);
    return BSV_OK;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    workspace space = lay_out(problem, &arena);
    bsv_status status = BSV_OK;
    double residual = 0;
    if (has_b(problem))
        BSV_TRY(load_pencil(&space, item, &status, error));
    if (status == BSV_OK)
        status = has_b(problem) ? solve_pencil(&space, item, &residual)
                                : solve_standard(&space, item, &residual);
    bsv_conclude(problem, item, status, item->residual ? residual : 0);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_eigh_retry) = {
    .workspace_bytes = workspace_bytes, .solve = solve_in, .takes_term_sizes = true};
