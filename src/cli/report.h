/* What a run tells its user, as text or as JSON. */
#pragma once

#include <jansson.h>

#include "run/run.h"

/* Prints the run's warnings to stderr. They are printed even with --quiet. */
void bsv_report_warnings(const bsv_run *run);

/* Prints to stderr how the input was understood, which device was chosen and why, and what is being
 * resumed. */
void bsv_report_start(const bsv_run *run);

/* Prints to stdout what a dry run has found: the inputs, method, device, memory and output. */
void bsv_report_plan(const bsv_run *run);

/* Prints to stdout the start of a line with the number of items of each status. */
void bsv_report_counts(const bsv_tally *tally);

/* Prints to stdout how a run has ended: its statuses, residual and times. */
void bsv_report_summary(const bsv_run *run);

/* Returns the plan of a dry run as a new JSON object, or NULL if memory runs out. */
json_t *bsv_plan_json(const bsv_run *run);

/* Returns the summary of a run as a new JSON object, or NULL if memory runs out. */
json_t *bsv_summary_json(const bsv_run *run);
