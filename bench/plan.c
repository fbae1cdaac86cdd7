/* A planned call of the library on GPU memory, beside its kernels alone: bench_plan
 * Both are without checks. The call is timed as its caller waits for it, by the host's clock. */
#include <math.h>
#include <stdio.h>

#include "base/system.h"
#include "harness.h"

enum { CALLS = 10 }; /* the first is the warm-up */

static double planned_nanoseconds(const bsv_operation *operation, const bench_matrices *input) {
    bsv_plan *plan = NULL;
    const bool has_rhs = bsv_required_operands(operation) > 1;
    bench_require(bsv_plan_dense(&plan, operation->name, input->type, input->n, input->n, has_rhs,
                                 "no-check", &bench_error));
    void *results[BSV_MAX_RESULTS] = {0};
    int64_t bytes = 0;
    for (int i = 0; bsv_plan_result(plan, i, &bytes); i++)
        results[i] = bench_allocate(input->count * bytes);
    uint8_t *status = bench_allocate(input->count);
    const int64_t rhs_bytes = input->count * input->item_bytes / input->n;
    void *rhs = bench_allocate(rhs_bytes);
    bench_tile(rhs, rhs_bytes, input->matrices, rhs_bytes);
    double seconds[CALLS];
    for (int call = 0; call < CALLS; call++) {
        const double start = bsv_seconds();
        bench_require(bsv_plan_execute(plan, NULL, input->count, input->matrices,
                                       has_rhs ? rhs : NULL, results, status, NULL, &bench_error));
        seconds[call] = bsv_seconds() - start;
    }
    for (int i = 0; i < BSV_MAX_RESULTS; i++)
        BENCH_CUDA(cudaFree, results[i]);
    BENCH_CUDA(cudaFree, status);
    BENCH_CUDA(cudaFree, rhs);
    bsv_plan_destroy(plan);
    return 1e9 * bench_median(seconds + 1, CALLS - 1) / (double)input->count;
}

static void print_cell(const bsv_operation *operation, int n) {
    double least = INFINITY, most = 0;
    for (unsigned type = 0; type < BSV_TYPE_COUNT; type++) {
        const bench_matrices input = bench_make_matrices(bench_kind_for(operation), type, n);
        const double kernels = bench_dense(operation, &input, (bsv_options){.no_check = true});
        const double ratio = planned_nanoseconds(operation, &input) / kernels;
        least = fmin(least, ratio);
        most = fmax(most, ratio);
        BENCH_CUDA(cudaFree, input.matrices);
    }
    printf(" %.2f to %.2f |", least, most);
}

int main(void) {
    bench_introduce();
    puts("| Operation | n = 4 | 16 | 64 |\n|---|---|---|---|");
    static const bsv_operation *const timed[] = {
        &bsv_eigh_operation,  &bsv_solve_operation, &bsv_cholesky_operation, &bsv_inv_operation,
        &bsv_lstsq_operation, &bsv_svd_operation,   &bsv_slogdet_operation,  NULL};
    for (const bsv_operation *const *operation = timed; *operation; operation++) {
        printf("| `%s` |", (*operation)->name);
        for (int n = 4; n <= 64; n *= 4)
            print_cell(*operation, n);
        puts("");
        fflush(stdout);
    }
    return 0;
}
