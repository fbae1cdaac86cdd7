/* The program's commands, such as `eigh` and `inspect`: their description, lookup and parsing. */
#pragma once

#include <jansson.h>

#include "cli/settings.h"
#include "run/world.h"

/* The program's exit codes. */
enum {
    BSV_EXIT_OK = 0,
    BSV_EXIT_FAILED = 1,
    BSV_EXIT_USAGE = 2,     /* bad usage or input */
    BSV_EXIT_BAD_ITEMS = 3, /* the job finished, and some items are not ok */
    BSV_EXIT_STOPPED = 75   /* stopped by a signal or --time-limit, and can be resumed */
};

/* One use of a command: the ranks that run it, and what the command line said. */
typedef struct {
    const bsv_world *world;
    bsv_settings settings;
    double start;  /* when the program started, by bsv_seconds */
    int exit_code; /* set by the command, and used only if it has not failed */
} bsv_invocation;

/* The description of one command. */
typedef struct {
    const char *name, *summary;
    const char *arguments; /* as the usage line shows them */
    int argument_count;    /* how many words that are not options it needs */
    bool takes_more;       /* the last of them may be repeated */
    const char *examples;
    unsigned scope;                 /* the BSV_FOR_ bits that select its options */
    const bsv_operation *operation; /* NULL unless the command is an operation */
    bsv_settings defaults;
    /* Runs the command. Every rank calls it and gets the same code, and only rank 0 prints. */
    bsv_code (*run)(bsv_invocation *invocation, bsv_error *error);
    /* Prints the part of the help that is particular to this command. It may be NULL. */
    void (*explain)(const bsv_operation *operation);
} bsv_command;

/* Returns the command `batchsolve OPERATION INPUT OUTPUT` for an operation. */
bsv_command bsv_operation_command(const bsv_operation *operation);

/* The commands that are not operations. */
extern const bsv_command bsv_run_command, bsv_generate_command, bsv_doctor_command;
extern const bsv_command bsv_import_command, bsv_inspect_command, bsv_verify_command;
extern const bsv_command bsv_merge_command, bsv_redo_command;

/* Sets `*command` to the command with this index, counted from 0. Returns false after the last. */
bool bsv_command_at(int index, bsv_command *command);

/* Sets `*command` to the command called `name`. If there is none, the error suggests a similar
 * name. */
bsv_code bsv_command_find(const char *name, bsv_command *command, bsv_error *error);

/* Fills `*settings` from the command's defaults and the `count` words that follow its name. The
 * settings point into `words`, whose entries may be changed. */
bsv_code bsv_command_parse(const bsv_command *command, int count, char **words,
                           bsv_settings *settings, bsv_error *error);

/* For a command that takes the options of every operation: refuses any that was given and that
 * `operation` does not take. */
bsv_code bsv_check_options_of(const bsv_operation *operation, const bsv_settings *settings,
                              bsv_error *error);

/* Prints `summary` to stdout as one line, and releases it. A NULL `summary` means that memory ran
 * out while it was built, and is reported as that. */
bsv_code bsv_print_json(json_t *summary, bsv_error *error);
