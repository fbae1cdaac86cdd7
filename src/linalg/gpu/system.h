/* The GPU methods for A X = B that several operations share. The inverse is the case B = I. */
#pragma once

#include "cuda/implementation.h"
#include "cuda/vendor/routines.h"
#include "linalg/gpu/system_kernels.h"

/* The methods for dense items. The fused one solves in one kernel, up to n = 32. The staged one has
 * separate steps that pack, factor, substitute, store and check. */
extern const bsv_gpu_implementation bsv_gpu_solve_fused, bsv_gpu_solve_staged;

/* For sparse items, square or tall, by cuSOLVER's QR. It exists only if BSV_WITH_CSRQR is set. */
extern const bsv_gpu_implementation bsv_gpu_sparse_qr;

/* The state of a staged method that factors a square A. */
typedef struct {
    bsv_routines routines;
    bsv_staged_solve batch;
} bsv_staged_system;

/* Lays out the workspace for `capacity` items with `rhs_count` right-hand sides each. */
bsv_code bsv_staged_system_lay_out(bsv_staged_system *state, int64_t capacity, int64_t rhs_count,
                                   bsv_arena *arena, bsv_error *error);

/* Packs and factors the matrices A of `items` into `state->batch.a`. If the items have residuals,
 * it also estimates rcond, with `state->batch.y` as scratch. */
bsv_code bsv_staged_system_factor(bsv_staged_system *state, const bsv_batch *items,
                                  bsv_error *error);
