/* All that a command line can say. Zero is the default of every member. */
#pragma once

#include "import/import.h"
#include "run/job.h"

enum { BSV_MOST_OPTIONS = 128 };

typedef struct {
    bsv_job job;
    bool json, help, version;
    struct {
        int64_t count, size, unknowns, seed;
        bsv_type type;
    } generate;
    bsv_import_request import;
    int64_t item; /* for inspect */

    int argument_count; /* of those that are not options */
    const char *arguments[2];
    bool given[BSV_MOST_OPTIONS]; /* by the index of bsv_option_at */
} bsv_settings;
