/* A GPU method solves batches that are already on the GPU. */
#pragma once

#include "core/backend.h"
#include "cuda/check.h"

/* For methods that share their steps, and differ in who does the arithmetic. */
typedef enum { BSV_BY_OWN_KERNELS, BSV_BY_VENDOR, BSV_BY_VENDOR_JACOBI } bsv_gpu_variant;

/* The first member of every method's state. The rest of the state starts as zeros. */
typedef struct {
    const bsv_problem *problem;
    bsv_gpu_variant variant;
    int gpu;
    cudaStream_t stream;
    int64_t max_items;     /* of one call; `open` may lower it */
    int64_t library_bytes; /* that a library allocates for itself; `lay_out` may set it */
    bool is_factored;      /* a matrix that all items share is factored once */
} bsv_gpu_context;

typedef struct {
    size_t state_size;
    /* All but `run` may be NULL. `close` also follows a failed `open`. */
    bsv_code (*open)(bsv_gpu_context *state, bsv_error *error);
    void (*close)(bsv_gpu_context *state);
    /* Takes the GPU workspace for calls of up to `capacity` items. */
    bsv_code (*lay_out)(bsv_gpu_context *state, int64_t capacity, bsv_arena *arena,
                        bsv_error *error);
    /* Queues the work on the stream. */
    bsv_code (*run)(bsv_gpu_context *state, const bsv_batch *batch, bsv_error *error);
} bsv_gpu_implementation;

/* Takes room for `bytes` from the arena and, if that has memory, copies `host` there. */
bsv_code bsv_gpu_upload(const bsv_gpu_context *context, bsv_arena *arena, const void *host,
                        int64_t bytes, void *device_pointer, bsv_error *error);

/* Each operation's gpu.c lists its GPU methods in `bsv_NAME_gpu_methods`, closed by an entry
 * without a name. The name and the sparseness are those of the method in the operation's
 * descriptor. */
typedef struct {
    const char *name;
    bool is_sparse;
    const bsv_gpu_implementation *implementation;
    bsv_gpu_variant variant;
} bsv_gpu_method_entry;
