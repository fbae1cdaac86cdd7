/* What the GPU methods for sparse systems share. */
#pragma once

#include "cuda/implementation.h"
#include "linalg/gpu/sparse_kernels.h"

typedef struct {
    bsv_gpu_context context;
    bsv_sparse_batch batch;
} bsv_sparse_state;

/* The pattern and the workspace. Set the batch's lanes and slots first. */
bsv_code bsv_sparse_lay_out(bsv_sparse_state *state, int64_t matrices, int64_t items,
                            bsv_arena *arena, bsv_error *error);

/* Points state->batch at the arrays of one call. */
void bsv_sparse_bind(bsv_sparse_state *state, const bsv_batch *batch, int64_t matrices);

/* Threads of a block that serves one item with `rows`. */
int bsv_sparse_threads(int64_t rows);
