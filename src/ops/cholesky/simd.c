/* The method `simd` of cholesky, which factors one matrix in each SIMD lane. A = L Lᴴ is found
 * column by column:
 *
 *     lⱼⱼ = √(aⱼⱼ − Σₖ |lⱼₖ|²),   lᵢⱼ = (aᵢⱼ − Σₖ lᵢₖ conj(lⱼₖ)) / lⱼⱼ,   for k < j < i.
 *
 * Source: Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 4.2.
 *
 * Only the check is scaled, for the reason given in lapack.c. */
#include <string.h>

#include "linalg/cpu/simd_group.h"
#include "ops/cholesky/op.h"

/* The method `lapack` solves the items that are not ordinary: see linalg/cpu/simd_group.h. */
extern const bsv_cpu_implementation TYPED(bsv_cholesky_lapack);

typedef struct {
    scalars a[MAX_SIZE][MAX_SIZE], l[MAX_SIZE][MAX_SIZE];
    reals inverse_pivots[MAX_SIZE]; /* 1 / lⱼⱼ */
} workspace;

/* Returns aᵢⱼ − Σ lᵢₖ conj(lⱼₖ), summed over k < `terms`. */
static scalars remainder_of(const workspace *space, int i, int j, int terms) {
    scalars rest = space->a[i][j];
    for (int k = 0; k < terms; k++)
        rest = minus(rest, times(space->l[i][k], mirrored(space->l[j][k])));
    return rest;
}

/* Computes L. Returns the lanes of `is_ordinary` whose pivots are all clearly positive. */
static mask factor(int n, mask is_ordinary, workspace *space) {
    for (int j = 0; j < n; j++) {
        const reals pivot = remainder_of(space, j, j, j).re;
        /* If a pivot has almost cancelled, rounding decides its sign, so the item is not
         * ordinary. */
        is_ordinary &= (pivot > TINY_SQUARE) & (pivot > 4 * REAL_EPSILON * space->a[j][j].re);
        space->l[j][j] = from_reals(root(pivot));
        const reals inverse = space->inverse_pivots[j] = 1 / space->l[j][j].re;
        for (int i = j + 1; i < n; i++)
            space->l[i][j] = stretched(remainder_of(space, i, j, j), inverse);
    }
    return is_ordinary;
}

/* Returns ‖L Lᴴ − A‖ / ‖A‖. The entries are multiplied by `scale` so that they can be squared. */
static reals residual_of(int n, reals scale, const workspace *space) {
    reals misfit2 = {0}, norm2 = {0};
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            const real copies = i == j ? 1 : 2;
            misfit2 += copies * squares(stretched(remainder_of(space, i, j, j + 1), scale));
            norm2 += copies * squares(stretched(space->a[i][j], scale));
        }
    return root(misfit2 / norm2);
}

/* Estimates the rcond of D A D, where the diagonal scale D takes A's diagonal near 1.
 *
 * The inverse of D A D is Wᴴ W, for W = (D L)⁻¹. The largest entry of a positive definite matrix is
 * on its diagonal, so the 1-norm of the inverse is estimated by that of its column with the largest
 * diagonal entry. The columns of W overwrite A's upper triangle, which is not read again. */
static reals rcond_of(int n, workspace *space) {
    scalars(*w)[MAX_SIZE] = space->a, chosen[MAX_SIZE];
    reals balance[MAX_SIZE], sums[MAX_SIZE], w_diagonal[MAX_SIZE];
    reals largest = {0}, norm = {0}, inverse_norm = {0};
    for (int j = 0; j < n; j++) {
        balance[j] = unit_scales(root(space->a[j][j].re));
        sums[j] = space->a[j][j].re * balance[j] * balance[j];
        for (int k = 0; k < j; k++) {
            const reals entry = magnitudes(stretched(space->a[j][k], balance[j] * balance[k]));
            sums[j] += entry;
            sums[k] += entry;
        }
        chosen[j] = from_reals(each(0));
    }
    for (int j = n - 1; j >= 0; j--) {
        w_diagonal[j] = space->inverse_pivots[j] / balance[j];
        reals length2 = w_diagonal[j] * w_diagonal[j];
        for (int i = j + 1; i < n; i++) {
            scalars sum = stretched(space->l[i][j], w_diagonal[j]);
            for (int k = j + 1; k < i; k++)
                sum = plus(sum, times(space->l[i][k], w[j][k]));
            w[j][i] = stretched(sum, -space->inverse_pivots[i]);
            length2 += squares(w[j][i]);
        }
        const mask is_larger = ~(length2 <= largest);
        largest = larger(largest, length2);
        chosen[j] = pick_scalars(is_larger, from_reals(w_diagonal[j]), chosen[j]);
        for (int i = j + 1; i < n; i++)
            chosen[i] = pick_scalars(is_larger, w[j][i], chosen[i]);
    }
    for (int j = 0; j < n; j++) {
        scalars entry = stretched(chosen[j], w_diagonal[j]);
        for (int i = j + 1; i < n; i++)
            entry = plus(entry, times(mirrored(w[j][i]), chosen[i]));
        inverse_norm += magnitudes(entry);
        norm = larger(norm, sums[j]);
    }
    return 1 / (norm * larger(inverse_norm, largest));
}

/* Returns log det A = 2 Σ log lᵢᵢ for one lane. To save logarithms, it multiplies the lᵢᵢ for as
 * long as their product stays in range. */
static double logdet_of(int n, const workspace *space, int lane) {
    double sum = 0, product = 1;
    for (int i = 0; i < n; i++) {
        product *= space->l[i][i].re[lane];
        if (i == n - 1 || product > 0x1p400 || product < 0x1p-400) {
            sum += 2 * log(product);
            product = 1;
        }
    }
    return sum;
}

static bsv_code solve_group(const bsv_problem *problem, const bsv_batch *group, int variant,
                            void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    workspace *space = bsv_arena_take(&arena, 1, sizeof *space);
    const int n = (int)problem->operands[0].rows;
    const strides at = strides_of(problem, n, n);
    reals scale;
    mask is_ordinary = factor(n, load_hermitian(problem, group, n, space->a, &scale), space);
    if (group->residual) {
        const reals rcond = rcond_of(n, space);
        real *stored = bsv_batch_rcond(problem, group);
        is_ordinary &= rcond >= (real)bsv_retry_rcond(problem);
        for (int lane = 0; stored && lane < group->count; lane++)
            stored[lane] = rcond[lane];
    }
    for (int lane = 0; lane < group->count; lane++) {
        scalar *l = (scalar *)group->results[BSV_CHOLESKY_L] + lane * problem->operands[0].elements;
        if (!is_ordinary[lane])
            continue;
        memset(l, 0, (size_t)(n * n) * sizeof *l);
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++)
                l[i * at.row + j * at.column] = lane_of(&space->l[i][j], lane);
        ((real *)group->results[BSV_CHOLESKY_LOGDET])[lane] = (real)logdet_of(n, space, lane);
    }
    return conclude_group(&TYPED(bsv_cholesky_lapack), problem, group, is_ordinary,
                          group->residual ? residual_of(n, scale, space) : each(0), arena, error);
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    (void)variant;
    return bytes_with_lapack(sizeof(workspace), &TYPED(bsv_cholesky_lapack), problem);
}

const bsv_cpu_implementation FOR_THIS_SET(bsv_cholesky_simd) = {.workspace_bytes = workspace_bytes,
                                                                .solve = solve_group,
                                                                .needs_no_blas = true,
                                                                .group = LANES};
