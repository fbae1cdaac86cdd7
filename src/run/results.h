/* The datasets of a job's output: the operation's results, then /status, then /residual, then any
 * /rows. For a job of sums, `problem` is here the one from bsv_as_summed. */
#pragma once

#include "core/problem.h"
#include "io/output.h"

/* Returns the datasets of an output whose batch has the shape `batch`. The layout has no attributes
 * yet. */
bsv_layout bsv_results_layout(const bsv_problem *problem, const bsv_shape *batch, bool for_matlab);

/* Returns the bytes of scratch that bsv_results_turn needs, or 0 if no result is to be transposed.
 * A file for MATLAB stores its matrices by columns, whatever the order of the input. */
int64_t bsv_results_turning_bytes(const bsv_problem *problem, bool for_matlab);

/* Reverses the axes of every result of `batch`, in place. */
void bsv_results_turn(const bsv_problem *problem, const bsv_batch *batch, void *scratch);

/* Returns the index of /status among the datasets. */
int bsv_results_status_dataset(const bsv_problem *problem);

/* Writes /rows, if the output has it. */
bsv_code bsv_results_write_rows(const bsv_output *output, const bsv_problem *problem,
                                bsv_error *error);

/* Called for consecutive items of the output, from `first` on. `batch` holds their statuses, and
 * only the other arrays that bsv_results_scan was asked for. */
typedef bsv_code (*bsv_stretch_visitor)(void *context, int64_t first, const bsv_batch *batch,
                                        bsv_error *error);

/* Reads the statuses of the output's `items` items in order, and passes them to `visit` in parts.
 * With `with_residuals`, it also reads /residual and /rank if the output has them. */
bsv_code bsv_results_scan(const bsv_output *output, const bsv_problem *problem, int64_t items,
                          bool with_residuals, bsv_stretch_visitor visit, void *context,
                          bsv_error *error);
