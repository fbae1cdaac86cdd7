/* Compiles an LU factorization with fixed pivots into steps (see sparse/steps.h) that any item of
 * the pattern can follow. */
#pragma once

#include "sparse/pattern.h"
#include "sparse/steps.h"

/* The structure of P A Q = L U. Both factors are listed by columns and include their diagonals. The
 * rows within a column may be in any order. */
typedef struct {
    const int32_t *row_order, *column_order; /* the row and the column of A of each pivot */
    int32_t *l_start, *l_row, *u_start, *u_row;
} bsv_lu_structure;

/* The steps that factor an item and solve with its factors.
 *
 * A slot is the place of one number in an item's factors. The slots hold L by rows, then U by
 * columns, then the reciprocals of the pivots. So both operands of Σ L[i,p]·U[p,j] run through
 * consecutive slots, and the part of that sum within a supernode takes only one term. */
typedef struct {
    int64_t bytes, slots;              /* the program's memory, and the slots of one item */
    int32_t *slot;                     /* the slot of each entry of A */
    int32_t *row_place, *column_place; /* where each row and column is in the vector of a solve */
    bsv_steps steps[BSV_STEPS_COUNT];
} bsv_lu_program;

/* The memory that a program needs for each slot, beside the terms of the factorization. It covers
 * the tasks, the terms of the solves, and the lists that are used while compiling. */
enum { BSV_PROGRAM_BYTES_PER_SLOT = 90 };

/* Compiles `*program`, and overwrites the lists of L and U in `structure` as it does so. If the
 * program would take more than `limit` bytes, only its `bytes` and `slots` are set. Free the
 * program even after a failure. */
bsv_code bsv_lu_program_compile(const bsv_pattern *pattern, const bsv_lu_structure *structure,
                                int64_t limit, bsv_lu_program *program, bsv_error *error);

/* Frees the arrays of a program. */
void bsv_lu_program_free(bsv_lu_program *program);
