/* A sparse batch as stored: a group of indptr, indices and data, or MATLAB's or Octave's own. */
#pragma once

#include "io/array.h"
#include "sparse/pattern.h"

bool bsv_is_sparse_group(hid_t object);

/* Reads and cleans the pattern, and opens `data`. Release all three also after a failure. */
bsv_code bsv_sparse_group_open(hid_t group, bsv_stored_part part, bsv_pattern *pattern,
                               bsv_gather *gather, bsv_array *data, bsv_error *error);

/* One with a basis, which takes the place of any data. */
bool bsv_is_sweep_group(hid_t object);
