/* The strict triangle of a factor as n sorted lists, and the steps that solve with it. */
#pragma once

#include "sparse/pattern.h"
#include "sparse/steps.h"

typedef struct {
    int32_t n;
    int32_t *start, *index;
    int32_t *slot; /* of each entry's value */
} bsv_triangle;

/* Free the results also after a failure. The slots of `transposed` are those of `triangle`, if it
 * has any. */
bsv_code bsv_triangle_transpose(const bsv_triangle *triangle, bsv_triangle *transposed,
                                bsv_error *error);
void bsv_triangle_free(bsv_triangle *triangle);

/* y[i] ← (y[i] − Σ over list i of f[slot]·y[index])·f[pivots + i], with no last factor if `pivots`
 * is negative. `forward` tells whether the indices of a list are below its own. */
bsv_code bsv_triangle_solve_steps(const bsv_triangle *triangle, bool forward, int32_t pivots,
                                  bsv_steps *steps, bsv_error *error);

/* Collects tasks in any order of levels. */
typedef struct {
    bsv_steps *steps;
    int32_t *level; /* of each task */
} bsv_steps_builder;

/* Finish the builder also after a failure. */
bsv_code bsv_steps_begin(bsv_steps_builder *builder, bsv_steps *steps, int64_t most_tasks,
                         int64_t most_terms, bsv_error *error);

/* The task's terms are those added to steps->terms since `first_term`. */
void bsv_steps_add(bsv_steps_builder *builder, int32_t level, int32_t target, int32_t scale,
                   int64_t first_term);

/* Sorts the tasks by level, unless `code` is a failure already. */
bsv_code bsv_steps_finish(bsv_steps_builder *builder, bsv_code code, bsv_error *error);

static inline bsv_term bsv_make_term(int32_t left, int32_t right, int32_t length) {
    return (bsv_term)left | (bsv_term)right << BSV_TERM_INDEX_BITS |
           (bsv_term)length << 2 * BSV_TERM_INDEX_BITS;
}
