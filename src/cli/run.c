/* `batchsolve run CONFIG.yaml`: takes an operation and its options from a file, and runs it. */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/config.h"
#include "cli/options.h"

enum { OPERATION, INPUT, OUTPUT, REQUIRED_KEYS };
static const char *const required_keys[] = {"operation", "input", "output"};

/* Applies one entry of the file to `*settings`. While the operation is not known yet, it only
 * checks the key and the value. */
static bsv_code apply(const bsv_config_entry *entry, bsv_settings *settings, bsv_error *error) {
    const bsv_operation *operation = settings->job.operation;
    bsv_spelling spelling = {.typed = entry->key, .length = strlen(entry->key)};
    for (int i = 0; i < REQUIRED_KEYS; i++) {
        if (strcmp(entry->key, required_keys[i]) == 0)
            return BSV_SUCCESS;
        bsv_spelling_offer(&spelling, required_keys[i]);
    }
    const bsv_option *option = bsv_option_find(
        &spelling, BSV_FOR_OPERATIONS | (operation ? 0 : BSV_ANY_OPERATION), operation);
    if (option) {
        bsv_settings overridden = {0}; /* a flag wins, but the key must still be valid */
        const bool counts = operation && !bsv_option_was_given(option, settings);
        return bsv_option_set(option, entry->value, counts ? settings : &overridden, error);
    }
    if (operation)
        return BSV_FAIL(error, BSV_INVALID, "%s takes no '%s'", operation->name, entry->key);
    if (spelling.nearest)
        return BSV_FAIL(error, BSV_INVALID, "unknown key '%s'; did you mean %s?", entry->key,
                        spelling.nearest);
    return BSV_FAIL(error, BSV_INVALID, "unknown key '%s'; `batchsolve run --help` lists them",
                    entry->key);
}

static bsv_code apply_all(const char *file, const bsv_config *config, bsv_settings *settings,
                          bsv_error *error) {
    for (int i = 0; i < config->count; i++)
        if (apply(&config->entries[i], settings, error))
            return bsv_error_prefix(error, "%s, line %zu", file, config->entries[i].line);
    return BSV_SUCCESS;
}

static bsv_code configure(bsv_config *config, bsv_settings *settings, bsv_command *command,
                          bsv_error *error) {
    const char *file = settings->arguments[0];
    BSV_TRY(bsv_config_read(file, config, error));
    BSV_TRY(apply_all(file, config, settings, error));
    const bsv_config_entry *required[REQUIRED_KEYS];
    for (int i = 0; i < REQUIRED_KEYS; i++) {
        required[i] = bsv_config_find(config, required_keys[i]);
        if (!required[i] || !*required[i]->value)
            return BSV_FAIL(error, BSV_INVALID,
                            "%s has no '%s'; a job needs operation, input and output", file,
                            required_keys[i]);
    }
    if (bsv_command_find(required[OPERATION]->value, command, error) || !command->operation)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s, line %zu: '%s' is not an operation; `batchsolve --help` lists them",
                        file, required[OPERATION]->line, required[OPERATION]->value);
    BSV_TRY(bsv_check_options_of(command->operation, settings, error));
    settings->job.operation = command->operation;
    settings->arguments[0] = required[INPUT]->value;
    settings->arguments[1] = required[OUTPUT]->value;
    return apply_all(file, config, settings, error);
}

static bsv_code run_config(bsv_invocation *invocation, bsv_error *error) {
    bsv_config config;
    bsv_command command = {0};
    bsv_code code = configure(&config, &invocation->settings, &command, error);
    code = bsv_world_agree(invocation->world, code, error);
    if (code == BSV_SUCCESS && command.run)
        code = command.run(invocation, error);
    bsv_config_free(&config);
    return code;
}

static void explain_keys(const bsv_operation *operation) {
    (void)operation;
    puts("\nThe file has the keys operation, input and output, and any option without its dashes.\n"
         "Flags override keys. Paths are relative to the working folder.");
}

const bsv_command bsv_run_command = {
    .name = "run",
    .summary = "run a job that a YAML file describes",
    .arguments = "CONFIG.yaml",
    .argument_count = 1,
    .examples = "  batchsolve run configs/eigh.yaml\n"
                "  mpirun -n 4 batchsolve run configs/eigh.yaml --items 0:1000 --force\n",
    .scope = BSV_FOR_OPERATIONS | BSV_ANY_OPERATION,
    .run = run_config,
    .explain = explain_keys,
};
