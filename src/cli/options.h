/* One table of options serves the parser and the help. */
#pragma once

#include "cli/settings.h"
#include "cli/spelling.h"

typedef enum {
    BSV_VALUE_NONE,     /* sets a bool */
    BSV_VALUE_TEXT,     /* const char * */
    BSV_VALUE_CHOICE,   /* an enum */
    BSV_VALUE_INTEGER,  /* int64_t */
    BSV_VALUE_POSITIVE, /* double */
    BSV_VALUE_DURATION, /* double, in seconds */
    BSV_VALUE_BYTES,    /* int64_t */
    BSV_VALUE_RANGE,    /* bsv_range */
    BSV_VALUE_FILES,    /* bsv_file_list, from several words */
    BSV_VALUE_GRID,     /* bsv_shape */
    BSV_VALUE_GPUS      /* bsv_gpu_list */
} bsv_value_kind;

/* Which commands take an option. An operation also takes those that it lists as its own, which
 * lack BSV_FOR_OPERATIONS; a command with BSV_ANY_OPERATION takes all of those. */
enum {
    BSV_FOR_OPERATIONS = 1,
    BSV_FOR_GENERATE = 2,
    BSV_ANY_OPERATION = 4,
    BSV_FOR_DOCTOR = 8,
    BSV_FOR_IMPORT = 16,
    BSV_FOR_INSPECT = 32,
    BSV_FOR_VERIFY = 64
};

typedef struct {
    const char *name;
    const char *placeholder; /* of its value in the help; without one, choices are listed */
    const char *help;
    size_t offset; /* in bsv_settings */
    const char *const *choices;
    int64_t minimum, maximum;
    bsv_value_kind kind;
    unsigned scope;
    bool required;
} bsv_option;

/* Closed by one without a name. */
extern const bsv_option bsv_options_table[];

/* `operation` is NULL for other commands. */
bool bsv_option_applies(const bsv_option *option, unsigned scope, const bsv_operation *operation);

bool bsv_option_was_given(const bsv_option *option, const bsv_settings *settings);

bool bsv_option_named_was_given(const char *name, const bsv_settings *settings);

/* The option of that name which applies, or NULL. `spelling` holds the name, and gets the nearest.
 */
const bsv_option *bsv_option_find(bsv_spelling *spelling, unsigned scope,
                                  const bsv_operation *operation);

/* "START:STOP", "lower|upper", or "" for a flag. */
bsv_text bsv_option_placeholder(const bsv_option *option);

/* `value` is NULL for a flag. Text is not copied. */
bsv_code bsv_option_set(const bsv_option *option, const char *value, bsv_settings *settings,
                        bsv_error *error);
