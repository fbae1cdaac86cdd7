/* The datasets of a job's output: the operation's results, then /status, then /residual. */
#pragma once

#include "io/output.h"
#include "ops/problem.h"

/* Without attributes. */
bsv_layout bsv_results_layout(const bsv_problem *problem, const bsv_shape *batch);

int bsv_results_status_dataset(const bsv_problem *problem);

/* Writes all but the statuses, which are the checkpoint's to write. */
bsv_code bsv_results_write(const bsv_output *output, const bsv_problem *problem, int64_t first,
                           const bsv_batch *batch, bsv_error *error);

/* Reads /status back, and fails if any of the `items` is still pending. */
bsv_code bsv_results_confirm(const bsv_output *output, const bsv_problem *problem, int64_t items,
                             bsv_error *error);
