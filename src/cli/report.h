/* What a run tells its user, as text or as JSON. */
#pragma once

#include <jansson.h>

#include "run/run.h"

/* To stderr, also with --quiet. */
void bsv_report_warnings(const bsv_run *run);

/* To stderr: how the input was understood, and which device was taken and why. */
void bsv_report_start(const bsv_run *run);

/* To stdout: a dry run's findings, and a finished run's. */
void bsv_report_plan(const bsv_run *run);
void bsv_report_summary(const bsv_run *run);

/* The same two. NULL if memory runs out. */
json_t *bsv_plan_json(const bsv_run *run);
json_t *bsv_summary_json(const bsv_run *run);
