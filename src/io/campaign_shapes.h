/* How the arrays of one file get the axes of a whole campaign. An array in each file is given all
 * the batch axes of its file, with length 1 where it has none, and the first axis then runs over
 * all files. An array from another file, named as FILE:PATH, broadcasts against that whole. */
#pragma once

#include "io/campaign.h"
#include "io/source_set.h"

/* The batch axes in one file. */
typedef struct {
    int rank;                /* of its batch */
    int own[BSV_MAX_INPUTS]; /* of each input */
    bool is_joined;          /* the first of them is the campaign's first */
    bool has_size_pairs;
} bsv_file_axes;

/* Finds the axes of a file. It refuses an array that lacks the axes of an item, which would
 * otherwise take that of the files for one. */
bsv_code bsv_file_axes_of(const bsv_source_set *set, bool joins, bsv_file_axes *axes,
                          bsv_error *error);

/* Returns the array of a source that has the batch axes. */
bsv_array *bsv_batched_array(bsv_source *source);

/* Whether the numbers of the source's items come from the input file. */
bool bsv_is_in_input_file(const bsv_source *source);

/* Gives the arrays of the first file's `set` the shapes of the whole campaign. */
bsv_code bsv_campaign_widen(const bsv_campaign *campaign, bsv_source_set *set, bsv_error *error);

/* Does what bsv_staged_problem_define does, for the problem of a set that has been widened. */
bsv_code bsv_campaign_define(const bsv_campaign *campaign, bsv_source_set *set, bsv_shape *shapes,
                             bsv_shape *batch, bsv_error *error);
