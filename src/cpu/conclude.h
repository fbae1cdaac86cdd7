/* The last step of every CPU method, which records the outcome of an item. */
#pragma once

#include "core/problem.h"

/* Returns whether an item with that status keeps its results, rather than getting NaN. */
static inline bool bsv_keeps_results(const bsv_problem *problem, bsv_status status) {
    return status == BSV_OK ||
           (status == BSV_ILL_CONDITIONED && problem->options.keep_ill_conditioned);
}

/* Stores the status and the residual of `item`, a batch of one. BSV_OK becomes BSV_INACCURATE if
 * the residual is above the tolerance. The results of a failed item are filled with NaN, or with −1
 * if they are integers. An ill-conditioned item keeps its rcond, which says by how much it
 * failed. */
void bsv_conclude(const bsv_problem *problem, const bsv_batch *item, bsv_status status,
                  double residual);

/* Stores the rcond of `item`, a batch of one, if rcond is one of the results. */
void bsv_store_rcond(const bsv_problem *problem, const bsv_batch *item, double rcond);
