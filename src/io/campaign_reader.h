/* Reads the arrays of a campaign as if each were one dataset, with few files open at a time. */
#pragma once

#include "io/source_set.h"

typedef struct bsv_campaign_reader bsv_campaign_reader;

/* Makes the arrays of `set`, which is open for the first file of the request's campaign, those of
 * the whole campaign. Destroy `*reader` before the set is closed, and even after a failure. */
bsv_code bsv_campaign_reader_create(bsv_source_set *set, const bsv_input_request *request,
                                    bsv_campaign_reader **reader, bsv_error *error);

/* Closes the reader's files and frees it. It may be NULL. */
void bsv_campaign_reader_destroy(bsv_campaign_reader *reader);
