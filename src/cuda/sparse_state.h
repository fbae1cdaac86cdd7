/* What the GPU methods for sparse systems share. */
#pragma once

#include "cuda/kernels/sparse.h"
#include "cuda/method.h"

typedef struct {
    bsv_gpu_context context;
    bsv_sparse_batch batch;
    bool is_factored; /* a matrix that all items share is factored once */
} bsv_sparse_state;

/* Takes room for `bytes` from the arena and, if that has memory, copies `host` there. */
bsv_code bsv_gpu_upload(const bsv_gpu_context *context, bsv_arena *arena, const void *host,
                        int64_t bytes, void *device_pointer, bsv_error *error);

/* The pattern and the workspace. Set the batch's lanes and slots first. */
bsv_code bsv_sparse_carve(bsv_sparse_state *state, int64_t matrices, int64_t items,
                          bsv_arena *arena, bsv_error *error);

/* Points state->batch at the arrays of one call. */
void bsv_sparse_bind(bsv_sparse_state *state, const bsv_batch *batch, int64_t matrices);

/* Threads of a block that serves one item with `rows`. */
int bsv_sparse_threads(int64_t rows);
