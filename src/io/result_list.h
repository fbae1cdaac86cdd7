/* Which datasets of an output are its results, and what one item of each is. The root attribute
 * `results` says so. Users may have added other datasets. */
#pragma once

#include "io/record.h"

typedef struct {
    char name[64];
    int item_rank; /* −1 if the file leaves that to the dataset's shape */
    bool is_integer;
} bsv_listed_result;

typedef struct {
    int count;
    bsv_listed_result results[BSV_MAX_DATASETS]; /* /status comes first */
} bsv_result_list;

/* For an output without that attribute, it lists every result that version 0.1.0 could write. */
bsv_code bsv_result_list_read(const bsv_record *record, bsv_result_list *list, bsv_error *error);
