/* The rank of a least-squares matrix, and its factors of that rank. W is A, or for a wide one Aᴴ.
 *
 * With the default cut-off the rank is that of R W C, for diagonal R and C that even out the rows
 * and columns, so that their units do not decide it. W is then F Gᴴ for two tall matrices of full
 * rank. With R W C = U S Vᴴ cut to that rank, F = R⁻¹ U S and G = C⁻¹ V. If the rank is full, F = W
 * C and G = C⁻¹. */
#pragma once

#include "linalg/cpu/singular_values.h"
#include "linalg/wide/sorted_qr.h"

typedef struct {
    const bsv_problem *problem;
    int64_t rows, columns;
    scalar *matrix; /* W, with a largest entry near 1; the caller fills it */
    scalar *terms;  /* for a sweep the sizes of its terms, scaled alike; else NULL */
    /* R and C, as one list. A row or column that may be rounding noise has 0. */
    double *row_scale, *column_scale, *best_scales;
    bsv_svd_workspace svd;
    bsv_sorted_qr f, g;
    scalar *vector; /* of the rows' length */
    double *sizes;  /* the same */
} bsv_rank_factors;

bsv_rank_factors TYPED(bsv_rank_lay_out)(const bsv_problem *problem, bsv_arena *arena);

/* Returns the rank, or −1 if an SVD did not converge. */
int TYPED(bsv_rank_factor)(const bsv_rank_factors *factors);

/* Turns b, at the start of the factors' `vector`, into A⁺ b. */
void TYPED(bsv_rank_solve)(const bsv_rank_factors *factors, int rank);
