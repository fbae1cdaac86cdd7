/* What --append, `merge` and `redo` tell their user. The figures are those of the whole output. */
#pragma once

#include "cli/command.h"
#include "run/revision.h"

/* A bsv_revision's `announce`: prints the warnings and the start of a run. */
void bsv_announce_run(const bsv_run *run);

/* Collective: prints the summary of the finished `output`, and sets the exit code. `revision` is
 * NULL after a merge. `key` names what has changed, such as "redone", and `count` says how many. */
bsv_code bsv_report_output(bsv_invocation *invocation, const char *output,
                           const bsv_revision *revision, const char *key, int64_t count,
                           bsv_error *error);

/* Collective: does that for a revision that has ended, or prints its plan, or that it has stopped.
 */
bsv_code bsv_report_revision(bsv_invocation *invocation, const bsv_revision *revision,
                             const char *key, bsv_error *error);
