/* Sparse arithmetic as data. A task does
 *
 *     y[target] ← y[target] − Σ f[left + t]·y[right + t]      over its terms, and t below their
 * lengths
 *
 * and then may multiply by f[scale] or invert. f holds an item's factors, and y is a vector or,
 * while factoring, f itself. The tasks of one level are independent, and need only earlier levels.
 * Each sum has a fixed order, so the result does not depend on how the tasks are spread over
 * threads. */
#pragma once

#include <stdint.h>

enum { BSV_NO_SCALE = -1, BSV_INVERT = -2 };

typedef struct __attribute__((aligned(16))) {
    int32_t target, scale;
    uint32_t first_term, terms;
} bsv_task;

/* From the lowest bit: left, right, length. */
typedef uint64_t bsv_term;
enum { BSV_TERM_INDEX_BITS = 28, BSV_LONGEST_TERM = 255 };

typedef struct {
    int32_t levels, task_count;
    int64_t term_count;
    int32_t *level_start;
    bsv_task *tasks;
    bsv_term *terms;
} bsv_steps;

/* All but the first are triangular solves, whose terms have length 1. */
enum { BSV_FACTOR, BSV_SOLVE_L, BSV_SOLVE_U, BSV_SOLVE_UT, BSV_SOLVE_LT, BSV_STEPS_COUNT };
