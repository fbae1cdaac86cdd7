/* The interface of a GPU method. A method solves batches that are already in GPU memory;
 * cuda/solver.h owns that memory and does the copying. */
#pragma once

#include "core/backend.h"
#include "cuda/check.h"
#include "cuda/device/crew_batch.h"

/* Tells apart methods that share an implementation, by whose code does the arithmetic: our kernels,
 * NVIDIA's libraries, or cuSOLVER's Jacobi eigensolver. */
typedef enum { BSV_BY_OWN_KERNELS, BSV_BY_VENDOR, BSV_BY_VENDOR_JACOBI } bsv_gpu_variant;

/* The GPU's copy of what never changes for a problem, such as a sparse pattern. It is apart from
 * the workspace, which may be another in each call. */
typedef struct {
    bsv_arena arena;
    bool is_filled; /* the copies have been made, so laying them out again only finds them */
} bsv_gpu_tables;

typedef struct bsv_gpu_method_entry bsv_gpu_method_entry;

/* The first member of every method's state. The rest of the state starts as zeros. */
typedef struct {
    const bsv_problem *problem;
    const bsv_gpu_method_entry *entry; /* the method's own */
    const bsv_gpu_method_entry *used;  /* the methods of the operation that it `uses`, or NULL */
    bsv_gpu_variant variant;
    int gpu;             /* CUDA's ordinal */
    cudaStream_t stream; /* on which the method queues its work */
    bsv_gpu_tables *tables;
    int64_t max_items;     /* the most items of one `run`; `open` may lower it */
    int64_t library_bytes; /* GPU memory that a library allocates itself; set by `lay_out` */
    bool is_factored;      /* the matrix that all items share is factored, and can be reused */
    bsv_gate gate;         /* set before each `run` by an operation that `uses` this method */
    /* NULL, or pinned memory for a method that `peeks`, which may then wait for its stream. */
    bsv_status_summary *peek;
} bsv_gpu_context;

/* The functions of a method. All but `run` may be NULL. */
typedef struct {
    size_t state_size; /* in bytes, of the struct that starts with a bsv_gpu_context */
    /* Acquires what does not depend on the number of items, such as the handles of libraries. */
    bsv_code (*open)(bsv_gpu_context *state, bsv_error *error);
    /* Releases what `open` acquired. It is also called after a failed `open`. */
    void (*close)(bsv_gpu_context *state);
    /* Lays out the GPU workspace for runs of up to `capacity` items. It is called with an arena
     * that only counts bytes, and then with the memory. A method of our own kernels must allow that
     * before every run, and so acquires nothing here. */
    bsv_code (*lay_out)(bsv_gpu_context *state, int64_t capacity, bsv_arena *arena,
                        bsv_error *error);
    /* Queues the work that solves `batch` on the stream, and need not wait for it. */
    bsv_code (*run)(bsv_gpu_context *state, const bsv_batch *batch, bsv_error *error);
    /* With our own kernels, `run` queues nothing else. So its work can be recorded and replayed
     * (cuda/replay.h). */
    bool only_launches;
    bool peeks; /* in a large call that waits anyway, it gains by looking at its statuses midway */
} bsv_gpu_implementation;

/* For `lay_out`: adds a copy of the `bytes` at `host` to the context's tables. `device_pointer` is
 * the address of a pointer of any type, which is set to the copy. */
bsv_code bsv_gpu_upload(const bsv_gpu_context *context, const void *host, int64_t bytes,
                        void *device_pointer, bsv_error *error);

/* One GPU method of an operation. Each operation's gpu.c lists them in `bsv_NAME_gpu_methods`,
 * which ends with an entry without a name. `name` and `is_sparse` must match those of a method in
 * the operation's descriptor. */
struct bsv_gpu_method_entry {
    const char *name;
    bool is_sparse;
    const bsv_gpu_implementation *implementation;
    bsv_gpu_variant variant;
    bsv_crew_launcher *retry;     /* NULL if only the CPU retries its items */
    bsv_crew_launcher *first_try; /* for an implementation that needs one */
    int task;                     /* tells apart the operations that share a launcher */
    const char *uses;             /* NULL, or an operation whose methods do a part of the work */
};
