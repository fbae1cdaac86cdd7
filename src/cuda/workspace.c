#include "cuda/workspace.h"

/* The most GPU memory that a solver takes, unless one item needs more. cuSOLVER asks for up to 1.5
 * MB for each item, and gains nothing from a larger total. */
#define AMPLE_MEMORY (8 * BSV_GIB)

/* A lent workspace stays within the free memory, but within these limits first. The lender may hold
 * a pool that does not count as free. Sparse factors need more before they fill the GPU. */
#define LEAST_LENT_LIMIT (256 * BSV_MIB)
#define MOST_LENT_LIMIT (2 * BSV_GIB)

static bsv_code lay_out(bsv_gpu_solver *solver, int64_t capacity, bsv_arena *arena,
                        bsv_error *error) {
    solver->capacity = capacity;
    solver->tables.arena.used = 0;
    if (!solver->resources.is_resident)
        solver->staging = bsv_batch_lay_out(solver->problem, capacity, arena);
    bsv_crews_lay_out(&solver->retry, capacity, arena);
    BSV_TRY(bsv_builder_lay_out(&solver->builder, capacity, arena, error));
    return solver->method->lay_out
               ? solver->method->lay_out(solver->context, capacity, arena, error)
               : BSV_SUCCESS;
}

/* A fit with one design matrix weighs it for only a few items at a time. */
static int64_t limit_for(const bsv_gpu_solver *solver, int64_t limit) {
    const bsv_operand *inputs = solver->problem->operands;
    return inputs[0].is_shared && inputs[BSV_ROW_WEIGHTS].is_given
               ? bsv_min(limit, LEAST_LENT_LIMIT)
               : limit;
}

static bsv_code refuse_item(int64_t bytes, int64_t limit, bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID,
                    "one item needs %s of GPU memory, and this rank may use %s; raise "
                    "--memory, put fewer ranks on the GPU, or use --device cpu",
                    bsv_bytes_text(bytes).text, bsv_bytes_text(limit).text);
}

/* A method names its tables as it lays out its workspace. Their size does not depend on the number
 * of items. */
bsv_code bsv_workspace_fill_tables(bsv_gpu_solver *solver, bsv_error *error) {
    bsv_gpu_tables *tables = &solver->tables;
    bsv_arena needed = {0};
    BSV_TRY(lay_out(solver, 1, &needed, error));
    if (tables->arena.used > solver->resources.gpu_memory)
        return refuse_item(bsv_add(needed.used, tables->arena.used), solver->resources.gpu_memory,
                           error);
    if (tables->arena.used > 0) {
        CUDA_TRY(cudaMalloc, (void **)&tables->arena.base, (size_t)tables->arena.used);
        BSV_TRY(lay_out(solver, 1, &(bsv_arena){0}, error));
    }
    tables->is_filled = true;
    return BSV_SUCCESS;
}

/* Halves the capacity until the memory is within the solver's limit and cudaMalloc succeeds. */
static bsv_code allocate(bsv_gpu_solver *solver, bsv_error *error) {
    const int64_t limit = solver->resources.gpu_memory;
    for (int64_t capacity = solver->context->max_items;; capacity = bsv_ceil_div(capacity, 2)) {
        bsv_arena needed = {0};
        BSV_TRY(lay_out(solver, capacity, &needed, error));
        const int64_t bytes = bsv_add(bsv_add(needed.used, solver->tables.arena.used),
                                      solver->context->library_bytes);
        if (bytes > limit && capacity == 1)
            return refuse_item(bytes, limit, error);
        if (bytes > limit_for(solver, bsv_min(limit, AMPLE_MEMORY)) && capacity > 1)
            continue;
        const bsv_code code =
            bsv_check_cuda(cudaMalloc(&solver->memory, (size_t)needed.used), "cudaMalloc", error);
        if (code == BSV_SUCCESS) {
            solver->memory_bytes = needed.used;
            solver->own_capacity = capacity;
        }
        if (code != BSV_NO_MEMORY || capacity == 1)
            return code;
    }
}

bsv_code bsv_workspace_use_own(bsv_gpu_solver *solver, bsv_error *error) {
    if (solver->own_capacity == 0)
        BSV_TRY(allocate(solver, error));
    return lay_out(solver, solver->own_capacity, &(bsv_arena){.base = solver->memory}, error);
}

bsv_code bsv_workspace_measure(bsv_gpu_solver *solver, int64_t count, int64_t *bytes,
                               bsv_error *error) {
    const int64_t most = solver->problem->pattern ? AMPLE_MEMORY : MOST_LENT_LIMIT;
    const int64_t limit =
        limit_for(solver, bsv_clamp(solver->resources.gpu_memory, LEAST_LENT_LIMIT, most));
    for (int64_t capacity = bsv_min(count, solver->context->max_items);;
         capacity = bsv_ceil_div(capacity, 2)) {
        bsv_arena needed = {0};
        BSV_TRY(lay_out(solver, capacity, &needed, error));
        *bytes = needed.used;
        if (needed.used == BSV_TOO_LARGE && capacity == 1)
            return BSV_FAIL(error, BSV_INVALID, "the workspace is too large for 64-bit sizes");
        if (needed.used <= limit || capacity == 1)
            return BSV_SUCCESS;
    }
}

bsv_code bsv_workspace_borrow(bsv_gpu_solver *solver, int64_t count, void *memory,
                              bsv_error *error) {
    int64_t bytes = 0;
    BSV_TRY(bsv_workspace_measure(solver, count, &bytes, error));
    return lay_out(solver, solver->capacity, &(bsv_arena){.base = memory}, error);
}
