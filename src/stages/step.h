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
    STEP(fill, fill) STEP(copy, copy)                                                              \
    STEP(size_sweep, size_sweep) STEP(size_gram, size_gram)                                        \
    STEP(find_largest_weight, weigh) STEP(root_weight, weigh) STEP(weigh_rhs, weigh)               \
    STEP(build_dense, build) STEP(build_sparse, build) STEP(build_diagonal, build)                 \
    STEP(catch_underflow, build) STEP(measure_row, build) STEP(measure_column, build)              \
    STEP(find_cancellation, build)                                                                 \
    STEP(quadratic, quadratic) STEP(find_close, group) STEP(size_value, group)                     \
    STEP(find_quotient, group) STEP(find_groups, group)                                            \
    STEP(project, property) STEP(gradient, property) STEP(curvature, property)                     \
    STEP(square_misfit, rss) STEP(add_squares, rss) STEP(settle, settle)                           \
    STEP(start_leaf, sum) STEP(add_head, sum) STEP(add_number, sum) STEP(find_slot, sum)           \
    STEP(add_histogram, sum) STEP(add_broadened, sum) STEP(fold_bough, sum) STEP(fold, sum)        \
    STEP(judge_sum, finish) STEP(store_sum, finish) STEP(store_edge, finish)
// clang-format on

#define BSV_STEP_ENUMERATOR(name, job) BSV_STEP_##name,
typedef enum {
    BSV_EACH_STEP(BSV_STEP_ENUMERATOR)
    /* These steps have no function, because each device has its own code for whole arrays. */
    BSV_STEP_clear,
    BSV_STEP_move,
    BSV_STEP_multiply,
    /* Only a GPU has the *fused* steps. Each does the work of several others in one pass over the
     * items, and has a place for each item, or for each leaf of a sum. */
    BSV_STEP_build_and_measure, /* from build_dense to find_cancellation */
    BSV_STEP_derivatives,       /* the products with the eigenvectors, gradient and curvature */
    BSV_STEP_bin,               /* start_leaf for the bins, find_slot and add_histogram */
    BSV_STEP_list_unmasked      /* what bsv_list_unmasked does on the host, in any order */
} bsv_step_kind;

/* The limits of the fused steps, which the shared memory of every GPU allows. */
enum {
    BSV_MOST_FUSED_COLUMNS = 32,    /* of build_and_measure */
    BSV_MOST_FUSED_SIZE = 16,       /* of derivatives */
    BSV_MOST_FUSED_COORDINATES = 3, /* of derivatives */
    BSV_MOST_FUSED_BINS = 6000      /* of bin */
};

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
        bsv_list_job list;
        bsv_size_sweep_job size_sweep;
        bsv_size_gram_job size_gram;
        bsv_weigh_job weigh;
        bsv_build_job build;
        bsv_rss_job rss;
        bsv_quadratic_job quadratic;
        bsv_group_job group;
        bsv_property_job property;
        bsv_derivatives_job derivatives;
        bsv_settle_job settle;
        bsv_sum_job sum;
        bsv_finish_job finish;
    };
} bsv_step;
