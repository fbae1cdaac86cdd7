/* How the retry scales and factors a square matrix A, dense or sparse, and finds its condition. R
 * and C are diagonal matrices of powers of two that scale the rows and columns. The matrix that is
 * factored is R A C, so that
 *
 *     x = C (R A C)⁻¹ R b,    rcond = 1 / (‖R A C‖₁ ‖(R A C)⁻¹‖₁).
 *
 * scaling.c gives the sources of the scalings, and factors.c those of the factorizations. */
#pragma once

#include "linalg/wide/stored.h"
#include "sparse/columns.h"
#include "sparse/lu.h"

/* How many columns of a dense inverse are computed at a time. */
enum { BSV_PANEL_COLUMNS = 32 };

/* What screening, scaling and factoring found out about one matrix. If the items share the matrix,
 * this is kept from one item to the next. */
typedef struct {
    bool is_assessed, by_qr; /* `by_qr` is set if LU was unstable, and QR has replaced it */
    bool pivots_partially;   /* sparse LU takes the largest pivots, whatever the fill */
    bsv_status status;
    double rcond;
    /* Equilibration alone left `first_rcond`. If that was below the limit, and another scaling has
     * passed, the matrix `is_rescued`. */
    double first_rcond;
    bool is_rescued;
    bool has_underflowed;   /* as it was factored, which may be why a pivot is zero */
    bsv_lu lu;              /* the sparse LU factors */
    void *qr_ordering, *qr; /* CXSparse's analysis and factors, for sparse QR */
} bsv_system_properties;
_Static_assert(sizeof(bsv_system_properties) <= BSV_ALIGNMENT,
               "it must fit the part that starts as zeros");

/* The workspace for one matrix. */
typedef struct {
    const bsv_problem *problem;
    bsv_columns columns; /* where the entries of each column are */
    bsv_assumption assume;
    bsv_system_properties *properties;
    scalar *matrix; /* R A C, by columns */
    scalar *terms;  /* for a sweep, the sizes of its terms, scaled like A; else NULL */
    /* The exponents of R and C, which are adjacent in one array of 2 n. */
    int *row_power, *column_power;
    /* Saved copies of the 2 n exponents: those of equilibration, and the best so far. */
    int *first_powers, *best_powers;
    scalar *factors, *reflector_factors; /* of a dense matrix */
    lapack_int *pivots;
    scalar *panel, *work; /* scratch: BSV_PANEL_COLUMNS vectors each, fewer if A is sparse */
    scalar *low_parts;    /* n low parts for the sums of exact_sum.h */
    double *sizes;        /* scratch for 2 n numbers */
    int16_t *exponents;   /* of the entries, for the matching */
    int32_t *matching_work;
} bsv_system;

/* Lays out the workspace in `arena`. It must come first in a method's workspace, because only the
 * start of that is zeroed, and bsv_system_release looks for the properties there. */
bsv_system TYPED(bsv_system_lay_out)(const bsv_problem *problem, bsv_assumption assume,
                                     bsv_arena *arena);

/* Screens, scales and factors the item's inverted operand, and sets the properties. It does nothing
 * if that operand is shared and has been assessed. The factors are valid if the status in the
 * properties is BSV_OK or BSV_ILL_CONDITIONED. */
bsv_code TYPED(bsv_system_assess)(const bsv_system *system, const bsv_batch *item,
                                  bsv_error *error);

/* rest ← rest − (R A C) y. If `is_exact` is set or A is sparse, the sums are computed in twice the
 * working precision and rounded once. */
void TYPED(bsv_system_subtract)(const bsv_system *system, const scalar *y, bool is_exact,
                                scalar *rest);

/* The scales of a rescued matrix may span hundreds of powers of ten, as for an unstable recurrence.
 * Returns whether errors of `epsilon` / rcond times the largest entry of a solution y may then
 * swamp x = 2^`powers` y as a whole. */
bool TYPED(bsv_system_swamps)(const bsv_system *system, const int *powers, const scalar *y,
                              double epsilon);

/* Returns the rcond to report beside an item's `status`. */
static inline double rcond_for(const bsv_system *system, bsv_status status) {
    const bsv_system_properties *own = system->properties;
    return own->is_rescued && status == BSV_ILL_CONDITIONED ? own->first_rcond : own->rcond;
}

/* Returns the number of entries in `system->matrix`. */
static inline int64_t entry_count(const bsv_system *system) {
    return bsv_column_start(system->columns, system->columns.n);
}

/* Returns the size that the rounding error of entry `at` is relative to: the entry's magnitude, or
 * for a sweep the size of its terms. */
static inline double entry_size(const bsv_system *system, int64_t at) {
    return magnitude((system->terms ? system->terms : system->matrix)[at]);
}

/* ---- factors.c */

/* Factors `system->matrix` as `assume` says, or by QR if `by_qr` is set in the properties. Sets the
 * status in the properties. */
bsv_code TYPED(bsv_system_factor)(const bsv_system *system, bsv_error *error);

/* x ← (R A C)⁻¹ x, or (R A C)⁻ᴴ x if `adjoint` is set, where x has `count` columns. `count` must be
 * 1 for a sparse matrix. */
void TYPED(bsv_system_divide)(const bsv_system *system, bool adjoint, int count, scalar *x);

/* For a sparse matrix, det(R A C) is the product of these n pivots, with a minus sign if the
 * factorization is odd. */
scalar TYPED(bsv_system_pivot)(const bsv_system *system, int32_t k);
bool TYPED(bsv_system_is_odd)(const bsv_system *system);

/* Frees the sparse factors of a `workspace` that starts with a system. */
void TYPED(bsv_system_release)(void *workspace);

/* Returns the bytes that the sparse LU factors take outside the workspace, or 0 if A is dense. */
int64_t TYPED(bsv_system_heap_bytes)(const bsv_problem *problem);

/* ---- scaling.c */

/* Sets the exponents of R and C by equilibration. `system->matrix` must not be scaled yet. */
void TYPED(bsv_system_equilibrate)(const bsv_system *system);

/* Sets the exponents of R and C by a matching of rows to columns (sparse/matching.h).
 * `system->matrix` must not be scaled yet. */
void TYPED(bsv_system_match)(const bsv_system *system);

/* Moves the exponents of R and C towards those that give the least condition number. The matrix
 * must be scaled and factored. */
void TYPED(bsv_system_rebalance)(const bsv_system *system);

/* Overwrites the unscaled A in `system->matrix` with R A C, and scales any `terms` in the same
 * way. */
void TYPED(bsv_system_scale)(const bsv_system *system);
