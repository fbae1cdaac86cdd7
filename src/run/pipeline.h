/* One rank's share of a run. Each worker thread takes a block, reads it, solves it and writes it.
 * They take turns at the solver, so the three stages overlap. */
#pragma once

#include "io/output.h"
#include "run/budget.h"
#include "run/tally.h"

typedef struct bsv_pipeline bsv_pipeline;

/* Takes all the memory that the run needs. Destroy the pipeline also after a failure. */
bsv_code bsv_pipeline_create(const bsv_input *input, const bsv_problem *problem,
                             const bsv_method *method, const bsv_budget *budget,
                             bsv_pipeline **pipeline, bsv_error *error);
void bsv_pipeline_destroy(bsv_pipeline *pipeline);

/* Collective. Solves `items` of the input, and returns when this rank's part of them is on disk.
 * The code and the tally are this rank's own. */
bsv_code bsv_pipeline_run(bsv_pipeline *pipeline, const bsv_world *world, bsv_range items,
                          const bsv_output *output, bool show_progress, bsv_tally *tally,
                          bsv_error *error);
