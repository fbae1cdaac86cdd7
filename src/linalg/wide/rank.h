/* The numerical rank of a least-squares matrix A, and the solution of least norm x = A⁺ b. Let W be
 * A, or Aᴴ if A has more columns than rows, so that W is tall.
 *
 * With the default cut-off, the rank is that of R W C. The diagonal R and C equilibrate the rows
 * and columns, so that their units do not decide the rank. With the SVD R W C = U S Vᴴ truncated to
 * that rank,
 *
 *     W = F Gᴴ,    F = R⁻¹ U S,    G = C⁻¹ V,    W⁺ = (Gᴴ)⁺ F⁺,
 *
 * because F and G have full column rank (Ben-Israel and Greville, Generalized Inverses, 2nd ed.,
 * 2003, on full-rank factorizations). If W itself has full rank, then F = W C and G = C⁻¹. */
#pragma once

#include "linalg/cpu/singular_values.h"
#include "linalg/wide/sorted_qr.h"

/* The workspace for one matrix. Its matrices are packed and column-major. */
typedef struct {
    const bsv_problem *problem;
    int64_t rows, columns; /* of W */
    scalar *matrix;        /* W, with a largest entry near 1 */
    scalar *terms;         /* for a sweep, the sizes of its terms, scaled like W; else NULL */
    /* The diagonals of R and C, which are adjacent in one array, and a saved copy of that array. A
     * row or column that may be only rounding noise has the scale 0. */
    double *row_scale, *column_scale, *best_scales;
    bsv_svd_workspace svd;
    bsv_sorted_qr f, g; /* the QR factors of F and G */
    scalar *vector;     /* `rows` numbers: b before bsv_rank_solve, and x after it */
    double *sizes;      /* scratch for `rows` numbers */
} bsv_rank_factors;

/* Lays out the workspace in `arena`. */
bsv_rank_factors TYPED(bsv_rank_lay_out)(const bsv_problem *problem, bsv_arena *arena);

/* Fills `matrix` and `terms` from the item, times 2^`*power`. Returns whether its A is finite. */
bool TYPED(bsv_rank_load)(const bsv_rank_factors *factors, const bsv_batch *item, int *power);

/* Finds the rank of `factors->matrix`, and factors F and G. Returns the rank, or −1 if an SVD did
 * not converge. */
int TYPED(bsv_rank_factor)(const bsv_rank_factors *factors);

/* Overwrites b, at the start of `factors->vector`, with W⁺ b, or with (Wᴴ)⁺ b for `wide_a`. `rank`
 * is what bsv_rank_factor returned. */
void TYPED(bsv_rank_solve)(const bsv_rank_factors *factors, int rank, bool wide_a);
