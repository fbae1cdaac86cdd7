/* The state that the steps of a run share. */
#pragma once

#include <string.h>

#include "io/identity.h"
#include "io/labels.h"
#include "io/output.h"
#include "io/record.h"
#include "run/budget.h"
#include "run/pending.h"
#include "run/ranges.h"
#include "run/tally.h"

/* One rank's state. bsv_run_prepare fills it, and bsv_run_execute updates it. */
typedef struct {
    const bsv_world *world;
    const bsv_job *job;
    double start; /* by bsv_seconds */

    bsv_input_request request; /* the job's request, completed from any earlier output */
    bsv_options options;       /* the job's options, completed from any earlier output */
    bsv_campaign campaign;     /* if the job has many files */
    bsv_input *input;
    bsv_problem problem;
    bsv_problem outcome;   /* bsv_as_summed of that, whose results are those of the output */
    bsv_ranges ranges;     /* of a job of sums */
    bsv_analysis analysis; /* of a sparse problem's pattern */
    bsv_range items;       /* the selected items of the input's flattened batch */
    bsv_layout layout;
    bsv_labelling labelling;
    bsv_output output;
    bsv_error output_refusal; /* in a dry run, why a real run could not create the output */
    bsv_placement placement;
    const bsv_method *method;
    bsv_budget budget;

    bsv_identity identity; /* of the input */
    bsv_found found;       /* what --resume found */
    bsv_record earlier;    /* on rank 0: the attributes of what was found */
    bsv_pending pending;   /* the items or ranges that were unsolved when this run began */
    int64_t unsolved;      /* how many items those were */
    bool is_folded;        /* the output holds the finished sums, and no /progress (folding.h) */
    int64_t failed_sums;   /* then how many of them are not ok */
    int64_t id;            /* see lineage.h */
    int64_t output_bytes;  /* of the file, once there is one */
    int ranks;
    bool gathers;          /* whether rank 0 writes the results of all ranks */
    bsv_text write_reason; /* why it does, if --write did not ask for that */

    /* The remaining members include any earlier runs. */
    bsv_tally tally;                      /* of all ranks */
    bsv_text causes[BSV_LISTED_FAILURES]; /* on rank 0: details of the listed failures, or "" */
    bsv_text resumed_with;                /* the devices and methods of resumed runs */
    double seconds;
} bsv_run;

/* Returns the number of items that the job solves. */
static inline int64_t bsv_run_items(const bsv_run *run) {
    return run->items.stop - run->items.start;
}

/* Returns how many items have no final status yet. After bsv_run_execute, they are the items that a
 * signal or the time limit has left unsolved. */
static inline int64_t bsv_run_pending_items(const bsv_run *run) {
    return bsv_run_items(run) - bsv_tally_items(&run->tally);
}

/* Returns the size of the output file, or of its data alone if there is no file, as in a dry
 * run. */
static inline int64_t bsv_run_output_bytes(const bsv_run *run) {
    return run->output_bytes > 0 ? run->output_bytes : bsv_layout_bytes(&run->layout);
}

/* Returns the name of this run's method. If the output was already finished, it is the method of
 * the last run that wrote to it. */
static inline const char *bsv_run_method_name(const bsv_run *run) {
    if (run->found != BSV_FOUND_FINISHED)
        return run->method->name;
    const char *last = strrchr(run->resumed_with.text, ' ');
    return last ? last + 1 : bsv_record_text(&run->earlier, "method");
}
