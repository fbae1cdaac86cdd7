/* eigh beside cuSOLVER, with the data on the GPU: bench_eigh [N...]
 * The baselines are the bare library calls: no screening, scaling, phase rule or copy. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/vendor/syev.h"
#include "harness.h"

#define BASELINE_WORKSPACE (40 * BSV_GIB)
enum { LARGEST_JACOBI = 64, SMALLEST_STREAMED = 256 };

typedef struct {
    const bench_matrices *input;
    bsv_syev syev;
    int64_t count;
    void *matrices, *values;
    int *info;
} baseline;

static void restore_input(void *context) {
    const baseline *call = context;
    BENCH_CUDA(cudaMemcpy, call->matrices, call->input->matrices,
               (size_t)(call->count * call->input->item_bytes), cudaMemcpyDefault);
}

static void call_baseline(void *context) {
    baseline *call = context;
    bench_require(bsv_syev_run(&call->syev, call->count, call->matrices, call->values, call->info,
                               &bench_error));
}

static int64_t lay_out_baseline(baseline *call, void *memory) {
    bsv_arena arena = {.base = memory};
    call->matrices = bsv_arena_take(&arena, call->count, call->input->item_bytes);
    call->values = bsv_arena_take(&arena, call->count * call->input->n, sizeof(double));
    call->info = bsv_arena_take(&arena, call->count, sizeof(int));
    bench_require(bsv_syev_lay_out(&call->syev, call->count, &arena, &bench_error));
    return arena.used;
}

/* One call, as large as the routine takes. */
static double time_baseline(const bench_matrices *input, bsv_syev_routine routine) {
    baseline call = {.input = input};
    bench_require(
        bsv_syev_open(&call.syev, routine, input->type, input->n, true, NULL, &bench_error));
    call.count = bsv_min(input->count, bsv_syev_max_items(&call.syev));
    while (call.count > 1 && lay_out_baseline(&call, NULL) > BASELINE_WORKSPACE)
        call.count /= 2;
    void *memory = bench_allocate(lay_out_baseline(&call, NULL));
    lay_out_baseline(&call, memory);
    const double seconds = bench_seconds(NULL, restore_input, call_baseline, &call);
    BENCH_CUDA(cudaFree, memory);
    bsv_syev_close(&call.syev);
    return 1e9 * seconds / (double)call.count;
}

static void print_time(double nanoseconds) {
    if (isnan(nanoseconds))
        printf(" %12s |", "");
    else
        printf(nanoseconds < 100 ? " %12.3g |" : " %12.0f |", nanoseconds);
}

/* Prints a row, and returns the faster batched routine's time over ours. */
static double compare(bsv_type type, int n) {
    const bench_matrices input = bench_make_matrices(BSV_SAMPLE_HERMITIAN, type, n);
    const double ours = bench_dense(&bsv_eigh_operation, &input, (bsv_options){.no_check = true});
    const double jacobi = n <= LARGEST_JACOBI ? time_baseline(&input, BSV_SYEV_JACOBI) : NAN;
    const double batched = time_baseline(&input, BSV_SYEV_BATCHED);
    printf("| %4d | %-10s |", n, bsv_type_names[type]);
    print_time(ours);
    print_time(bench_dense(&bsv_eigh_operation, &input, (bsv_options){0}));
    print_time(bench_dense(&bsv_eigh_operation, &input,
                           (bsv_options){.no_check = true, .values_only = true}));
    print_time(jacobi);
    print_time(batched);
    print_time(n >= SMALLEST_STREAMED ? time_baseline(&input, BSV_SYEV_STREAMS) : NAN);
    printf(" %6.2f |\n", fmin(jacobi, batched) / ours);
    fflush(stdout);
    BENCH_CUDA(cudaFree, input.matrices);
    return fmin(jacobi, batched) / ours;
}

int main(int argc, char **argv) {
    enum { MAX_SIZES = 64 };
    int sizes[MAX_SIZES] = {4, 8, 16, 32}, count = argc > 1 ? argc - 1 : 4;
    for (int i = 1; i < argc; i++) {
        char *end = NULL;
        const long n = strtol(argv[i], &end, 10);
        if (*end || n < 1 || n > 16384 || i > MAX_SIZES) {
            fputs("usage: bench_eigh [N...], with each N from 1 to 16384\n", stderr);
            return 2;
        }
        sizes[i - 1] = (int)n;
    }
    bench_introduce();
    puts("Nanoseconds a matrix. Ours is `auto`, which is `fused` up to n = 32.\n\n"
         "| n | type | ours | with residual | values only | syevjBatched | XsyevBatched "
         "| Xsyevd, 4 streams | ratio |\n|---|---|---|---|---|---|---|---|---|");
    double means[MAX_SIZES];
    for (int i = 0; i < count; i++) {
        double product = 1;
        for (unsigned type = 0; type < BSV_TYPE_COUNT; type++)
            product *= compare(type, sizes[i]);
        means[i] = pow(product, 1.0 / BSV_TYPE_COUNT);
    }
    puts("\nThe faster batched routine's time over ours, geometric mean of the four types:");
    for (int i = 0; i < count; i++)
        printf("n = %d: %.2f\n", sizes[i], means[i]);
    return 0;
}
