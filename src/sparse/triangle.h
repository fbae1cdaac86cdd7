/* The strict triangle of a sparse factor, and the steps (see sparse/steps.h) that solve with it.
 *
 * A solve is a substitution whose rows are grouped in levels, so that the rows of one level can be
 * done in parallel. This is level scheduling: see Saad, "Iterative Methods for Sparse Linear
 * Systems", 2nd edition, SIAM, 2003. */
#pragma once

#include "sparse/pattern.h"
#include "sparse/steps.h"

/* A triangle without its diagonal, as n sorted lists that are either its rows or its columns. */
typedef struct {
    int32_t n;
    int32_t *start, *index; /* where each list starts, and the column or row of each entry */
    int32_t *slot;          /* where the value of each entry is in an item's factors */
} bsv_triangle;

/* Makes `*transposed`, which lists the entries of `triangle` the other way, by columns for rows or
 * by rows for columns. Each entry keeps its slot, if `triangle` has slots. Free `transposed` even
 * after a failure. */
bsv_code bsv_triangle_transpose(const bsv_triangle *triangle, bsv_triangle *transposed,
                                bsv_error *error);

/* Frees the arrays of a triangle. */
void bsv_triangle_free(bsv_triangle *triangle);

/* Writes to `*steps` the substitution that computes, for each i,
 *
 *     y[i] ← (y[i] − Σ f[slot]·y[index])·f[pivots + i],
 *
 * where the sum runs over list i. `pivots` is the first slot of the reciprocal pivots, or is
 * negative for a unit diagonal, which needs no last factor. `forward` says that the indices in list
 * i are below i, and not above it. */
bsv_code bsv_triangle_solve_steps(const bsv_triangle *triangle, bool forward, int32_t pivots,
                                  bsv_steps *steps, bsv_error *error);

/* Collects tasks, whose levels may come in any order, into a bsv_steps. */
typedef struct {
    bsv_steps *steps;
    int32_t *level; /* of each task */
} bsv_steps_builder;

/* Starts `*builder` on `steps`, and allocates room for that many tasks and terms. Call
 * bsv_steps_finish even after a failure. */
bsv_code bsv_steps_begin(bsv_steps_builder *builder, bsv_steps *steps, int64_t most_tasks,
                         int64_t most_terms, bsv_error *error);

/* Adds a task to `level`. Its terms are those that were appended to steps->terms from the index
 * `first_term` on. A task that has no terms and no scale is left out. */
void bsv_steps_add(bsv_steps_builder *builder, int32_t level, int32_t target, int32_t scale,
                   int64_t first_term);

/* Sorts the tasks by level, and frees the builder's own memory. If `code`, the outcome so far, is a
 * failure, it skips the sorting and returns that code. */
bsv_code bsv_steps_finish(bsv_steps_builder *builder, bsv_code code, bsv_error *error);

/* Returns the term that sums f[left + t]·y[right + t] over 0 ≤ t < length. */
static inline bsv_term bsv_make_term(int32_t left, int32_t right, int32_t length) {
    return (bsv_term)left | (bsv_term)right << BSV_TERM_INDEX_BITS |
           (bsv_term)length << 2 * BSV_TERM_INDEX_BITS;
}
