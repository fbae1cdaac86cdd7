/* The sparse LU factorization P A Q = L U of one matrix with its own pivots, by KLU (Davis and
 * Palamadai Natarajan, "Algorithm 907: KLU", ACM Trans. Math. Software, 2010). KLU has only double
 * precision, so all values and vectors here are double or double complex. */
#pragma once

#include "sparse/analysis.h"

/* Thresholds for pivoting. A diagonal entry is kept as the pivot if it is at least this fraction of
 * the largest in its column. The usual threshold mostly keeps the fill that was predicted, and a
 * threshold of 1 is partial pivoting. */
#define BSV_USUAL_PIVOTING 0.01
#define BSV_PARTIAL_PIVOTING 1.0

/* The value of KLU's option `scale` that divides each row by the sum of its magnitudes. This keeps
 * a dense row from becoming a pivot row early, which would fill in all the rows after it. */
enum { BSV_SCALE_BY_ROW_SUMS = 1 };

/* The factors of one matrix. */
typedef struct {
    void *numeric; /* a klu_numeric; NULL after a zero pivot */
    bool is_complex;
    int32_t zero_pivot_column; /* where the zero pivot was, if `numeric` is NULL */
} bsv_lu;

/* Factors a matrix into `*lu`, with the threshold `pivoting`. Its `values` are listed by columns,
 * in the order of pattern->row, and are already scaled. A zero pivot is not an error, but leaves
 * lu->numeric NULL. */
bsv_code bsv_lu_factor(const bsv_analysis *analysis, bool is_complex, void *values, double pivoting,
                       bsv_lu *lu, bsv_error *error);

/* Frees the factors, if there are any. */
void bsv_lu_free(bsv_lu *lu);

/* Overwrites the vector x with A⁻¹ x, or with A⁻ᴴ x if `adjoint` is set. */
void bsv_lu_solve(const bsv_analysis *analysis, const bsv_lu *lu, bool adjoint, void *x);

/* Returns the bytes that KLU is expected to allocate for the factors of one matrix. */
int64_t bsv_lu_bytes(const bsv_analysis *analysis, bool is_complex);

/* Turns the `status` of a failed KLU call into an error, and returns the error's code. */
bsv_code bsv_klu_failure(int status, bsv_error *error);
