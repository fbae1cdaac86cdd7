/* A square matrix, dense or sparse, as the retry scales it, factors it and judges its condition.
 * With R and C the powers of two of its rows and columns, what is factored is R A C. */
#pragma once

#include "linalg/wide/stored.h"
#include "sparse/columns.h"
#include "sparse/lu.h"

enum { BSV_PANEL_COLUMNS = 32 };

/* Kept from item to item where they share the matrix. */
typedef struct {
    bool is_assessed, by_qr;
    bsv_status status;
    double rcond;
    bsv_lu lu;
    void *qr_ordering, *qr; /* CXSparse's */
} bsv_system_properties;
_Static_assert(sizeof(bsv_system_properties) <= BSV_ALIGNMENT,
               "it must fit the part that starts as zeros");

typedef struct {
    const bsv_problem *problem;
    bsv_columns columns;
    bsv_assumption assume;
    bsv_system_properties *properties;
    scalar *matrix;                /* R A C, by columns */
    scalar *terms;                 /* for a sweep the sizes of its terms, scaled alike; else NULL */
    int *row_power, *column_power; /* one list of 2 n */
    int *first_powers, *best_powers;     /* such lists: equilibration's, and the best so far */
    scalar *factors, *reflector_factors; /* of a dense one */
    lapack_int *pivots;
    scalar *panel, *work; /* BSV_PANEL_COLUMNS vectors each, or one if it is sparse */
    scalar *low_parts;    /* a vector */
    double *sizes;        /* two vectors */
    int16_t *exponents;   /* for the matching */
    int32_t *matching_work;
} bsv_system;

/* It must come first in a method's workspace. */
bsv_system TYPED(bsv_system_lay_out)(const bsv_problem *problem, bsv_assumption assume,
                                     bsv_arena *arena);

/* Screens, scales and factors the item's inverted operand, and sets the properties, unless that is
 * shared and has been done. There are factors if the status is BSV_OK or BSV_ILL_CONDITIONED. */
bsv_code TYPED(bsv_system_assess)(const bsv_system *system, const bsv_batch *item,
                                  bsv_error *error);

/* rest ← rest − (R A C) y. With `is_exact` it is rounded once, and not at every step. */
void TYPED(bsv_system_subtract)(const bsv_system *system, const scalar *y, bool is_exact,
                                scalar *rest);

static inline int64_t entry_count(const bsv_system *system) {
    return bsv_column_start(system->columns, system->columns.n);
}

/* What an entry is known relative to. */
static inline double entry_size(const bsv_system *system, int64_t at) {
    return magnitude((system->terms ? system->terms : system->matrix)[at]);
}

/* ---- factors.c */

/* By LU, by QR if the properties say so, or as `assume` says. It sets their status. */
bsv_code TYPED(bsv_system_factor)(const bsv_system *system, bsv_error *error);

/* x ← (R A C)⁻¹ x or its adjoint's, for `count` columns. Only a dense one takes more than one, and
 * only a sparse one the adjoint. */
void TYPED(bsv_system_divide)(const bsv_system *system, bool adjoint, int count, scalar *x);

/* For a method's descriptor. */
void TYPED(bsv_system_release)(void *workspace);
int64_t TYPED(bsv_system_heap_bytes)(const bsv_problem *problem);

/* ---- scaling.c. The first two find the powers for a matrix that is not scaled yet. */

void TYPED(bsv_system_equilibrate)(const bsv_system *system);
void TYPED(bsv_system_match)(const bsv_system *system);

/* Moves the powers of a factored matrix towards those that give the least condition number. */
void TYPED(bsv_system_rebalance)(const bsv_system *system);

/* Applies the powers. */
void TYPED(bsv_system_scale)(const bsv_system *system);
