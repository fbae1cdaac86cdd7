/* A dataset of numbers as its writer meant it, read as one flat sequence. */
#pragma once

#include "io/array_type.h"

/* Close the array also after a failure. */
bsv_code bsv_array_open(bsv_array *array, bsv_resolver *resolver, const bsv_object *dataset,
                        bsv_error *error);
/* The same for a member of a group, whose name the messages then have. */
bsv_code bsv_array_open_member(bsv_array *array, bsv_resolver *resolver, const bsv_object *group,
                               const char *name, bsv_error *error);
void bsv_array_close(bsv_array *array);

/* Reads `count` numbers of the array's type. Several threads may do so at once. */
bsv_code bsv_array_read(const bsv_array *array, int64_t first, int64_t count, void *buffer,
                        bsv_error *error);
