#include "ops/eigh/sparse/shifted.h"

#include <string.h>

#include "linalg/cpu/condition.h"

bsv_shifted TYPED(bsv_shifted_lay_out)(const bsv_pattern *pattern, bsv_arena *arena) {
    bsv_shifted self = {0};
    self.scale = bsv_arena_take(arena, pattern->rows, sizeof(double));
    self.values = bsv_arena_take(arena, pattern->count, sizeof(scalar));
    self.given = bsv_arena_take(arena, pattern->rows, BSV_LANCZOS_BLOCK * sizeof(scalar));
    self.rest = bsv_arena_take(arena, pattern->rows, BSV_LANCZOS_BLOCK * sizeof(scalar));
    return self;
}

/* Sets the diagonal entries of the multipliers, which are zero. */
static void set_multipliers(const bsv_shifted *self, double value) {
    const bsv_sparse_pencil *pencil = self->pencil;
    for (int32_t i = 0; pencil->multipliers > 0 && i < pencil->n; i++) {
        const int32_t at = bsv_pattern_find(pencil->pattern, i, i);
        if (pencil->mass[i] == 0 && pencil->a[at] == 0)
            self->values[at] = value;
    }
}

/* Scales the Hermitian matrix whose rows are in `values`. Its columns are their conjugates. */
static void scale_values(const bsv_shifted *self) {
    const bsv_pattern *pattern = self->pencil->pattern;
    for (int32_t i = 0; i < pattern->rows; i++)
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            self->values[at] =
                conjugate(self->values[at]) * self->scale[i] * self->scale[pattern->column[at]];
}

static bsv_code factor_values(bsv_shifted *self, double pivoting, bsv_error *error) {
    const bsv_pattern *pattern = self->pencil->pattern;
    bsv_lu_free(self->lu);
    if (isfinite(largest_of(self->values, pattern->count)))
        BSV_TRY(bsv_lu_factor(self->pencil->problem->analysis,
                              (bsv_lu_kind){true, BSV_COMPLEX, pivoting}, self->values, self->lu,
                              error));
    self->negative_pivots = bsv_supernodal_negative_pivots(self->lu->numeric);
    return BSV_SUCCESS;
}

bsv_code TYPED(bsv_shifted_factor)(bsv_shifted *self, double shift, double pivoting,
                                   bsv_error *error) {
    const bsv_sparse_pencil *pencil = self->pencil;
    const bsv_pattern *pattern = pencil->pattern;
    self->shift = shift;
    for (int32_t i = 0; i < pencil->n; i++) {
        self->scale[i] = root_scale(pencil->stiffness[i] + fabs(shift) * pencil->mass[i]);
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            self->values[at] =
                pencil->a[at] - shift * (pencil->b ? pencil->b[at] : pattern->column[at] == i);
    }
    scale_values(self);
    /* A zero cannot be a pivot, so the factors are then those of a nearby matrix. */
    if (pivoting == BSV_DIAGONAL_PIVOTING)
        set_multipliers(self, -sqrt(DBL_EPSILON));
    const bsv_code code = factor_values(self, pivoting, error);
    set_multipliers(self, 0);
    return code;
}

/* product ← C S C v. */
static void multiply_scaled(const bsv_shifted *self, const scalar *v, scalar *product) {
    const bsv_pattern *pattern = self->pencil->pattern;
    for (int32_t i = 0; i < pattern->rows; i++) {
        scalar sum = 0;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            sum += conjugate(self->values[at]) * v[pattern->column[at]];
        product[i] = sum;
    }
}

static void refine(const bsv_shifted *self, int count, scalar *y) {
    const int64_t n = self->pencil->n;
    for (int k = 0; k < count; k++)
        multiply_scaled(self, y + k * n, self->rest + k * n);
    for (int64_t at = 0; at < count * n; at++)
        self->rest[at] = self->given[at] - self->rest[at];
    bsv_supernodal_solve(self->lu->numeric, false, count, self->rest);
    for (int64_t at = 0; at < count * n; at++)
        y[at] += self->rest[at];
}

static void scale_vectors(const bsv_shifted *self, int count, scalar *vectors) {
    const int64_t n = self->pencil->n;
    for (int k = 0; k < count; k++)
        for (int64_t i = 0; i < n; i++)
            vectors[k * n + i] *= self->scale[i];
}

/* The factors of a positive definite matrix cannot grow, so only others need refinement. */
void TYPED(bsv_shifted_apply)(const bsv_shifted *self, int count, const scalar *x, bool is_final,
                              scalar *y) {
    const int64_t n = self->pencil->n;
    for (int k = 0; k < count; k++)
        TYPED(bsv_times_b)(self->pencil, x + k * n, self->given + k * n);
    scale_vectors(self, count, self->given);
    memcpy(y, self->given, (size_t)(count * n) * sizeof *y);
    bsv_supernodal_solve(self->lu->numeric, false, count, y);
    for (int step = 0; self->negative_pivots != 0 && step < 1 + is_final; step++)
        refine(self, count, y);
    scale_vectors(self, count, y);
}

/* The pivots give the inertia of F = L D Lᴴ, which differs from S by rounding. If the iteration
 *
 *     e ← e − F⁻¹ S e
 *
 * converges, no matrix between F and S is singular, so both have the same inertia. It is run from a
 * random e, until that has shrunk by far more than any of its components can start below the rest.
 */
static bool has_inertia_of_factors(const bsv_shifted *self) {
    const int32_t n = self->pencil->n;
    scalar *e = self->given, *step = self->rest;
    for (int32_t i = 0; i < n; i++)
        e[i] = bsv_random_uniform(bsv_estimate_key(self->shift), (uint64_t)i);
    double size = 1;
    for (int k = 0; k < BSV_CONFIRMING_STEPS && size > BSV_CONFIRMING_ERROR && size < 0x1p20; k++) {
        multiply_scaled(self, e, step);
        bsv_supernodal_solve_hermitian(self->lu->numeric, step, step + n);
        for (int32_t i = 0; i < n; i++)
            e[i] -= step[i];
        size = largest_of(e, n);
    }
    return size <= BSV_CONFIRMING_ERROR;
}

bsv_code TYPED(bsv_shifted_count)(bsv_shifted *self, double shift, int32_t *count,
                                  bsv_error *error) {
    BSV_TRY(TYPED(bsv_shifted_factor)(self, shift, BSV_DIAGONAL_PIVOTING, error));
    const bool is_sure = self->negative_pivots != BSV_NO_COUNT && has_inertia_of_factors(self);
    *count = is_sure ? self->negative_pivots : BSV_NO_COUNT;
    self->shift = NAN; /* these factors may be too poor for the operator */
    return BSV_SUCCESS;
}

static void divide_vector(const void *factors, bool adjoint, void *vector) {
    bsv_supernodal_solve((bsv_supernodal *)factors, adjoint, 1, vector);
}

/* Returns the largest sum of a row of B beside the diagonal, when the diagonal is scaled to 1. */
static double coupling_of(const bsv_sparse_pencil *pencil) {
    const bsv_pattern *pattern = pencil->pattern;
    double most = 0;
    for (int32_t i = 0; !pencil->b_is_diagonal && i < pencil->n; i++) {
        double sum = 0;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            if (pattern->column[at] != i && pencil->b[at] != 0)
                sum += magnitude(pencil->b[at]) / sqrt(pencil->mass[i]) /
                       sqrt(pencil->mass[pattern->column[at]]);
        most = worse(most, sum);
    }
    return most;
}

/* A B that is diagonally dominant needs no factorization. */
bsv_code TYPED(bsv_has_definite_b)(bsv_shifted *self, bool *is_so, bsv_error *error) {
    enum { ROUNDS = 3 };
    const bsv_sparse_pencil *pencil = self->pencil;
    const bsv_pattern *pattern = pencil->pattern;
    const double least_rcond = pencil->problem->options.rcond * pencil->cancellation;
    const double coupling = coupling_of(pencil);
    *is_so = (1 - coupling) / (1 + coupling) > 2 * BSV_RCOND_MARGIN * least_rcond;
    if (*is_so || !pencil->b)
        return BSV_SUCCESS;
    memcpy(self->values, pencil->b, (size_t)pattern->count * sizeof(scalar));
    for (int32_t i = 0; i < pencil->n; i++) {
        self->scale[i] = pencil->mass[i] > 0 ? 1 / sqrt(pencil->mass[i]) : 1;
        if (pencil->mass[i] == 0)
            self->values[bsv_pattern_find(pattern, i, i)] = 1;
    }
    scale_values(self);
    BSV_TRY(factor_values(self, BSV_DIAGONAL_PIVOTING, error));
    if (self->negative_pivots != 0)
        return BSV_SUCCESS;
    const bsv_inverse_column largest = TYPED(bsv_largest_inverse_column)(
        (bsv_inverse){divide_vector, self->lu->numeric, pencil->n}, bsv_estimate_key(coupling),
        ROUNDS, self->rest);
    *is_so = bsv_rcond_of(1 + coupling, largest.norm1) >= least_rcond;
    return BSV_SUCCESS;
}
