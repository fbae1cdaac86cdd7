/* Prints the texts of --help and --version to stdout. */
#pragma once

#include "cli/command.h"

/* Prints the list of commands, for `batchsolve --help`. */
void bsv_print_overview(void);

/* Prints the usage, options and examples of one command. */
void bsv_print_help(const bsv_command *command);

/* Prints the program's name and version. */
void bsv_print_version(void);
