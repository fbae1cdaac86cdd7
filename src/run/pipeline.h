/* One rank's share of a run. Each worker thread takes a block, reads it, solves it and writes it.
 * They take turns at the solver, so the three stages overlap. */
#pragma once

#include "io/output.h"
#include "run/budget.h"
#include "run/pending.h"
#include "run/tally.h"

typedef struct bsv_pipeline bsv_pipeline;

/* Takes all the memory that the run needs. Destroy the pipeline also after a failure. */
bsv_code bsv_pipeline_create(const bsv_input *input, const bsv_problem *problem,
                             const bsv_method *method, const bsv_budget *budget,
                             bsv_pipeline **pipeline, bsv_error *error);
void bsv_pipeline_destroy(bsv_pipeline *pipeline);

typedef struct {
    const bsv_world *world;
    const bsv_output *output;
    const bsv_pending *pending;
    int64_t first_item; /* of the input, which is item 0 of the output */
    double deadline;    /* by bsv_seconds; 0 for none */
    bool gathers, shows_progress;
} bsv_assignment;

/* Collective. `tally` becomes that of this rank's items, whose code it also returns. A signal or
 * the deadline leaves some unsolved, and is no failure. */
bsv_code bsv_pipeline_run(bsv_pipeline *pipeline, const bsv_assignment *assignment,
                          bsv_tally *tally, bsv_error *error);
