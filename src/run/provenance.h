/* The root attributes that record how an output was made. docs/files.md lists them. */
#pragma once

#include "run/run.h"

enum { BSV_CLOSING_ATTRIBUTES = 5, BSV_MAX_ATTRIBUTES = 24 };

typedef struct {
    int count;
    bsv_attribute attributes[BSV_MAX_ATTRIBUTES];
    char *options, *input;
    char libraries[1024], started[32];
} bsv_provenance;

/* Free it also after a failure. */
bsv_code bsv_provenance_make(const bsv_run *run, bsv_provenance *provenance, bsv_error *error);
void bsv_provenance_free(bsv_provenance *provenance);

/* Those known only at the end. They are created as zeros, so that setting them moves nothing. */
void bsv_provenance_closing(const bsv_run *run, bsv_attribute closing[BSV_CLOSING_ATTRIBUTES]);
