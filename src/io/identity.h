/* Hashes by which a resumed run, and each rank of one run, recognizes its input. Outputs record the
 * stamp and the sample, so their definitions are part of the file format. */
#pragma once

#include <time.h>

#include "io/input.h"

/* Two hashes of an input, as hexadecimal text. */
typedef struct {
    /* The hash of each file's real path, size, inode, modification time and change time. It ends in
     * "+". */
    char stamp[20];
    /* The hash of the shapes, types, patterns and sweep terms, and of a few items' numbers. */
    char sample[20];
} bsv_identity;

/* Computes the input's `*identity`. The sampled items are spread over the range `items`. */
bsv_code bsv_input_identify(const bsv_input *input, bsv_range items, bsv_identity *identity,
                            bsv_error *error);

/* Whether an output's stamp is a short one, which lacks the "+". Release 0.1.0 wrote short stamps.
 * They include no inode or change time, and cover fewer files. */
bool bsv_is_short_stamp(const char *stamp);

/* The result of comparing an input with the stamp in an output. */
typedef enum {
    BSV_STAMP_DIFFERS,
    BSV_STAMP_SAME,
    /* No file has changed since the run started, but a short stamp cannot prove that the run read
     * the same files in the same way. */
    BSV_STAMP_UNPROVEN
} bsv_stamp_match;

/* Compares the input, whose identity is `identity`, with the `stamp` recorded in an output, and
 * sets `*match`. `started` is the time at which that output's run began. */
bsv_code bsv_input_match_stamp(const bsv_input *input, const bsv_identity *identity,
                               const char *stamp, time_t started, bsv_stamp_match *match,
                               bsv_error *error);

/* Sets `*digest` to a hash of every byte of every file of the input. */
bsv_code bsv_input_digest(const bsv_input *input, uint64_t *digest, bsv_error *error);
