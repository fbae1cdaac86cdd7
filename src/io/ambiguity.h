/* Inputs that can mean two things. Each refusal names the flag that settles it. */
#pragma once

#include "io/source.h"

/* Of one operand. The message does not name the operand. */
bsv_code bsv_refuse_ambiguous_source(const bsv_source *source, const bsv_input_request *request,
                                     const bsv_options *options, bsv_error *error);

/* Of the second operand beside the first. */
bsv_code bsv_refuse_ambiguous_pair(const bsv_source *a, const bsv_source *b,
                                   const bsv_input_request *request, const bsv_problem *problem,
                                   bsv_error *error);

/* For an operation whose second matrix is optional and was not named. `*path` becomes that of one
 * which is marked as A's partner, or NULL. One that fits A and is not marked is refused. */
bsv_code bsv_find_partner(const bsv_source *a, const bsv_input_request *request,
                          const bsv_operation *operation, const char **path, bsv_error *error);

/* Refuses files of batchsolve that are not complete, as their gaps read as zeros. */
bsv_code bsv_refuse_unfinished(const bsv_files *files, bsv_error *error);
