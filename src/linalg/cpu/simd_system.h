/* LU with partial pivoting of one matrix in each SIMD lane, for the methods `simd` of solve and
 * inv. The diagonal scales R and C are powers of two that take the largest entry of each row, and
 * then of each column, near 1. With P the row swaps,
 *
 *     P R A C = L U.
 *
 * Source: Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 3.4. */
#pragma once

#include "linalg/cpu/simd_group.h"

/* The method `lapack` solves the items that are not ordinary: see linalg/cpu/simd_group.h. */
extern const bsv_cpu_implementation TYPED(bsv_system_lapack);

/* The sizes in an ordinary item are within this factor of 1. A product of a few such numbers can be
 * squared without leaving the range of the type. */
#define ORDINARY_SIZE ((real)(BSV_DOUBLE ? 0x1p200 : 0x1p28))

/* This many rows or columns are computed together, so that their sums overlap and stay in
 * registers. */
enum { TOGETHER = 4 };

typedef struct {
    scalars (*a)[MAX_SIZE];       /* R A */
    scalars (*factors)[MAX_SIZE]; /* L and U, with 1 / uₖₖ on the diagonal */
    mask pivot_rows[MAX_SIZE];    /* the row that step k swapped with row k */
    reals row_scale[MAX_SIZE], column_scale[MAX_SIZE]; /* R and C */
    reals row_size[MAX_SIZE];                          /* 1 / R */
    reals norm1;                                       /* ‖R A C‖₁ */
    reals plain_norm, scaled_norm;                     /* ‖A‖∞ and ‖R A‖∞ */
    mask is_ordinary;
    mask is_uneven; /* the rows or the columns differ widely in size */
} workspace;

/* Lays out the matrices, each with n rows. The rest of the workspace is small, and stays on the
 * stack. */
static inline void place_matrices(int64_t n, bsv_arena *arena, workspace *space) {
    space->a = bsv_arena_take(arena, n, sizeof *space->a);
    space->factors = bsv_arena_take(arena, n, sizeof *space->factors);
}

/* Loads and scales the matrices, finds their norms, and leaves R A C in space->factors. */
static inline void load(const bsv_problem *problem, const bsv_batch *group, int n,
                        workspace *space) {
    const strides at = strides_of(problem, n, n);
    const lane_sources sources = sources_of(problem, group, 0);
    space->is_ordinary = ~(mask){0};
    space->plain_norm = space->scaled_norm = space->norm1 = each(0);
    for (int i = 0; i < n; i++) {
        reals largest = {0}, sum = {0};
        for (int j = 0; j < n; j++) {
            space->a[i][j] = load_entry(&sources, i * at.row + j * at.column);
            largest = larger(largest, largest_parts(space->a[i][j]));
        }
        space->is_ordinary &= is_within(largest, ORDINARY_SIZE);
        space->row_scale[i] = unit_scales(largest);
        space->row_size[i] = 1 / space->row_scale[i];
        for (int j = 0; j < n; j++) {
            space->a[i][j] = stretched(space->a[i][j], space->row_scale[i]);
            sum += magnitudes(space->a[i][j]);
        }
        space->scaled_norm = larger(space->scaled_norm, sum);
        space->plain_norm = larger(space->plain_norm, sum * space->row_size[i]);
    }
    for (int j = 0; j < n; j++) {
        reals largest = {0}, sum = {0};
        for (int i = 0; i < n; i++)
            largest = larger(largest, largest_parts(space->a[i][j]));
        space->is_ordinary &= is_within(largest, ORDINARY_SIZE);
        space->column_scale[j] = unit_scales(largest);
        for (int i = 0; i < n; i++) {
            space->factors[i][j] = stretched(space->a[i][j], space->column_scale[j]);
            sum += magnitudes(space->factors[i][j]);
        }
        space->norm1 = larger(space->norm1, sum);
    }
}

/* Returns the lanes in which the largest of the n scales is at least 2^`bits` times the least. */
static inline mask differ_by(int bits, int n, const reals *scales) {
    reals least = scales[0], most = scales[0];
    for (int i = 1; i < n; i++) {
        least = smaller(least, scales[i]);
        most = larger(most, scales[i]);
    }
    return most >= least * (real)(1 << bits);
}

static inline void swap_reals(mask where, reals *x, reals *y) {
    const mask change = ((mask)*x ^ (mask)*y) & where;
    *x = (reals)((mask)*x ^ change);
    *y = (reals)((mask)*y ^ change);
}

static inline void swap_where(mask where, scalars *x, scalars *y) {
    swap_reals(where, &x->re, &y->re);
    IF_IMAGINARY(swap_reals(where, &x->im, &y->im);)
}

/* Factors R A C in place. Each lane has its own pivot row, so every candidate row is swapped under
 * a mask. A lane with a tiny pivot is no longer ordinary. */
static inline void factor(int n, workspace *space) {
    scalars(*lu)[MAX_SIZE] = space->factors;
    for (int k = 0; k < n; k++) {
        reals largest = squares(lu[k][k]);
        mask row = (mask){0} + k;
        for (int i = k + 1; i < n; i++) {
            const mask wins = squares(lu[i][k]) > largest;
            largest = pick(wins, squares(lu[i][k]), largest);
            row = (row & ~wins) | (i & wins);
        }
        space->pivot_rows[k] = row;
        space->is_ordinary &= largest > 256 * REAL_EPSILON * REAL_EPSILON;
        for (int i = k + 1; i < n; i++)
            if (any(row == i))
                for (int j = 0; j < n; j++)
                    swap_where(row == i, &lu[k][j], &lu[i][j]);
        lu[k][k] = reciprocals(lu[k][k]);
        for (int i = k + 1; i < n; i++) {
            const scalars multiplier = lu[i][k] = times(lu[i][k], lu[k][k]);
            for (int j = k + 1; j < n; j++)
                lu[i][j] = minus(lu[i][j], times(multiplier, lu[k][j]));
        }
    }
}

/* Replaces x by U⁻¹ L⁻¹ x. The entries of x before index `first` must be zero. */
static inline void substitute(int n, int first, const workspace *space, scalars *x) {
    for (int k = first; k < n; k++)
        for (int i = k + 1; i < n; i++)
            x[i] = minus(x[i], times(space->factors[i][k], x[k]));
    for (int k = n - 1; k >= 0; k--) {
        const scalars solved = x[k] = times(x[k], space->factors[k][k]);
        for (int i = 0; i < k; i++)
            x[i] = minus(x[i], times(space->factors[i][k], solved));
    }
}

/* Returns the lanes in which equation i holds to its own rounding error. `given` is |R b|ᵢ, and
 * `misfit` is |R (b − A x)|ᵢ. */
static inline mask has_small_componentwise_error(int n, int i, const workspace *space, reals given,
                                                 const scalars *x, reals misfit) {
    reals bound = given;
    for (int j = 0; j < n; j++)
        bound += largest_parts(space->a[i][j]) * largest_parts(x[j]);
    return misfit <= bound * (real)(bsv_componentwise_epsilons(n) * REAL_EPSILON);
}

/* Writes b − R A x to `rest`. */
static inline void find_misfit(int n, const workspace *space, const scalars *b, const scalars *x,
                               scalars *rest) {
    int i = 0;
    for (; i + TOGETHER <= n; i += TOGETHER) {
        scalars sums[TOGETHER];
        for (int r = 0; r < TOGETHER; r++)
            sums[r] = b[i + r];
        for (int j = 0; j < n; j++)
            for (int r = 0; r < TOGETHER; r++)
                sums[r] = minus(sums[r], times(space->a[i + r][j], x[j]));
        for (int r = 0; r < TOGETHER; r++)
            rest[i + r] = sums[r];
    }
    for (; i < n; i++) {
        scalars sum = b[i];
        for (int j = 0; j < n; j++)
            sum = minus(sum, times(space->a[i][j], x[j]));
        rest[i] = sum;
    }
}

/* Returns ‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞), with or without the scaling of the rows, whichever is
 * larger. `b` is already scaled by R, and `size` is ‖x‖∞. An uneven lane with a large componentwise
 * error is no longer ordinary. */
static inline reals backward_error(int n, workspace *space, const scalars *b, const scalars *x,
                                   reals size) {
    reals misfit = {0}, plain_misfit = {0}, given = {0}, plain_given = {0};
    const bool has_uneven = any(space->is_uneven);
    scalars rest[MAX_SIZE];
    find_misfit(n, space, b, x, rest);
    for (int i = 0; i < n; i++) {
        const reals left = magnitudes(rest[i]), right = magnitudes(b[i]);
        if (has_uneven)
            space->is_ordinary &=
                ~space->is_uneven | has_small_componentwise_error(n, i, space, right, x, left);
        misfit = larger(misfit, left);
        plain_misfit = larger(plain_misfit, left * space->row_size[i]);
        given = larger(given, right);
        plain_given = larger(plain_given, right * space->row_size[i]);
    }
    return larger(share_of(misfit, space->scaled_norm * size + given),
                  share_of(plain_misfit, space->plain_norm * size + plain_given));
}

/* Loads, scales and factors the group's matrices, and finds the lanes that are uneven. */
static inline void load_and_factor(const bsv_problem *problem, const bsv_batch *group, int n,
                                   workspace *space) {
    load(problem, group, n, space);
    factor(n, space);
    if (problem->options.no_check)
        space->is_ordinary &= ~differ_by(BSV_UNCHECKED_UNEVEN_BITS, n, space->row_scale);
    else
        space->is_uneven = differ_by(BSV_UNEVEN_BITS, n, space->row_scale) |
                           differ_by(BSV_UNEVEN_BITS, n, space->column_scale);
}

/* Stores each item's `rcond`. A lane whose rcond calls for the retry is no longer ordinary. */
static inline void judge_condition(const bsv_problem *problem, const bsv_batch *group, reals rcond,
                                   workspace *space) {
    space->is_ordinary &= rcond >= (real)bsv_retry_rcond(problem);
    for (int lane = 0; lane < group->count; lane++)
        ((real *)bsv_batch_rcond(problem, group))[lane] = rcond[lane];
}
