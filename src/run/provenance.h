/* The root attributes that record how an output was made. docs/files.md lists them. */
#pragma once

#include <jansson.h>

#include "run/state.h"

enum { BSV_CHANGING_ATTRIBUTES = 8, BSV_MAX_ATTRIBUTES = 32 };

typedef struct {
    int count;
    bsv_attribute attributes[BSV_MAX_ATTRIBUTES];
    char *options, *results, *input;
    char libraries[1024], started[32];
} bsv_provenance;

/* Free it also after a failure. */
bsv_code bsv_provenance_make(const bsv_run *run, bsv_provenance *provenance, bsv_error *error);
void bsv_provenance_free(bsv_provenance *provenance);

/* Every option that affects the results, with its default filled in. NULL if memory runs out. */
json_t *bsv_provenance_options(const bsv_run *run);

/* If the run resumes, notes its device and method. */
void bsv_provenance_begin(bsv_run *run);

/* Those that each run updates. They have fixed sizes, so that setting them moves nothing. */
void bsv_provenance_changing(const bsv_run *run, bsv_attribute changing[BSV_CHANGING_ATTRIBUTES]);

/* Takes over the counts and times of run->earlier, and from a finished file also how it ran. */
void bsv_provenance_recall(bsv_run *run);

/* How an earlier run read what could mean two things, and how it judged its items. Plain data, for
 * all ranks. */
typedef struct {
    bool is_recorded, had_no_b, unwritten_as_fill, is_csc;
    bool is_of_first_release, is_single;
    double tolerance, rcond; /* or 0 */
} bsv_earlier_reading;

bsv_earlier_reading bsv_provenance_reading(const bsv_record *record);

/* A job that goes on with an output, or verifies it, reads the input as that did. So it needs none
 * of the flags that settle a doubt, and a default that has changed since does not refuse it. */
void bsv_read_as_earlier(const bsv_earlier_reading *earlier, bsv_input_request *request);

/* The same for the limits of its checks, as far as the `options` leave those to their defaults. */
void bsv_judge_as_earlier(const bsv_earlier_reading *earlier, const bsv_operation *operation,
                          bsv_options *options);
