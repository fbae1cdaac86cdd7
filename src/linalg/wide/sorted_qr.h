/* Householder's QR of a tall matrix, with its rows sorted by size and its columns pivoted. The
 * error in each row and each column is then small beside that row or column, and not only beside
 * the whole (Cox and Higham, "Stability of Householder QR factorization for weighted least squares
 * problems", 1998). */
#pragma once

#include "linalg/wide/stored.h"

typedef struct {
    double size;
    int32_t index;
} bsv_sized_row;

typedef struct {
    int rows, columns;
    scalar *matrix;     /* packed; the caller fills it, and it becomes the factors */
    bsv_sized_row *row; /* the row of the matrix at each place, the largest first */
    lapack_int *column; /* the same for the columns, counted from 1 */
    scalar *reflector_factors, *vector, *work;
    double *real_work;
    lapack_int work_length;
} bsv_sorted_qr;

/* It takes all but the `matrix`. The caller may lower the `columns` afterwards. */
bsv_sorted_qr TYPED(bsv_sorted_qr_lay_out)(int64_t rows, int64_t columns, bsv_arena *arena);

/* Sets the `row` list alone, for the matrix as it is. */
void TYPED(bsv_sort_rows)(const bsv_sorted_qr *qr);
void TYPED(bsv_sorted_qr_factor)(const bsv_sorted_qr *qr);

/* For a matrix W of full rank. Both work in place, in a vector with room for its rows. The first
 * turns b into the x that minimizes ‖W x − b‖, and the second into the least x with Wᴴ x = b. */
void TYPED(bsv_sorted_qr_fit)(const bsv_sorted_qr *qr, scalar *vector);
void TYPED(bsv_sorted_qr_least_norm)(const bsv_sorted_qr *qr, scalar *vector);

/* Solves r + W x = f and Wᴴ r = g. It turns `f` into r, and `g` into x. */
void TYPED(bsv_sorted_qr_solve_augmented)(const bsv_sorted_qr *qr, scalar *f, scalar *g);

/* Multiplies by Q, in place, `count` packed vectors. Their rows come back in the matrix's own
 * order. */
void TYPED(bsv_sorted_qr_expand)(const bsv_sorted_qr *qr, int count, scalar *vectors);
