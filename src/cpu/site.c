#include "cpu/site.h"

#include <math.h>

#include "cpu/conclude.h"
#include "ops/operation.h"
#include "ops/sweep_sizes.h"

bsv_site bsv_site_carve(const bsv_problem *problem, const bsv_cpu_method *method,
                        bsv_arena *arena) {
    const int64_t items = bsv_group_of(method), size = bsv_type_size(problem->type);
    bsv_site site = {.problem = problem};
    int64_t weights = 0;
    for (int i = 0; i < problem->operand_count; i++) {
        const bsv_operand *operand = &problem->operands[i];
        if (!operand->sweep)
            continue;
        site.items[i] = bsv_arena_take(arena, bsv_mul(items, operand->elements), size);
        weights = bsv_max(weights, bsv_sweep_weights(operand->sweep));
        if (operand->has_term_sizes && method->takes_term_sizes)
            site.term_sizes = bsv_arena_take(arena, operand->elements, size);
        else if (operand->has_term_sizes)
            site.cancellations = bsv_arena_take(arena, items, sizeof *site.cancellations);
    }
    site.weights = bsv_arena_take(arena, weights, size);
    return site;
}

static void build_operand(const bsv_site *site, int index, bsv_batch *items) {
    static bsv_cpu_builder *const builders[] = {BSV_EACH_TYPE(bsv_cpu_build_item)};
    static bsv_cpu_canceller *const cancellers[] = {BSV_EACH_TYPE(bsv_cpu_cancellation)};
    const bsv_problem *problem = site->problem;
    const bsv_operand *operand = &problem->operands[index];
    const int64_t stored_bytes = bsv_operand_bytes(problem, index),
                  built_bytes = operand->elements * bsv_type_size(problem->type);
    for (int64_t k = 0; k < (operand->is_shared ? 1 : items->count); k++) {
        const void *stored = (char *)items->operands[index] + k * stored_bytes;
        void *item = (char *)site->items[index] + k * built_bytes;
        builders[problem->type](problem, index, stored, site->weights, item);
        if (operand->has_term_sizes && site->cancellations)
            site->cancellations[k] = cancellers[problem->type](operand->sweep, site->weights, item);
        if (operand->has_term_sizes && site->term_sizes)
            bsv_sweep_term_sizes(problem, index, stored, site->term_sizes);
    }
    items->operands[index] = site->items[index];
}

void bsv_site_build(const bsv_site *site, bsv_batch *items) {
    for (int i = 0; i < site->problem->operand_count; i++)
        if (site->problem->operands[i].sweep)
            build_operand(site, i, items);
    items->term_sizes = site->term_sizes;
}

void bsv_site_judge(const bsv_site *site, const bsv_batch *items) {
    if (!site->cancellations)
        return;
    const bsv_problem *problem = site->problem;
    const bool is_shared = problem->operands[bsv_inverted_operand(problem)].is_shared;
    const double least = bsv_doubtful_sweep_rcond(problem);
    void *rconds = bsv_batch_rcond(problem, items);
    for (int64_t k = 0; k < items->count; k++) {
        if (items->status[k] != BSV_OK)
            continue;
        const double rcond = (rconds ? bsv_load_real(problem->type, rconds, k) : 1) /
                             site->cancellations[is_shared ? 0 : k];
        if (rconds)
            bsv_store_real(problem->type, rconds, k, rcond);
        if (rcond >= least)
            continue;
        const bsv_batch item = bsv_batch_slice(problem, items, k, 1);
        bsv_conclude(problem, &item, BSV_INACCURATE, NAN);
    }
}
