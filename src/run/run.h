/* A job from file to file. Both steps are collective, and give every rank the same code. */
#pragma once

#include "io/output.h"
#include "run/budget.h"
#include "run/tally.h"

typedef struct {
    const bsv_world *world;
    const bsv_job *job;
    double start; /* by bsv_seconds */

    bsv_input *input;
    bsv_problem problem;
    bsv_analysis analysis; /* of a sparse one */
    bsv_range items;
    bsv_layout layout;
    bsv_output output;
    bsv_error output_refusal; /* in a dry run, what a real one would say */
    bsv_placement placement;
    const bsv_method *method;
    bsv_budget budget;

    bsv_tally tally;                      /* of all ranks */
    bsv_text causes[BSV_LISTED_FAILURES]; /* on rank 0, where more is known than the status */
    double seconds;
} bsv_run;

/* Opens the input and settles the device, method and memory. It writes nothing. Close the run also
 * after a failure. */
bsv_code bsv_run_prepare(bsv_run *run, const bsv_world *world, const bsv_job *job, double start,
                         bsv_error *error);
bsv_code bsv_run_execute(bsv_run *run, bsv_error *error);
void bsv_run_close(bsv_run *run);

static inline int64_t bsv_run_items(const bsv_run *run) {
    return run->items.stop - run->items.start;
}
