/* LU, Cholesky and the SVD of packed matrices, by our kernels or by NVIDIA's libraries, according
 * to the libraries that `routines` has opened. */
#pragma once

#include "cuda/vendor/routines.h"
#include "linalg/gpu/factor_kernels.h"

/* Lays out the workspace of bsv_factor_lu for as many matrices as `a` has. The batched routine also
 * needs bsv_addresses_lay_out. */
bsv_code bsv_lu_lay_out(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                        bsv_error *error);

/* Lays out the workspace of bsv_factor_cholesky for as many matrices as `a` has. The batched
 * routine also needs bsv_addresses_lay_out. */
bsv_code bsv_cholesky_lay_out(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                              bsv_error *error);

/* Lays out the workspace of bsv_factor_svd for as many matrices as `a` has, and the arrays of
 * `*svd`. `vectors` tells whether the singular vectors are wanted. */
bsv_code bsv_svd_lay_out(bsv_routines *routines, const bsv_packed *a, bool vectors,
                         bsv_decomposition *svd, bsv_arena *arena, bsv_error *error);

/* Overwrites each matrix with L and U of P A = L U, as LAPACK's ?getrf does. It writes n `places`
 * for each matrix, where places[i] is the position to which row i has moved. */
bsv_code bsv_factor_lu(const bsv_routines *routines, const bsv_packed *a, int32_t *places,
                       bsv_error *error);

/* Overwrites the lower triangle of each matrix with L of A = L Lᴴ. It sets `info` for a matrix that
 * is not positive definite. */
bsv_code bsv_factor_cholesky(const bsv_routines *routines, const bsv_packed *a, bsv_error *error);

/* Writes the SVD of each tall or square matrix to the arrays of `svd`, and destroys the matrix. It
 * sets `info` for a matrix that does not converge. Only our kernel uses `settled`: see
 * bsv_launch_block_svd. */
bsv_code bsv_factor_svd(const bsv_routines *routines, const bsv_packed *packed,
                        const bsv_decomposition *svd, const uint8_t *settled, bsv_error *error);

/* Whether A has more columns than rows. The SVD is then taken of Aᴴ, so that it is always that of a
 * tall or square matrix. */
bool bsv_is_wide(const bsv_problem *problem);

/* Lays out `count` packed matrices with the shape of A, or of Aᴴ if A is wide. `with_copy` adds the
 * copy that a check needs. */
bsv_packed bsv_take_tall(const bsv_problem *problem, int64_t count, bool with_copy,
                         bsv_arena *arena);

/* Packs each A of `items`, or Aᴴ if A is wide, into matrices from bsv_take_tall, and sets their
 * count. */
bsv_code bsv_pack_tall(const bsv_gpu_context *context, const bsv_batch *items, bsv_packed *packed,
                       bsv_error *error);
