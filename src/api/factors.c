/* The public factors. A plan of solve reads their options, cleans their pattern and defines their
 * problem, but never runs. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/plan.h"
#include "base/parallel.h"
#include "base/system.h"
#include "cpu/blas.h"
#include "linalg/kept_factors.h"

/* A further thread is started only for this many entries of the matrices. */
enum { LEAST_THREAD_ENTRIES = 1 << 15 };

struct bsv_factors {
    bsv_plan *plan;
    bsv_problem problem; /* whose A is packed, and has no gather */
    const bsv_factor_keeper *keeper;
    int64_t count, record_bytes, scratch_bytes; /* the scratch of a thread ends with a gathered A */
    int threads;
    char *records, *scratch;
};

/* What the threads of one call share. It factors if its batch has no b. */
typedef struct {
    const bsv_factors *factors;
    const bsv_problem *problem;
    bsv_batch batch;
    bool adjoint;
} call;

static bsv_code factor_item(const bsv_factors *self, bsv_batch item, void *record, char *scratch,
                            bsv_error *error) {
    const bsv_plan_pattern *sparse = self->plan->sparse[0];
    if (sparse && sparse->needs_gather) {
        void *gathered = scratch + self->keeper->scratch_bytes(&self->problem);
        memset(gathered, 0, (size_t)bsv_operand_bytes(&self->problem, 0));
        bsv_gather_apply(&sparse->gather, self->problem.type, item.operands[0], gathered);
        item.operands[0] = gathered;
    }
    return self->keeper->factor(&self->problem, &item, record, scratch, error);
}

static bsv_code work_on(void *context, int thread, int64_t first, int64_t last, bsv_error *error) {
    const call *work = context;
    const bsv_factors *self = work->factors;
    char *scratch = self->scratch + thread * self->scratch_bytes;
    BSV_TRY(bsv_blas_enter(error));
    bsv_code code = BSV_SUCCESS;
    for (int64_t i = first; code == BSV_SUCCESS && i < last; i++) {
        bsv_batch item = bsv_batch_slice(work->problem, &work->batch, i, 1);
        void *record = self->records + (self->count > 1 ? i : 0) * self->record_bytes;
        double unwanted_rcond = 0;
        if (!item.results[work->problem->rcond_result])
            item.results[work->problem->rcond_result] = &unwanted_rcond;
        if (work->batch.operands[1])
            self->keeper->solve(work->problem, &item, work->adjoint, record, scratch);
        else
            code = factor_item(self, item, record, scratch, error);
    }
    bsv_blas_leave();
    return code;
}

/* Sparse factors hold scratch of their own, so one matrix is never solved by two threads. */
static bsv_code run(call *work, bsv_error *error) {
    const int threads = work->factors->threads;
    bsv_blas_hold(threads);
    const bsv_code code = bsv_parallel_for(threads, work->batch.count, work_on, work, error);
    bsv_blas_release();
    return code;
}

static bsv_code check_options(const bsv_plan *plan, bsv_error *error) {
    const bsv_solver_request *request = &plan->request;
    if (bsv_has_stages(&plan->problem) || request->options.no_check || request->is_shared[0] ||
        request->is_shared[1] || request->device == BSV_DEVICE_GPU ||
        strcmp(bsv_requested_method(request), "auto") != 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "factors are kept on the cpu, and their options are assume, uplo, rcond, "
                        "keep-ill-conditioned, tolerance, order and threads");
    return BSV_SUCCESS;
}

static bsv_code allocate(bsv_factors *self, bsv_error *error) {
    const bsv_problem *problem = &self->problem;
    const int64_t entries = bsv_mul(self->count, problem->operands[0].elements);
    self->threads = (int)bsv_clamp(bsv_min(entries / LEAST_THREAD_ENTRIES, self->count), 1,
                                   self->plan->request.threads);
    self->record_bytes = self->keeper->record_bytes(problem);
    bsv_arena scratch = {.used = self->keeper->scratch_bytes(problem)};
    bsv_arena_take(&scratch, self->plan->sparse[0] != NULL, bsv_operand_bytes(problem, 0));
    self->scratch_bytes = scratch.used;
    const int64_t needed =
        bsv_mul(self->count, bsv_add(self->record_bytes, self->keeper->heap_bytes(problem)));
    const int64_t room = bsv_min(bsv_host_memory(), bsv_address_space_limit());
    if (needed > room)
        return BSV_FAIL(error, BSV_NO_MEMORY, "the factors need %s of host memory, and there is %s",
                        bsv_bytes_text(needed).text, bsv_bytes_text(room).text);
    self->records = calloc((size_t)bsv_max(self->count, 1), (size_t)self->record_bytes);
    if (!self->records)
        return BSV_OUT_OF_MEMORY(error);
    return bsv_allocate(bsv_mul(self->threads, self->scratch_bytes), (void **)&self->scratch,
                        error);
}

/* `self` has its plan and its count. */
static bsv_code factor_all(bsv_factors *self, const void *a, void *rcond, uint8_t *status,
                           bsv_error *error) {
    if (self->count < 0 || (self->count > 0 && (!a || !status)))
        return BSV_FAIL(error, BSV_INVALID, "the count is negative, or a or status is NULL");
    BSV_TRY(check_options(self->plan, error));
    self->problem = self->plan->problem;
    self->problem.operands[0].sweep = NULL;
    self->keeper =
        bsv_type_is_complex(self->problem.type) ? &bsv_factor_keeper_z : &bsv_factor_keeper_d;
    BSV_TRY(allocate(self, error));
    bsv_problem as_stored = self->plan->problem;
    as_stored.operands[1].is_shared = true; /* so that the batch needs no b */
    call work = {self, &as_stored, .batch = {self->count, {(void *)a}, .status = status}};
    work.batch.results[self->problem.rcond_result] = rcond;
    return run(&work, error);
}

bsv_code bsv_factor(bsv_factors **factors, bsv_type type, int64_t count, int64_t n,
                    const int32_t *indptr, const int32_t *indices, const void *a, void *rcond,
                    uint8_t *status, const char *options, bsv_error *error) {
    bsv_error own;
    if (!factors)
        return bsv_report(BSV_FAIL(&own, BSV_INVALID, "the place for the factors is NULL"), &own,
                          error);
    bsv_factors *self = *factors = calloc(1, sizeof *self);
    if (!self)
        return bsv_report(BSV_OUT_OF_MEMORY(&own), &own, error);
    self->count = count;
    bsv_code code =
        indptr || indices
            ? bsv_plan_sparse(&self->plan, "solve", type, n, n, indptr, indices, 1, options, &own)
            : bsv_plan_dense(&self->plan, "solve", type, n, n, 1, options, &own);
    if (code == BSV_SUCCESS)
        code = factor_all(self, a, rcond, status, &own);
    if (code != BSV_SUCCESS) {
        bsv_factors_destroy(self);
        *factors = NULL;
    }
    return bsv_report(code, &own, error);
}

static bsv_code solve_all(const bsv_factors *self, int64_t sides, call *work, bsv_error *error) {
    const bsv_batch *batch = &work->batch;
    if (batch->count < 0 || (batch->count != self->count && self->count != 1))
        return BSV_FAIL(error, BSV_INVALID,
                        "b has %" PRId64 " items, and there are factors of %" PRId64, batch->count,
                        self->count);
    if (sides < 1 || sides > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID, "sides is %" PRId64 "; expected 1 to 2^31", sides);
    if (batch->count == 0)
        return BSV_SUCCESS;
    if (!batch->operands[1] || !batch->results[0] || !batch->status || !batch->residual)
        return BSV_FAIL(error, BSV_INVALID, "b, x, status or residual is NULL");
    bsv_problem problem = self->problem;
    bsv_operand *b = &problem.operands[1];
    b->columns = sides;
    b->elements = b->rows * sides;
    problem.results[0].shape = (bsv_shape){1, {b->elements}};
    const int64_t bytes = bsv_operand_span(&problem, 1, batch->count);
    const uintptr_t from = (uintptr_t)batch->operands[1], to = (uintptr_t)batch->results[0];
    if ((from < to ? to - from : from - to) < (uintptr_t)bytes)
        return BSV_FAIL(error, BSV_INVALID, "x overlaps b");
    problem.operands[0].is_shared = true; /* so that the batch needs no A */
    work->batch.operands[0] = self->records;
    work->problem = &problem;
    const bsv_code code = run(work, error);
    work->problem = NULL;
    return code;
}

bsv_code bsv_factors_solve(bsv_factors *factors, int adjoint, int64_t count, int64_t sides,
                           const void *b, void *x, uint8_t *status, float *residual,
                           bsv_error *error) {
    bsv_error own;
    if (!factors)
        return bsv_report(BSV_FAIL(&own, BSV_INVALID, "the factors are NULL"), &own, error);
    call work = {factors,
                 .batch = {count, {NULL, (void *)b}, {x}, .status = status, .residual = residual},
                 .adjoint = adjoint != 0};
    return bsv_report(solve_all(factors, sides, &work, &own), &own, error);
}

void bsv_factors_destroy(bsv_factors *factors) {
    if (!factors)
        return;
    for (int64_t i = 0; factors->records && i < factors->count; i++)
        factors->keeper->release(factors->records + i * factors->record_bytes);
    free(factors->records);
    free(factors->scratch);
    bsv_plan_destroy(factors->plan);
    free(factors);
}
