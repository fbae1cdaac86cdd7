/* eigh beside cuSOLVER, with the data on the GPU: bench_eigh [N...]
 * The baselines are the bare library calls: no screening, scaling, phase rule or copy. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/vendor/syev.h"
#include "harness.h"

#define BASELINE_WORKSPACE (40 * BSV_GIB)
enum { LARGEST_JACOBI = 64, SMALL_BATCH = 16 };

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
static double time_baseline(const bench_matrices *input, bsv_syev_routine routine,
                            bool has_vectors) {
    baseline call = {.input = input};
    bench_require(
        bsv_syev_open(&call.syev, routine, input->type, input->n, has_vectors, NULL, &bench_error));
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

static double fastest_baseline(const bench_matrices *input, bool has_vectors) {
    return fmin(input->n <= LARGEST_JACOBI ? time_baseline(input, BSV_SYEV_JACOBI, has_vectors)
                                           : NAN,
                time_baseline(input, BSV_SYEV_BATCHED, has_vectors));
}

static double time_ours(const bench_matrices *input, bsv_options options) {
    return bench_dense(&bsv_eigh_operation, input, options);
}

/* What is timed, each beside its baseline. cuSOLVER has no batched subset. */
enum { VECTORS, CHECKED, VALUES, SUBSET, FEW, CASE_COUNT };

/* Prints a row, and multiplies each of `products` by the baseline's time over ours. */
static void compare(bsv_type type, int n, double *products) {
    bench_matrices input = bench_make_matrices(BSV_SAMPLE_HERMITIAN, type, n);
    double ours[CASE_COUNT], theirs[CASE_COUNT];
    ours[VECTORS] = time_ours(&input, (bsv_options){.no_check = true});
    ours[CHECKED] = time_ours(&input, (bsv_options){0});
    ours[VALUES] = time_ours(&input, (bsv_options){.no_check = true, .values_only = true});
    ours[SUBSET] =
        time_ours(&input, (bsv_options){.no_check = true, .subset = {true, 0, (n + 9) / 10}});
    theirs[VECTORS] = theirs[CHECKED] = theirs[SUBSET] = fastest_baseline(&input, true);
    theirs[VALUES] = fastest_baseline(&input, false);
    input.count = bsv_min(input.count, SMALL_BATCH);
    ours[FEW] = time_ours(&input, (bsv_options){.no_check = true});
    theirs[FEW] = fastest_baseline(&input, true);
    printf("| %d | %s |", n, bsv_type_names[type]);
    for (int i = 0; i < CASE_COUNT; i++) {
        printf(ours[i] < 100 ? " %.3g" : " %.0f", ours[i]);
        if (i != CHECKED && i != SUBSET)
            printf(theirs[i] < 100 ? " / %.3g" : " / %.0f", theirs[i]);
        fputs(" |", stdout);
        products[i] *= theirs[i] / ours[i];
    }
    putchar('\n');
    fflush(stdout);
    BENCH_CUDA(cudaFree, input.matrices);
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
    const char *head =
        "Vectors | With residual | Values only | A tenth of the vectors | 16 items |";
    printf("Nanoseconds a matrix, as ours / the faster of syevjBatched and XsyevBatched.\n\n"
           "| n | Type | %s\n|---|---|---|---|---|---|---|\n",
           head);
    double products[MAX_SIZES][CASE_COUNT];
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < CASE_COUNT; k++)
            products[i][k] = 1;
        for (unsigned type = 0; type < BSV_TYPE_COUNT; type++)
            compare(type, sizes[i], products[i]);
    }
    printf("\ncuSOLVER's time over ours, as the geometric mean of the four types.\n\n"
           "| n | %s\n|---|---|---|---|---|---|\n",
           head);
    for (int i = 0; i < count; i++) {
        printf("| %d |", sizes[i]);
        for (int k = 0; k < CASE_COUNT; k++)
            printf(" %.3g |", pow(products[i][k], 1.0 / BSV_TYPE_COUNT));
        putchar('\n');
    }
    return 0;
}
