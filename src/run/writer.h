/* Writes a rank's solved blocks to the output, either directly or by forwarding them to rank 0. */
#pragma once

#include "core/problem.h"
#include "run/checkpoint.h"
#include "run/schedule.h"

/* The caller sets the members up to `marks`, and zeroes the rest. */
typedef struct {
    const bsv_problem *problem;
    const bsv_output *output;
    bsv_schedule *schedule;
    int marks;                  /* the dataset that is the checkpoint */
    bsv_checkpoint *checkpoint; /* NULL on a rank that forwards */
    bsv_receiver receiver;      /* on rank 0, writes the pieces that other ranks forward */
    bsv_error failure;          /* the receiver's first failure */
} bsv_writer;

/* Starts the writer. With `gathers`, ranks other than 0 forward their results. A rank that writes
 * starts a checkpoint with a journal of `journal_bytes`. The caller must finish the writer even
 * after a failure. */
bsv_code bsv_writer_start(bsv_writer *writer, bool gathers, int64_t journal_bytes,
                          bsv_error *error);

/* Writes or forwards `count` items of one dataset, from the item `first` on. Several threads may
 * call it at once. */
bsv_code bsv_writer_put_dataset(const bsv_writer *writer, int dataset, int64_t first, int64_t count,
                                const void *data, bsv_error *error);

/* Writes or forwards the results of `batch`, as the output's items from `first` on. The statuses go
 * last. Several threads may call it at once. */
bsv_code bsv_writer_put(const bsv_writer *writer, int64_t first, const bsv_batch *batch,
                        bsv_error *error);

/* Syncs to disk all that this rank has written, and frees what the writer holds. Returns any
 * failure of the receiver or the checkpoint. */
bsv_code bsv_writer_finish(bsv_writer *writer, bsv_error *error);
