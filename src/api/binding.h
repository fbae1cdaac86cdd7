/* The arrays that are bound to a plan, and the problem that follows from its inputs. */
#pragma once

#include "api/plan.h"

/* Sets the plan's problem, batch shape and result names from its bound inputs. It does nothing if
 * no input has been bound or unbound since it last succeeded. */
bsv_code bsv_plan_define(bsv_plan *plan, bsv_error *error);

/* Returns whether `name` is that of one of the operation's inputs, of a part of a sweep, or of an
 * array that a stage takes. */
bool bsv_names_input(const bsv_operation *operation, const char *name);
