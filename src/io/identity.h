/* What lets a resumed run, and each rank of one run, know its input again. Outputs record the stamp
 * and the sample, so their definitions are part of the format. */
#pragma once

#include <time.h>

#include "io/input.h"

typedef struct {
    /* Of each file's place, size, inode, modification time and change time. It ends in "+". */
    char stamp[20];
    /* Of the shapes, types and patterns, and the numbers of a few of the `items`. */
    char sample[20];
} bsv_identity;

bsv_code bsv_input_identify(const bsv_input *input, bsv_range items, bsv_identity *identity,
                            bsv_error *error);

/* Whether an output's stamp lacks the "+". Release 0.1.0 wrote those. They hold no inode or change
 * time, and cover fewer files. */
bool bsv_is_short_stamp(const char *stamp);

typedef enum {
    BSV_STAMP_DIFFERS,
    BSV_STAMP_SAME,
    /* No file has changed since the start, but a short stamp cannot show that all were read as now.
     */
    BSV_STAMP_UNPROVEN
} bsv_stamp_match;

/* Compares the input with the `stamp` of an output that was `started` then. */
bsv_code bsv_input_match_stamp(const bsv_input *input, const bsv_identity *identity,
                               const char *stamp, time_t started, bsv_stamp_match *match,
                               bsv_error *error);

/* A hash of every byte of every file. */
bsv_code bsv_input_digest(const bsv_input *input, uint64_t *digest, bsv_error *error);
