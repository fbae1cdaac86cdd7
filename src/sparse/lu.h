/* The sparse LU factorization P A Q = L U of one matrix with its own pivots. Small factors come
 * from KLU (Davis and Palamadai Natarajan, "Algorithm 907: KLU", ACM Trans. Math. Software, 2010),
 * and large ones from SuperLU (sparse/supernodal.h). All values and vectors here are double or
 * double complex. */
#pragma once

#include "sparse/supernodal.h"

/* The value of KLU's option `scale` that divides each row by the sum of its magnitudes. This keeps
 * a dense row from becoming a pivot row early, which would fill in all the rows after it. */
enum { BSV_SCALE_BY_ROW_SUMS = 1 };

/* How a matrix is factored. A supernodal one needs the `ordering` of the analysis, and BLAS. */
typedef struct {
    bool is_supernodal, is_complex;
    double pivoting;
} bsv_lu_kind;

/* The factors of one matrix. */
typedef struct {
    bsv_lu_kind kind;
    void *numeric;             /* a klu_numeric or a bsv_supernodal; NULL after a zero pivot */
    int32_t zero_pivot_column; /* where the zero pivot was, if `numeric` is NULL */
} bsv_lu;

/* Factors a matrix into `*lu`. Its `values` are listed by columns, in the order of pattern->row,
 * and are already scaled. A zero pivot is not an error, but leaves lu->numeric NULL. */
bsv_code bsv_lu_factor(const bsv_analysis *analysis, bsv_lu_kind kind, void *values, bsv_lu *lu,
                       bsv_error *error);

/* Frees the factors, if there are any. */
void bsv_lu_free(bsv_lu *lu);

/* Overwrites the vector x with A⁻¹ x, or with A⁻ᴴ x if `adjoint` is set. */
void bsv_lu_solve(const bsv_analysis *analysis, const bsv_lu *lu, bool adjoint, void *x);

/* Returns pivot k. The product of all n pivots is det A, or −det A if bsv_lu_is_odd. */
double _Complex bsv_lu_pivot(const bsv_lu *lu, int32_t k);

/* Returns whether P and Q together make an odd number of exchanges. `work` holds n numbers. */
bool bsv_lu_is_odd(const bsv_analysis *analysis, const bsv_lu *lu, int32_t *work);

/* Returns the bytes that the factors of one matrix are expected to take. */
int64_t bsv_lu_bytes(const bsv_analysis *analysis, bool is_supernodal, bool is_complex);

/* Turns the `status` of a failed KLU call into an error, and returns the error's code. */
bsv_code bsv_klu_failure(int status, bsv_error *error);
