/* LU, Cholesky and the SVD of packed matrices, by our block kernels or by NVIDIA's libraries. */
#pragma once

#include "cuda/vendor/routines.h"
#include "linalg/gpu/factor_kernels.h"

/* Each takes the workspace for its routine on as many matrices as `a` has. The batched routines
 * of LU, Cholesky and bsv_divide also need the addresses. */
bsv_code bsv_lu_lay_out(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                        bsv_error *error);
bsv_code bsv_cholesky_lay_out(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                              bsv_error *error);
bsv_code bsv_svd_lay_out(bsv_routines *routines, const bsv_packed *a, bool vectors,
                         bsv_decomposition *svd, bsv_arena *arena, bsv_error *error);

/* `places` says where each row has been moved to. */
bsv_code bsv_factor_lu(const bsv_routines *routines, const bsv_packed *a, int32_t *places,
                       bsv_error *error);
bsv_code bsv_factor_cholesky(const bsv_routines *routines, const bsv_packed *a, bsv_error *error);
bsv_code bsv_factor_svd(const bsv_routines *routines, const bsv_packed *packed,
                        const bsv_decomposition *svd, const uint8_t *settled, bsv_error *error);

/* An SVD is taken of A, or of its adjoint if A is wide. These take the room for `count` such tall
 * matrices, and fill it from the items. */
bool bsv_is_wide(const bsv_problem *problem);
bsv_packed bsv_take_tall(const bsv_problem *problem, int64_t count, bool with_copy,
                         bsv_arena *arena);
bsv_code bsv_pack_tall(const bsv_gpu_context *context, const bsv_batch *items, bsv_packed *packed,
                       bsv_error *error);
