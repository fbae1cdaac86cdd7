/* An operand of a plan that is bound as a sweep: a basis, with coefficients or with a lattice and
 * points. The option `grid` takes the place of the points. */
#pragma once

#include "api/plan.h"

/* Returns whether `name` is that of a part of a sweep for the operand with this index. */
bool bsv_names_sweep_part(const bsv_operation *operation, int operand, const char *name);

/* Returns whether any part of a sweep is bound for the operand. */
bool bsv_has_bound_sweep(bsv_plan *plan, int operand);

/* Checks the parts of the operand's sweep, and completes plan->sweeps[operand] except for its
 * terms. Writes the type and the shape that the operand would have if its items were stored. */
bsv_code bsv_bound_sweep_define(bsv_plan *plan, int operand, bsv_type *type, bsv_shape *shape,
                                bsv_error *error);

/* Returns the array that holds the items of an operand of a defined plan, or their coefficients or
 * points. That of a grid has no data. */
const bsv_bound_array *bsv_plan_items_of(bsv_plan *plan, int operand);

/* Returns the view of a whole part. With `by_columns`, the last two of its three axes are swapped.
 */
bsv_view bsv_view_of_part(const bsv_bound_array *part, bool by_columns);

/* Reads the basis and the lattice of each sweep of a defined plan. If they have changed since the
 * last run, it drops the engine. `backend` is NULL if no array can be on a GPU. */
bsv_code bsv_bound_sweeps_load(bsv_plan *plan, const bsv_gpu_backend *backend, bsv_error *error);
