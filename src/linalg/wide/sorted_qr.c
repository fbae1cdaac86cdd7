#include "linalg/wide/sorted_qr.h"

#include <stdlib.h>
#include <string.h>

bsv_sorted_qr TYPED(bsv_sorted_qr_lay_out)(int64_t rows, int64_t columns, bsv_arena *arena) {
    enum { PANEL = 34 };
    bsv_sorted_qr qr = {(int)rows, (int)columns,
                        .work_length = (lapack_int)bsv_min(PANEL * (columns + 1), INT32_MAX)};
    qr.row = bsv_arena_take(arena, rows, sizeof *qr.row);
    qr.column = bsv_arena_take(arena, columns, sizeof *qr.column);
    qr.reflector_factors = bsv_arena_take(arena, columns, sizeof(scalar));
    qr.vector = bsv_arena_take(arena, rows, sizeof(scalar));
    qr.work = bsv_arena_take(arena, qr.work_length, sizeof(scalar));
    qr.real_work = bsv_arena_take(arena, 2 * columns, sizeof(double));
    return qr;
}

static int compare_rows(const void *left, const void *right) {
    const bsv_sized_row *a = left, *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return a->index - b->index;
}

void TYPED(bsv_sort_rows)(const bsv_sorted_qr *qr) {
    for (int32_t i = 0; i < qr->rows; i++)
        qr->row[i] = (bsv_sized_row){.index = i};
    for (int64_t j = 0; j < qr->columns; j++)
        for (int32_t i = 0; i < qr->rows; i++)
            qr->row[i].size = worse(qr->row[i].size, largest_part(qr->matrix[i + j * qr->rows]));
    qsort(qr->row, (size_t)qr->rows, sizeof *qr->row, compare_rows);
}

static void sort_entries(const bsv_sorted_qr *qr, scalar *vector) {
    memcpy(qr->vector, vector, (size_t)qr->rows * sizeof(scalar));
    for (int i = 0; i < qr->rows; i++)
        vector[i] = qr->vector[qr->row[i].index];
}

void TYPED(bsv_sorted_qr_factor)(const bsv_sorted_qr *qr) {
    TYPED(bsv_sort_rows)(qr);
    for (int64_t j = 0; j < qr->columns; j++) {
        sort_entries(qr, qr->matrix + j * qr->rows);
        qr->column[j] = 0;
    }
    LAPACK(geqp3)
    (LAPACK_COL_MAJOR, qr->rows, qr->columns, qr->matrix, qr->rows, qr->column,
     qr->reflector_factors, qr->work, qr->work_length IF_COMPLEX(, qr->real_work));
}

static void reflect(const bsv_sorted_qr *qr, bool adjoint, int count, scalar *vectors) {
    LAPACK_UNMQR(LAPACK_COL_MAJOR, 'L', adjoint ? LAPACK_ADJOINT : 'N', qr->rows, count,
                 qr->columns, qr->matrix, qr->rows, qr->reflector_factors, vectors, qr->rows,
                 qr->work, qr->work_length);
}

static void divide_by_r(const bsv_sorted_qr *qr, CBLAS_TRANSPOSE op, scalar *vector) {
    BLAS(trsv)
    (CblasColMajor, CblasUpper, op, CblasNonUnit, qr->columns, qr->matrix, qr->rows, vector, 1);
}

void TYPED(bsv_sorted_qr_fit)(const bsv_sorted_qr *qr, scalar *vector) {
    sort_entries(qr, vector);
    reflect(qr, true, 1, vector);
    memcpy(qr->vector, vector, (size_t)qr->columns * sizeof(scalar));
    divide_by_r(qr, CblasNoTrans, qr->vector);
    for (int j = 0; j < qr->columns; j++)
        vector[qr->column[j] - 1] = qr->vector[j];
}

void TYPED(bsv_sorted_qr_least_norm)(const bsv_sorted_qr *qr, scalar *vector) {
    memcpy(qr->vector, vector, (size_t)qr->columns * sizeof(scalar));
    for (int i = 0; i < qr->rows; i++)
        vector[i] = i < qr->columns ? qr->vector[qr->column[i] - 1] : 0;
    divide_by_r(qr, CblasConjTrans, vector);
    TYPED(bsv_sorted_qr_expand)(qr, 1, vector);
}

/* With h = R⁻ᴴ g and Qᴴ f split into (d₁, d₂), the solution is x = R⁻¹ (d₁ − h) and r = Q (h, d₂)
 * (Björck, "Iterative refinement of linear least squares solutions I", BIT 7, 1967). */
void TYPED(bsv_sorted_qr_solve_augmented)(const bsv_sorted_qr *qr, scalar *f, scalar *g) {
    sort_entries(qr, f);
    reflect(qr, true, 1, f);
    scalar *pivoted = qr->vector;
    for (int j = 0; j < qr->columns; j++)
        pivoted[j] = g[qr->column[j] - 1];
    divide_by_r(qr, CblasConjTrans, pivoted);
    for (int j = 0; j < qr->columns; j++) {
        const scalar h = pivoted[j];
        pivoted[j] = f[j] - h;
        f[j] = h;
    }
    divide_by_r(qr, CblasNoTrans, pivoted);
    for (int j = 0; j < qr->columns; j++)
        g[qr->column[j] - 1] = pivoted[j];
    TYPED(bsv_sorted_qr_expand)(qr, 1, f);
}

void TYPED(bsv_sorted_qr_expand)(const bsv_sorted_qr *qr, int count, scalar *vectors) {
    reflect(qr, false, count, vectors);
    for (scalar *vector = vectors; vector < vectors + (int64_t)count * qr->rows;
         vector += qr->rows) {
        memcpy(qr->vector, vector, (size_t)qr->rows * sizeof(scalar));
        for (int i = 0; i < qr->rows; i++)
            vector[qr->row[i].index] = qr->vector[i];
    }
}
