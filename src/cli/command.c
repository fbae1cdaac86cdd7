#include "cli/command.h"

#include <stdio.h>
#include <string.h>

#include "cli/options.h"
#include "ops/operations.h"

bool bsv_command_at(int index, bsv_command *command) {
    static const bsv_command *const others[] = {
        &bsv_run_command,    &bsv_merge_command,   &bsv_redo_command,   &bsv_generate_command,
        &bsv_import_command, &bsv_inspect_command, &bsv_verify_command, &bsv_doctor_command};
    int operations = 0;
    while (bsv_operations[operations])
        operations++;
    if (index >= operations + (int)(sizeof others / sizeof(const bsv_command *)))
        return false;
    *command = index < operations ? bsv_operation_command(bsv_operations[index])
                                  : *others[index - operations];
    return true;
}

bsv_code bsv_command_find(const char *name, bsv_command *command, bsv_error *error) {
    bsv_spelling spelling = {.typed = name, .length = strlen(name)};
    for (int i = 0; bsv_command_at(i, command); i++) {
        if (strcmp(command->name, name) == 0)
            return BSV_SUCCESS;
        bsv_spelling_offer(&spelling, command->name);
    }
    if (spelling.nearest)
        return BSV_FAIL(error, BSV_INVALID, "unknown command '%s'; did you mean %s?", name,
                        spelling.nearest);
    return BSV_FAIL(error, BSV_INVALID, "unknown command '%s'; `batchsolve --help` lists them",
                    name);
}

/* The commands that have an option of exactly that name. */
static bsv_text commands_with(const bsv_spelling *spelling) {
    bsv_text names = {""};
    bsv_command other;
    for (int i = 0; bsv_command_at(i, &other); i++) {
        bsv_spelling same = {.typed = spelling->typed, .length = spelling->length};
        if (!(other.scope & BSV_ANY_OPERATION) &&
            bsv_option_find(&same, other.scope, other.operation))
            bsv_append(names.text, sizeof names.text, "%s%s", *names.text ? ", " : "", other.name);
    }
    return names;
}

/* `word` is --NAME or --NAME=VALUE. */
static bsv_code find_option(const bsv_command *command, const char *word, const bsv_option **found,
                            bsv_error *error) {
    const size_t dashes = strspn(word, "-");
    const char *name = word + dashes;
    bsv_spelling spelling = {.typed = name, .length = strcspn(name, "=")};
    *found = bsv_option_find(&spelling, command->scope, command->operation);
    if (*found && dashes == 2)
        return BSV_SUCCESS;
    const int shown = (int)(dashes + spelling.length);
    const bsv_text others = commands_with(&spelling);
    if (!*found && *others.text)
        return BSV_FAIL(error, BSV_INVALID, "%s has no option %.*s; that is for %s", command->name,
                        shown, word, others.text);
    if (spelling.nearest)
        return BSV_FAIL(error, BSV_INVALID, "%s has no option %.*s; did you mean --%s?",
                        command->name, shown, word, spelling.nearest);
    return BSV_FAIL(error, BSV_INVALID, "%s has no option %.*s; `batchsolve %s --help` lists them",
                    command->name, shown, word, command->name);
}

static bsv_code check_complete(const bsv_command *command, const bsv_settings *settings,
                               bsv_error *error) {
    const int surplus = settings->argument_count - command->argument_count;
    const bool takes_pattern =
        strncmp(command->arguments, "INPUT", 5) == 0 || command->scope == BSV_FOR_INSPECT;
    if (surplus < 0 || (surplus > 0 && !command->takes_more))
        return BSV_FAIL(
            error, BSV_INVALID, "found %d argument%s; expected batchsolve %s %s [options]%s",
            settings->argument_count, bsv_plural(settings->argument_count), command->name,
            command->arguments,
            surplus > 0 && takes_pattern ? "; put a pattern of many files in quotes" : "");
    const bsv_option *option = NULL;
    for (int index = 0; (option = bsv_option_at(index)); index++)
        if (option->is_required && bsv_option_applies(option, command->scope, command->operation) &&
            !bsv_option_was_given(option, settings))
            return BSV_FAIL(error, BSV_INVALID, "%s needs --%s %s", command->name, option->name,
                            option->placeholder);
    return BSV_SUCCESS;
}

/* Takes as files all the words up to the next option, and moves `*at` to the last of them. A word
 * --NAME=FILE is replaced in `words` by its FILE, which becomes the first file. */
static bsv_code take_files(const bsv_option *option, int count, char **words, int *at,
                           bsv_settings *settings, bsv_error *error) {
    bsv_file_list *list = (bsv_file_list *)((char *)settings + option->offset);
    char *attached = strchr(words[*at], '=');
    if (list->count > 0)
        return BSV_FAIL(error, BSV_INVALID, "--%s is given twice; list all its files after one",
                        option->name);
    if (attached)
        words[*at] = attached + 1;
    *list = (bsv_file_list){attached != NULL, words + *at + !attached};
    for (; *at + 1 < count && strncmp(words[*at + 1], "--", 2) != 0; ++*at)
        list->count++;
    return list->count > 0
               ? BSV_SUCCESS
               : BSV_FAIL(error, BSV_INVALID, "--%s needs at least one file", option->name);
}

bsv_code bsv_command_parse(const bsv_command *command, int count, char **words,
                           bsv_settings *settings, bsv_error *error) {
    *settings = command->defaults;
    bool options_ended = false;
    for (int i = 0; i < count; i++) {
        const char *word = !options_ended && strcmp(words[i], "-h") == 0 ? "--help" : words[i];
        if (options_ended || word[0] != '-' || !word[1]) {
            if (command->takes_more) /* the words before this one have been used */
                (settings->all_arguments = words)[settings->argument_count] = words[i];
            if (settings->argument_count++ < command->argument_count)
                settings->arguments[settings->argument_count - 1] = word;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else {
            const bsv_option *option = NULL;
            BSV_TRY(find_option(command, word, &option, error));
            const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
            if (option->kind == &bsv_files_value) {
                BSV_TRY(take_files(option, count, words, &i, settings, error));
                continue;
            }
            if (value && option->kind == &bsv_flag_value)
                return BSV_FAIL(error, BSV_INVALID, "--%s takes no value, but got '%s'",
                                option->name, value);
            if (!value && option->kind != &bsv_flag_value && i + 1 < count &&
                strncmp(words[i + 1], "--", 2) != 0)
                value = words[++i];
            BSV_TRY(bsv_option_set(option, value, settings, error));
        }
    }
    return settings->help || settings->version ? BSV_SUCCESS
                                               : check_complete(command, settings, error);
}

bsv_code bsv_check_options_of(const bsv_operation *operation, const bsv_settings *settings,
                              bsv_error *error) {
    const bsv_option *option = NULL;
    for (int index = 0; (option = bsv_option_at(index)); index++)
        if (bsv_option_was_given(option, settings) &&
            !bsv_option_applies(option, BSV_FOR_OPERATIONS, operation))
            return BSV_FAIL(error, BSV_INVALID, "%s has no option --%s", operation->name,
                            option->name);
    return BSV_SUCCESS;
}

bsv_code bsv_print_json(json_t *summary, bsv_error *error) {
    if (!summary)
        return BSV_OUT_OF_MEMORY(error);
    const bool printed = json_dumpf(summary, stdout, JSON_REAL_PRECISION(9)) == 0 && puts("") >= 0;
    json_decref(summary);
    return printed ? BSV_SUCCESS : BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot print the summary");
}
