/* The triangle R of the tall sparse matrix W of sparse/fronts.h, without Q, which can be dense even
 * for a band. With a *damping* λ and diagonal scales D and C,
 *
 *     Rᴴ J R = (D W C)ᴴ (D W C) ± λ² I,
 *
 * where J is a diagonal of signs. The product on the right is never formed. Rows are merged into
 * dense fronts by plane rotations (Liu, "On general row merging schemes for sparse Givens
 * transformations", SIAM J. Sci. Stat. Comput. 7, 1986), and by hyperbolic ones where their signs
 * differ. With −λ², the negative signs of J count the singular values below λ. */
#pragma once

#include "linalg/wide/stored.h"

typedef struct {
    const bsv_fronts *fronts;
    bsv_tall_pattern w;
    scalar *matrix;                   /* W, by rows */
    double *row_scale, *column_scale; /* D and C */

    /* R by rows. Each starts with its diagonal entry, which is real and has the sign of J. */
    int64_t *start;
    int32_t *column;
    scalar *values;

    scalar *front, *stack, *row; /* scratch, as are the remaining arrays */
    int32_t *local, *waiting;
    scalar *ordered;
} bsv_sparse_triangle;

/* Lays out the arrays in `arena`. bsv_fronts_list must fill `start` and `column`. */
bsv_sparse_triangle TYPED(bsv_triangle_lay_out)(const bsv_problem *problem, bsv_arena *arena);

/* Computes R. `damping` is λ with the sign of its term. Returns the number of negative signs, or −1
 * if R is not finite. */
int32_t TYPED(bsv_triangle_factor)(const bsv_sparse_triangle *self, double damping);

/* v ← (RᴴR)⁻¹ v, where no sign is negative. */
void TYPED(bsv_triangle_divide)(const bsv_sparse_triangle *self, scalar *v);
