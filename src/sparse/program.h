/* LU with fixed pivots, compiled into steps that any item of the pattern can follow. */
#pragma once

#include "sparse/pattern.h"
#include "sparse/steps.h"

/* P A Q = L U, with both factors by columns, diagonals included, in any order within a column. */
typedef struct {
    const int32_t *row_order, *column_order; /* which row and column is the kth pivot's */
    int32_t *l_start, *l_row, *u_start, *u_row;
} bsv_lu_structure;

/* An item's slots hold L by rows, then U by columns, then the reciprocals of the pivots. So the two
 * sides of Σ L[i,p]·U[p,j] run through neighbouring slots, and a supernode takes one term. */
typedef struct {
    int64_t bytes, slots;
    int32_t *slot;                     /* of each entry of A */
    int32_t *row_place, *column_place; /* in the vector that the solves work on */
    bsv_steps steps[BSV_STEPS_COUNT];
} bsv_lu_program;

/* Beside the terms of the factorization: those of the solves, tasks, and lists while it is
 * compiled. */
enum { BSV_PROGRAM_BYTES_PER_SLOT = 90 };

/* If the program would take more than `limit`, only its `bytes` are set. Free it also after a
 * failure. */
bsv_code bsv_lu_program_compile(const bsv_pattern *pattern, const bsv_lu_structure *structure,
                                int64_t limit, bsv_lu_program *program, bsv_error *error);
void bsv_lu_program_free(bsv_lu_program *program);
