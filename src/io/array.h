/* Reads a dataset of numbers as one flat sequence, with the meaning that its writer intended. */
#pragma once

#include "io/array_type.h"

/* Opens `dataset` as `*array`, and adds the files that hold its numbers to `resolver`. Close the
 * array even after a failure. */
bsv_code bsv_array_open(bsv_array *array, bsv_resolver *resolver, const bsv_object *dataset,
                        bsv_error *error);

/* Opens the dataset `name` of `group` as bsv_array_open does. Error messages include `name`. */
bsv_code bsv_array_open_member(bsv_array *array, bsv_resolver *resolver, const bsv_object *group,
                               const char *name, bsv_error *error);

/* Releases the array and sets it to zeros. An array of zeros may be closed. */
void bsv_array_close(bsv_array *array);

/* Reads `count` numbers of the array's type into `buffer`, starting at the flat index `first`.
 * Several threads may read at once. */
bsv_code bsv_array_read(const bsv_array *array, int64_t first, int64_t count, void *buffer,
                        bsv_error *error);
