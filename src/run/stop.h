/* USR1, TERM and INT ask a job to stop cleanly. */
#pragma once

#include <stdbool.h>

/* Before anything slow, so that an early signal does not kill the job. */
void bsv_stop_catch_signals(void);

/* For a command that cannot be resumed: the signals end it as usual, also one that has come. */
void bsv_stop_release_signals(void);

bool bsv_stop_is_asked(void);
