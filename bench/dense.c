/* svd, solve and cholesky beside NVIDIA's batched routines, with the data on the GPU and no checks.
 * The baselines are the bare library calls. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/vendor/vendor.h"
#include "harness.h"

enum { MOST_BASELINE_ITEMS = 1 << 20, MOST_JACOBI_ITEMS = 1 << 15 };

typedef struct {
    cusolverDnHandle_t solver;
    cublasHandle_t blas;
    gesvdjInfo_t jacobi;
    bench_matrices input;
    int count, work_length;
    void *a, *b, *values, *u, *v, *work;
    void *a_addresses, *b_addresses;
    int *pivots, *info;
} baseline;

#define CUSOLVER(status) bench_require(bsv_check_cusolver(status, "cuSOLVER", &bench_error))
#define CUBLAS(status) bench_require(bsv_check_cublas(status, "cuBLAS", &bench_error))

static void restore_input(void *context) {
    const baseline *call = context;
    const size_t bytes = (size_t)(call->count * call->input.item_bytes);
    BENCH_CUDA(cudaMemcpy, call->a, call->input.matrices, bytes, cudaMemcpyDefault);
    BENCH_CUDA(cudaMemcpy, call->b, call->input.matrices, bytes / (size_t)call->input.n,
               cudaMemcpyDefault);
}

static void call_svd(void *context) {
    const baseline *c = context;
    const int n = c->input.n;
    CUSOLVER(BSV_CALL_TYPED(c->input.type, cusolverDn, gesvdjBatched, c->solver,
                            CUSOLVER_EIG_MODE_VECTOR, n, n, c->a, n, c->values, c->u, n, c->v, n,
                            c->work, c->work_length, c->info, c->jacobi, c->count));
}

static void call_solve(void *context) {
    const baseline *c = context;
    int n = c->input.n, info = 0;
    CUBLAS(BSV_CALL_TYPED(c->input.type, cublas, getrfBatched, c->blas, n, c->a_addresses, n,
                          c->pivots, c->info, c->count));
    CUBLAS(BSV_CALL_TYPED(c->input.type, cublas, getrsBatched, c->blas, CUBLAS_OP_N, n, 1,
                          c->a_addresses, n, c->pivots, c->b_addresses, n, &info, c->count));
}

static void call_cholesky(void *context) {
    const baseline *c = context;
    CUSOLVER(BSV_CALL_TYPED(c->input.type, cusolverDn, potrfBatched, c->solver,
                            CUBLAS_FILL_MODE_LOWER, c->input.n, c->a_addresses, c->input.n, c->info,
                            c->count));
}

static void list_addresses(void *list, char *first, int64_t step, int count) {
    char **addresses = calloc((size_t)count, sizeof *addresses);
    if (!addresses)
        abort();
    for (int i = 0; i < count; i++)
        addresses[i] = first + i * step;
    BENCH_CUDA(cudaMemcpy, list, addresses, (size_t)count * sizeof *addresses, cudaMemcpyDefault);
    free(addresses);
}

static double time_baseline(baseline *c, bench_step routine) {
    const int n = c->input.n;
    c->count =
        (int)bsv_min(c->input.count, routine == call_svd ? MOST_JACOBI_ITEMS : MOST_BASELINE_ITEMS);
    void **arrays[] = {&c->a,
                       &c->b,
                       &c->values,
                       &c->u,
                       &c->v,
                       &c->a_addresses,
                       &c->b_addresses,
                       (void **)&c->pivots,
                       (void **)&c->info};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = bench_allocate(c->count * c->input.item_bytes);
    list_addresses(c->a_addresses, c->a, c->input.item_bytes, c->count);
    list_addresses(c->b_addresses, c->b, c->input.item_bytes / n, c->count);
    c->work_length = 0;
    if (routine == call_svd)
        CUSOLVER(BSV_CALL_TYPED(c->input.type, cusolverDn, gesvdjBatched_bufferSize, c->solver,
                                CUSOLVER_EIG_MODE_VECTOR, n, n, c->a, n, c->values, c->u, n, c->v,
                                n, &c->work_length, c->jacobi, c->count));
    c->work = bench_allocate(c->work_length * bsv_type_size(c->input.type));
    const double seconds = bench_seconds(NULL, restore_input, routine, c);
    BENCH_CUDA(cudaFree, c->work);
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        BENCH_CUDA(cudaFree, *arrays[i]);
    return 1e9 * seconds / c->count;
}

int main(void) {
    static const struct {
        const bsv_operation *operation;
        bsv_sample_kind kind;
        bench_step routine;
    } cases[] = {{&bsv_svd_operation, BSV_SAMPLE_GENERAL, call_svd},
                 {&bsv_solve_operation, BSV_SAMPLE_GENERAL, call_solve},
                 {&bsv_cholesky_operation, BSV_SAMPLE_SPD, call_cholesky}};
    baseline call = {0};
    CUSOLVER(cusolverDnCreate(&call.solver));
    CUSOLVER(cusolverDnCreateGesvdjInfo(&call.jacobi));
    CUBLAS(cublasCreate(&call.blas));
    bench_introduce();
    puts("Nanoseconds a matrix, ours / NVIDIA's.\n\n"
         "| Operation | n | float32 | float64 | complex64 | complex128 | Ratio "
         "|\n|---|---|---|---|---|---|---|");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (int n = 4; n <= BSV_FUSED_MAX_SIZE; n *= 2) {
            printf("| `%s` | %d |", cases[i].operation->name, n);
            double product = 1;
            for (unsigned type = 0; type < BSV_TYPE_COUNT; type++) {
                call.input = bench_make_matrices(cases[i].kind, type, n);
                const double ours =
                    bench_dense(cases[i].operation, &call.input, (bsv_options){.no_check = true});
                const double theirs = time_baseline(&call, cases[i].routine);
                printf(" %.3g / %.4g |", ours, theirs);
                product *= theirs / ours;
                BENCH_CUDA(cudaFree, call.input.matrices);
            }
            printf(" %.1f |\n", pow(product, 1.0 / BSV_TYPE_COUNT));
        }
    return 0;
}
