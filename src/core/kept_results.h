/* Which results the keeping stage makes from those of the method. */
#pragma once

#include "core/operation.h"

/* Sets the results of `problem` from its options and from problem->stages.solved, and sets `keeps`
 * and `subset` in its stages. It refuses options that do not go together. */
bsv_code bsv_define_kept_results(bsv_problem *problem, bsv_error *error);

/* Returns the shape of one item of `result` with rows before columns, however it is stored. */
bsv_shape bsv_shape_by_rows(const bsv_problem *problem, const bsv_result *result);

/* Adds a result whose items have the shape `by_rows`, and returns it. Its name is `stem` followed
 * by `ending`. */
bsv_result *bsv_define_derived_result(bsv_problem *problem, const char *stem, const char *ending,
                                      bsv_type type, bsv_shape by_rows, bsv_derivation derivation);
