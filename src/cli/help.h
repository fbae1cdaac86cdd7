#pragma once

#include "cli/command.h"

void bsv_print_overview(void);
void bsv_print_help(const bsv_command *command);
void bsv_print_version(void);
