/* The description of one option, and the only parser of options' values. Command-line flags, YAML
 * keys, the library's option text, Python's keywords and the options that an output records all go
 * through this parser. */
#pragma once

#include "base/text.h"
#include "core/operation.h"

typedef struct bsv_option bsv_option;

/* A kind of value that options can have, and how it is parsed. */
typedef struct {
    /* Stores the value of `text` in `member`. Returns false if the text is not such a value. */
    bool (*parse)(const bsv_option *option, const char *text, void *member);
    const char *hint; /* for messages, such as "whole numbers such as 0:10"; may be NULL */
    bool keeps_text;  /* the member starts with a pointer to the text, which is not copied */
} bsv_value_kind;

/* The kinds of value, each with the C type of the member that it fills.
 *
 * A flag is a bool, and is spelled true, yes, on or 1, or false, no, off or 0. */
extern const bsv_value_kind bsv_flag_value;
extern const bsv_value_kind bsv_text_value;      /* a const char *, which is not copied */
extern const bsv_value_kind bsv_choice_value;    /* an enum */
extern const bsv_value_kind bsv_integer_value;   /* an int64_t */
extern const bsv_value_kind bsv_positive_value;  /* a double */
extern const bsv_value_kind bsv_threshold_value; /* a double that is positive or 0 */
extern const bsv_value_kind bsv_real_value; /* a finite double, with 0 stored as a threshold's is */
extern const bsv_value_kind bsv_range_value;  /* a bsv_range */
extern const bsv_value_kind bsv_subset_value; /* a bsv_range that may count from the end */
extern const bsv_value_kind bsv_grid_value;   /* a bsv_point_grid */

/* A member that is 0 stands for its default. So a threshold that is given as 0 is stored as this,
 * the smallest normal number. */
#define BSV_ZERO_THRESHOLD 0x1p-1022

/* Returns the number that was given for such a member. */
static inline double bsv_given_number(double member) {
    return member == BSV_ZERO_THRESHOLD ? 0 : member;
}

/* The bits of a scope, which says which commands and interfaces take an option. */
enum {
    BSV_FOR_OPERATIONS = 1 << 0, /* the program's commands eigh, solve and so on */
    BSV_FOR_GENERATE = 1 << 1,
    BSV_FOR_DOCTOR = 1 << 2,
    BSV_FOR_IMPORT = 1 << 3,
    BSV_FOR_INSPECT = 1 << 4,
    BSV_FOR_VERIFY = 1 << 5,
    BSV_FOR_C = 1 << 6,        /* the C library */
    BSV_FOR_BINDINGS = 1 << 7, /* Python, whose arrays carry their own order and sharing */
    BSV_FOR_MERGE = 1 << 8,
    BSV_ANY_OPERATION = 1 << 9 /* for bsv_option_applies: every operation's own options */
};

/* One row of a table of options. */
struct bsv_option {
    const char *name;
    const char *placeholder; /* stands for the value in the help; NULL lists the choices */
    const char *help;
    size_t offset; /* of its member, in the struct that its table fills */
    const bsv_value_kind *kind;
    const char *const *choices; /* of a choice: the names of its values, followed by NULL */
    int64_t minimum, maximum;   /* of an integer */
    unsigned scope;             /* who takes it, as BSV_FOR_ bits */
    bool is_own;                /* an operation also takes it if it is among its own_options */
    bool is_required;
    bool is_recorded;  /* it affects the results, so an output records it */
    bool zero_is_none; /* its default is recorded as null */
    bool is_of_stage;  /* it fills a bsv_stage_options, and is recorded only if it is given */
};

/* Returns whether any command or interface in `scope` takes the option. `operation` is NULL for a
 * command that is not an operation. */
bool bsv_option_applies(const bsv_option *option, unsigned scope, const bsv_operation *operation);

/* Returns what stands for the option's value in the help, such as "START:STOP" or "lower|upper".
 * For a flag it is "". */
bsv_text bsv_option_placeholder(const bsv_option *option);

/* Parses `value` into the option's member of `settings`, the struct that its table fills. For a
 * flag, `value` may be NULL, which turns the flag on. Messages put `dashes` before the option's
 * name. */
bsv_code bsv_option_parse(const bsv_option *option, const char *value, void *settings,
                          const char *dashes, bsv_error *error);
