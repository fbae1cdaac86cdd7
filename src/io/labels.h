/* Carries the names of the input's axes, and their coordinates, to an output. If any axis has a
 * name, all get one, because netCDF would otherwise take an axis for any other of its length. */
#pragma once

#include "io/input.h"

/* What the labels of an output come from. */
typedef struct bsv_labelling {
    const bsv_input *input;
    bool is_flattened; /* the output has one batch axis, which is none of the input's */
    bsv_text omitted;  /* receives the names of the coordinates that could not be copied */
} bsv_labelling;

/* Adds the labels to the output `file`, whose datasets exist. Nothing in the file moves. */
bsv_code bsv_label_output(const char *file, bsv_labelling *labelling, bsv_error *error);

/* Refuses an input of which two arrays have the coordinates of a dimension in different orders. */
bsv_code bsv_refuse_permuted_axes(const bsv_input *input, bsv_error *error);
