/* The datasets of a job's output: the operation's results, then /status, then /residual. */
#pragma once

#include "core/problem.h"
#include "io/output.h"

/* Without attributes. */
bsv_layout bsv_results_layout(const bsv_problem *problem, const bsv_shape *batch, bool for_matlab);

/* A file for MATLAB has its matrices by columns, whatever the input's order. This is what one item
 * needs to be turned so; 0 if none is. */
int64_t bsv_results_turning_bytes(const bsv_problem *problem, bool for_matlab);
void bsv_results_turn(const bsv_problem *problem, const bsv_batch *batch, void *scratch);

int bsv_results_status_dataset(const bsv_problem *problem);

/* Gets a stretch of items that has only statuses and, where it is not NULL, residuals. */
typedef bsv_code (*bsv_stretch_visitor)(void *context, int64_t first, const bsv_batch *batch,
                                        bsv_error *error);

/* Reads back the outcome of the output's `items`, in order. */
bsv_code bsv_results_scan(const bsv_output *output, const bsv_problem *problem, int64_t items,
                          bool with_residuals, bsv_stretch_visitor visit, void *context,
                          bsv_error *error);
