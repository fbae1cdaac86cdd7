#include "run/boxes.h"

#include <string.h>

#include "base/random.h"
#include "core/summation.h"

bsv_code bsv_sum_geometry_of(const bsv_input *input, bsv_range items, bsv_sum_geometry *geometry,
                             bsv_error *error) {
    *geometry = (bsv_sum_geometry){bsv_input_problem(input)->stages.summation,
                                   *bsv_input_batch_shape(input), items.start};
    if (!items.given)
        return BSV_SUCCESS;
    if (bsv_shape_of_sums(&geometry->summation, &geometry->batch).rank > 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "--items flattens the batch of shape %s, so its items can only be summed "
                        "over all axes",
                        bsv_shape_text(&geometry->batch).text);
    geometry->summation.axes = 1;
    geometry->summation.terms = items.stop - items.start;
    geometry->batch = (bsv_shape){1, {geometry->summation.terms}};
    return BSV_SUCCESS;
}

bool bsv_next_box(bsv_box_walk *walk) {
    bsv_box *box = &walk->box;
    const bsv_box_size whole = walk->region.size;
    box->first_term += box->size.terms;
    if (box->ends) {
        walk->first_sum += box->size.sums;
        box->first_term = 0;
    }
    box->size = (bsv_box_size){bsv_min(walk->most.sums, whole.sums - walk->first_sum),
                               bsv_min(walk->most.terms, whole.terms - box->first_term)};
    box->by_sums = walk->geometry->summation.ends_in_terms;
    box->ends = box->first_term + box->size.terms == whole.terms;
    return box->size.sums > 0 && box->size.terms > 0;
}

/* Items that follow each other both in a box and in the input. */
typedef struct {
    int64_t at, item, count; /* the first one's index in the box and in the input, and how many */
} item_run;

/* Returns the index in the input of the box's item `at`, and writes to `*count` how many items are
 * known to follow it in both. */
static int64_t item_at(const bsv_box_walk *walk, int64_t at, int64_t *count) {
    const bsv_box *box = &walk->box;
    const int64_t length = box->by_sums ? box->size.terms : box->size.sums;
    const int64_t sum = box->by_sums ? at / length : at % length,
                  term = box->by_sums ? at % length : at / length;
    const int64_t item = bsv_item_of_term(&walk->geometry->summation, &walk->geometry->batch,
                                          walk->region.first_sum + walk->first_sum + sum,
                                          walk->region.first_term + box->first_term + term, count);
    *count = bsv_min(*count, length - at % length);
    return walk->geometry->first_item + item;
}

/* Moves to the first run from one of zeros, or else to the next. Returns false after the last. */
static bool next_run(const bsv_box_walk *walk, item_run *run) {
    const int64_t items = walk->box.size.sums * walk->box.size.terms;
    run->at += run->count;
    if (run->at == items)
        return false;
    run->item = item_at(walk, run->at, &run->count);
    for (int64_t more = 0; run->at + run->count < items &&
                           item_at(walk, run->at + run->count, &more) == run->item + run->count;)
        run->count += more;
    return true;
}

bsv_batch bsv_box_batch_lay_out(const bsv_problem *problem, int64_t count, bsv_arena *arena) {
    bsv_batch batch = {.count = count};
    bsv_inputs_lay_out(problem, count, &batch, arena);
    if (bsv_has_rank(problem))
        batch.results[problem->rank_result] = bsv_arena_take(arena, count, sizeof(int32_t));
    batch.status = bsv_arena_take(arena, count, sizeof *batch.status);
    if (!problem->options.no_check)
        batch.residual = bsv_arena_take(arena, count, sizeof *batch.residual);
    return batch;
}

bsv_code bsv_read_box(const bsv_input *input, const bsv_box_walk *walk, const bsv_batch *batch,
                      void *scratch, bsv_error *error) {
    for (item_run run = {0}; next_run(walk, &run);) {
        const bsv_batch part = bsv_batch_slice(bsv_input_problem(input), batch, run.at, run.count);
        BSV_TRY(bsv_input_read(input, run.item, &part, scratch, error));
    }
    return BSV_SUCCESS;
}

/* Each word is hashed with its position in the whole input, and so apart from the others. */
static uint64_t hash_items(const char *items, int64_t item_bytes, item_run run, uint64_t key) {
    const int64_t words = item_bytes / 8;
    uint64_t sum = 0;
    for (int64_t k = 0; k < run.count; k++) {
        const char *item = items + (run.at + k) * item_bytes;
        const uint64_t position = (uint64_t)(run.item + k) * (uint64_t)(words + 1);
        uint64_t word = 0;
        for (int64_t i = 0; i < words; i++) {
            memcpy(&word, item + 8 * i, 8);
            sum += bsv_random_bits(word ^ key, position + (uint64_t)i);
        }
        if (item_bytes % 8 > 0) {
            uint32_t rest = 0;
            memcpy(&rest, item + 8 * words, sizeof rest);
            sum += bsv_random_bits(rest ^ key, position + (uint64_t)words);
        }
    }
    return sum;
}

uint64_t bsv_hash_box(const bsv_problem *problem, const bsv_box_walk *walk,
                      const bsv_batch *batch) {
    uint64_t sum = 0;
    for (BSV_EACH_INPUT(i, problem)) {
        const bsv_operand *input = &problem->operands[i];
        if (input->is_shared || (input->sweep && input->sweep->grid.axes > 0))
            continue;
        for (item_run run = {0}; next_run(walk, &run);)
            sum += hash_items(batch->operands[i], bsv_operand_bytes(problem, i), run,
                              bsv_random_bits(0, (uint64_t)i));
    }
    return sum;
}

bsv_code bsv_solve_box(const bsv_summer *summer, bsv_engine *engine, const bsv_box_walk *walk,
                       const bsv_batch *batch, double *totals, bsv_engine_tally *tally,
                       bsv_error *error) {
    const bsv_problem *problem = summer->stage.problem;
    const bsv_box *box = &walk->box;
    const bsv_batch *solved = &summer->items;
    const int64_t count = box->size.sums * box->size.terms;
    BSV_TRY(bsv_summer_add(summer, engine, box, batch, NULL, tally, error));
    BSV_TRY(bsv_summer_fetch(engine, batch->status, solved->status, count, error));
    if (batch->residual)
        BSV_TRY(bsv_summer_fetch(engine, batch->residual, solved->residual,
                                 count * (int64_t)sizeof *batch->residual, error));
    if (bsv_has_rank(problem))
        BSV_TRY(bsv_summer_fetch(engine, batch->results[problem->rank_result],
                                 solved->results[problem->rank_result],
                                 count * (int64_t)sizeof(int32_t), error));
    if (!box->ends)
        return BSV_SUCCESS;
    return bsv_summer_fetch(engine, totals, summer->stage.totals,
                            box->size.sums * summer->stage.width * (int64_t)sizeof *totals, error);
}

void bsv_tally_box(bsv_tally *tally, const bsv_problem *problem, const bsv_box_walk *walk,
                   const bsv_batch *batch) {
    for (item_run run = {0}; next_run(walk, &run);) {
        const bsv_batch part = bsv_batch_slice(problem, batch, run.at, run.count);
        bsv_tally_add(tally, problem, run.item, &part);
    }
}
