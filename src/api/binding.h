/* The arrays that are bound to a plan, and the problem that follows from its inputs. */
#pragma once

#include "api/plan.h"

/* Sets the plan's problem, batch shape and result names from its bound inputs. It does nothing if
 * no input has been bound or unbound since it last succeeded. */
bsv_code bsv_plan_define(bsv_plan *plan, bsv_error *error);

/* Returns the shape `item` with its two axes swapped if it is a matrix stored by columns, and
 * unchanged otherwise. This converts between the shape that a packed batch stores and (rows,
 * columns), in either direction. */
bsv_shape bsv_turned_item(const bsv_options *options, bsv_shape item);
