/* Progress on stderr: a bar on a terminal, and ever rarer plain lines in a log. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool enabled, on_terminal, drawn;
    int64_t total;
    double start, next_report;
} bsv_progress;

bsv_progress bsv_progress_start(int64_t total, bool enabled);
void bsv_progress_update(bsv_progress *progress, int64_t finished);

/* Erases the bar. */
void bsv_progress_end(const bsv_progress *progress);
