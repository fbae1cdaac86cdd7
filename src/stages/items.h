/* The numbers and matrices that the steps of the stages work on. A step reads any type, computes in
 * double precision, and rounds once as it stores. This file is plain C, so that the kernels can
 * include it. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/anywhere.h"
#include "batchsolve.h"
#include "core/options.h"

/* A complex number. */
typedef struct {
    double re, im;
} bsv_number;

BSV_ANYWHERE bsv_number bsv_number_of(double re, double im) {
    const bsv_number number = {re, im};
    return number;
}

BSV_ANYWHERE bsv_number bsv_plus(bsv_number a, bsv_number b) {
    return bsv_number_of(a.re + b.re, a.im + b.im);
}

BSV_ANYWHERE bsv_number bsv_times(bsv_number a, bsv_number b) {
    return bsv_number_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

BSV_ANYWHERE bsv_number bsv_conjugate(bsv_number a) {
    return bsv_number_of(a.re, -a.im);
}

/* Returns the larger of two numbers. Unlike fmax, it is one instruction on every processor. */
BSV_ANYWHERE double bsv_larger(double a, double b) {
    return a > b ? a : b;
}

/* Returns max(|re|, |im|), a measure of a number's size that cannot overflow. */
BSV_ANYWHERE double bsv_size(bsv_number a) {
    return bsv_larger(fabs(a.re), fabs(a.im));
}

/* A matrix for each item. The steps between entries count elements. */
typedef struct {
    void *data; /* NULL if there is no such array */
    bsv_type type;
    int64_t item_step; /* 0 if all items share one matrix */
    int64_t row_step, column_step;
} bsv_items;

/* What one call of a step works on. The row and the column mean what the step says. */
typedef struct {
    int64_t item, row, column;
} bsv_position;

BSV_ANYWHERE bsv_number bsv_load(const bsv_items *items, int64_t item, int64_t row,
                                 int64_t column) {
    const int64_t at =
        item * items->item_step + row * items->row_step + column * items->column_step;
    const float *singles = (const float *)items->data;
    const double *doubles = (const double *)items->data;
    if (items->type == BSV_COMPLEX128)
        return bsv_number_of(doubles[2 * at], doubles[2 * at + 1]);
    if (items->type == BSV_FLOAT64)
        return bsv_number_of(doubles[at], 0);
    if (items->type == BSV_COMPLEX64)
        return bsv_number_of(singles[2 * at], singles[2 * at + 1]);
    if (items->type == BSV_FLOAT32)
        return bsv_number_of(singles[at], 0);
    if (items->type == BSV_INT32)
        return bsv_number_of(((const int32_t *)items->data)[at], 0);
    return bsv_number_of((double)((const int64_t *)items->data)[at], 0);
}

/* Loads an entry of the Hermitian matrix that the triangle `uplo` stands for. With BSV_UPLO_BOTH it
 * loads the entry as it is. */
BSV_ANYWHERE bsv_number bsv_load_mirrored(const bsv_items *items, bsv_uplo uplo, int64_t item,
                                          int64_t row, int64_t column) {
    if (uplo == BSV_UPLO_BOTH)
        return bsv_load(items, item, row, column);
    if (row == column)
        return bsv_number_of(bsv_load(items, item, row, column).re, 0);
    if ((row > column) == (uplo == BSV_UPLO_LOWER))
        return bsv_load(items, item, row, column);
    // NOLINTNEXTLINE(readability-suspicious-call-argument): this is the mirror image
    return bsv_conjugate(bsv_load(items, item, column, row));
}

/* A real type drops the imaginary part, and an integer type stores NaN as −1. */
BSV_ANYWHERE void bsv_store(const bsv_items *items, int64_t item, int64_t row, int64_t column,
                            bsv_number value) {
    const int64_t at =
        item * items->item_step + row * items->row_step + column * items->column_step;
    float *singles = (float *)items->data;
    double *doubles = (double *)items->data;
    if (items->type == BSV_COMPLEX128) {
        doubles[2 * at] = value.re;
        doubles[2 * at + 1] = value.im;
    } else if (items->type == BSV_FLOAT64) {
        doubles[at] = value.re;
    } else if (items->type == BSV_COMPLEX64) {
        singles[2 * at] = (float)value.re;
        singles[2 * at + 1] = (float)value.im;
    } else if (items->type == BSV_FLOAT32) {
        singles[at] = (float)value.re;
    } else if (items->type == BSV_INT32) {
        ((int32_t *)items->data)[at] = isnan(value.re) ? -1 : (int32_t)value.re;
    } else {
        ((int64_t *)items->data)[at] = isnan(value.re) ? -1 : (int64_t)value.re;
    }
}

/* Stores a real number at `at`. */
BSV_ANYWHERE void bsv_store_at(const bsv_items *items, bsv_position at, double value) {
    bsv_store(items, at.item, at.row, at.column, bsv_number_of(value, 0));
}

BSV_ANYWHERE bool bsv_is_single(const bsv_items *items) {
    return items->type == BSV_FLOAT32 || items->type == BSV_COMPLEX64;
}

/* ---- The steps that any stage may use. */

/* Sets every entry to `value`. */
typedef struct {
    bsv_items to;
    double value;
} bsv_fill_job;

BSV_ANYWHERE void bsv_fill_step(const bsv_fill_job *job, bsv_position at) {
    bsv_store_at(&job->to, at, job->value);
}

/* Copies a part of each matrix, in any types and orders. */
typedef struct {
    bsv_items from, to;
    bsv_uplo uplo;                   /* the triangle of `from` that is read */
    const int64_t *rows;             /* the row of the part for each row of `to`; NULL for all */
    int64_t first_row, first_column; /* where the part starts in `from` */
    bool takes_diagonal;             /* `to` is one column, which gets the part's diagonal */
} bsv_copy_job;

BSV_ANYWHERE void bsv_copy_step(const bsv_copy_job *job, bsv_position at) {
    const int64_t row = job->rows ? job->rows[at.row] : at.row;
    const int64_t column = job->takes_diagonal ? row : at.column;
    bsv_store(&job->to, at.item, at.row, at.column,
              bsv_load_mirrored(&job->from, job->uplo, at.item, job->first_row + row,
                                job->first_column + column));
}

/* Multiplies two matrices, or their adjoints. All three are packed by rows, and are of one type in
 * double precision, so that the CPU can hand this step to BLAS. */
typedef struct {
    bsv_items left, right, to;
    bool is_left_adjoint, is_right_adjoint;
    int64_t inner; /* the number of products in an entry */
} bsv_multiply_job;
