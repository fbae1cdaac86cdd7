/* The root attributes that record how an output was made. docs/files.md lists them. */
#pragma once

#include <jansson.h>

#include "run/state.h"

enum { BSV_CHANGING_ATTRIBUTES = 8, BSV_MAX_ATTRIBUTES = 32, BSV_TIME_BYTES = 32 };

/* The attributes of a new output, and the strings that they point to. */
typedef struct {
    int count;
    bsv_attribute attributes[BSV_MAX_ATTRIBUTES];
    char *options, *results, *input, *input_file, *input_batch, *defaults, *other_files;
    char libraries[1024], started[BSV_TIME_BYTES];
} bsv_provenance;

/* Fills `provenance` for the output of `run`. The caller must free it even after a failure. */
bsv_code bsv_provenance_make(const bsv_run *run, bsv_provenance *provenance, bsv_error *error);

/* Writes the time in UTC, as ISO 8601. */
bsv_code bsv_time_text(char text[BSV_TIME_BYTES], bsv_error *error);

/* Frees the strings of `provenance`. */
void bsv_provenance_free(bsv_provenance *provenance);

/* Returns a JSON object of every option that affects the results, with defaults filled in, or NULL
 * if memory runs out. */
json_t *bsv_provenance_options(const bsv_run *run);

/* If the run resumes a partial file, appends its device and method to `run->resumed_with`, unless
 * they are already the last entry. */
void bsv_provenance_begin(bsv_run *run);

/* Fills `changing` with the attributes that every run updates. They have fixed sizes, so that
 * updating them moves nothing in the file. */
void bsv_provenance_changing(const bsv_run *run, bsv_attribute changing[BSV_CHANGING_ATTRIBUTES]);

/* Copies the counts and times of `run->earlier` to `run`. For a finished output it also copies the
 * device and the number of ranks. */
void bsv_provenance_recall(bsv_run *run);

/* How an earlier run read an ambiguous input, and the limits by which it judged its items. It holds
 * no pointers, so that it can be sent to all ranks. */
typedef struct {
    bool is_recorded; /* false if the output has no readable options */
    bool had_no_b, unwritten_as_fill, is_csc;
    bool is_of_first_release, is_single;
    double tolerance, rcond; /* 0 if not recorded */
    bool has_chosen_sparse;  /* it kept sparse what its operation could have expanded */
} bsv_earlier_reading;

/* Returns the reading that the attributes of an output record. */
bsv_earlier_reading bsv_provenance_reading(const bsv_record *record);

/* Changes `request` to read the input as the `earlier` run did. So a job that resumes or verifies
 * an output needs none of the flags that settle an ambiguous input, and is not refused because a
 * default has changed. */
void bsv_read_as_earlier(const bsv_earlier_reading *earlier, bsv_input_request *request);

/* If the first release wrote the output, sets each limit that `options` leaves at its default to
 * the limit that the `earlier` run used. */
void bsv_judge_as_earlier(const bsv_earlier_reading *earlier, const bsv_operation *operation,
                          bsv_options *options);
