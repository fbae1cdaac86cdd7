/* /status is the checkpoint: an item's status is written only once its results are on disk.
 * Statuses wait in a journal, and a thread syncs the file and writes them twice a second. */
#pragma once

#include "io/output.h"

enum { BSV_MIN_JOURNAL_BYTES = 1024 };

typedef struct bsv_checkpoint bsv_checkpoint;

bsv_code bsv_checkpoint_start(const bsv_output *output, int status_dataset, int64_t journal_bytes,
                              bsv_checkpoint **checkpoint, bsv_error *error);

/* For items whose results have been written. Waits while the journal is full. Threads may call it
 * at once. */
bsv_code bsv_checkpoint_add(bsv_checkpoint *checkpoint, int64_t first, int64_t count,
                            const uint8_t *status, bsv_error *error);

/* Puts every status on disk and frees the checkpoint. */
bsv_code bsv_checkpoint_finish(bsv_checkpoint *checkpoint, bsv_error *error);
