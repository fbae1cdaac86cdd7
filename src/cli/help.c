#include "cli/help.h"

#include <stdio.h>

#include "cli/options.h"

enum { OPTION_COLUMN = 22 };

static const char exit_codes[] =
    "\nExit codes: 0 no item failed; 1 the run failed; 2 bad usage or input, nothing written;\n"
    "3 finished, and some items failed; 75 stopped by a signal or --time-limit, to be "
    "resumed.\n";

void bsv_print_overview(void) {
    puts("batchsolve solves large batches of matrix problems, from HDF5 to HDF5, on GPUs or CPUs.\n"
         "It runs alone, under mpirun and under srun.\n\n"
         "Usage: batchsolve COMMAND ARGUMENTS [options]\n\nCommands:");
    bsv_command command;
    for (int i = 0; bsv_command_at(i, &command); i++)
        printf("  %-10s %s\n", command.name, command.summary);
    puts("\nExamples:\n"
         "  batchsolve generate hermitian in.h5 --count 100000 --size 8\n"
         "  mpirun -n 2 batchsolve eigh in.h5 out.h5\n\n"
         "`batchsolve COMMAND --help` shows a command's options, and `batchsolve --mpi-plugin`\n"
         "the value for srun --mpi.");
    fputs(exit_codes, stdout);
}

static void print_option(const bsv_option *option) {
    bsv_text usage = {""};
    bsv_append(usage.text, sizeof usage.text, "--%s %s", option->name,
               bsv_option_placeholder(option).text);
    const int width = printf("  %-*s", OPTION_COLUMN, usage.text);
    if (width > OPTION_COLUMN + 2)
        printf("\n  %*s", OPTION_COLUMN, "");
    printf(" %s\n", option->help);
}

void bsv_print_help(const bsv_command *command) {
    printf("batchsolve %s: %s\n\nUsage: batchsolve %s %s%s[options]\n\nOptions:\n", command->name,
           command->summary, command->name, command->arguments, *command->arguments ? " " : "");
    const bsv_option *option = NULL;
    for (int index = 0; (option = bsv_option_at(index)); index++)
        if (bsv_option_applies(option, command->scope, command->operation))
            print_option(option);
    if (command->explain)
        command->explain(command->operation);
    printf("\nExamples:\n%s%s", command->examples, exit_codes);
}

void bsv_print_version(void) {
    printf("batchsolve %s\n", bsv_version());
}
