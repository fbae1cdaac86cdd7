/* Makes one output from several (run/part.h). One process does that, with two parts open at most.
 * The new file takes its name only when it is complete and on disk. */
#pragma once

#include "io/name_list.h"

typedef struct {
    const char *output, *command;
    bsv_name_list *parts; /* which are put in their order */
    bool force, joins, keeps_order, trust_input;
    bool appends; /* the output is the first of two parts, and is replaced */
} bsv_merge_request;

/* A failure leaves no new file, and any old one as it was. */
bsv_code bsv_merge(const bsv_merge_request *request, bsv_error *error);
