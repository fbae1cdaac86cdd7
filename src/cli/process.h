/* What the program does about the state that its process starts in. */
#pragma once

#include "base/error.h"

/* Call it first. A closed stdin, stdout or stderr would lend its number to the next file that is
 * opened, and what is printed would then go into that. */
bsv_code bsv_process_open_streams(bsv_error *error);

/* Adds to a failure that a limit on the address space is in force, if one is. */
void bsv_process_mention_limit(bsv_error *error);
