#include "cpu/builder.h"

#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "core/groups.h"
#include "core/operation.h"
#include "core/sweep_sizes.h"
#include "core/sweep_weights.h"
#include "cpu/blas.h"
#include "cpu/conclude.h"
#include "cpu/steps.h"

static void lay_out_sweep(const bsv_problem *problem, const bsv_operand *operand,
                          bsv_sweep_space *space, bsv_arena *arena) {
    const bsv_sweep *sweep = operand->sweep;
    const int64_t size = bsv_type_size(problem->type);
    space->weights = bsv_arena_take(arena, bsv_sweep_weights(sweep), size);
    for (int axis = 0; sweep->planes.count > 0 && axis < sweep->axes; axis++) {
        if (axis != sweep->planes.axis && !problem->stages.asked.derivatives)
            continue;
        space->strings[axis].point = bsv_arena_take(arena, sweep->axes, sizeof(double));
        space->strings[axis].parts =
            bsv_arena_take(arena, bsv_mul(sweep->planes.count, operand->elements), size);
    }
}

bsv_build_space bsv_build_space_lay_out(const bsv_problem *problem, const bsv_problem *solved,
                                        const bsv_cpu_implementation *method, bsv_arena *arena) {
    const int64_t items = bsv_group_of(method), size = bsv_type_size(problem->type);
    bsv_build_space build_space = {problem, .solved = solved};
    for (int i = 0; i < problem->operand_count; i++) {
        const bsv_operand *operand = &problem->operands[i];
        if (!operand->sweep)
            continue;
        build_space.items[i] = bsv_arena_take(arena, bsv_mul(items, operand->elements), size);
        lay_out_sweep(problem, operand, &build_space.sweeps[i], arena);
        if (operand->has_term_sizes && method->takes_term_sizes)
            build_space.term_sizes = bsv_arena_take(arena, operand->elements, size);
        else if (operand->has_term_sizes)
            build_space.cancellations =
                bsv_arena_take(arena, items, sizeof *build_space.cancellations);
    }
    build_space.building =
        bsv_build_stage_lay_out(problem, solved, items, method->takes_term_sizes, arena);
    build_space.building.tables = bsv_host_tables(problem);
    build_space.keeping = bsv_keep_stage_lay_out(problem, solved, items, arena);
    if (build_space.building.cancellations)
        build_space.cancellations = build_space.building.cancellations;
    return build_space;
}

static bsv_cpu_builder *const builders[] = {BSV_EACH_TYPE(bsv_cpu_build_item)};

static void build_operand(bsv_build_space *build_space, int index, bsv_batch *items) {
    static bsv_cpu_canceller *const cancellers[] = {BSV_EACH_TYPE(bsv_cpu_cancellation)};
    const bsv_problem *problem = build_space->problem;
    const bsv_operand *operand = &problem->operands[index];
    const int64_t stored_bytes = bsv_operand_bytes(problem, index),
                  built_bytes = operand->elements * bsv_type_size(problem->type);
    for (int64_t k = 0; k < (operand->is_shared ? 1 : items->count); k++) {
        const void *stored = (char *)items->operands[index] + k * stored_bytes;
        void *item = (char *)build_space->items[index] + k * built_bytes;
        builders[problem->type](problem, index, stored, BSV_NO_DERIVATIVE,
                                &build_space->sweeps[index], item);
        if (operand->has_term_sizes && build_space->cancellations)
            build_space->cancellations[k] =
                cancellers[problem->type](operand->sweep, build_space->sweeps[index].weights, item);
        if (operand->has_term_sizes && build_space->term_sizes)
            bsv_sweep_term_sizes(problem, index, stored, build_space->term_sizes);
    }
    items->operands[index] = build_space->items[index];
}

bsv_code bsv_build_items(bsv_build_space *build_space, const bsv_batch *given, bsv_batch *solved,
                         bsv_error *error) {
    const bsv_problem *problem = build_space->problem;
    *solved = *given;
    for (int i = 0; i < problem->operand_count; i++)
        if (problem->operands[i].sweep)
            build_operand(build_space, i, solved);
    solved->term_sizes = build_space->term_sizes;
    bsv_direct_results(&build_space->keeping, problem, given, solved);
    return bsv_build(&build_space->building, given, solved,
                     &(bsv_queue){bsv_cpu_run_step, .error = error});
}

static void judge_cancellation(const bsv_build_space *build_space, const bsv_batch *items) {
    const bsv_problem *problem = build_space->solved;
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

static bsv_code differentiate(void *device, const double *points, int64_t count, int axis,
                              void *items, bsv_error *error) {
    (void)error;
    bsv_build_space *build_space = device;
    const bsv_problem *problem = build_space->problem;
    const bsv_operand *a = &problem->operands[0];
    for (int64_t k = 0; k < count; k++)
        builders[problem->type](problem, 0, points + k * a->sweep->axes, axis,
                                &build_space->sweeps[0],
                                (char *)items + k * a->elements * bsv_type_size(problem->type));
    return BSV_SUCCESS;
}

bsv_code bsv_conclude_built_items(bsv_build_space *build_space, const bsv_batch *given,
                                  const bsv_batch *solved, bsv_error *error) {
    if (build_space->cancellations)
        judge_cancellation(build_space, solved);
    bsv_queue queue = {bsv_cpu_run_step, differentiate, build_space, .error = error};
    return bsv_keep_results(&build_space->keeping, &build_space->building, given, solved, &queue);
}

bsv_code bsv_build_one_matrix(const bsv_problem *problem, const bsv_batch *given, int operand,
                              double complex *values, bsv_error *error) {
    if (bsv_is_masked(problem, given, 0)) {
        bsv_fill(BSV_COMPLEX128, values, problem->operands[operand].elements, NAN, NAN);
        return BSV_SUCCESS;
    }
    if (!problem->stages.builds) {
        bsv_widen_item(problem, operand, given->operands[operand], values);
        return BSV_SUCCESS;
    }
    const bsv_problem solved = bsv_as_solved(problem);
    const bsv_cpu_implementation no_method = {0};
    bsv_arena arena = {0};
    void *memory = NULL;
    bsv_build_space_lay_out(problem, &solved, &no_method, &arena);
    BSV_TRY(bsv_allocate(arena.used, &memory, error));
    arena = bsv_arena_at(memory);
    bsv_build_space build_space = bsv_build_space_lay_out(problem, &solved, &no_method, &arena);
    bsv_batch first = *given, built;
    first.count = 1;
    bsv_blas_hold(1);
    bsv_code code = bsv_blas_enter(error);
    if (code == BSV_SUCCESS) {
        code = bsv_build_items(&build_space, &first, &built, error);
        bsv_blas_leave();
    }
    bsv_blas_release();
    if (code == BSV_SUCCESS)
        bsv_widen_item(&solved, operand, built.operands[operand], values);
    free(memory);
    return code;
}
