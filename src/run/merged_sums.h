/* Adds up sums whose terms are spread over several parts (run/part.h). With xₚ and wₚ for a part's
 * value and the weight of its terms,
 *
 *     sum = Σ xₚ,    mean = Σ wₚ xₚ / Σ wₚ.
 *
 * The status is that of the first part that has failed, as in one run it is the first term's. */
#pragma once

#include "io/name_list.h"
#include "io/transfer.h"
#include "run/part.h"

/* Writes the sums of `parts` to the target. They are open one at a time, with `joins`. For weighted
 * means it appends their entries of `weight_totals` to `weights`. */
bsv_code bsv_merge_sums(const bsv_name_list *parts, bool joins, const bsv_transfer_target *to,
                        json_t *weights, bsv_error *error);
