/* The last step of every CPU method. */
#pragma once

#include "core/problem.h"

/* Whether an item of that status has results. */
static inline bool bsv_keeps_results(const bsv_problem *problem, bsv_status status) {
    return status == BSV_OK ||
           (status == BSV_ILL_CONDITIONED && problem->options.keep_ill_conditioned);
}

/* Records an item's outcome: judges the residual, and fills a failed item's results with NaN. An
 * ill-conditioned one keeps its rcond, which says by how much it failed. */
void bsv_conclude(const bsv_problem *problem, const bsv_batch *item, bsv_status status,
                  double residual);

/* Stores the item's rcond, if that is a result. */
void bsv_store_rcond(const bsv_problem *problem, const bsv_batch *item, double rcond);
