#include "linalg/cpu/scaled_svd.h"

#include <string.h>

#include "linalg/cpu/dense.h"

bsv_scaled_svd TYPED(bsv_scaled_svd_lay_out)(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    bsv_scaled_svd space = {problem, m, n, bsv_min(m, n),
                            .rhs_count = problem->operands[1].columns};
    space.properties = bsv_arena_take(arena, 1, sizeof(matrix_properties));
    space.scaled = bsv_arena_take(arena, bsv_mul(m, n), sizeof(scalar));
    space.b = bsv_arena_take(arena, bsv_mul(m, space.rhs_count), sizeof(scalar));
    space.x = bsv_arena_take(arena, bsv_mul(n, space.rhs_count), sizeof(scalar));
    space.scratch = bsv_arena_take(arena, bsv_mul(n, space.rhs_count), sizeof(scalar));
    space.line_sizes = bsv_arena_take(arena, space.rhs_count > 0 ? m + n : 0, sizeof(real));
    space.svd = TYPED(bsv_svd_steps).lay_out(m, n, !problem->options.values_only, false, arena);
    return space;
}

void TYPED(bsv_scaled_svd_factor)(const bsv_scaled_svd *space, const scalar *a) {
    const int64_t count = space->m * space->n;
    const double largest = largest_of(a, count);
    *space->properties = (matrix_properties){.is_factored = true, .status = BSV_NONFINITE};
    if (!isfinite(largest))
        return;
    space->properties->scale = largest > 0 ? unit_scale(largest) : 1;
    load_matrix(space->problem, space->m, space->n, a, space->properties->scale, space->scaled);
    memcpy(space->svd.matrix, space->scaled, (size_t)count * sizeof(scalar));
    space->properties->norm = frobenius_norm(count, space->scaled);
    space->properties->status =
        TYPED(bsv_svd_steps).decompose(&space->svd) ? BSV_OK : BSV_NO_CONVERGENCE;
}

int64_t TYPED(bsv_scaled_svd_bytes)(const bsv_problem *problem, int variant) {
    (void)variant;
    bsv_arena arena = {0};
    TYPED(bsv_scaled_svd_lay_out)(problem, &arena);
    return arena.used;
}
