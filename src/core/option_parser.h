/* The description of one option, and the one parser of options' values. Flags, YAML keys, the
 * library's text, Python's keywords and the options that an output records all go through it. */
#pragma once

#include "base/text.h"
#include "core/operation.h"

typedef struct bsv_option bsv_option;

/* What an option's value looks like. */
typedef struct {
    /* Stores the value in `member`. It returns false for a text that is no such value. */
    bool (*parse)(const bsv_option *option, const char *text, void *member);
    const char *hint; /* for messages, such as "whole numbers such as 0:10"; may be NULL */
} bsv_value_kind;

extern const bsv_value_kind bsv_flag_value;     /* a bool: true, yes, on or 1, or their opposites */
extern const bsv_value_kind bsv_text_value;     /* a const char *, which is not copied */
extern const bsv_value_kind bsv_choice_value;   /* an enum */
extern const bsv_value_kind bsv_integer_value;  /* an int64_t */
extern const bsv_value_kind bsv_positive_value; /* a double */
extern const bsv_value_kind bsv_threshold_value; /* a double that may be given as 0: see below */
extern const bsv_value_kind bsv_range_value;     /* a bsv_range */

/* A member that is 0 has its default, so a threshold of 0 is stored as the least normal number. */
#define BSV_ZERO_THRESHOLD 0x1p-1022

/* Who takes an option. */
enum {
    BSV_FOR_OPERATIONS = 1 << 0, /* the program's commands eigh, solve and so on */
    BSV_FOR_GENERATE = 1 << 1,
    BSV_FOR_DOCTOR = 1 << 2,
    BSV_FOR_IMPORT = 1 << 3,
    BSV_FOR_INSPECT = 1 << 4,
    BSV_FOR_VERIFY = 1 << 5,
    BSV_FOR_C = 1 << 6,
    BSV_FOR_BINDINGS = 1 << 7, /* Python, whose arrays say their own order and sharing */
    BSV_ANY_OPERATION = 1 << 8 /* in a question: it includes every operation's own options */
};

struct bsv_option {
    const char *name;
    const char *placeholder; /* of its value in the help; without one, the choices are listed */
    const char *help;
    size_t offset; /* of its member, in the struct that its table fills */
    const bsv_value_kind *kind;
    const char *const *choices;
    int64_t minimum, maximum; /* of an integer */
    unsigned scope;
    bool is_own; /* beyond its scope, the operations that list it take it */
    bool is_required;
    bool is_recorded;  /* it affects the results, so an output records it */
    bool zero_is_none; /* its default is recorded as null */
};

/* Whether anyone in `scope` takes the option. `operation` is NULL for other commands. */
bool bsv_option_applies(const bsv_option *option, unsigned scope, const bsv_operation *operation);

/* "START:STOP", "lower|upper", or "" for a flag. */
bsv_text bsv_option_placeholder(const bsv_option *option);

/* Sets the option's member of `settings`. `value` may be NULL for a flag, which turns it on.
 * Messages put `dashes` before the name. */
bsv_code bsv_option_parse(const bsv_option *option, const char *value, void *settings,
                          const char *dashes, bsv_error *error);
