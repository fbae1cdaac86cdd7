/* Restores the job that an output records, for the commands that go on from it. */
#pragma once

#include <jansson.h>

#include "cli/settings.h"

/* Sets the operation of `record` and the recorded `options`, except those that the command line
 * gives. The settings then point into `options`. */
bsv_code bsv_recall_job(const bsv_record *record, json_t *options, bsv_settings *settings,
                        bsv_error *error);
