/* The arrays that are bound to a plan, and the problem that follows from its inputs. */
#pragma once

#include "api/plan.h"

/* The array of that name, or NULL if none is bound. */
bsv_bound_array *bsv_plan_find(bsv_plan *plan, const char *name);

/* Sets the plan's problem, batch and result names from its inputs, unless those are unchanged. */
bsv_code bsv_plan_define(bsv_plan *plan, bsv_error *error);

/* An item's shape with rows before columns, from the shape that a packed batch stores, or the other
 * way round. */
bsv_shape bsv_turned_item(const bsv_options *options, bsv_shape item);
