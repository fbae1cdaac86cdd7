#include "cpu/solver.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "base/system.h"
#include "cpu/blas.h"
#include "cpu/simd/methods.h"
#include "cpu/site.h"

/* The retry of sparse lstsq expands no more entries than this. */
enum { LARGEST_EXPANSION = 1 << 22 };

static const bsv_cpu_method *const methods[][BSV_TYPE_COUNT] = {
    [BSV_EIGH_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_eigh_lapack)},
    [BSV_EIGH_RETRY] = {BSV_ADDRESS_FOR_EACH_TYPE(bsv_cpu_eigh_retry)},
    [BSV_SOLVE_KLU] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_solve_klu)},
    [BSV_SOLVE_DENSE] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_solve_dense)},
    [BSV_SOLVE_RETRY] = {BSV_ADDRESS_FOR_EACH_TYPE(bsv_cpu_solve_retry)},
    [BSV_SPARSE_QR_METHOD] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_lstsq_qr)},
    [BSV_LSTSQ_DENSE] = {BSV_ADDRESS_FOR_EACH_TYPE(bsv_cpu_lstsq_retry)},
    [BSV_LSTSQ_RETRY] = {BSV_ADDRESS_FOR_EACH_TYPE(bsv_cpu_lstsq_retry)},
    [BSV_DENSE_SOLVE_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_dense_solve_lapack)},
    [BSV_DENSE_LSTSQ_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_dense_lstsq_lapack)},
    [BSV_CHOLESKY_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_cholesky_lapack)},
    [BSV_CHOLESKY_RETRY] = {BSV_ADDRESS_FOR_EACH_TYPE(bsv_cpu_cholesky_retry)},
    [BSV_SVD_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_svd_lapack)},
    [BSV_SVD_RETRY] = {BSV_ADDRESS_FOR_EACH_TYPE(bsv_cpu_svd_retry)},
    [BSV_VERIFY] = {BSV_ADDRESS_FOR_EACH_TYPE(bsv_cpu_verify)},
};

static const bsv_cpu_method *method_of(bsv_method_id id, const bsv_problem *problem) {
    static const bsv_cpu_method *const large[] = {
        BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_lstsq_large_retry)};
    const bsv_pattern *pattern = problem->pattern;
    if (id == BSV_LSTSQ_RETRY && pattern &&
        (int64_t)pattern->rows * pattern->columns > LARGEST_EXPANSION)
        return large[problem->type];
    const bsv_cpu_method *simd = bsv_simd_method(id, problem->type);
    return simd ? simd : methods[id][problem->type];
}

struct bsv_cpu_solver {
    const bsv_problem *problem;
    bsv_problem built; /* as the method sees it */
    const bsv_cpu_method *method;
    int threads;
    int64_t method_bytes, workspace_bytes; /* the rest of a workspace is for building items */
    void *workspaces;
    const atomic_bool *interruption;
};

typedef struct {
    const bsv_cpu_solver *solver;
    const bsv_batch *batch;
    const int64_t *items;
} call;

static int64_t site_bytes(const bsv_problem *problem, const bsv_cpu_method *method) {
    bsv_arena arena = {0};
    bsv_site_carve(problem, method, &arena);
    return arena.used;
}

int64_t bsv_cpu_workspace_bytes(const bsv_problem *problem, bsv_method_id method) {
    const bsv_cpu_method *chosen = method_of(method, problem);
    const bsv_problem built = bsv_without_sweeps(problem);
    return bsv_add(
        bsv_add(chosen->workspace_bytes(&built, chosen->variant), site_bytes(problem, chosen)),
        chosen->heap_bytes ? chosen->heap_bytes(&built) : 0);
}

static void *workspace_of(const bsv_cpu_solver *solver, int thread) {
    return (char *)solver->workspaces + thread * solver->workspace_bytes;
}

bsv_code bsv_cpu_solver_create(const bsv_problem *problem, bsv_method_id method, int threads,
                               bsv_cpu_solver **solver, bsv_error *error) {
    bsv_cpu_solver *self = *solver = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    self->problem = problem;
    self->method = method_of(method, problem);
    self->threads = threads;
    self->built = bsv_without_sweeps(problem);
    self->method_bytes = self->method->workspace_bytes(&self->built, self->method->variant);
    self->workspace_bytes = bsv_add(self->method_bytes, site_bytes(problem, self->method));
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

static bsv_code solve_built(const bsv_cpu_solver *solver, int thread, bsv_batch *items,
                            bsv_error *error) {
    const bsv_cpu_method *method = solver->method;
    void *workspace = workspace_of(solver, thread);
    bsv_arena arena = bsv_arena_at((char *)workspace + solver->method_bytes);
    const bsv_site site = bsv_site_carve(solver->problem, method, &arena);
    if (method->needs_no_blas) /* but building does */
        BSV_TRY(bsv_blas_enter(error));
    bsv_site_build(&site, items);
    if (method->needs_no_blas)
        bsv_blas_leave();
    BSV_TRY(method->solve(&solver->built, items, method->variant, workspace, error));
    bsv_site_judge(&site, items);
    return BSV_SUCCESS;
}

/* Listed items go one at a time, and others in the method's groups. */
static bsv_code solve_items(const call *work, int thread, int64_t first, int64_t last,
                            bsv_error *error) {
    const bsv_cpu_solver *solver = work->solver;
    const int64_t group = work->items ? 1 : bsv_group_of(solver->method);
    for (int64_t i = first; i < last; i++) {
        if (solver->interruption && *solver->interruption)
            return BSV_FAIL(error, BSV_FAILED, "the call was interrupted");
        const int64_t index = work->items ? work->items[i] : i * group;
        bsv_batch items = bsv_batch_slice(solver->problem, work->batch, index,
                                          bsv_min(group, work->batch->count - index));
        if (solver->method->preview)
            solver->method->preview(solver->problem, &items, workspace_of(solver, thread));
        if (solver->workspace_bytes > solver->method_bytes)
            BSV_TRY(solve_built(solver, thread, &items, error));
        else
            BSV_TRY(solver->method->solve(&solver->built, &items, solver->method->variant,
                                          workspace_of(solver, thread), error));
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

bsv_code bsv_cpu_solve_some(bsv_cpu_solver *solver, const bsv_batch *batch, const int64_t *items,
                            int64_t count, bsv_error *error) {
    if (count == 0)
        return BSV_SUCCESS;
    call work = {solver, batch, items};
    bsv_blas_hold(solver->threads);
    const bsv_code code = bsv_parallel_for(solver->threads, count, solve_range, &work, error);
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
    bsv_append(versions.text, sizeof versions.text, "%s", openblas_get_config());
    return versions;
}
