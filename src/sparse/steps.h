/* Sparse arithmetic written down as data, which the GPU follows for each item. A task computes
 *
 *     y[target] ← y[target] − Σ f[left + t]·y[right + t],
 *
 * where the sum runs over the task's terms, and over 0 ≤ t < length within each term. It may then
 * multiply y[target] by f[scale], or invert it. f holds the factors of an item. y is a vector in a
 * triangular solve, and is f itself in the factorization.
 *
 * The tasks are grouped in levels. Those of one level are independent of each other, and need only
 * the results of earlier levels. Each sum has a fixed order, so the result does not depend on how
 * the tasks are spread over threads. */
#pragma once

#include <stdint.h>

/* The values of a task's `scale` that leave its result as it is, and that invert its result. */
enum { BSV_NO_SCALE = -1, BSV_INVERT = -2 };

/* One task, whose terms are the `terms` consecutive ones from the index `first_term` on. */
typedef struct __attribute__((aligned(16))) {
    int32_t target, scale;
    uint32_t first_term, terms;
} bsv_task;

/* One term. From its lowest bit it holds `left` and `right`, with BSV_TERM_INDEX_BITS each, and
 * then `length`. */
typedef uint64_t bsv_term;
enum { BSV_TERM_INDEX_BITS = 28, BSV_LONGEST_TERM = 255 };

/* The tasks of one factorization or triangular solve, sorted by level. */
typedef struct {
    int32_t levels, task_count;
    int64_t term_count;
    int32_t *level_start; /* the first task of each level, and then task_count */
    bsv_task *tasks;
    bsv_term *terms;
} bsv_steps;

/* The lists of steps in an LU program: the factorization, and the solves with L, U, Uᵀ and Lᵀ. The
 * terms of the solves all have length 1. */
enum { BSV_FACTOR, BSV_SOLVE_L, BSV_SOLVE_U, BSV_SOLVE_UT, BSV_SOLVE_LT, BSV_STEPS_COUNT };
