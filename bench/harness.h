/* What the GPU benchmarks share. Any failure ends the program with its message. */
#pragma once

#include "core/operation.h"
#include "core/samples.h"
#include "cuda/solver.h"
#include "ops/operations.h"

extern bsv_error bench_error;
_Noreturn void bench_fail(void);

static inline void bench_require(bsv_code code) {
    if (code != BSV_SUCCESS)
        bench_fail();
}

#define BENCH_CUDA(function, ...)                                                                  \
    bench_require(bsv_check_cuda(function(__VA_ARGS__), #function, &bench_error))

/* Prints the GPU's name and the CUDA version. */
void bench_introduce(void);

void *bench_allocate(int64_t bytes);

/* Fills `bytes` on the GPU with copies of `pattern`. */
void bench_tile(void *target, int64_t bytes, const void *pattern, int64_t pattern_bytes);

/* It sorts them. */
double bench_median(double *times, int count);

typedef void (*bench_step)(void *context);

/* The median seconds of `work` on `stream`, after a warm-up. `reset`, which may be NULL, runs
 * untimed before each repetition. */
double bench_seconds(cudaStream_t stream, bench_step reset, bench_step work, void *context);

typedef struct {
    double nanoseconds;    /* for each item */
    double worst_residual; /* among the items that are ok */
    double retry_share;    /* of those that are not; their retry is not timed */
} bench_outcome;

/* The GPU method `name`, or "auto", on `count` items whose operands are on the GPU. */
bench_outcome bench_method(const bsv_problem *problem, const char *name, int64_t count,
                           void *const *operands);

/* Random square matrices on the GPU, several times its cache in all. */
typedef struct {
    bsv_type type;
    int n;
    int64_t count, item_bytes;
    void *matrices;
} bench_matrices;

bench_matrices bench_make_matrices(bsv_sample_kind kind, bsv_type type, int n);

/* The kind of matrices that an operation takes. */
bsv_sample_kind bench_kind_for(const bsv_operation *operation);

/* Nanoseconds an item, with one right-hand side where the operation takes any. `b` is NULL but for
 * a generalized problem. Fails unless hardly any item needs a retry. */
double bench_dense_by(const char *method, const bsv_operation *operation,
                      const bench_matrices *input, void *b, bsv_options options);

static inline double bench_dense(const bsv_operation *operation, const bench_matrices *input,
                                 bsv_options options) {
    return bench_dense_by("auto", operation, input, NULL, options);
}
