/* The survey of a campaign (io/campaign.h). */
#pragma once

#include "io/campaign.h"
#include "io/output.h"

/* A job's view of its files, and the share of them that one process surveys. */
typedef struct {
    const bsv_input_request *request; /* whose `campaign` is set */
    const bsv_operation *operation;
    const bsv_options *options;
    const char *model;        /* the file that the others must be like */
    const bsv_output *output; /* which none of them may be; or NULL */
    int64_t first, stop;
} bsv_survey_share;

/* Surveys a share of the files. It writes what it finds to `entries`, from index 0, and gives
 * `catalog` their rows. A file whose arrays differ from the model's is refused by its name. */
bsv_code bsv_campaign_survey(const bsv_survey_share *share, bsv_campaign_entry *entries,
                             bsv_catalog *catalog, bsv_error *error);
