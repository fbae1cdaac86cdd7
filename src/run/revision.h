/* A *revision* changes a finished output: --append adds files to it, and `redo` replaces its failed
 * items. Either solves into an output beside it, whose name has a further ending. It then builds a
 * new file from the two, which takes the old one's name only when it is complete and on disk. */
#pragma once

#include "run/census.h"
#include "run/run.h"

/* The caller sets the first four members, and the others start as zeros. */
typedef struct {
    const bsv_world *world;
    const bsv_job *job;
    double start;                         /* by bsv_seconds */
    void (*announce)(const bsv_run *run); /* is called on rank 0 before a run is executed */

    bsv_job side_job; /* of the last run */
    char side[PATH_MAX];
    bsv_name_list files;
    bsv_placement placement;
    bool has_run, is_stopped;
    bsv_run run;
    int64_t solved;  /* items, by all runs */
    int64_t changed; /* the files that were added, or the output's items that were redone */
} bsv_revision;

/* Sets `side` to the name of the job's output with `ending`. */
bsv_code bsv_revision_name_side(bsv_revision *revision, const char *ending, bsv_error *error);

/* Collective: closes any earlier run, and prepares that of `side_job`. */
bsv_code bsv_revision_prepare(bsv_revision *revision, bsv_error *error);

/* Collective: executes that run unless it is finished already, and sets `is_stopped`. */
bsv_code bsv_revision_execute(bsv_revision *revision, bsv_error *error);

/* Refuses a revision whose new file would not fit on the disk, or could not replace the old. */
bsv_code bsv_revision_check_room(const bsv_revision *revision, int64_t added_bytes,
                                 bsv_error *error);

/* On rank 0: removes the finished output at `side`, if there is one. */
bsv_code bsv_revision_remove_side(const bsv_revision *revision, bsv_error *error);

/* Closes the last run, and frees what the revision holds. */
void bsv_revision_close(bsv_revision *revision);
