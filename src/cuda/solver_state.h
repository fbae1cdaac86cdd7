/* The inside of a GPU solver, for the files that implement cuda/solver.h. */
#pragma once

#include "cuda/crews.h"
#include "cuda/replay.h"
#include "cuda/stages/builder.h"
#include "cuda/stages/retry_transfer.h"

struct bsv_gpu_solver {
    const bsv_problem *problem;
    bsv_problem solved; /* the problem as the method sees it */
    const bsv_gpu_implementation *method;
    bsv_gpu_context *context;
    bsv_builder builder;
    bsv_crews retry;
    bsv_resources resources;
    cudaStream_t own_stream;

    bsv_gpu_tables tables;
    bool is_captured;     /* a CUDA graph reads the tables, and may outlive the solver */
    void *memory;         /* the solver's own workspace, or NULL */
    int64_t memory_bytes; /* its size */
    int64_t own_capacity; /* the items that it serves at a time; 0 until it is allocated */
    int64_t capacity;     /* the items that the workspace in use serves at a time */
    bool has_borrowed;    /* that workspace is a caller's */

    /* For batches in GPU memory. */
    bsv_status_summary
        *summary; /* in pinned memory, which a kernel writes; the `peek` follows it */
    bsv_retry_transfer transfer;
    bsv_replays replays;

    /* For batches on the host. */
    bsv_batch staging;            /* their copy on the GPU */
    cudaStream_t inward, outward; /* for the copies to and from the GPU */
    cudaEvent_t handover;         /* makes one stream wait for another */
};

/* Whether the solver works on its caller's stream, and can take its caller's workspace. NVIDIA's
 * solvers may wait or allocate as they go, so their methods keep a stream and memory of their
 * own. */
static inline bool bsv_follows_caller(const bsv_gpu_solver *solver) {
    return solver->resources.is_resident && solver->context->variant == BSV_BY_OWN_KERNELS;
}

/* Queues the work for a batch in GPU memory that is within the solver's capacity. `summary` is as
 * for bsv_crews_run. */
static inline bsv_code bsv_queue_batch(bsv_gpu_solver *solver, bsv_batch batch,
                                       bsv_status_summary *summary, bsv_error *error) {
    bsv_batch solved;
    BSV_TRY(bsv_builder_run(&solver->builder, &batch, &solved, error));
    BSV_TRY(solver->method->run(solver->context, &solved, error));
    BSV_TRY(bsv_builder_judge(&solver->builder, &solved, error));
    BSV_TRY(bsv_crews_run(&solver->retry, solver->context, &solved, summary, error));
    return bsv_builder_keep(&solver->builder, &batch, &solved, error);
}
