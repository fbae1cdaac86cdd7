#include "cpu/builder.h"

#include <math.h>

#include "core/operation.h"
#include "core/sweep_sizes.h"
#include "cpu/conclude.h"

bsv_build_space bsv_build_space_lay_out(const bsv_problem *problem,
                                        const bsv_cpu_implementation *method, bsv_arena *arena) {
    const int64_t items = bsv_group_of(method), size = bsv_type_size(problem->type);
    bsv_build_space build_space = {.problem = problem};
    int64_t weights = 0;
    for (int i = 0; i < problem->operand_count; i++) {
        const bsv_operand *operand = &problem->operands[i];
        if (!operand->sweep)
            continue;
        build_space.items[i] = bsv_arena_take(arena, bsv_mul(items, operand->elements), size);
        weights = bsv_max(weights, bsv_sweep_weights(operand->sweep));
        if (operand->has_term_sizes && method->takes_term_sizes)
            build_space.term_sizes = bsv_arena_take(arena, operand->elements, size);
        else if (operand->has_term_sizes)
            build_space.cancellations =
                bsv_arena_take(arena, items, sizeof *build_space.cancellations);
    }
    build_space.weights = bsv_arena_take(arena, weights, size);
    return build_space;
}

static void build_operand(const bsv_build_space *build_space, int index, bsv_batch *items) {
    static bsv_cpu_builder *const builders[] = {BSV_EACH_TYPE(bsv_cpu_build_item)};
    static bsv_cpu_canceller *const cancellers[] = {BSV_EACH_TYPE(bsv_cpu_cancellation)};
    const bsv_problem *problem = build_space->problem;
    const bsv_operand *operand = &problem->operands[index];
    const int64_t stored_bytes = bsv_operand_bytes(problem, index),
                  built_bytes = operand->elements * bsv_type_size(problem->type);
    for (int64_t k = 0; k < (operand->is_shared ? 1 : items->count); k++) {
        const void *stored = (char *)items->operands[index] + k * stored_bytes;
        void *item = (char *)build_space->items[index] + k * built_bytes;
        builders[problem->type](problem, index, stored, build_space->weights, item);
        if (operand->has_term_sizes && build_space->cancellations)
            build_space->cancellations[k] =
                cancellers[problem->type](operand->sweep, build_space->weights, item);
        if (operand->has_term_sizes && build_space->term_sizes)
            bsv_sweep_term_sizes(problem, index, stored, build_space->term_sizes);
    }
    items->operands[index] = build_space->items[index];
}

void bsv_build_items(const bsv_build_space *build_space, bsv_batch *items) {
    for (int i = 0; i < build_space->problem->operand_count; i++)
        if (build_space->problem->operands[i].sweep)
            build_operand(build_space, i, items);
    items->term_sizes = build_space->term_sizes;
}

void bsv_judge_built_items(const bsv_build_space *build_space, const bsv_batch *items) {
    if (!build_space->cancellations)
        return;
    const bsv_problem *problem = build_space->problem;
    const bool is_shared = problem->operands[bsv_inverted_operand(problem)].is_shared;
    const double least = bsv_retry_sweep_rcond(problem);
    void *rconds = bsv_batch_rcond(problem, items);
    for (int64_t k = 0; k < items->count; k++) {
        if (items->status[k] != BSV_OK)
            continue;
        const double rcond = (rconds ? bsv_load_real(problem->type, rconds, k) : 1) /
                             build_space->cancellations[is_shared ? 0 : k];
        if (rconds)
            bsv_store_real(problem->type, rconds, k, rcond);
        if (rcond >= least)
            continue;
        const bsv_batch item = bsv_batch_slice(problem, items, k, 1);
        bsv_conclude(problem, &item, BSV_INACCURATE, NAN);
    }
}
