/* What the library asks of a back end. The library validates; back ends compute. */
#pragma once

#include "core/bounds.h"
#include "core/operation.h"
#include "core/view.h"

typedef struct {
    int threads;
    int gpu;            /* CUDA's ordinal */
    int64_t gpu_memory; /* the most that a solver may allocate there */
    int64_t max_items;  /* the largest batch worth sizing buffers for; larger ones are split */
    bool is_resident;   /* batches are in that GPU's memory */
} bsv_resources;

typedef struct {
    int gpu; /* or -1 */
    bool host_reaches;
} bsv_memory_place;

typedef struct {
    char name[256];
    char uuid[64];
    int architecture; /* 90 for sm_90 */
    int64_t total_memory, free_memory;
    int64_t shared_memory; /* the most that one block of threads can have */
} bsv_gpu_info;

typedef struct bsv_gpu_solver bsv_gpu_solver;

/* The one symbol that the CUDA module exports. */
#define BSV_GPU_MODULE_SYMBOL "bsv_gpu_module"
typedef struct {
    const char *version; /* of batchsolve: the first member in every version */
    /* Fails without a usable GPU. The count is then 0 if there just is none, and else -1. */
    bsv_code (*count)(int *count, bsv_error *error);
    bsv_code (*identify)(int gpu, bsv_gpu_info *info, bsv_error *error);
    /* Sets the free memory of an identified GPU, and fails if the module has no code for it. */
    bsv_code (*start)(int gpu, bsv_gpu_info *info, bsv_error *error);
    bsv_code (*library_versions)(bsv_text *versions, bsv_error *error);
    /* Those that only some methods load. */
    bsv_code (*load_libraries)(bsv_text *versions, bsv_error *error);
    bsv_code (*allocate_pinned)(int gpu, int64_t bytes, void **memory, bsv_error *error);
    void (*free_pinned)(void *memory);

    /* For batches in GPU memory. `wait` is for a caller's stream, and `copy` goes in any direction.
     */
    bsv_code (*locate)(const void *memory, bsv_memory_place *place, bsv_error *error);
    bsv_code (*wait)(int gpu, void *stream, bsv_error *error);
    bsv_code (*copy)(void *to, const void *from, int64_t bytes, bsv_error *error);
    /* The calling thread's context, which may be none. Neither call makes one. */
    bsv_code (*save_context)(void **context, bsv_error *error);
    bsv_code (*restore_context)(void *context, bsv_error *error);

    /* For arrays in GPU memory that are not packed. `copy_view` is as bsv_view_copy. `free` leaves
     * the calling thread's context as it is. */
    bsv_code (*allocate)(int gpu, int64_t bytes, void **memory, bsv_error *error);
    void (*free)(int gpu, void *memory);
    bsv_code (*copy_view)(const bsv_view_copy_job *job, bsv_error *error);

    /* Whether the module has the code of a GPU method. It needs no GPU. */
    bool (*has_method)(const bsv_operation *operation, const bsv_method *method);
    /* `problem` must outlive the solver. `solve` returns when the results are there, and tells
     * whether any status may call for a retry. */
    bsv_code (*create)(const bsv_problem *problem, const bsv_method *method,
                       const bsv_resources *resources, bsv_gpu_solver **solver, bsv_error *error);
    bsv_code (*solve)(bsv_gpu_solver *solver, const bsv_batch *batch, bool *needs_retry,
                      bsv_error *error);
    /* For a resident batch with doubts. The first copies the operands of just those items to
     * `*host`, which has none if they are too many. The second puts their outcomes in their places.
     */
    bsv_code (*fetch_retries)(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_batch *host,
                              bsv_error *error);
    bsv_code (*return_retries)(bsv_gpu_solver *solver, const bsv_batch *batch,
                               const bsv_batch *host, bsv_error *error);
    void (*forget_factors)(bsv_gpu_solver *solver);
    void (*destroy)(bsv_gpu_solver *solver);
} bsv_gpu_backend;
