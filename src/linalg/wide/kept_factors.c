/* With the scales R and C of linalg/wide/system.h, and F = R A C, a solve repeats from x = 0
 *
 *     x ← x + C F⁻¹ R (b − A x),    or    x ← x + R F⁻ᴴ C (b − Aᴴ x),
 *
 * as core/refinement.h describes. */
#include "linalg/kept_factors.h"

#include <limits.h>
#include <string.h>

#include "linalg/system.h"
#include "linalg/wide/system.h"

/* A record is packed more tightly than an arena, as there may be millions of small ones. */
static void *take(bsv_arena *record, int64_t count, int64_t size) {
    enum { ALIGNMENT = 16 };
    void *start = record->base ? record->base + record->used : NULL;
    record->used =
        bsv_add(record->used, bsv_mul(bsv_ceil_div(bsv_mul(count, size), ALIGNMENT), ALIGNMENT));
    return start;
}

/* Points the parts of `system` that outlast the factorization at a record. */
static void lay_out_record(const bsv_problem *problem, bsv_system *system, bsv_arena *record) {
    const int64_t n = problem->operands[0].rows, entries = problem->operands[0].elements;
    const bool is_dense = !problem->pattern;
    system->properties = take(record, 1, sizeof *system->properties);
    system->matrix = take(record, entries, sizeof(scalar));
    system->row_power = take(record, 2 * n, sizeof(int));
    system->column_power = record->base ? system->row_power + n : NULL;
    system->factors = take(record, is_dense ? entries : 0, sizeof(scalar));
    system->reflector_factors = take(record, is_dense ? n : 0, sizeof(scalar));
    system->pivots = take(record, is_dense ? n : 0, sizeof(lapack_int));
}

typedef struct {
    bsv_system system;
    int32_t n;
    bool adjoint;
    const int *b_powers, *x_powers;
    scalar *b, *y, *rest; /* b and x in the scales of F, and b − F y */
    double *bounds;       /* |F| |y| + |b| */
} workspace;

static workspace lay_out(const bsv_problem *problem, bsv_arena *scratch) {
    workspace space = {TYPED(bsv_system_lay_out)(problem, problem->options.assume, scratch),
                       .n = (int32_t)problem->operands[0].rows};
    space.b = bsv_arena_take(scratch, space.n, sizeof(scalar));
    space.y = bsv_arena_take(scratch, space.n, sizeof(scalar));
    space.rest = bsv_arena_take(scratch, space.n, sizeof(scalar));
    space.bounds = space.system.sizes;
    return space;
}

static workspace workspace_at(const bsv_problem *problem, void *record, void *scratch) {
    bsv_arena own = bsv_arena_at(record), shared = bsv_arena_at(scratch);
    workspace space = lay_out(problem, &shared);
    lay_out_record(problem, &space.system, &own);
    return space;
}

static int64_t record_bytes(const bsv_problem *problem) {
    bsv_arena record = {0};
    lay_out_record(problem, &(bsv_system){0}, &record);
    return record.used;
}

static int64_t scratch_bytes(const bsv_problem *problem) {
    bsv_arena scratch = {0};
    lay_out(problem, &scratch);
    return scratch.used;
}

static bsv_code factor(const bsv_problem *problem, const bsv_batch *item, void *record,
                       void *scratch, bsv_error *error) {
    const workspace space = workspace_at(problem, record, scratch);
    BSV_TRY(TYPED(bsv_system_assess)(&space.system, item, error));
    const bsv_status status = space.system.properties->status;
    *item->status = (uint8_t)status;
    bsv_store_rcond(
        problem, item,
        status == BSV_OK || status == BSV_ILL_CONDITIONED ? space.system.properties->rcond : NAN);
    return BSV_SUCCESS;
}

/* Does what `shifted` does, in a fraction of its time for any usual power. */
static scalar times_power(scalar x, int power) {
    if (power < DBL_MIN_EXP || power >= DBL_MAX_EXP)
        return shifted(x, power);
    const union {
        int64_t bits;
        double value;
    } factor = {(int64_t)(power + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)};
    return x * factor.value;
}

/* Sets `rest` and `bounds`, and returns the componentwise error. */
static double find_misfit(const workspace *space) {
    const bsv_columns columns = space->system.columns;
    for (int32_t i = 0; i < space->n; i++) {
        space->rest[i] = space->b[i];
        space->bounds[i] = magnitude(space->b[i]) + DBL_MIN;
    }
    for (int32_t j = 0; j < space->n; j++)
        for (int64_t at = bsv_column_start(columns, j); at < bsv_column_start(columns, j + 1);
             at++) {
            const int32_t i = bsv_row_at(columns, j, at), equation = space->adjoint ? j : i;
            const scalar entry = space->system.matrix[at];
            const scalar term =
                space->adjoint ? conjugate(entry) * space->y[i] : entry * space->y[j];
            space->rest[equation] -= term;
            space->bounds[equation] += magnitude(term);
        }
    double error = 0;
    for (int32_t i = 0; i < space->n; i++)
        error = worse(error, magnitude(space->rest[i]) / space->bounds[i]);
    return error;
}

/* Returns the residual: the componentwise error, which bounds every normwise one. An equation whose
 * terms are all at the level of rounding keeps that large, and then the normwise error of F counts.
 * The rows and columns of F have a largest entry near 1. */
static double solve_column(const workspace *space, const bsv_batch *item, int64_t side) {
    const bsv_problem *problem = space->system.problem;
    const strides at = strides_of(problem, space->n, problem->operands[1].columns);
    int least_power = INT_MAX, most_power = INT_MIN;
    for (int32_t i = 0; i < space->n; i++) {
        space->b[i] = stored_at(problem, item->operands[1], i * at.row + side * at.column);
        least_power = (int)bsv_min(least_power, space->b_powers[i]);
        most_power = (int)bsv_max(most_power, space->b_powers[i]);
    }
    const int power = unit_power(largest_of(space->b, space->n)) - (least_power + most_power) / 2;
    for (int32_t i = 0; i < space->n; i++) {
        space->rest[i] = space->b[i] = times_power(space->b[i], space->b_powers[i] + power);
        space->y[i] = 0;
    }
    double error = INFINITY;
    for (int step = 0; step <= BSV_MAX_REFINEMENTS; step++) {
        TYPED(bsv_system_divide)(&space->system, space->adjoint, 1, space->rest);
        for (int32_t j = 0; j < space->n; j++) {
            const scalar x = times_power(space->y[j] + space->rest[j], space->x_powers[j] - power);
            space->y[j] = times_power(
                store_at(problem, item->results[BSV_SYSTEM_X], j * at.row + side * at.column, x),
                power - space->x_powers[j]);
        }
        const double before = error;
        error = find_misfit(space);
        if (!(error > BSV_REFINED_EPSILONS * bsv_type_epsilon(problem->type) && error < before / 2))
            break;
    }
    if (error <= problem->options.tolerance)
        return error;
    return relative(largest_of(space->rest, space->n),
                    largest_of(space->y, space->n) + largest_of(space->b, space->n));
}

static void solve(const bsv_problem *problem, const bsv_batch *item, bool adjoint, void *record,
                  void *scratch) {
    workspace space = workspace_at(problem, record, scratch);
    assert(space.system.row_power && space.system.column_power);
    space.adjoint = adjoint;
    space.b_powers = adjoint ? space.system.column_power : space.system.row_power;
    space.x_powers = adjoint ? space.system.row_power : space.system.column_power;
    bsv_status status = space.system.properties->status;
    if (!TYPED(bsv_has_finite_rhs)(problem, item))
        status = BSV_NONFINITE;
    double residual = 0;
    for (int64_t side = 0;
         bsv_keeps_results(problem, status) && side < problem->operands[1].columns; side++) {
        residual = worse(residual, solve_column(&space, item, side));
        if (isnan(residual))
            status = BSV_NONFINITE;
        else if (TYPED(bsv_system_swamps)(&space.system, space.x_powers, space.y, DBL_EPSILON))
            status = BSV_ILL_CONDITIONED;
    }
    bsv_store_rcond(problem, item, rcond_for(&space.system, status));
    bsv_conclude(problem, item, status, residual);
}

const bsv_factor_keeper TYPED(bsv_factor_keeper) = {
    record_bytes, scratch_bytes, TYPED(bsv_system_heap_bytes), TYPED(bsv_system_release),
    factor,       solve};
