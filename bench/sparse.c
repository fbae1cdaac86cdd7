/* Sparse `solve` beside cuSOLVER's QR and KLU, with the data on the GPU: bench_sparse FILE...
 * bench/sparse_inputs.py writes the files. Their items are repeated to fill the GPU. The baseline
 * is the bare call of csrqrsvBatched, after its analysis. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/engine.h"
#include "base/system.h"
#include "cuda/vendor/csrqr.h"
#include "harness.h"
#include "io/input.h"
#include "io/io.h"
#include "sparse/front_pivots.h"

#define FACTOR_BYTES (2 * BSV_GIB) /* of `lu`, for the whole batch */
#define BASELINE_BYTES (40 * BSV_GIB)
enum { MOST_ITEMS = 1 << 18, LARGEST_DENSE = 200 };

typedef struct {
    bsv_input *input;
    bsv_problem problem;
    bsv_analysis analysis;
    bsv_batch host; /* the file's items */
    int64_t count;
    void *operands[BSV_MAX_OPERANDS]; /* on the GPU */
} workload;

static bsv_code read_sample(void *input, int64_t item, double complex *values, bsv_error *error) {
    return bsv_input_read_matrix(input, 0, item, values, error);
}

static void load(workload *work, const char *file) {
    bsv_error *error = &bench_error;
    bench_require(bsv_input_open(&(bsv_input_request){.file = file}, &bsv_solve_operation,
                                 &(bsv_options){0}, &work->input, error));
    bsv_problem *problem = &work->problem;
    *problem = *bsv_input_problem(work->input);
    problem->analysis = &work->analysis;
    bench_require(bsv_analyze(problem->pattern, BSV_SPARSE_LU, &work->analysis, error));
    bench_require(bsv_analyze_qr(&work->analysis, error));
    bench_require(
        bsv_choose_pivots(&work->analysis, 1, read_sample, work->input, BSV_TOO_LARGE, error));
    bench_require(bsv_plan_matched_fronts(&work->analysis, 1, read_sample, work->input, error));

    const int64_t distinct = bsv_shape_count(bsv_input_batch_shape(work->input));
    bsv_arena arena = {0};
    bsv_batch_lay_out(problem, distinct, &arena);
    void *memory = NULL, *scratch = NULL;
    bench_require(bsv_allocate(arena.used, &memory, error));
    bench_require(bsv_allocate(bsv_input_scratch_bytes(work->input, distinct), &scratch, error));
    work->host = bsv_batch_lay_out(problem, distinct, &(bsv_arena){.base = memory});
    bench_require(bsv_input_read(work->input, 0, &work->host, scratch, error));
    free(scratch);

    const int64_t item_bytes =
        (work->analysis.program.slots + problem->pattern->count) * bsv_type_size(problem->type);
    work->count = bsv_clamp(FACTOR_BYTES / item_bytes, 1, MOST_ITEMS);
    for (int i = 0; i < problem->operand_count; i++) {
        work->operands[i] = bench_allocate(bsv_operand_span(problem, i, work->count));
        bench_tile(work->operands[i], bsv_operand_span(problem, i, work->count),
                   work->host.operands[i], bsv_operand_span(problem, i, distinct));
    }
}

static void unload(workload *work) {
    for (int i = 0; i < work->problem.operand_count; i++)
        BENCH_CUDA(cudaFree, work->operands[i]);
    free(work->host.operands[0]);
    bsv_analysis_free(&work->analysis);
    bsv_input_close(work->input);
}

#if BSV_WITH_CSRQR
typedef struct {
    bsv_csrqr *qr;
    int64_t count;
    void *values, *b, *x;
} baseline;

static void call_baseline(void *context) {
    const baseline *call = context;
    bench_require(
        bsv_csrqr_solve(call->qr, call->count, call->values, call->b, call->x, &bench_error));
}

static void upload_reordered(const workload *work, const int32_t *slot, const baseline *call) {
    const int64_t size = bsv_type_size(work->problem.type), entries = work->problem.pattern->count;
    const int64_t bytes = bsv_operand_span(&work->problem, 0, work->host.count);
    char *moved = NULL;
    bench_require(bsv_allocate(bytes, (void **)&moved, &bench_error));
    for (int64_t at = 0; at < work->host.count * entries; at++)
        memcpy(moved + (at - at % entries + slot[at % entries]) * size,
               (char *)work->host.operands[0] + at * size, (size_t)size);
    bench_tile(call->values, bsv_operand_span(&work->problem, 0, call->count), moved, bytes);
    free(moved);
}

/* The right-hand sides are random, so they need no reordering. */
static double time_baseline(const workload *work, const int32_t *row_place,
                            const int32_t *column_place) {
    const bsv_problem *problem = &work->problem;
    baseline call = {.count = 2 * work->count, .b = work->operands[1]};
    int32_t *slot = bsv_indices(problem->pattern->count);
    bench_require(slot ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(&bench_error));
    bench_require(bsv_csrqr_open(problem->pattern, problem->type, row_place, column_place, slot,
                                 NULL, &call.qr, &bench_error));
    bsv_arena arena;
    int64_t own_bytes = 0;
    do { /* it indexes all items' factors together with an int */
        call.count /= 2;
        arena = (bsv_arena){0};
        bench_require(bsv_csrqr_lay_out(call.qr, call.count, &arena, &own_bytes, &bench_error));
    } while (call.count > 1 && (arena.used + own_bytes > BASELINE_BYTES ||
                                own_bytes / bsv_type_size(problem->type) > INT32_MAX));
    arena = (bsv_arena){.base = bench_allocate(arena.used)};
    bench_require(bsv_csrqr_lay_out(call.qr, call.count, &arena, &own_bytes, &bench_error));
    call.values = bench_allocate(bsv_operand_span(problem, 0, call.count));
    call.x = bench_allocate(bsv_operand_span(problem, 1, call.count));
    upload_reordered(work, slot, &call);

    const double seconds = bench_seconds(NULL, NULL, call_baseline, &call);
    BENCH_CUDA(cudaFree, arena.base);
    BENCH_CUDA(cudaFree, call.values);
    BENCH_CUDA(cudaFree, call.x);
    bsv_csrqr_close(call.qr);
    free(slot);
    return 1e9 * seconds / (double)call.count;
}

static void print_baseline(const char *name, double nanoseconds, double ours) {
    printf("| | `csrqrsvBatched`, %s | %.3g | %.1f | | |\n", name, nanoseconds / 1e3,
           nanoseconds / ours);
}

static void compare_with_cusolver(const workload *work, double ours) {
    const bsv_analysis *analysis = &work->analysis;
    const int32_t n = work->problem.pattern->rows;
    /* In natural order a large irregular pattern fills in almost wholly. */
    if (n < 2000) {
        int32_t *natural = bsv_indices(n);
        bench_require(natural ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(&bench_error));
        for (int32_t i = 0; natural && i < n; i++)
            natural[i] = i;
        print_baseline("natural order", time_baseline(work, natural, natural), ours);
        free(natural);
    }
    print_baseline("reordered",
                   time_baseline(work, analysis->qr_row_place, analysis->qr_column_place), ours);
}
#endif

static void print_outcome(const char *name, bench_outcome outcome, double ours) {
    printf("| | %s | %.3g | %.1f | %.1e | %.1f%% |\n", name, outcome.nanoseconds / 1e3,
           outcome.nanoseconds / ours, outcome.worst_residual, 100 * outcome.retry_share);
}

/* As a job runs it, retries included. */
static bench_outcome time_klu(const workload *work, int threads) {
    const bsv_resources resources = {.threads = threads, .max_items = work->host.count};
    const bsv_method *method = NULL;
    bsv_engine *plan = NULL;
    bench_require(bsv_method_choose(&work->problem, "klu", BSV_DEVICE_CPU, &method, &bench_error));
    bench_require(bsv_engine_create(&work->problem, method, &resources, &plan, &bench_error));
    bench_outcome outcome = {.nanoseconds = INFINITY};
    for (int repetition = 0; repetition < 3; repetition++) {
        bsv_engine_tally tally = {0};
        const double start = bsv_seconds(), count = (double)work->host.count;
        bench_require(bsv_engine_execute(plan, &work->host, &(bsv_gpu_call){.waits = true}, &tally,
                                         &bench_error));
        outcome.nanoseconds = fmin(outcome.nanoseconds, 1e9 * (bsv_seconds() - start) / count);
        outcome.retry_share = (double)tally.retries / count;
    }
    for (int64_t i = 0; i < work->host.count; i++)
        outcome.worst_residual = fmax(outcome.worst_residual, work->host.residual[i]);
    bsv_engine_destroy(plan);
    return outcome;
}

static void compare(const char *file, int threads) {
    workload work = {0};
    load(&work, file);
    const bsv_problem *problem = &work.problem;
    const bsv_method *chosen = NULL;
    bench_require(bsv_method_choose(problem, "auto", BSV_DEVICE_GPU, &chosen, &bench_error));
    printf("| %s: n = %d, %d entries | | | | | |\n",
           strrchr(file, '/') ? strrchr(file, '/') + 1 : file, problem->pattern->rows,
           problem->pattern->count);
    const bench_outcome ours = bench_method(problem, "auto", work.count, work.operands);
    bsv_text label = {""};
    bsv_append(label.text, sizeof label.text, "`%s` (`auto`)", chosen->name);
    print_outcome(label.text, ours, ours.nanoseconds);
    static const char *const others[][2] = {
        {"lu", "`lu`"}, {"frontal", "`frontal`"}, {"dense", "`dense`"}};
    for (int i = 0; i < 2 + (problem->pattern->rows <= LARGEST_DENSE); i++)
        if (strcmp(others[i][0], chosen->name) != 0)
            print_outcome(others[i][1],
                          bench_method(problem, others[i][0], work.count, work.operands),
                          ours.nanoseconds);
#if BSV_WITH_CSRQR
    print_outcome("`qr`", bench_method(problem, "qr", work.count, work.operands), ours.nanoseconds);
    compare_with_cusolver(&work, ours.nanoseconds);
#endif
    print_outcome("`klu`", time_klu(&work, threads), ours.nanoseconds);
    fflush(stdout);
    unload(&work);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: bench_sparse FILE...\n", stderr);
        return 2;
    }
    const int threads = (int)bsv_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
    bench_require(bsv_io_start(&bench_error));
    bench_introduce();
    printf("`klu` has %d threads. The GPU's times leave out its retries.\n\n"
           "| Pattern | Method | µs a system | Over `auto` | Worst residual | Retries "
           "|\n|---|---|---|---|---|---|\n",
           threads);
    for (int i = 1; i < argc; i++)
        compare(argv[i], threads);
    return 0;
}
