#include "ops/eigh/sparse/matrices.h"

#include <limits.h>

#include "linalg/wide/exact_sum.h"
#include "linalg/wide/sparse_hermitian.h"

bsv_sparse_pencil TYPED(bsv_sparse_pencil_lay_out)(const bsv_problem *problem, bsv_arena *arena) {
    const bsv_pattern *pattern = problem->pattern;
    bsv_sparse_pencil pencil = {problem, pattern, .n = pattern->rows};
    pencil.a = bsv_arena_take(arena, pattern->count, sizeof(scalar));
    if (problem->operand_count > 1)
        pencil.b = bsv_arena_take(arena, pattern->count, sizeof(scalar));
    pencil.mass = bsv_arena_take(arena, pencil.n, sizeof(double));
    pencil.stiffness = bsv_arena_take(arena, pencil.n, sizeof(double));
    return pencil;
}

static scalar diagonal_of(const bsv_pattern *pattern, const scalar *values, int32_t i) {
    return values[bsv_pattern_find(pattern, i, i)];
}

/* Leaves the sizes of the matrix's rows in `stiffness`. */
static bsv_status load_matrix_of(const bsv_sparse_pencil *pencil, const void *stored,
                                 scalar *values) {
    return TYPED(bsv_load_sparse_hermitian)(pencil->problem, stored, values, pencil->stiffness,
                                            pencil->mass);
}

/* Scales B and finds the masses. Returns false if B cannot be positive semidefinite. */
static bool weigh(bsv_sparse_pencil *pencil, const void *term_sizes) {
    const bsv_pattern *pattern = pencil->pattern;
    pencil->b_power = pencil->b ? unit_power(largest_of(pencil->b, pattern->count)) / 2 * 2 : 0;
    pencil->b_is_diagonal = true;
    pencil->massive_rows = 0;
    pencil->cancellation = 1;
    for (int32_t i = 0; i < pencil->n; i++) {
        const double mass = pencil->b ? real_part(diagonal_of(pattern, pencil->b, i)) : 1;
        pencil->mass[i] = ldexp(mass, pencil->b_power);
        if (mass != 0 && !(pencil->mass[i] >= DBL_MIN))
            return false;
        pencil->massive_rows += mass > 0;
        if (term_sizes)
            pencil->cancellation =
                worse(pencil->cancellation,
                      relative(magnitude(stored_at(pencil->problem, term_sizes,
                                                   bsv_pattern_find(pattern, i, i))),
                               mass));
        for (int32_t at = pattern->row_start[i]; pencil->b && at < pattern->row_start[i + 1];
             at++) {
            if (pencil->b[at] != 0 && mass == 0)
                return false;
            pencil->b_is_diagonal &= pencil->b[at] == 0 || pattern->column[at] == i;
        }
    }
    if (pencil->b)
        shift_all(pattern->count, pencil->b, pencil->b_power);
    return true;
}

/* Scales A. Returns false if its rows differ by more than the range of double precision. */
static bool scale_a(bsv_sparse_pencil *pencil) {
    int least = INT_MAX;
    for (int32_t i = 0; i < pencil->n; i++)
        if (pencil->stiffness[i] > 0 && pencil->mass[i] > 0)
            least = (int)bsv_min(least, ilogb(pencil->stiffness[i]) - ilogb(pencil->mass[i]));
    pencil->a_power = least == INT_MAX ? 0 : -least;
    shift_all(pencil->pattern->count, pencil->a, pencil->a_power);
    for (int32_t i = 0; i < pencil->n; i++) {
        const double stiffness = ldexp(pencil->stiffness[i], pencil->a_power);
        pencil->stiffness[i] = stiffness > 0 ? stiffness : max_of(pencil->mass[i], DBL_MIN);
    }
    return isfinite(largest_of(pencil->a, pencil->pattern->count));
}

/* A constraint on rows with mass alone takes away a finite eigenvalue. */
static void count_multipliers(bsv_sparse_pencil *pencil) {
    const bsv_pattern *pattern = pencil->pattern;
    pencil->multipliers = 0;
    pencil->most_values = pencil->massive_rows;
    for (int32_t i = 0; i < pencil->n; i++) {
        if (pencil->mass[i] > 0 || diagonal_of(pattern, pencil->a, i) != 0)
            continue;
        bool reaches_massless_row = false;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            reaches_massless_row |= pencil->a[at] != 0 && pencil->mass[pattern->column[at]] == 0;
        pencil->multipliers++;
        pencil->most_values -= !reaches_massless_row;
    }
}

bsv_status TYPED(bsv_sparse_pencil_load)(bsv_sparse_pencil *pencil, const bsv_batch *item) {
    const bsv_status of_b =
        pencil->b ? load_matrix_of(pencil, item->operands[1], pencil->b) : BSV_OK;
    const bsv_status of_a = load_matrix_of(pencil, item->operands[0], pencil->a);
    if (of_a != BSV_OK || of_b != BSV_OK)
        return of_a == BSV_NONFINITE || of_b == BSV_NONFINITE ? BSV_NONFINITE : BSV_NOT_HERMITIAN;
    if (!weigh(pencil, item->term_sizes))
        return BSV_NOT_POSITIVE_DEFINITE;
    count_multipliers(pencil);
    return scale_a(pencil) ? BSV_OK : BSV_NONFINITE;
}

void TYPED(bsv_times_b)(const bsv_sparse_pencil *pencil, const scalar *v, scalar *product) {
    const bsv_pattern *pattern = pencil->pattern;
    if (pencil->b_is_diagonal) {
        for (int32_t i = 0; i < pencil->n; i++)
            product[i] = pencil->mass[i] * v[i];
        return;
    }
    for (int32_t i = 0; i < pencil->n; i++) {
        scalar sum = 0;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            sum += pencil->b[at] * v[pattern->column[at]];
        product[i] = sum;
    }
}

/* Returns vᴴM v for the matrix M of `values`, or for the identity if that is NULL. */
static double exact_form(const bsv_pattern *pattern, const scalar *values, const scalar *v) {
    scalar total = 0, total_low = 0;
    for (int32_t i = 0; i < pattern->rows; i++) {
        scalar minus_product = values ? 0 : -v[i], low = 0;
        for (int32_t at = pattern->row_start[i]; values && at < pattern->row_start[i + 1]; at++)
            if (values[at] != 0)
                subtract_product(values[at], v[pattern->column[at]], &minus_product, &low);
        subtract_product(conjugate(v[i]), minus_product + low, &total, &total_low);
    }
    return real_part(total + total_low);
}

double TYPED(bsv_rayleigh_quotient)(const bsv_sparse_pencil *pencil, const scalar *v) {
    return exact_form(pencil->pattern, pencil->a, v) / exact_form(pencil->pattern, pencil->b, v);
}

bsv_pair_quality TYPED(bsv_measure_pair)(const bsv_sparse_pencil *pencil, double value,
                                         double typical, const scalar *v) {
    const bsv_pattern *pattern = pencil->pattern;
    double sums[BSV_PAIR_SUMS] = {0};
    for (int32_t i = 0; i < pencil->n; i++) {
        scalar misfit = pencil->b ? 0 : -value * v[i];
        double bound = magnitude(misfit);
        bool is_filled = false;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++) {
            const scalar entry = v[pattern->column[at]], of_a = pencil->a[at] * entry;
            const scalar of_b = pencil->b ? value * pencil->b[at] * entry : 0;
            is_filled |= pencil->a[at] != 0;
            misfit += of_a - of_b;
            bound += magnitude(of_a) + (of_b != 0 ? magnitude(of_b) : 0);
        }
        bsv_add_pair_row((bsv_pair_row){pencil->stiffness[i], pencil->mass[i], magnitude(misfit),
                                        bound, magnitude(v[i]), is_filled},
                         typical, sums);
    }
    return bsv_quality_of(sums);
}
