#include "cpu/solver.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "base/system.h"
#include "cpu/method.h"

static const bsv_cpu_method *const methods[][BSV_TYPE_COUNT] = {
    [BSV_EIGH_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_eigh_lapack)},
    [BSV_EIGH_STURDY] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_eigh_sturdy)},
    [BSV_SOLVE_KLU] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_solve_klu)},
    [BSV_SOLVE_DENSE] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_solve_dense)},
    [BSV_SOLVE_STURDY] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_solve_sturdy)},
    [BSV_SPARSE_QR_METHOD] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_lstsq_qr)},
    [BSV_LSTSQ_DENSE] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_lstsq_dense)},
    [BSV_LSTSQ_STURDY] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_lstsq_sturdy)},
    [BSV_DENSE_SOLVE_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_dense_solve_lapack)},
    [BSV_DENSE_SOLVE_STURDY] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_dense_solve_sturdy)},
    [BSV_DENSE_LSTSQ_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_dense_lstsq_lapack)},
    [BSV_DENSE_LSTSQ_STURDY] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_dense_lstsq_sturdy)},
    [BSV_CHOLESKY_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_cholesky_lapack)},
    [BSV_SVD_LAPACK] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_svd_lapack)},
    [BSV_SVD_STURDY] = {BSV_ADDRESS_OF_EACH_TYPE(bsv_cpu_svd_sturdy)},
};

struct bsv_cpu_solver {
    const bsv_problem *problem;
    const bsv_cpu_method *method;
    int threads;
    int64_t workspace_bytes;
    void *workspaces;
};

typedef struct {
    const bsv_cpu_solver *solver;
    const bsv_batch *batch;
    const int64_t *items;
} call;

int64_t bsv_cpu_workspace_bytes(const bsv_problem *problem, bsv_method_id method) {
    const bsv_cpu_method *chosen = methods[method][problem->type];
    return bsv_add(chosen->workspace_bytes(problem, chosen->variant),
                   chosen->heap_bytes ? chosen->heap_bytes(problem) : 0);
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
    self->method = methods[method][problem->type];
    self->threads = threads;
    self->workspace_bytes = self->method->workspace_bytes(problem, self->method->variant);
    BSV_TRY(bsv_allocate(bsv_mul(threads, self->workspace_bytes), &self->workspaces, error));
    for (int thread = 0; thread < threads; thread++)
        memset(workspace_of(self, thread), 0, BSV_ALIGNMENT);
    return BSV_SUCCESS;
}

void bsv_cpu_solver_destroy(bsv_cpu_solver *solver) {
    if (!solver)
        return;
    for (int thread = 0; solver->workspaces && solver->method->release && thread < solver->threads;
         thread++)
        solver->method->release(workspace_of(solver, thread));
    free(solver->workspaces);
    free(solver);
}

static bsv_code solve_range(void *context, int thread, int64_t first, int64_t last,
                            bsv_error *error) {
    const call *work = context;
    const bsv_cpu_solver *solver = work->solver;
    for (int64_t i = first; i < last; i++) {
        const int64_t index = work->items ? work->items[i] : i;
        const bsv_batch item = bsv_batch_slice(solver->problem, work->batch, index, 1);
        BSV_TRY(solver->method->solve(solver->problem, &item, solver->method->variant,
                                      workspace_of(solver, thread), error));
    }
    return BSV_SUCCESS;
}

bsv_code bsv_cpu_solve_some(bsv_cpu_solver *solver, const bsv_batch *batch, const int64_t *items,
                            int64_t count, bsv_error *error) {
    call work = {solver, batch, items};
    return bsv_parallel_for(solver->threads, count, solve_range, &work, error);
}

bsv_code bsv_cpu_solve(bsv_cpu_solver *solver, const bsv_batch *batch, bsv_error *error) {
    return bsv_cpu_solve_some(solver, batch, NULL, batch->count, error);
}

void bsv_cpu_serialize_blas(void) {
    openblas_set_num_threads(1);
}

bsv_text bsv_cpu_library_versions(void) {
    bsv_text versions = {""};
    bsv_append(versions.text, sizeof versions.text, "%s", openblas_get_config());
    return versions;
}
