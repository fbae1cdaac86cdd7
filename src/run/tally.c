#include "run/tally.h"

#include <math.h>
#include <stdlib.h>

#include "core/groups.h"

/* Inserts `failure` into the sorted list, which keeps only the lowest indices. */
static void list_failure(bsv_tally *tally, bsv_failure failure) {
    int at = tally->failure_count;
    for (; at > 0 && tally->failures[at - 1].item > failure.item; at--)
        if (at < BSV_LISTED_FAILURES)
            tally->failures[at] = tally->failures[at - 1];
    if (at < BSV_LISTED_FAILURES)
        tally->failures[at] = failure;
    if (tally->failure_count < BSV_LISTED_FAILURES)
        tally->failure_count++;
}

static int64_t full_rank(const bsv_problem *problem, const bsv_batch *batch, int64_t item) {
    const bsv_matrix_size size = bsv_built_size(problem, bsv_size_of_item(problem, batch, item));
    return bsv_min(size.rows, size.columns);
}

void bsv_tally_add(bsv_tally *tally, const bsv_problem *problem, int64_t first,
                   const bsv_batch *batch) {
    const int32_t *ranks = bsv_has_rank(problem) ? batch->results[problem->rank_result] : NULL;
    for (int64_t i = 0; ranks && i < batch->count; i++)
        tally->rank_deficient +=
            batch->status[i] == BSV_OK && ranks[i] < full_rank(problem, batch, i);
    for (int64_t i = 0; i < batch->count; i++) {
        const bsv_status status = batch->status[i];
        const float residual = batch->residual ? batch->residual[i] : NAN;
        /* A damaged status is not counted, which --resume notices from the total. */
        if (status < (unsigned)BSV_FINAL_STATUS_COUNT)
            tally->counts[status]++;
        if (bsv_is_failure(status))
            list_failure(tally, (bsv_failure){first + i, status, residual});
        if ((status == BSV_OK || status == BSV_ILL_CONDITIONED) && residual > tally->max_residual)
            tally->max_residual = residual;
    }
}

void bsv_tally_merge(bsv_tally *tally, const bsv_tally *other) {
    for (int status = 0; status < BSV_FINAL_STATUS_COUNT; status++)
        tally->counts[status] += other->counts[status];
    tally->retries += other->retries;
    tally->rank_deficient += other->rank_deficient;
    tally->max_residual = fmaxf(tally->max_residual, other->max_residual);
    for (int i = 0; i < other->failure_count; i++)
        list_failure(tally, other->failures[i]);
    for (int stage = 0; stage < BSV_STAGE_COUNT; stage++)
        tally->seconds[stage] = fmax(tally->seconds[stage], other->seconds[stage]);
}

bsv_code bsv_tally_gather(const bsv_world *world, const bsv_tally *own, bsv_tally *total,
                          bsv_error *error) {
    bsv_tally *all = NULL;
    const bsv_code code = bsv_world_gather(world, own, sizeof *own, (void **)&all, error);
    for (int rank = 0; code == BSV_SUCCESS && rank < world->size; rank++)
        bsv_tally_merge(total, &all[rank]);
    free(all);
    return code;
}

int64_t bsv_tally_items(const bsv_tally *tally) {
    int64_t items = 0;
    for (int status = 0; status < BSV_FINAL_STATUS_COUNT; status++)
        items += tally->counts[status];
    return items;
}

int64_t bsv_tally_failures(const bsv_tally *tally) {
    return bsv_tally_items(tally) - tally->counts[BSV_OK] - tally->counts[BSV_SKIPPED];
}

bool bsv_tally_has_results(const bsv_tally *tally, const bsv_problem *problem) {
    return tally->counts[BSV_OK] > 0 ||
           (problem->options.keep_ill_conditioned && tally->counts[BSV_ILL_CONDITIONED] > 0);
}
