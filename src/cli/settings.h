/* Everything that a command line can say. Members start as zero, unless the command's `defaults`
 * say otherwise. */
#pragma once

#include "import/import.h"
#include "run/job.h"

enum { BSV_MOST_OPTIONS = 128 };

/* The options and arguments of any command. Each command uses some of the members. */
typedef struct {
    bsv_job job;
    bool json, help, version;
    struct {
        int64_t count, size, unknowns, seed;
        bsv_type type;
    } generate;
    bsv_import_request import;
    bool lists_files;
    int64_t item; /* the item that `inspect` prints, or -1 */

    int argument_count; /* the number of words that are not options */
    const char *arguments[2];
    char **all_arguments;         /* for a command that takes any number */
    bool given[BSV_MOST_OPTIONS]; /* which options were given, indexed as in bsv_option_at */
} bsv_settings;
