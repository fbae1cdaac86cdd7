#include "cpu/solver.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "base/system.h"
#include "cpu/blas.h"
#include "cpu/builder.h"
#include "cpu/instruction_set.h"

/* A further thread is started only for this much work, which takes about as long as its start. */
#define LEAST_THREAD_FLOPS 2e6

struct bsv_cpu_solver {
    const bsv_problem *problem;
    bsv_problem solved; /* the problem as the method sees it */
    const bsv_cpu_implementation *method;
    int threads;
    /* A thread's workspace starts with `method_bytes` for the method. The rest is its build space.
     */
    int64_t method_bytes, workspace_bytes;
    void *workspaces;
    const atomic_bool *interruption;
};

/* What the threads of one call share. */
typedef struct {
    const bsv_cpu_solver *solver;
    const bsv_batch *batch;
    const int64_t *items; /* the indices of the items to solve, or NULL for all */
} call;

static int64_t build_space_bytes(const bsv_problem *problem, const bsv_problem *solved,
                                 const bsv_cpu_implementation *method) {
    bsv_arena arena = {0};
    bsv_build_space_lay_out(problem, solved, method, &arena);
    return arena.used;
}

int64_t bsv_cpu_workspace_bytes(const bsv_problem *problem, bsv_cpu_picker *pick) {
    const bsv_problem solved = bsv_as_solved(problem);
    const bsv_cpu_implementation *chosen = pick(&solved);
    return bsv_add(chosen->workspace_bytes(&solved, chosen->variant),
                   build_space_bytes(problem, &solved, chosen));
}

int64_t bsv_cpu_heap_bytes(const bsv_problem *problem, bsv_cpu_picker *pick) {
    const bsv_problem solved = bsv_as_solved(problem);
    const bsv_cpu_implementation *chosen = pick(&solved);
    return chosen->heap_bytes ? chosen->heap_bytes(&solved) : 0;
}

static void *workspace_of(const bsv_cpu_solver *solver, int thread) {
    return (char *)solver->workspaces + thread * solver->workspace_bytes;
}

bsv_code bsv_cpu_solver_create(const bsv_problem *problem, bsv_cpu_picker *pick, int threads,
                               bsv_cpu_solver **solver, bsv_error *error) {
    bsv_cpu_solver *self = *solver = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    self->problem = problem;
    self->solved = bsv_as_solved(problem);
    self->method = pick(&self->solved);
    self->threads = threads;
    self->method_bytes = self->method->workspace_bytes(&self->solved, self->method->variant);
    self->workspace_bytes =
        bsv_add(self->method_bytes, build_space_bytes(problem, &self->solved, self->method));
    BSV_TRY(bsv_allocate(bsv_mul(threads, self->workspace_bytes), &self->workspaces, error));
    for (int thread = 0; thread < threads; thread++)
        memset(workspace_of(self, thread), 0, BSV_ALIGNMENT);
    return BSV_SUCCESS;
}

void bsv_cpu_forget_factors(bsv_cpu_solver *solver) {
    for (int thread = 0; solver && solver->workspaces && thread < solver->threads; thread++) {
        if (solver->method->release)
            solver->method->release(workspace_of(solver, thread));
        memset(workspace_of(solver, thread), 0, BSV_ALIGNMENT);
    }
}

void bsv_cpu_solver_destroy(bsv_cpu_solver *solver) {
    if (!solver)
        return;
    bsv_cpu_forget_factors(solver);
    free(solver->workspaces);
    free(solver);
}

/* Builds a group of items, solves them, and keeps what is asked for. A method that needs no BLAS
 * enters it by itself for a few items, so the thread must then be outside of it. */
static bsv_code solve_built(const bsv_cpu_solver *solver, bsv_build_space *build_space,
                            void *workspace, const bsv_batch *items, bsv_error *error) {
    const bsv_cpu_implementation *method = solver->method;
    bsv_batch solved;
    if (method->needs_no_blas)
        BSV_TRY(bsv_blas_enter(error));
    bsv_code code = bsv_build_items(build_space, items, &solved, error);
    if (method->needs_no_blas)
        bsv_blas_leave();
    BSV_TRY(code);
    BSV_TRY(method->solve(&solver->solved, &solved, method->variant, workspace, error));
    const bool enters_blas = method->needs_no_blas && build_space->keeping.product;
    if (enters_blas)
        BSV_TRY(bsv_blas_enter(error));
    code = bsv_conclude_built_items(build_space, items, &solved, error);
    if (enters_blas)
        bsv_blas_leave();
    return code;
}

/* Solves the part [first, last) of a call. With a list of items these are places in the list, and
 * the items are solved one at a time. Without one, they are the numbers of the method's groups. */
static bsv_code solve_items(const call *work, int thread, int64_t first, int64_t last,
                            bsv_error *error) {
    const bsv_cpu_solver *solver = work->solver;
    const int64_t group = work->items ? 1 : bsv_group_of(solver->method);
    const bool builds = solver->workspace_bytes > solver->method_bytes;
    void *workspace = workspace_of(solver, thread);
    bsv_build_space build_space;
    if (builds)
        build_space =
            bsv_build_space_lay_out(solver->problem, &solver->solved, solver->method,
                                    &(bsv_arena){.base = (char *)workspace + solver->method_bytes});
    for (int64_t i = first; i < last; i++) {
        if (solver->interruption && *solver->interruption)
            return BSV_FAIL(error, BSV_FAILED, "the call was interrupted");
        const int64_t index = work->items ? work->items[i] : i * group;
        bsv_batch items = bsv_batch_slice(solver->problem, work->batch, index,
                                          bsv_min(group, work->batch->count - index));
        if (solver->method->is_verifier && *items.status != BSV_OK) {
            *items.residual = NAN;
            continue;
        }
        if (solver->method->preview)
            solver->method->preview(solver->problem, &solver->solved, &items, workspace);
        if (builds)
            BSV_TRY(solve_built(solver, &build_space, workspace, &items, error));
        else
            BSV_TRY(solver->method->solve(&solver->solved, &items, solver->method->variant,
                                          workspace, error));
        if (solver->method->release && solver->solved.pattern &&
            !solver->solved.operands[0].is_shared)
            solver->method->release(workspace);
    }
    return BSV_SUCCESS;
}

static bsv_code solve_range(void *context, int thread, int64_t first, int64_t last,
                            bsv_error *error) {
    const call *work = context;
    if (work->solver->method->needs_no_blas)
        return solve_items(work, thread, first, last, error);
    BSV_TRY(bsv_blas_enter(error));
    const bsv_code code = solve_items(work, thread, first, last, error);
    bsv_blas_leave();
    return code;
}

/* The problem's flops leave out the building of a sweep, which may be most of the work. */
static int useful_threads(const bsv_cpu_solver *solver, int64_t items) {
    const double shares = solver->problem->flops * (double)items / LEAST_THREAD_FLOPS;
    const bool builds = solver->workspace_bytes > solver->method_bytes;
    return builds || shares >= solver->threads ? solver->threads : (int)shares + 1;
}

bsv_code bsv_cpu_solve_some(bsv_cpu_solver *solver, const bsv_batch *batch, const int64_t *items,
                            int64_t count, bsv_error *error) {
    if (count == 0)
        return BSV_SUCCESS;
    call work = {solver, batch, items};
    const int threads = useful_threads(solver, items ? count : batch->count);
    bsv_blas_hold(solver->threads);
    const bsv_code code = bsv_parallel_for(threads, count, solve_range, &work, error);
    bsv_blas_release();
    return code;
}

void bsv_cpu_watch(bsv_cpu_solver *solver, const atomic_bool *interruption) {
    if (solver)
        solver->interruption = interruption;
}

bsv_code bsv_cpu_solve(bsv_cpu_solver *solver, const bsv_batch *batch, bsv_error *error) {
    return bsv_cpu_solve_some(solver, batch, NULL,
                              bsv_ceil_div(batch->count, bsv_group_of(solver->method)), error);
}

bsv_text bsv_cpu_library_versions(void) {
    bsv_text versions = {""};
    bsv_append(versions.text, sizeof versions.text, "%s; simd %s", openblas_get_config(),
               bsv_instruction_set_name(bsv_widest_instruction_set()));
    return versions;
}
