/* Solves triangular systems with many right-hand sides. All arrays are on the GPU. */
#pragma once

#include "cuda/device/packed.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Which system a triangle of A stands for. */
typedef struct {
    bool is_upper;          /* the triangle of A that is read */
    bool has_unit_diagonal; /* ones take the place of A's diagonal */
    bool is_adjoint;        /* op(A) is the adjoint of that triangle, and not the triangle itself */
    bool is_on_right;       /* the system is X op(A) = B, and not op(A) X = B */
} bsv_triangular;

/* Overwrites each matrix B of `b` with X. All are column-major, and A has at most
 * BSV_BLOCK_EIGH_MAX_SIZE rows. */
cudaError_t bsv_launch_divide(bsv_triangular how, const bsv_matrices *a, const bsv_matrices *b,
                              cudaStream_t stream);

#ifdef __cplusplus
}
#endif
