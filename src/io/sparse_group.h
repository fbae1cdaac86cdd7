/* Reads a sparse batch, which is stored as a group of indptr, indices and data, or as a sparse
 * matrix of MATLAB or Octave. */
#pragma once

#include "io/array.h"
#include "io/request.h"
#include "sparse/pattern.h"

/* Whether the object is a group with a member indptr, jc (MATLAB) or cidx (Octave). */
bool bsv_is_sparse_group(hid_t object);

/* Whether the object is a group with a member `basis`, which a sweep has in place of `data`. */
bool bsv_is_sweep_group(hid_t object);

/* The pattern of a sparse batch, and what its file says about it. */
typedef struct {
    bsv_pattern pattern;
    bsv_gather gather;    /* moves the stored values to their places in the pattern */
    bsv_stored_part part; /* that holds all the entries, before any are added or moved */
    bool names_format;    /* the file says whether it is CSR or CSC */
    bool is_known_whole;  /* its writer stores every entry, and never a triangle for the whole */
} bsv_sparse_group;

/* Reads and cleans the pattern of the group `object` into `*group`, and opens its values as
 * `*data`. `part` is the triangle that stands for the whole matrix, if any, and `format` is what
 * the user gave as --sparse-format. Free `group` and close `data` even after a failure. */
bsv_code bsv_sparse_group_open(bsv_resolver *resolver, const bsv_object *object,
                               bsv_stored_part part, bsv_sparse_format format,
                               bsv_sparse_group *group, bsv_array *data, bsv_error *error);

/* Frees the pattern and the gather. */
void bsv_sparse_group_free(bsv_sparse_group *group);
