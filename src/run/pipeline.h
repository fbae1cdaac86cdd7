/* One rank's share of a run. Each worker thread takes a block, reads it, solves it and writes it.
 * In a job of sums it takes a range instead, whose blocks are its boxes. Only one worker uses the
 * solver at a time, and the others read and write meanwhile. */
#pragma once

#include "io/output.h"
#include "run/budget.h"
#include "run/pending.h"
#include "run/ranges.h"
#include "run/tally.h"

typedef struct bsv_pipeline bsv_pipeline;

/* Creates `*pipeline`, with its solver and the buffers of all workers. The caller must destroy it
 * even after a failure. `ranges` is NULL unless the job has sums. */
bsv_code bsv_pipeline_create(const bsv_input *input, const bsv_problem *problem,
                             const bsv_method *method, const bsv_budget *budget,
                             const bsv_ranges *ranges, bsv_pipeline **pipeline, bsv_error *error);

/* Frees `pipeline`, which may be NULL. */
void bsv_pipeline_destroy(bsv_pipeline *pipeline);

/* What a pipeline is to solve, and where the results go. */
typedef struct {
    const bsv_world *world;
    const bsv_output *output;
    const bsv_pending *pending;
    int64_t items;                /* how many are pending */
    int64_t first_item;           /* the item of the input that is item 0 of the output */
    double deadline;              /* on the clock of bsv_seconds; 0 for none */
    bool gathers, shows_progress; /* with `gathers`, rank 0 writes the results of all ranks */
} bsv_assignment;

/* Collective: solves the pending items. Sets `tally` for the items of this rank, and returns this
 * rank's own code, which may differ from that of others. A signal or the deadline leaves some items
 * unsolved, and is not a failure. */
bsv_code bsv_pipeline_run(bsv_pipeline *pipeline, const bsv_assignment *assignment,
                          bsv_tally *tally, bsv_error *error);
