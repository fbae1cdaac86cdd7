/* Shows progress on stderr: as a bar on a terminal, and otherwise as plain lines at growing
 * intervals of up to a minute. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The state of one display. */
typedef struct {
    bool enabled, on_terminal, drawn; /* `drawn` means that a bar is on the screen */
    int64_t total;                    /* of items */
    int64_t units; /* how many updates count up to; the same, unless the caller changes it */
    double start, next_report; /* by bsv_seconds, and in seconds after `start` */
} bsv_progress;

/* Returns the display for `total` items. It never prints anything unless `enabled` is set. */
bsv_progress bsv_progress_start(int64_t total, bool enabled);

/* Shows that `finished` units are done in all, if the next report is due. */
void bsv_progress_update(bsv_progress *progress, int64_t finished);

/* Erases the bar, if one was drawn. */
void bsv_progress_end(const bsv_progress *progress);
