/* Defines a problem together with its stages (see core/stage_options.h). A stage reads only the
 * descriptions of an operation's operands and results, so every operation has them. */
#pragma once

#include "core/operation.h"

/* Returns whether a problem that is not defined yet will have a building stage. */
bool bsv_will_build(const bsv_problem *problem);

/* Returns whether such a problem has a stage that gives its results other names or shapes than its
 * operation does. A subset is not counted. */
bool bsv_changes_shapes(const bsv_problem *problem);

/* Returns whether a stage of such a problem needs all the eigenpairs, whatever the subset. */
bool bsv_needs_all_pairs(const bsv_problem *problem);

/* Returns whether the building stage makes a real A complex. */
bool bsv_builds_complex(const bsv_problem *problem);

/* Does what bsv_problem_define does, and defines the stages. The caller has also set the first
 * members of problem->stages. For each array of a stage, it has set `is_given`, `type` and
 * `column_major` in the problem, and its shape in `stored`, which has BSV_MAX_INPUTS places. */
bsv_code bsv_staged_problem_define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                                   bsv_error *error);
