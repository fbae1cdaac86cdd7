/* Carries the names of the input's axes, and their coordinates, to an output. If any axis has a
 * name, all get one, because netCDF would otherwise take an axis for any other of its length. */
#pragma once

#include "io/input.h"

/* What the labels of an output come from. */
typedef struct bsv_labelling {
    const bsv_input *input;
    bool is_flattened; /* the output has one batch axis, which is none of the input's */
} bsv_labelling;

/* Adds the labels to the output `file`, whose datasets exist. Nothing in the file moves. */
bsv_code bsv_label_output(const char *file, const bsv_labelling *labelling, bsv_error *error);
