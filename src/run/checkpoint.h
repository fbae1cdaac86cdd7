/* The dataset /status serves as the checkpoint, because an item's status is written only after its
 * results are on disk. Until then the statuses wait in a journal in memory. Twice a second, a
 * thread syncs the file and then writes the statuses that were waiting. */
#pragma once

#include "io/output.h"

enum { BSV_MIN_JOURNAL_BYTES = 1024 };

typedef struct bsv_checkpoint bsv_checkpoint;

/* Creates `*checkpoint` with a journal of `journal_bytes`, and starts its thread. `status_dataset`
 * is the index of /status in `output`. */
bsv_code bsv_checkpoint_start(const bsv_output *output, int status_dataset, int64_t journal_bytes,
                              bsv_checkpoint **checkpoint, bsv_error *error);

/* Adds the `status` of `count` items, from item `first` on, whose results have been written. It
 * waits while the journal is full, and returns any earlier failure to sync or write. Several
 * threads may call it at once. */
bsv_code bsv_checkpoint_add(bsv_checkpoint *checkpoint, int64_t first, int64_t count,
                            const uint8_t *status, bsv_error *error);

/* Writes and syncs the remaining statuses, stops the thread, and frees `checkpoint`. */
bsv_code bsv_checkpoint_finish(bsv_checkpoint *checkpoint, bsv_error *error);
