/* All that a command line can say. Zero is the default of every member. */
#pragma once

#include "import/import.h"
#include "run/job.h"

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
    uint64_t given; /* a bit for each row of the option table */
} bsv_settings;
