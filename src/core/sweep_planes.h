/* Sorts the terms of a lattice into the planes that core/sweep.h describes. */
#pragma once

#include "base/error.h"
#include "core/sweep.h"

/* Sets the `planes` of a sweep whose `sizes` are settled. It gets none if it has no grid, or if
 * they would not save at least about half of the work. The caller frees their two lists. */
bsv_code bsv_sweep_find_planes(bsv_sweep *sweep, bsv_error *error);
