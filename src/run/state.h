/* What the steps of a run know and share. */
#pragma once

#include <string.h>

#include "io/identity.h"
#include "io/output.h"
#include "io/record.h"
#include "run/budget.h"
#include "run/pending.h"
#include "run/tally.h"

typedef struct {
    const bsv_world *world;
    const bsv_job *job;
    double start; /* by bsv_seconds */

    bsv_input_request request; /* the job's, with what an earlier run has settled */
    bsv_options options;       /* the same */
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

    bsv_identity identity;
    bsv_found found;     /* by --resume */
    bsv_record earlier;  /* on rank 0: the attributes of what was found */
    bsv_pending pending; /* at the start */
    int64_t id;
    int64_t output_bytes; /* of the file, once there is one */
    int ranks;
    bool gathers;
    bsv_text write_reason;

    /* These four include any earlier runs. */
    bsv_tally tally;                      /* of all ranks */
    bsv_text causes[BSV_LISTED_FAILURES]; /* on rank 0, where more is known than the status */
    bsv_text resumed_with;                /* the devices and methods after the first run's */
    double seconds;
} bsv_run;

static inline int64_t bsv_run_items(const bsv_run *run) {
    return run->items.stop - run->items.start;
}

/* Now; after bsv_run_execute, those that a signal or the time limit has left. */
static inline int64_t bsv_run_pending_items(const bsv_run *run) {
    return bsv_run_items(run) - bsv_tally_items(&run->tally);
}

/* Of the file; in a dry run, of its data. */
static inline int64_t bsv_run_output_bytes(const bsv_run *run) {
    return run->output_bytes > 0 ? run->output_bytes : bsv_layout_bytes(&run->layout);
}

static inline const char *bsv_run_method_name(const bsv_run *run) {
    if (run->found != BSV_FOUND_FINISHED)
        return run->method->name;
    const char *last = strrchr(run->resumed_with.text, ' ');
    return last ? last + 1 : bsv_record_text(&run->earlier, "method");
}
