/* The ranks share the survey of a campaign (io/campaign.h), as opening files is what costs. */
#pragma once

#include "run/job.h"
#include "run/world.h"

/* Collective: surveys the files of `job`, fills `*campaign`, and makes it that of `request`. Only
 * rank 0 gets the catalog. `output` may be NULL. Free the campaign even after a failure. */
bsv_code bsv_share_survey(const bsv_world *world, const bsv_job *job, const bsv_options *options,
                          const bsv_output *output, bsv_input_request *request,
                          bsv_campaign *campaign, bsv_error *error);

/* Collective: gives every rank the `list` of rank 0. The others' must be empty. */
bsv_code bsv_share_names(const bsv_world *world, bsv_name_list *list, bsv_error *error);
