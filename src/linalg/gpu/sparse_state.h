/* The host code that the GPU methods for sparse systems share. */
#pragma once

#include "cuda/implementation.h"
#include "linalg/gpu/sparse_kernels.h"

/* The first member of a sparse method's state. */
typedef struct {
    bsv_gpu_context context;
    bsv_sparse_batch batch;
} bsv_sparse_state;

/* Uploads the pattern, and lays out the workspace for up to `matrices` matrices and the right-hand
 * sides of up to `items` items. The caller must first set `lanes` and `slots` in state->batch. */
bsv_code bsv_sparse_lay_out(bsv_sparse_state *state, int64_t matrices, int64_t items,
                            bsv_arena *arena, bsv_error *error);

/* The `lay_out` of a method that follows the program of our own LU (sparse/program.h). */
bsv_code bsv_sparse_lu_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                               bsv_error *error);

/* The `lay_out` of a method with frontal factors (linalg/gpu/frontal.h). */
bsv_code bsv_sparse_frontal_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                                    bsv_error *error);

/* Points state->batch at the operands and results of `batch`, for which `matrices` matrices will be
 * factored, and sets its limits. */
void bsv_sparse_bind(bsv_sparse_state *state, const bsv_batch *batch, int64_t matrices);

/* Screens, scales and factors the bound matrices of the method `lu` or `frontal`. */
bsv_code bsv_sparse_factor(const bsv_sparse_state *state, bsv_error *error);

/* Returns the `line_lanes` with which a thread block that serves one item reads A fastest. */
int bsv_line_lanes(const bsv_pattern *pattern);

/* Returns the size of a thread block that serves one item of `rows` rows: the largest power of two
 * up to `rows`, but between 32 and 1,024. */
int bsv_sparse_threads(int64_t rows);
