/* Factorizations and products of packed matrices, by our block kernels or by NVIDIA's libraries. */
#pragma once

#include "cuda/arrays.h"
#include "cuda/lanes.h"
#include "cuda/method.h"

/* The start of a method's state. */
typedef struct {
    bsv_gpu_context context;
    bsv_libraries libraries; /* with cuSOLVER among them, it does the factoring */
    bsv_lanes lanes;
    void **addresses[2];
    int64_t matrices; /* the most that one call factors */
    void *pivots;
    gesvdjInfo_t jacobi;
} bsv_routines;

/* What the `cusolver` methods load, or what the `block` ones need for their products. */
bsv_libraries bsv_libraries_for(const bsv_gpu_context *context, bool multiplies);

bsv_code bsv_routines_open(bsv_routines *routines, bsv_libraries libraries, bsv_error *error);
/* For a method whose only products are those of its check. */
bsv_code bsv_routines_open_for_check(bsv_gpu_context *context, bsv_error *error);
void bsv_routines_close(bsv_gpu_context *context);

/* Each takes the workspace for its routine on as many matrices as `a` has. The batched routines
 * of LU, Cholesky and bsv_divide also need the addresses. */
bsv_code bsv_lu_carve(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                      bsv_error *error);
bsv_code bsv_cholesky_carve(bsv_routines *routines, const bsv_packed *a, bsv_arena *arena,
                            bsv_error *error);
bsv_code bsv_svd_carve(bsv_routines *routines, const bsv_packed *a, bool vectors,
                       bsv_decomposition *svd, bsv_arena *arena, bsv_error *error);
void bsv_addresses_carve(bsv_routines *routines, int64_t items, bsv_arena *arena);

/* `places` says where each row has been moved to. */
bsv_code bsv_factor_lu(const bsv_routines *routines, const bsv_packed *a, int32_t *places,
                       bsv_error *error);
bsv_code bsv_factor_cholesky(const bsv_routines *routines, const bsv_packed *a, bsv_error *error);
bsv_code bsv_factor_svd(const bsv_routines *routines, const bsv_packed *packed,
                        const bsv_decomposition *svd, const uint8_t *settled, bsv_error *error);

typedef struct {
    cublasSideMode_t side;
    cublasFillMode_t fill;
    cublasOperation_t operation;
    cublasDiagType_t diagonal;
} bsv_triangular;

/* Divides `b` by the triangle of `a`, in place. It needs cuBLAS. */
bsv_code bsv_divide(const bsv_routines *routines, bsv_triangular how, const bsv_matrices *a,
                    const bsv_matrices *b, bsv_error *error);

/* Each form is BSV_FORM_GENERAL or BSV_FORM_ADJOINT. */
bsv_code bsv_multiply(const bsv_routines *routines, bsv_matrices left, bsv_form left_form,
                      bsv_matrices right, bsv_form right_form, const bsv_matrices *products,
                      bsv_error *error);
