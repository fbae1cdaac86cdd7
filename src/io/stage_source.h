/* The arrays that the options of the stages name, such as that of --shift. */
#pragma once

#include "io/source.h"

/* Opens the array that `request` names for the stage's input with that index, and describes it in
 * `problem`. `*source` must start as zeros. Close it even after a failure. */
bsv_code bsv_stage_source_open(bsv_source *source, bsv_resolver *resolver,
                               const bsv_input_request *request, int input, bsv_problem *problem,
                               bsv_error *error);

/* Refuses the input of a defined problem if the name of one of its batch axes shows that the axis
 * would be matched with another of A's. */
bsv_code bsv_refuse_misplaced_axes(const bsv_source *source, const bsv_source *a,
                                   const bsv_problem *problem, int input, bsv_error *error);

/* Sets `*rows` to a new array of the `*count` rows that the request's --rows lists or names. */
bsv_code bsv_read_rows(bsv_resolver *resolver, const bsv_input_request *request, int64_t **rows,
                       int64_t *count, bsv_error *error);
