/* One matrix factored by KLU with its own pivots. KLU has only double precision, so values and
 * vectors here are double or double complex. */
#pragma once

#include "sparse/analysis.h"

/* A diagonal entry is kept as the pivot if it has this share of its column's largest. The usual
 * share keeps the predicted fill; 1 is partial pivoting. */
#define BSV_USUAL_PIVOTING 0.01
#define BSV_PARTIAL_PIVOTING 1.0

/* KLU's option. It keeps a dense row from winning a pivot early, which would fill in all after it.
 */
enum { BSV_SCALE_BY_ROW_SUMS = 1 };

typedef struct {
    void *numeric; /* a klu_numeric; NULL after a zero pivot */
    bool is_complex;
    int32_t zero_pivot_column;
} bsv_lu;

/* `values` are in the order of pattern->row, and scaled already. */
bsv_code bsv_lu_factor(const bsv_analysis *analysis, bool is_complex, void *values, double pivoting,
                       bsv_lu *lu, bsv_error *error);
void bsv_lu_free(bsv_lu *lu);

/* x ← A⁻¹ x, or A⁻ᴴ x. */
void bsv_lu_solve(const bsv_analysis *analysis, const bsv_lu *lu, bool adjoint, void *x);

/* What KLU is expected to allocate for one matrix. */
int64_t bsv_lu_bytes(const bsv_analysis *analysis, bool is_complex);

/* Turns the status of a failed KLU call into an error. */
bsv_code bsv_klu_failure(int status, bsv_error *error);
