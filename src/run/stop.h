/* The signals USR1, TERM and INT ask a job to stop cleanly, so that it can be resumed. */
#pragma once

#include <stdbool.h>

/* Installs the handlers. Call it before anything slow, so that an early signal does not kill the
 * job. */
void bsv_stop_catch_signals(void);

/* Restores the default action of the signals, and raises any that has already been caught. It is
 * for commands that cannot be resumed. */
void bsv_stop_release_signals(void);

/* Whether this process has caught one of the signals. */
bool bsv_stop_is_asked(void);
