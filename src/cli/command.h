#pragma once

#include <jansson.h>

#include "cli/settings.h"
#include "run/world.h"

enum {
    BSV_EXIT_OK = 0,
    BSV_EXIT_FAILED = 1,
    BSV_EXIT_USAGE = 2,
    BSV_EXIT_BAD_ITEMS = 3,
    BSV_EXIT_STOPPED = 75
};

typedef struct {
    const bsv_world *world;
    bsv_settings settings;
    double start;  /* by bsv_seconds */
    int exit_code; /* of a command that has not failed */
} bsv_invocation;

typedef struct {
    const char *name, *summary;
    const char *arguments; /* as the usage line shows them */
    int argument_count;
    const char *examples;
    unsigned scope;
    const bsv_operation *operation; /* or NULL */
    bsv_settings defaults;
    /* Collective, and every rank gets the same code. Only rank 0 prints. */
    bsv_code (*run)(bsv_invocation *invocation, bsv_error *error);
    /* Prints its own part of the help. */
    void (*explain)(const bsv_operation *operation);
} bsv_command;

bsv_command bsv_operation_command(const bsv_operation *operation);
extern const bsv_command bsv_run_command, bsv_generate_command, bsv_doctor_command;
extern const bsv_command bsv_import_command, bsv_inspect_command, bsv_verify_command;

/* Every command in turn, from index 0. False after the last. */
bool bsv_command_at(int index, bsv_command *command);
bsv_code bsv_command_find(const char *name, bsv_command *command, bsv_error *error);

/* Reads the `count` words after the command's name. */
bsv_code bsv_command_parse(const bsv_command *command, int count, char **words,
                           bsv_settings *settings, bsv_error *error);

/* Takes over `summary`, which is NULL if memory ran out while it was built. */
bsv_code bsv_print_json(json_t *summary, bsv_error *error);
