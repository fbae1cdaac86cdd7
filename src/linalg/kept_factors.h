/* The factors of a square matrix that are kept for later solves. They are those of the retry, in
 * double precision. Each matrix has a *record* of its own, and a thread has the scratch. */
#pragma once

#include "core/operation.h"

/* The code for real or for complex matrices. `problem` is one of solve, with no sweep or stage. */
typedef struct {
    /* The size of a record, which starts as zeros, and of a thread's scratch. */
    int64_t (*record_bytes)(const bsv_problem *problem);
    int64_t (*scratch_bytes)(const bsv_problem *problem);
    /* What a sparse record allocates beside that, and the function that frees it. */
    int64_t (*heap_bytes)(const bsv_problem *problem);
    void (*release)(void *record);
    /* Factors the A of `item`, and sets the item's status and any rcond. */
    bsv_code (*factor)(const bsv_problem *problem, const bsv_batch *item, void *record,
                       void *scratch, bsv_error *error);
    /* Solves and checks A x = b, or Aᴴ x = b, for the b of `item`. */
    void (*solve)(const bsv_problem *problem, const bsv_batch *item, bool adjoint, void *record,
                  void *scratch);
} bsv_factor_keeper;

extern const bsv_factor_keeper bsv_factor_keeper_d, bsv_factor_keeper_z;
