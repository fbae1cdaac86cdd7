/* Measures the host's time for one bsv_plan_enqueue of a small batch, with checks: bench_enqueue.
 * Each line has an operation, n and the microseconds, as the best mean over rounds of calls. */
#include <math.h>
#include <stdio.h>

#include "base/system.h"
#include "harness.h"

/* A round is short enough for CUDA's queue of launches, so that no call waits for room in it. */
enum { ITEMS = 1000, ROUNDS = 10, CALLS = 50 };

static void *bind_results(bsv_plan *plan) {
    enum { ROOM = ITEMS * 64 * 64 * 4 };
    const char *const *names = NULL;
    int main_count = 0;
    bench_require(bsv_plan_list_results(plan, &names, &main_count, &bench_error));
    char *memory = bench_allocate((int64_t)(BSV_MAX_RESULTS + 2) * ROOM);
    for (int64_t i = 0; names[i]; i++) {
        bsv_type type = BSV_FLOAT32;
        bsv_shape shape;
        bench_require(
            bsv_plan_describe(plan, names[i], &type, &shape.rank, shape.dims, &bench_error));
        bench_require(bsv_plan_bind(plan, names[i], memory + i * ROOM, type, shape.rank, shape.dims,
                                    NULL, &bench_error));
    }
    return memory;
}

static double microseconds_of(const char *operation, const bench_matrices *a, cudaStream_t stream) {
    bsv_plan *plan = NULL;
    int64_t bytes = 0;
    bench_require(bsv_plan_create(&plan, operation, NULL, &bench_error));
    bench_require(bsv_plan_bind(plan, "A", a->matrices, a->type, 3, (int64_t[]){ITEMS, a->n, a->n},
                                NULL, &bench_error));
    void *results = bind_results(plan);
    bench_require(bsv_plan_workspace(plan, &bytes, &bench_error));
    void *workspace = bench_allocate(bytes + 1);
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = bsv_seconds();
        for (int call = 0; call < CALLS; call++)
            bench_require(bsv_plan_enqueue(plan, stream, workspace, bytes, &bench_error));
        best = fmin(best, (bsv_seconds() - start) / CALLS);
        BENCH_CUDA(cudaStreamSynchronize, stream);
    }
    bsv_plan_destroy(plan);
    BENCH_CUDA(cudaFree, workspace);
    BENCH_CUDA(cudaFree, results);
    return 1e6 * best;
}

int main(void) {
    static const char *const operations[] = {"eigh", "cholesky", "inv", "svd"};
    cudaStream_t stream = NULL;
    BENCH_CUDA(cudaStreamCreate, &stream);
    for (int n = 8; n <= 40; n += 32) {
        const bench_matrices a = bench_make_matrices(BSV_SAMPLE_SPD, BSV_FLOAT32, n);
        for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
            printf("%s %d %.3g\n", operations[i], n, microseconds_of(operations[i], &a, stream));
        BENCH_CUDA(cudaFree, a.matrices);
    }
    BENCH_CUDA(cudaStreamDestroy, stream);
    return 0;
}
