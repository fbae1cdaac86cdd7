/* The Householder QR factorization of a tall matrix W,
 *
 *     Pr W Pc = Q R,
 *
 * where the permutation Pr sorts the rows by decreasing size, and Pc comes from column pivoting.
 * The backward error in each row and column is then small compared with that row or column, and not
 * only with the whole matrix (Cox and Higham, "Stability of Householder QR factorization for
 * weighted least squares problems", 1998). */
#pragma once

#include "linalg/wide/stored.h"

/* A row of W, and the size of its largest entry. */
typedef struct {
    double size;
    int32_t index;
} bsv_sized_row;

/* The factors and their workspace. */
typedef struct {
    int rows, columns;
    scalar *matrix;     /* the caller sets it to the packed W, which the factors overwrite */
    bsv_sized_row *row; /* Pr: the row of W at each position, the largest first */
    lapack_int *column; /* Pc: the column of W at each position, counted from 1 */
    scalar *reflector_factors, *vector, *work; /* LAPACK's tau, and two scratch arrays */
    double *real_work;
    lapack_int work_length;
} bsv_sorted_qr;

/* Lays out every array but `matrix` in `arena`. The caller may reduce `columns` afterwards. */
bsv_sorted_qr TYPED(bsv_sorted_qr_lay_out)(int64_t rows, int64_t columns, bsv_arena *arena);

/* Sets `qr->row` from `qr->matrix`, without changing the matrix. */
void TYPED(bsv_sort_rows)(const bsv_sorted_qr *qr);

/* Sorts the rows of `qr->matrix`, and overwrites it with its factors. */
void TYPED(bsv_sorted_qr_factor)(const bsv_sorted_qr *qr);

/* Overwrites b in `vector` with the x that minimizes ‖W x − b‖. W must have full rank, and `vector`
 * has room for `rows` numbers. */
void TYPED(bsv_sorted_qr_fit)(const bsv_sorted_qr *qr, scalar *vector);

/* Overwrites b in `vector` with the x of least norm that satisfies Wᴴ x = b. W must have full rank,
 * and `vector` has room for `rows` numbers. */
void TYPED(bsv_sorted_qr_least_norm)(const bsv_sorted_qr *qr, scalar *vector);

/* Solves the augmented system r + W x = f, Wᴴ r = g. Overwrites `f` with r, and `g` with x. */
void TYPED(bsv_sorted_qr_solve_augmented)(const bsv_sorted_qr *qr, scalar *f, scalar *g);

/* Overwrites `count` packed `vectors`, each of length `rows`, with their products with Q. The rows
 * of the products are put back in the original order of W. */
void TYPED(bsv_sorted_qr_expand)(const bsv_sorted_qr *qr, int count, scalar *vectors);
