/* A stage is a sequence of *steps*. A step is a small function that is called once for each place
 * of a box of items × rows × columns. Its calls are independent, so the CPU makes them in a loop
 * and a GPU gives each a thread. This file is plain C, so that the kernels can include it. */
#pragma once

#include "stages/build_steps.h"
#include "stages/group_steps.h"
#include "stages/keep_steps.h"
#include "stages/sum_steps.h"

/* Lists each step's function bsv_NAME_step, with the member of bsv_step that is its argument. */
// clang-format off
#define BSV_EACH_STEP(STEP)                                                                        \
    STEP(fill, fill) STEP(copy, copy) STEP(multiply, multiply)                                     \
    STEP(clear, clear) STEP(move, move)                                                            \
    STEP(size_sweep, size_sweep) STEP(size_gram, size_gram)                                        \
    STEP(find_largest_weight, weigh) STEP(root_weight, weigh) STEP(weigh_rhs, weigh)               \
    STEP(build_dense, build) STEP(build_sparse, build) STEP(build_diagonal, build)                 \
    STEP(catch_underflow, build) STEP(measure_row, build) STEP(measure_column, build)              \
    STEP(find_cancellation, build)                                                                 \
    STEP(quadratic, quadratic) STEP(size_value, group) STEP(find_quotient, group)                  \
    STEP(find_groups, group)                                                                       \
    STEP(project, property) STEP(gradient, property) STEP(curvature, property)                     \
    STEP(square_misfit, rss) STEP(add_squares, rss) STEP(settle, settle)                           \
    STEP(start_leaf, sum) STEP(add_head, sum) STEP(add_number, sum) STEP(find_slot, sum)           \
    STEP(add_histogram, sum) STEP(add_broadened, sum) STEP(fold_bough, sum) STEP(fold, sum)        \
    STEP(judge_sum, finish) STEP(store_sum, finish) STEP(store_edge, finish)
// clang-format on

#define BSV_STEP_ENUMERATOR(name, job) BSV_STEP_##name,
typedef enum { BSV_EACH_STEP(BSV_STEP_ENUMERATOR) } bsv_step_kind;

/* One step, with all its arguments. */
typedef struct bsv_step {
    bsv_step_kind kind;
    int64_t items, rows, columns;
    union {
        bsv_fill_job fill;
        bsv_copy_job copy;
        bsv_multiply_job multiply;
        bsv_clear_job clear;
        bsv_move_job move;
        bsv_size_sweep_job size_sweep;
        bsv_size_gram_job size_gram;
        bsv_weigh_job weigh;
        bsv_build_job build;
        bsv_rss_job rss;
        bsv_quadratic_job quadratic;
        bsv_group_job group;
        bsv_property_job property;
        bsv_settle_job settle;
        bsv_sum_job sum;
        bsv_finish_job finish;
    };
} bsv_step;
