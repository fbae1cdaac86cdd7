/* The half of sparse/lu.h that calls SuperLU. It gathers columns of the same structure into dense
 * blocks, the supernodes, so that BLAS does most of the arithmetic (Demmel, Eisenstat, Gilbert, Li
 * and Liu, "A supernodal approach to sparse partial pivoting", SIAM J. Matrix Anal. Appl. 20,
 * 1999). The caller must have entered BLAS, and the pattern must have full structural rank. */
#pragma once

#include "sparse/analysis.h"
#include "sparse/pivoting.h"

/* The factors of one matrix. Its values and vectors are double or double complex. */
typedef struct bsv_supernodal bsv_supernodal;

/* Sets `*factors` to those of `values`, which are listed by columns. After a zero pivot it is NULL,
 * and `*zero_pivot_column` says where that was. `pivoting` is a threshold of sparse/pivoting.h. */
bsv_code bsv_supernodal_factor(const bsv_analysis *analysis, bool is_complex, void *values,
                               double pivoting, bsv_supernodal **factors,
                               int32_t *zero_pivot_column, bsv_error *error);

/* Frees factors, which may be NULL. */
void bsv_supernodal_free(bsv_supernodal *factors);

/* x ← A⁻¹ x, or A⁻ᴴ x if `adjoint` is set, where x has `count` columns. */
void bsv_supernodal_solve(bsv_supernodal *factors, bool adjoint, int count, void *x);

/* Returns the entry k of the diagonal of U. */
double _Complex bsv_supernodal_pivot(const bsv_supernodal *factors, int32_t k);

/* Returns where each row of A has gone, or with `of_columns` each column. */
const int32_t *bsv_supernodal_places(const bsv_supernodal *factors, bool of_columns);

/* For a Hermitian A, returns how many pivots are negative. It returns BSV_NO_COUNT if `factors` is
 * NULL, or if a pivot is off the diagonal, zero or not finite. */
enum { BSV_NO_COUNT = -1 };
int32_t bsv_supernodal_negative_pivots(const bsv_supernodal *factors);

/* For a Hermitian A whose pivots were all on the diagonal, x ← (L D Lᴴ)⁻¹ x, where D is the real
 * part of U's diagonal. Unlike L U, that product is exactly Hermitian. `work` has the size of x. */
void bsv_supernodal_solve_hermitian(bsv_supernodal *factors, void *x, void *work);

/* Returns the bytes that SuperLU is expected to use for one matrix. */
int64_t bsv_supernodal_bytes(const bsv_analysis *analysis, bool is_complex);

/* Refuses a pattern whose factors are too many for SuperLU's indices. */
bsv_code bsv_supernodal_check_size(const bsv_analysis *analysis, bsv_error *error);
