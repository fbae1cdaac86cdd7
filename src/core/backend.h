/* The interface between the library and the back ends that solve on the CPU and on a GPU. The
 * library validates the input, and a back end only computes. */
#pragma once

#include "core/bounds.h"
#include "core/operation.h"
#include "core/point_span.h"
#include "core/view.h"

/* What a solver may use, and where its batches are. */
typedef struct {
    int threads;        /* on the CPU */
    int gpu;            /* CUDA's number for the GPU */
    int64_t gpu_memory; /* the most bytes that a solver may allocate on that GPU */
    int64_t max_items;  /* buffers are sized for this many items; a larger batch is split */
    bool is_resident;   /* the batches are in that GPU's memory, and not on the host */
    /* With sizes, whether each size gets the method that `auto` gives it on a GPU with this much
     * shared memory. */
    bool chooses_by_size;
    int64_t shared_memory;
} bsv_resources;

/* Where a caller's array lies. */
typedef struct {
    int gpu;           /* the GPU that holds it, or -1 */
    bool host_reaches; /* the host can read and write it */
} bsv_memory_place;

/* The description of one GPU. Sizes are in bytes. */
typedef struct {
    char name[256];
    char uuid[64];
    int architecture; /* 90 for sm_90 */
    int64_t total_memory, free_memory;
    int64_t shared_memory; /* the most that one thread block can have */
} bsv_gpu_info;

/* How a batch in GPU memory is to be solved. */
typedef struct {
    void *stream;    /* the caller's cudaStream_t, whose earlier work comes first */
    bool waits;      /* for the results, and for any retry on the CPU */
    bool is_lending; /* the caller lends `workspace`; otherwise the solver allocates its own */
    void *workspace; /* GPU memory of the measured size, aligned to BSV_ALIGNMENT */
} bsv_gpu_call;

/* What the statuses of a batch may hold. A member is false only if that is known. */
typedef struct {
    bool has_failures, needs_retry;
} bsv_status_summary;

/* A GPU method together with its stream and its GPU memory. */
typedef struct bsv_gpu_solver bsv_gpu_solver;

struct bsv_step;

/* The one symbol that the CUDA module exports. */
#define BSV_GPU_MODULE_SYMBOL "bsv_gpu_module"

/* The functions of the CUDA module. An argument `gpu` is CUDA's number for a GPU. */
typedef struct {
    /* The version of batchsolve that the module is from. It must stay the first member, so that a
     * module of any other version can be recognized. */
    const char *version;
    /* Sets `*count` to the number of visible GPUs, and fails if none is usable. `*count` is then 0
     * if there simply is no GPU, and -1 if something else is wrong. */
    bsv_code (*count)(int *count, bsv_error *error);
    /* Fills in `*info`, except for the free memory. */
    bsv_code (*identify)(int gpu, bsv_gpu_info *info, bsv_error *error);
    /* Starts a GPU that has been identified, and sets the free memory in `*info`. It fails if the
     * module has no code for that GPU. */
    bsv_code (*start)(int gpu, bsv_gpu_info *info, bsv_error *error);
    /* Writes the versions of the CUDA runtime and the driver, and what the module was built for. */
    bsv_code (*library_versions)(bsv_text *versions, bsv_error *error);
    /* Makes the module look for NVIDIA's libraries first in `folders`, which are separated by
     * colons. The text must stay valid. */
    void (*prefer_folders)(const char *folders);
    /* Loads cuBLAS and cuSOLVER, which only some methods need, and writes their versions. */
    bsv_code (*load_libraries)(bsv_text *versions, bsv_error *error);
    /* Does the same for cuDSS, which is optional. A failure's message says how to get it. */
    bsv_code (*load_cudss)(bsv_text *version, bsv_error *error);
    /* Sets `*memory` to page-locked host memory, which a GPU copies to and from fastest. */
    bsv_code (*allocate_pinned)(int gpu, int64_t bytes, void **memory, bsv_error *error);
    /* Frees memory from `allocate_pinned`. */
    void (*free_pinned)(void *memory);

    /* Finds out whether `memory` is on the host or on a GPU, and writes that to `*place`. */
    bsv_code (*locate)(const void *memory, bsv_memory_place *place, bsv_error *error);
    /* Waits until the work on a stream of the caller's has finished. */
    bsv_code (*wait)(int gpu, void *stream, bsv_error *error);
    /* Copies in any direction between the host and a GPU, and returns when the copy is complete. */
    bsv_code (*copy)(void *to, const void *from, int64_t bytes, bsv_error *error);
    /* Sets `*context` to the calling thread's CUDA context, or to NULL. It creates no context. */
    bsv_code (*save_context)(void **context, bsv_error *error);
    /* Makes a saved context the calling thread's again. It creates no context. */
    bsv_code (*restore_context)(void *context, bsv_error *error);

    /* Sets `*memory` to GPU memory, which serves as a buffer for arrays that are not packed. */
    bsv_code (*allocate)(int gpu, int64_t bytes, void **memory, bsv_error *error);
    /* Frees memory from `allocate`, and leaves the calling thread's context as it was. */
    void (*free)(int gpu, void *memory);
    /* Queues what bsv_view_copy does, for arrays in the memory of a GPU. */
    bsv_code (*copy_view)(int gpu, const bsv_view_copy_job *job, void *stream, bsv_error *error);
    /* Queues what bsv_write_points does, for points in the memory of a GPU. */
    bsv_code (*write_points)(int gpu, const bsv_point_span *span, void *stream, bsv_error *error);
    /* Queues a step of a stage (stages/step.h), for arrays in the memory of a GPU. */
    bsv_code (*run_step)(int gpu, const struct bsv_step *step, void *stream, bsv_error *error);

    /* Returns whether the module has the code of a GPU method. It needs no GPU. */
    bool (*has_method)(const bsv_operation *operation, const bsv_method *method);
    /* Sets `*solver` to a new solver, which `problem` must outlive. Destroy the solver even after a
     * failure. */
    bsv_code (*create)(const bsv_problem *problem, const bsv_method *method,
                       const bsv_resources *resources, bsv_gpu_solver **solver, bsv_error *error);
    /* Returns whether the solver can take a call that does not wait, or that lends a workspace. */
    bool (*can_enqueue)(const bsv_gpu_solver *solver);
    /* Sets `*bytes` to the size of the workspace that such a call lends for `count` items. */
    bsv_code (*measure)(bsv_gpu_solver *solver, int64_t count, int64_t *bytes, bsv_error *error);
    /* Solves a batch as far as the GPU can, and sets `*summary`. A batch on the host ignores
     * `call`, and always waits. */
    bsv_code (*solve)(bsv_gpu_solver *solver, const bsv_batch *batch, const bsv_gpu_call *call,
                      bsv_status_summary *summary, bsv_error *error);
    /* Copies the operands of the items that need the retry from a batch in GPU memory to the host,
     * and describes them in `*host`. If there are too many such items, `host->count` is 0. */
    bsv_code (*fetch_retries)(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_batch *host,
                              bsv_error *error);
    /* Copies the results, statuses and residuals of the fetched items from `host` to their places
     * in `batch`. */
    bsv_code (*return_retries)(bsv_gpu_solver *solver, const bsv_batch *batch,
                               const bsv_batch *host, bsv_error *error);
    /* Discards the factors of a shared operand, so that the next batch may share another matrix. */
    void (*forget_factors)(bsv_gpu_solver *solver);
    /* Returns the bytes of GPU memory and page-locked memory that the solver holds. */
    int64_t (*held_bytes)(const bsv_gpu_solver *solver);
    /* Frees a solver and its GPU memory. */
    void (*destroy)(bsv_gpu_solver *solver);
} bsv_gpu_backend;
