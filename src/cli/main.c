/* The program's entry point: starts the ranks, runs one command, and turns its result into an exit
 * code. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/process.h"
#include "io/io.h"
#include "run/launcher.h"
#include "run/stop.h"

static void write_quoted(FILE *stream, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (*word && !word[strspn(word, plain)]) {
        fputs(word, stream);
        return;
    }
    fputc('\'', stream);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", stream);
        else
            fputc(*word, stream);
    fputc('\'', stream);
}

/* Sets `*text` to the command line, quoted so that a shell could run it again. The caller frees
 * it. */
static bsv_code quote_command(int count, char **words, char **text, bsv_error *error) {
    size_t size = 0;
    FILE *stream = open_memstream(text, &size);
    if (!stream)
        return BSV_OUT_OF_MEMORY(error);
    for (int i = 0; i < count; i++) {
        fputs(i ? " " : "", stream);
        write_quoted(stream, words[i]);
    }
    return fclose(stream) == 0 ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

static bsv_code run_command(const bsv_command *command, bsv_invocation *invocation,
                            const char *text, bsv_error *error) {
    if (!(command->scope & BSV_FOR_OPERATIONS))
        bsv_stop_release_signals();
    invocation->settings.job.command = text;
    BSV_TRY(bsv_world_agree(invocation->world, bsv_io_start(error), error));
    return command->run(invocation, error);
}

static bsv_code dispatch(bsv_invocation *invocation, int argc, char **argv, const char *text,
                         bsv_error *error) {
    bsv_settings *settings = &invocation->settings;
    bsv_command command = {0};
    if (argc < 2)
        return BSV_FAIL(error, BSV_INVALID, "expected a command; `batchsolve --help` lists them");
    settings->help =
        !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    settings->version = !strcmp(argv[1], "--version");
    if (settings->help && argc > 2) {
        BSV_TRY(bsv_command_find(argv[2], &command, error));
    } else if (!settings->help && !settings->version) {
        BSV_TRY(bsv_command_find(argv[1], &command, error));
        BSV_TRY(bsv_command_parse(&command, argc - 2, argv + 2, settings, error));
        if (!settings->help && !settings->version)
            return run_command(&command, invocation, text, error);
    }
    if (invocation->world->rank != 0)
        return BSV_SUCCESS;
    if (settings->version)
        bsv_print_version();
    else if (command.name)
        bsv_print_help(&command);
    else
        bsv_print_overview();
    return BSV_SUCCESS;
}

int main(int argc, char **argv) {
    bsv_world world = {.size = 1};
    bsv_invocation invocation = {.world = &world, .start = bsv_seconds()};
    bsv_error error = {0};
    char *text = NULL;
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is an error with a message */
    bsv_stop_catch_signals();
    /* This is answered before MPI starts, because job scripts ask for it without a launcher. */
    if (argc == 2 && strcmp(argv[1], "--mpi-plugin") == 0)
        return puts(bsv_slurm_plugin()) < 0 || fflush(stdout) != 0 ? BSV_EXIT_FAILED : BSV_EXIT_OK;

    bsv_code code = bsv_process_open_streams(&error);
    if (code == BSV_SUCCESS)
        code = bsv_world_start(&world, &error);
    if (code == BSV_SUCCESS)
        code = bsv_world_agree(&world, quote_command(argc, argv, &text, &error), &error);
    if (code == BSV_SUCCESS)
        code = dispatch(&invocation, argc, argv, text, &error);
    free(text);
    if (code == BSV_SUCCESS && (fflush(stdout) != 0 || ferror(stdout)))
        code = BSV_FAIL_ERRNO(&error, BSV_FAILED, "cannot print to stdout");
    /* The error is printed before MPI ends, because a launcher kills the other ranks as soon as one
     * exits with a failure. */
    if (code != BSV_SUCCESS && world.rank == 0) {
        bsv_process_mention_limit(&error);
        fprintf(stderr, "batchsolve: error: %s\n", error.message);
    }
    bsv_world_stop(&world);

    if (code != BSV_SUCCESS)
        return code == BSV_INVALID ? BSV_EXIT_USAGE : BSV_EXIT_FAILED;
    return invocation.exit_code;
}
