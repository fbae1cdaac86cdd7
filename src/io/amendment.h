/* Changes the structure of an output that still has its staging name, where a kill does no harm. */
#pragma once

#include "io/merged_labels.h"
#include "io/output.h"
#include "io/redone.h"

/* Each member that is set replaces what the file has. The results stay where they are. */
typedef struct {
    bool for_matlab;
    int attribute_count;
    const bsv_attribute *attributes;
    const bsv_catalog *catalog;
    const bsv_redone *redone;
    const bsv_merged_labels *labels;
    /* The output that this one replaces. What its user has added to it is carried over. */
    const char *predecessor;
} bsv_amendment;

/* Only the holder of the output's lock calls it. */
bsv_code bsv_amend(const bsv_output *output, const bsv_amendment *amendment, bsv_error *error);
