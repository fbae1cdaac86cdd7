/* Sparse least squares in double precision: by CXSparse's QR where A has full column rank, and by
 * LAPACK's SVD of the expanded matrix where it has not. A is scaled as a whole, since scaling rows
 * or columns would change the answer. */
#include "cpu/typed/sparse_steps.h"

#include <cs.h>

#include "base/random.h"
#include "cpu/method.h"
#include "cpu/typed/lapack.h"
#include "cpu/typed/singular_values.h"

#if BSV_COMPLEX
#define CS(name) cs_ci##name
#else
#define CS(name) cs_di##name
#endif

typedef enum { BY_QR, BY_SVD, BY_RETRY } variant;

/* The retry expands no more entries than this; a larger rank-deficient item is `singular`. */
enum { LARGEST_EXPANSION = 1 << 22, INVERSE_ITERATIONS = 4 };
/* An estimate this close to rcond leaves the rank to the SVD, where one can follow. */
enum { RANK_MARGIN = 4 };

/* Kept from item to item where they share the matrix. */
typedef struct {
    bool is_factored, by_svd;
    bsv_status status;
    CS(n) * qr;
    int32_t rank;
    double scale, norm; /* ‖scale·A‖ is Frobenius's */
} matrix_facts;

typedef struct {
    const bsv_problem *problem;
    const bsv_pattern *pattern;
    matrix_facts *facts;
    wide *scaled; /* by columns */
    wide *vector, *other;
    bool may_expand;
    bsv_svd_workspace svd;
} workspace;

static workspace carve(const bsv_problem *problem, variant kind, bsv_arena *arena) {
    const int64_t m = problem->pattern->rows, n = problem->pattern->columns;
    workspace space = {.problem = problem, .pattern = problem->pattern};
    space.facts = bsv_arena_take(arena, 1, sizeof(matrix_facts));
    space.scaled = bsv_arena_take(arena, problem->pattern->count, sizeof(wide));
    space.vector = bsv_arena_take(arena, bsv_max(m, n), sizeof(wide));
    space.other = bsv_arena_take(arena, bsv_max(m, n), sizeof(wide));
    space.may_expand = kind == BY_SVD || (kind == BY_RETRY && m * n <= LARGEST_EXPANSION);
    if (space.may_expand)
        space.svd = WIDE(bsv_svd_steps).carve(m, n, true, false, arena);
    return space;
}

static double norm2(const wide *x, int64_t length) {
    return BLAS_WIDE_NRM2((int)length, x, 1);
}

/* The extreme singular values of R: the least by inverse iteration on RᴴR, and for the largest the
 * bound ‖R‖. False if their ratio is not `margin` times rcond. */
static bool has_full_rank(const workspace *space, double margin) {
    const int32_t n = space->pattern->columns;
    const CS() *r = space->facts->qr->U;
    wide *y = space->vector;
    for (int32_t j = 0; j < n; j++)
        y[j] = bsv_random_uniform(0, (uint64_t)j);
    double growth = norm2(y, n);
    for (int step = 0; step < 2 * INVERSE_ITERATIONS; step++) {
        for (int32_t j = 0; j < n; j++)
            y[j] /= growth;
        (step % 2 ? CS(_usolve) : CS(_utsolve))(r, y);
        growth = norm2(y, n);
    }
    double widest_column = 0, widest_row = 0; /* ‖A‖₂² ≤ ‖A‖₁ ‖A‖∞ */
    memset(y, 0, (size_t)space->pattern->rows * sizeof *y);
    for (int32_t j = 0; j < n; j++) {
        double sum = 0;
        for (int32_t at = space->pattern->column_start[j]; at < space->pattern->column_start[j + 1];
             at++) {
            sum += magnitude(space->scaled[at]);
            widest_row = worse(
                widest_row, magnitude(y[space->pattern->row[at]] += magnitude(space->scaled[at])));
        }
        widest_column = worse(widest_column, sum);
    }
    const double largest = fmin(space->facts->norm, sqrt(widest_column * widest_row));
    return 1 / (growth * largest) > margin * space->problem->options.rcond;
}

static bsv_code factor_qr(const workspace *space, double margin, bsv_error *error) {
    const bsv_pattern *pattern = space->pattern;
    const cs_dis *shared = space->problem->analysis->cxsparse;
    const CS(s) symbolic = {shared->pinv,     shared->q,  shared->parent, shared->cp,
                            shared->leftmost, shared->m2, shared->lnz,    shared->unz};
    const CS() matrix = {pattern->count,
                         pattern->rows,
                         pattern->columns,
                         pattern->column_start,
                         pattern->row,
                         space->scaled,
                         -1};
    space->facts->qr = CS(_qr)(&matrix, &symbolic);
    if (!space->facts->qr)
        return BSV_OUT_OF_MEMORY(error);
    space->facts->rank = pattern->columns;
    if (has_full_rank(space, margin))
        space->facts->status = BSV_OK;
    return BSV_SUCCESS;
}

static void factor_svd(const workspace *space) {
    expand(space->pattern, space->scaled, space->svd.matrix);
    space->facts->by_svd = true;
    space->facts->status = WIDE(bsv_svd_steps).decompose(&space->svd) ? BSV_OK : BSV_NO_CONVERGENCE;
    space->facts->rank = WIDE(bsv_svd_steps).rank(&space->svd, space->problem->options.rcond);
}

static bsv_code factor(const workspace *space, variant kind, const scalar *a, bsv_error *error) {
    const bsv_pattern *pattern = space->pattern;
    matrix_facts *facts = space->facts;
    CS(_nfree)(facts->qr);
    *facts = (matrix_facts){.is_factored = true, .status = BSV_NONFINITE};
    const double largest = largest_of(a, pattern->count);
    if (!isfinite(largest))
        return BSV_SUCCESS;
    facts->scale = largest > 0 ? unit_scale(largest) : 1;
    for (int32_t at = 0; at < pattern->count; at++)
        space->scaled[at] = a[pattern->position[at]] * facts->scale;
    facts->norm = norm2(space->scaled, pattern->count);
    facts->status = kind == BY_RETRY ? BSV_SINGULAR : BSV_INACCURATE;
    if (kind != BY_SVD && space->problem->analysis->cxsparse)
        BSV_TRY(factor_qr(space, kind == BY_RETRY && !space->may_expand ? 1 : RANK_MARGIN, error));
    if (facts->status != BSV_OK && space->may_expand)
        factor_svd(space);
    return BSV_SUCCESS;
}

/* Both go from the right side in space->other to the solution in the same place. */
static void apply_qr(const workspace *space) {
    const cs_dis *symbolic = space->problem->analysis->cxsparse;
    const CS(n) *qr = space->facts->qr;
    const int32_t n = space->pattern->columns;
    CS(_ipvec)(symbolic->pinv, space->other, space->vector, space->pattern->rows);
    for (int32_t k = 0; k < n; k++)
        CS(_happly)(qr->L, k, qr->B[k], space->vector);
    CS(_usolve)(qr->U, space->vector);
    CS(_ipvec)(symbolic->q, space->vector, space->other, n);
}

static void apply_svd(const workspace *space) {
    WIDE(bsv_svd_steps)
        .apply_inverse(&space->svd, space->facts->rank, 1, space->other, space->other,
                       space->vector);
}

/* Returns ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)), for x as it is stored. */
static double solve_column(const workspace *space, column b, column x) {
    const bsv_pattern *pattern = space->pattern;
    const matrix_facts *facts = space->facts;
    const int32_t m = pattern->rows, n = pattern->columns;
    wide *misfit = space->vector, *y = space->other;
    double raw = 0;
    for (int32_t i = 0; i < m; i++) {
        y[i] = *entry(b, i) * facts->scale;
        raw = worse(raw, largest_part(*entry(b, i)));
    }
    (facts->by_svd ? apply_svd : apply_qr)(space);
    for (int32_t i = 0; i < m; i++)
        misfit[i] = *entry(b, i) * facts->scale;
    const double given = norm2(misfit, m);
    for (int32_t j = 0; j < n; j++) {
        y[j] = *entry(x, j) = (scalar)y[j];
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            misfit[pattern->row[at]] -= space->scaled[at] * y[j];
    }
    const double size = norm2(y, n);
    for (int32_t j = 0; j < n; j++) {
        y[j] = 0;
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            y[j] += wide_conjugate(space->scaled[at]) * misfit[pattern->row[at]];
    }
    return worse(relative(norm2(y, n), facts->norm * (facts->norm * size + given)),
                 underflow_error(raw, given));
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int kind, void *memory,
                         bsv_error *error) {
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = carve(problem, (variant)kind, &arena);
    if (!problem->operands[0].is_shared || !space.facts->is_factored)
        BSV_TRY(factor(&space, (variant)kind, item->operands[0], error));
    bsv_status status = space.facts->status;
    if (!sides_are_finite(problem, item))
        status = BSV_NONFINITE;
    double residual = 0;
    for (int64_t j = 0; status == BSV_OK && j < problem->operands[1].columns; j++)
        residual = worse(residual, solve_column(&space, right_side(problem, item, j),
                                                solution(problem, item, j)));
    if (status == BSV_OK && !solution_is_finite(problem, item))
        status = BSV_NONFINITE;
    *(int32_t *)item->results[BSV_LSTSQ_RANK] = space.facts->rank;
    TYPED(bsv_conclude)(problem, item, status, residual);
    return BSV_SUCCESS;
}

static void release(void *memory) {
    CS(_nfree)(((matrix_facts *)memory)->qr);
}

static int64_t workspace_bytes(const bsv_problem *problem, int kind) {
    bsv_arena arena = {0};
    carve(problem, (variant)kind, &arena);
    return arena.used;
}

static int64_t heap_bytes(const bsv_problem *problem) {
    const double entries = problem->analysis->qr_entries + 4.0 * problem->pattern->rows;
    return bsv_mul((int64_t)entries, sizeof(wide) + sizeof(int));
}

const bsv_cpu_method TYPED(bsv_cpu_lstsq_qr) = {.variant = BY_QR,
                                                .workspace_bytes = workspace_bytes,
                                                .solve = solve_in,
                                                .heap_bytes = heap_bytes,
                                                .release = release};
const bsv_cpu_method TYPED(bsv_cpu_lstsq_dense) = {
    .variant = BY_SVD, .workspace_bytes = workspace_bytes, .solve = solve_in};
const bsv_cpu_method TYPED(bsv_cpu_lstsq_sturdy) = {.variant = BY_RETRY,
                                                    .workspace_bytes = workspace_bytes,
                                                    .solve = solve_in,
                                                    .heap_bytes = heap_bytes,
                                                    .release = release};
