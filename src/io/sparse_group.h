/* A sparse batch as stored: a group of indptr, indices and data, or MATLAB's or Octave's own. */
#pragma once

#include "io/array.h"
#include "io/request.h"
#include "sparse/pattern.h"

bool bsv_is_sparse_group(hid_t object);

/* One with a basis, which takes the place of any data. */
bool bsv_is_sweep_group(hid_t object);

typedef struct {
    bsv_pattern pattern;
    bsv_gather gather;
    bool names_format;   /* it says whether it is by rows or by columns */
    bool is_known_whole; /* its writer stores every entry, and never a triangle for the whole */
} bsv_sparse_group;

/* Reads and cleans the pattern, and opens `data`. `format` is what the user says of it. Free the
 * group and close `data` also after a failure. */
bsv_code bsv_sparse_group_open(bsv_resolver *resolver, const bsv_object *object,
                               bsv_stored_part part, bsv_sparse_format format,
                               bsv_sparse_group *group, bsv_array *data, bsv_error *error);
void bsv_sparse_group_free(bsv_sparse_group *group);
