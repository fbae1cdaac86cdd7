/* Dense A X = B through LAPACK, and the inverse as B = I. With R and C the scales of rows and
 * columns, what is factored is R A C. */
#include <string.h>

#include "cpu/method.h"
#include "cpu/typed/dense_steps.h"
#include "ops/system.h"

/* Kept from item to item where they share the matrix. */
typedef struct {
    bool is_factored;
    bsv_status status;
    real rcond;
    double least_scale;             /* of the rows: it serves as the scale of A as a whole */
    double plain_norm, scaled_norm; /* ‖A‖∞ times that, and ‖R A‖∞ */
} matrix_facts;

typedef struct {
    const bsv_problem *problem;
    int64_t n, sides;
    bsv_assumption assume;
    bool by_qr; /* the retry: pivot growth, which can ruin LU, does not touch it */
    matrix_facts *facts;
    real *row_scale, *column_scale;
    scalar *matrix; /* R A */
    scalar *factors, *spare, *reflector_factors;
    scalar *b, *x; /* R B, and X */
    lapack_int *pivots, work_length;
    scalar *work;
    void *more_work;
} workspace;

static workspace carve(const bsv_problem *problem, bool sturdy, bsv_arena *arena) {
    const int64_t n = problem->operands[0].rows;
    const int64_t sides = problem->operand_count > 1 ? problem->operands[1].columns : n;
    workspace space = {problem, n, sides, problem->options.assume,
                       .by_qr = sturdy && problem->options.assume == BSV_ASSUME_GENERAL};
    space.facts = bsv_arena_take(arena, 1, sizeof(matrix_facts));
    space.row_scale = bsv_arena_take(arena, n, sizeof(real));
    space.column_scale = bsv_arena_take(arena, n, sizeof(real));
    space.matrix = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    space.factors = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    space.spare = bsv_arena_take(arena, space.by_qr ? bsv_mul(n, n) : 0, sizeof(scalar));
    space.reflector_factors = bsv_arena_take(arena, n, sizeof(scalar));
    space.b = bsv_arena_take(arena, bsv_mul(n, sides), sizeof(scalar));
    space.x = bsv_arena_take(arena, bsv_mul(n, sides), sizeof(scalar));
    space.pivots = bsv_arena_take(arena, n, sizeof(lapack_int));
    space.work_length = (lapack_int)bsv_min(bsv_max(bsv_mul(32, n), sides), INT32_MAX);
    space.work = bsv_arena_take(arena, space.work_length, sizeof(scalar));
    space.more_work = bsv_arena_take(arena, 2 * n, sizeof(double));
    return space;
}

static bsv_status load(const workspace *space, const scalar *a) {
    const int64_t n = space->n;
    if (space->assume == BSV_ASSUME_SPD || space->problem->options.uplo != BSV_UPLO_BOTH)
        return TYPED(bsv_load_hermitian)(space->problem, a, space->matrix, NULL);
    load_matrix(space->problem, n, n, a, 1, space->matrix);
    if (space->assume != BSV_ASSUME_GENERAL)
        clear_triangle(n, space->assume == BSV_ASSUME_LOWER, space->matrix);
    return isfinite(largest_of(space->matrix, n * n)) ? BSV_OK : BSV_NONFINITE;
}

/* Returns ‖R A C‖₁. For Cholesky, C = R keeps the symmetry. */
static real equilibrate(const workspace *space) {
    const int64_t n = space->n;
    const bool symmetric = space->assume == BSV_ASSUME_SPD;
    matrix_facts *facts = space->facts;
    memcpy(space->factors, space->matrix, (size_t)(n * n) * sizeof(scalar));
    facts->least_scale = unit_scale(largest_of(space->matrix, n * n));
    for (int64_t i = 0; i < n; i++) {
        double largest = 0, sum = 0;
        for (int64_t j = 0; j < n; j++)
            largest = worse(largest, largest_part(space->matrix[i + j * n]));
        const real scale = space->row_scale[i] =
            symmetric ? root_scale(space->matrix[i + i * n]) : unit_scale(largest);
        for (int64_t j = 0; j < n; j++)
            sum += magnitude(space->matrix[i + j * n] *= scale);
        facts->scaled_norm = worse(facts->scaled_norm, sum);
        facts->plain_norm = worse(facts->plain_norm, sum * (facts->least_scale / scale));
    }
    double norm1 = 0;
    for (int64_t j = 0; j < n; j++) {
        const scalar *column = space->matrix + j * n;
        space->column_scale[j] =
            symmetric ? space->row_scale[j] : unit_scale(largest_of(column, n));
        double sum = 0;
        scalar *both =
            space->factors + j * n; /* from A, as R A may have lost digits to underflow */
        for (int64_t i = 0; i < n; i++)
            sum += magnitude(both[i] =
                                 scaled_by(both[i], space->row_scale[i], space->column_scale[j]));
        norm1 = worse(norm1, sum);
    }
    return (real)norm1;
}

static char triangle_of(const workspace *space) {
    return space->assume == BSV_ASSUME_LOWER ? 'L' : 'U';
}

static bsv_status decompose(const workspace *space) {
    const lapack_int n = (lapack_int)space->n;
    if (space->assume == BSV_ASSUME_SPD)
        return TYPED(bsv_factor_cholesky)(n, space->factors);
    /* The retry too starts with LU, so that a zero pivot is `singular` on every device. */
    if (space->by_qr)
        memcpy(space->spare, space->factors, (size_t)(space->n * n) * sizeof(scalar));
    if (space->assume == BSV_ASSUME_GENERAL &&
        LAPACK(getrf)(LAPACK_COL_MAJOR, n, n, space->by_qr ? space->spare : space->factors, n,
                      space->pivots) != 0)
        return BSV_SINGULAR;
    if (space->by_qr) {
        LAPACK(geqrf)
        (LAPACK_COL_MAJOR, n, n, space->factors, n, space->reflector_factors, space->work,
         space->work_length);
    }
    for (int64_t i = 0; i < n; i++)
        if (space->factors[i + i * n] == 0)
            return BSV_SINGULAR;
    return BSV_OK;
}

/* LAPACK refuses a norm or factors that are not finite, which leaves 0. */
static real estimate_rcond(const workspace *space, real norm1) {
    const lapack_int n = (lapack_int)space->n;
    real rcond = 0;
    if (space->assume == BSV_ASSUME_SPD)
        LAPACK(pocon)
    (LAPACK_COL_MAJOR, 'L', n, space->factors, n, norm1, &rcond, space->work, space->more_work);
    else if (space->assume == BSV_ASSUME_GENERAL && !space->by_qr) LAPACK(gecon)(
        LAPACK_COL_MAJOR, '1', n, space->factors, n, norm1, &rcond, space->work, space->more_work);
    else LAPACK(trcon)(LAPACK_COL_MAJOR, '1', triangle_of(space), 'N', n, space->factors, n, &rcond,
                       space->work, space->more_work);
    return rcond >= 0 ? rcond : 0;
}

static void factor(const workspace *space, const scalar *a) {
    matrix_facts *facts = space->facts;
    *facts = (matrix_facts){.is_factored = true};
    facts->status = load(space, a);
    if (facts->status != BSV_OK)
        return;
    const real norm1 = equilibrate(space);
    facts->status = decompose(space);
    if (facts->status != BSV_OK || space->problem->options.no_check)
        return;
    facts->rcond = estimate_rcond(space, norm1);
    facts->status = facts->rcond >= REAL_EPSILON ? BSV_OK : BSV_ILL_CONDITIONED;
}

static void substitute(const workspace *space) {
    const lapack_int n = (lapack_int)space->n, sides = (lapack_int)space->sides;
    memcpy(space->x, space->b, (size_t)(space->n * sides) * sizeof(scalar));
    if (space->by_qr)
        LAPACK_UNMQR(LAPACK_COL_MAJOR, 'L', BSV_COMPLEX ? 'C' : 'T', n, sides, n, space->factors, n,
                     space->reflector_factors, space->x, n, space->work, space->work_length);
    if (space->assume == BSV_ASSUME_SPD)
        LAPACK(potrs)(LAPACK_COL_MAJOR, 'L', n, sides, space->factors, n, space->x, n);
    else if (space->assume == BSV_ASSUME_GENERAL && !space->by_qr)
        LAPACK(getrs)
    (LAPACK_COL_MAJOR, 'N', n, sides, space->factors, n, space->pivots, space->x, n);
    else LAPACK(trtrs)(LAPACK_COL_MAJOR, triangle_of(space), 'N', 'N', n, sides, space->factors, n,
                       space->x, n);
    for (int64_t j = 0; j < sides; j++)
        for (int64_t i = 0; i < n; i++)
            space->x[i + j * n] *= space->column_scale[i];
}

/* The largest magnitude of a column of R times something, and of that something times least_scale.
 */
typedef struct {
    double scaled, plain;
} column_size;

static column_size size_of(const workspace *space, const scalar *column) {
    column_size size = {0};
    for (int64_t i = 0; i < space->n; i++) {
        size.scaled = worse(size.scaled, magnitude(column[i]));
        size.plain = worse(size.plain, magnitude(column[i]) *
                                           (space->facts->least_scale / space->row_scale[i]));
    }
    return size;
}

/* docs/operations.md gives the formula. It uses up b. */
static double backward_error(const workspace *space, const bsv_batch *item) {
    const int64_t n = space->n;
    double residual = sides_underflow(space->problem, item, space->b);
    for (int64_t j = 0; j < space->sides; j++) {
        scalar *b = space->b + j * n, *x = space->x + j * n;
        const column_size given = size_of(space, b);
        multiply(CblasNoTrans, CblasNoTrans, n, 1, n, space->matrix, x, 1, b);
        const column_size misfit = size_of(space, b);
        const double size = size_of(space, x).scaled;
        residual =
            worse(residual, relative(misfit.plain, space->facts->plain_norm * size + given.plain));
        residual = worse(residual,
                         relative(misfit.scaled, space->facts->scaled_norm * size + given.scaled));
    }
    return residual;
}

static void load_sides(const workspace *space, const bsv_batch *item) {
    const int64_t n = space->n;
    const bool inverts = space->problem->operand_count == 1;
    if (!inverts)
        load_matrix(space->problem, n, space->sides, item->operands[1], 1, space->b);
    for (int64_t j = 0; j < space->sides; j++)
        for (int64_t i = 0; i < n; i++)
            space->b[i + j * n] =
                (inverts ? (real)(i == j) : space->b[i + j * n]) * space->row_scale[i];
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int sturdy,
                         void *memory, bsv_error *error) {
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = carve(problem, sturdy, &arena);
    if (!problem->operands[0].is_shared || !space.facts->is_factored)
        factor(&space, item->operands[0]);
    bsv_status status = space.facts->status;
    if (!sides_are_finite(problem, item))
        status = BSV_NONFINITE;
    double residual = 0;
    if (status == BSV_OK || status == BSV_ILL_CONDITIONED) {
        load_sides(&space, item);
        substitute(&space);
        store_matrix(problem, space.n, space.sides, space.x, item->results[BSV_SYSTEM_X]);
        residual = item->residual ? backward_error(&space, item) : 0;
        /* Pivot growth can also cause an overflow, so only the retry calls x non-finite. */
        const bool is_finite = isfinite(largest_of(space.x, space.n * space.sides));
        if (!is_finite || !(residual <= problem->options.tolerance))
            status = !sturdy ? BSV_INACCURATE : (is_finite ? status : BSV_NONFINITE);
    }
    if (!problem->options.no_check)
        *(real *)item->results[BSV_SOLVE_RCOND] = space.facts->rcond;
    TYPED(bsv_conclude)(problem, item, status, residual);
    return BSV_SUCCESS;
}

static int64_t workspace_bytes(const bsv_problem *problem, int sturdy) {
    bsv_arena arena = {0};
    carve(problem, sturdy, &arena);
    return arena.used;
}

const bsv_cpu_method TYPED(bsv_cpu_dense_solve_lapack) = {
    .variant = false, .workspace_bytes = workspace_bytes, .solve = solve_in};
const bsv_cpu_method TYPED(bsv_cpu_dense_solve_sturdy) = {
    .variant = true, .workspace_bytes = workspace_bytes, .solve = solve_in};
