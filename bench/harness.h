/* What the GPU benchmarks share. Any failure ends the program with its message. */
#pragma once

#include "cuda/solver.h"

extern bsv_error bench_error;
void bench_require(bsv_code code);
#define BENCH_CUDA(function, ...)                                                                  \
    bench_require(bsv_check_cuda(function(__VA_ARGS__), #function, &bench_error))

/* Prints the GPU's name and the CUDA version. */
void bench_introduce(void);

void *bench_allocate(int64_t bytes);

/* Fills `bytes` on the GPU with copies of `pattern`. */
void bench_tile(void *target, int64_t bytes, const void *pattern, int64_t pattern_bytes);

typedef void (*bench_step)(void *context);

/* The median seconds of `work` on `stream`, after a warm-up. `reset`, which may be NULL, runs
 * untimed before each repetition. */
double bench_seconds(cudaStream_t stream, bench_step reset, bench_step work, void *context);

/* Nanoseconds an item for the GPU method `name`, or "auto", on `count` items whose operands are on
 * the GPU. Fails unless every item is ok. */
double bench_method(const bsv_problem *problem, const char *name, int64_t count,
                    void *const *operands);
