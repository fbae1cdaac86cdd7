#include "api/plan.h"

#include <stdlib.h>

#include "api/gpu.h"
#include "base/system.h"
#include "cpu/solver.h"

struct bsv_plan {
    bsv_problem problem;
    bsv_resources resources;
    const bsv_gpu_backend *gpu; /* NULL on the CPU */
    bsv_gpu_solver *gpu_solver;
    bsv_method_id gpu_method;
    int64_t gpu_items;     /* of one call there */
    bsv_error gpu_failure; /* after which the solver is not to be trusted */
    bsv_cpu_solver *cpu_solver, *retry_solver;
    int64_t *doubtful; /* indices of items to retry */
};

int64_t bsv_plan_thread_bytes(const bsv_problem *problem, const bsv_method *method) {
    const int64_t first_try =
        method->device == BSV_DEVICE_CPU ? bsv_cpu_workspace_bytes(problem, method->id) : 0;
    return bsv_add(first_try, bsv_cpu_workspace_bytes(problem, method->retry));
}

int64_t bsv_plan_gpu_bytes(const bsv_problem *problem, const bsv_method *method, int64_t count) {
    const bsv_operand *a = &problem->operands[0];
    int64_t factors = 0, program = 0;
    if (method->id == BSV_SOLVE_LU) {
        factors = problem->analysis->program.slots;
        program = problem->analysis->program.bytes;
    } else if (problem->pattern) {
        factors = method->id == BSV_SOLVE_DENSE ? a->rows * a->rows
                                                : (int64_t)problem->analysis->qr_entries;
    }
    const int64_t factor_bytes =
        bsv_mul(bsv_mul(factors, a->is_shared ? 1 : count), bsv_type_size(problem->type));
    return bsv_add(bsv_add(bsv_batch_bytes(problem, count), factor_bytes), program);
}

/* With half the items of the last try, and fewer until the GPU has the memory. */
static bsv_code shrink_gpu_solver(bsv_plan *plan, bsv_error *error) {
    bsv_code code = BSV_NO_MEMORY;
    while (code == BSV_NO_MEMORY && plan->gpu_items > 1) {
        bsv_resources resources = plan->resources;
        resources.max_items = plan->gpu_items /= 2;
        plan->gpu->destroy(plan->gpu_solver);
        plan->gpu_solver = NULL;
        code = plan->gpu->create(&plan->problem, plan->gpu_method, &resources, &plan->gpu_solver,
                                 error);
    }
    return code;
}

/* A library may allocate as it goes, and other processes may have taken what was free. */
static bsv_code solve_on_gpu(bsv_plan *plan, const bsv_batch *batch, bsv_error *error) {
    bsv_code code = BSV_SUCCESS;
    while (!plan->gpu_failure.code &&
           (code = plan->gpu->solve(plan->gpu_solver, batch, error)) != BSV_SUCCESS)
        if (code != BSV_NO_MEMORY || shrink_gpu_solver(plan, error) != BSV_SUCCESS)
            plan->gpu_failure = *error;
    if (plan->gpu_failure.code)
        *error = plan->gpu_failure;
    return plan->gpu_failure.code;
}

static bsv_code build(bsv_plan *plan, const bsv_method *method, bsv_error *error) {
    const bsv_problem *problem = &plan->problem;
    const bsv_resources *resources = &plan->resources;
    if (method->device == BSV_DEVICE_GPU && problem->pattern &&
        !bsv_has_full_column_rank(problem->analysis)) {
        /* There is nothing to factor, and every item would go to the retry. */
        return bsv_cpu_solver_create(problem, method->retry, resources->threads, &plan->cpu_solver,
                                     error);
    }
    if (method->device == BSV_DEVICE_GPU) {
        BSV_TRY(bsv_gpu_backend_load(&plan->gpu, error));
        plan->gpu_method = method->id;
        plan->gpu_items = resources->max_items;
        const bsv_code code =
            plan->gpu->create(problem, method->id, resources, &plan->gpu_solver, error);
        BSV_TRY(code == BSV_NO_MEMORY ? shrink_gpu_solver(plan, error) : code);
    } else {
        BSV_TRY(bsv_cpu_solver_create(problem, method->id, resources->threads, &plan->cpu_solver,
                                      error));
    }
    BSV_TRY(bsv_cpu_solver_create(problem, method->retry, resources->threads, &plan->retry_solver,
                                  error));
    return bsv_allocate(bsv_mul(resources->max_items, BSV_PLAN_ITEM_BYTES),
                        (void **)&plan->doubtful, error);
}

bsv_code bsv_plan_create(const bsv_problem *problem, const bsv_method *method,
                         const bsv_resources *resources, bsv_plan **plan, bsv_error *error) {
    *plan = malloc(sizeof **plan);
    if (!*plan)
        return BSV_OUT_OF_MEMORY(error);
    **plan = (bsv_plan){.problem = *problem, .resources = *resources};
    (*plan)->resources.max_items = bsv_max(resources->max_items, 1);
    const bsv_code code = build(*plan, method, error);
    if (code != BSV_SUCCESS) {
        bsv_plan_destroy(*plan);
        *plan = NULL;
    }
    return code;
}

void bsv_plan_destroy(bsv_plan *plan) {
    if (!plan)
        return;
    if (plan->gpu_solver)
        plan->gpu->destroy(plan->gpu_solver);
    bsv_cpu_solver_destroy(plan->cpu_solver);
    bsv_cpu_solver_destroy(plan->retry_solver);
    free(plan->doubtful);
    free(plan);
}

static bsv_code retry(bsv_plan *plan, const bsv_batch *batch, int64_t *retries, bsv_error *error) {
    for (int64_t item = 0; item < batch->count;) {
        int64_t listed = 0;
        for (; item < batch->count && listed < plan->resources.max_items; item++)
            if (batch->status[item] == BSV_NO_CONVERGENCE || batch->status[item] == BSV_INACCURATE)
                plan->doubtful[listed++] = item;
        BSV_TRY(bsv_cpu_solve_some(plan->retry_solver, batch, plan->doubtful, listed, error));
        *retries += listed;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_plan_execute(bsv_plan *plan, const bsv_batch *batch, int64_t *retries,
                          bsv_error *error) {
    BSV_TRY(plan->gpu ? solve_on_gpu(plan, batch, error)
                      : bsv_cpu_solve(plan->cpu_solver, batch, error));
    return plan->retry_solver ? retry(plan, batch, retries, error) : BSV_SUCCESS;
}

bsv_code bsv_plan_allocate(const bsv_plan *plan, int64_t bytes, void **memory, bsv_error *error) {
    return plan->gpu ? plan->gpu->allocate_pinned(plan->resources.gpu, bytes, memory, error)
                     : bsv_allocate(bytes, memory, error);
}

void bsv_plan_free(const bsv_plan *plan, void *memory) {
    if (!memory)
        return;
    if (plan->gpu)
        plan->gpu->free_pinned(memory);
    else
        free(memory);
}
