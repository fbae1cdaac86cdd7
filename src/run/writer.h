/* Takes a rank's solved blocks to the output: straight into the file, or through rank 0. */
#pragma once

#include "core/problem.h"
#include "run/checkpoint.h"
#include "run/schedule.h"

typedef struct {
    const bsv_problem *problem;
    const bsv_output *output;
    bsv_schedule *schedule;
    bsv_checkpoint *checkpoint; /* NULL on a rank that forwards */
    bsv_receiver receiver;      /* for rank 0 */
    bsv_error failure;          /* of the receiver */
} bsv_writer;

/* For a writer with its first three members set. Finish it also after a failure. */
bsv_code bsv_writer_start(bsv_writer *writer, bool gathers, int64_t journal_bytes,
                          bsv_error *error);

/* Threads may do so at once. */
bsv_code bsv_writer_put(const bsv_writer *writer, int64_t first, const bsv_batch *batch,
                        bsv_error *error);

/* Puts on disk all that this rank has written. */
bsv_code bsv_writer_finish(bsv_writer *writer, bsv_error *error);
