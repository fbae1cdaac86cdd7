/* Lists which datasets of an output are its results, and what one item of each is. The list comes
 * from the root attribute `results`, because users may have added other datasets. */
#pragma once

#include "io/record.h"

/* One entry of the list. */
typedef struct {
    char name[64];
    int item_rank; /* the axes of one item, or −1 if only the dataset's shape tells */
    bool is_integer, is_int64;
    bool is_shared; /* it has no batch axes, as the edges of a histogram have none */
} bsv_listed_result;

typedef struct {
    int count;
    bsv_listed_result results[BSV_MAX_DATASETS]; /* /status comes first */
} bsv_result_list;

/* Fills `*list` from the attribute `results` of `record`. For an output without that attribute, it
 * lists every result that version 0.1.0 could write. */
bsv_code bsv_result_list_read(const bsv_record *record, bsv_result_list *list, bsv_error *error);
