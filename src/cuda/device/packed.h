/* Packed matrices. Except in the fused kernels, a dense matrix is first packed: it is screened,
 * scaled by powers of two, and copied in column-major order. Our kernels and NVIDIA's routines then
 * work on the same arrays. All arrays are on the GPU. */
#pragma once

#include <cuda_runtime_api.h>

#include "batchsolve.h"
#include "core/bounds.h"
#include "core/options.h"
#include "cuda/device/properties.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An array of `count` matrices without gaps. If `count` is 1, that matrix serves every item. */
typedef struct {
    bsv_type type;
    int rows, columns;
    bool row_major;
    int64_t count;
    void *data;
} bsv_matrices;

/* Which matrix the stored entries A stand for. */
typedef enum {
    BSV_FORM_GENERAL,       /* A itself */
    BSV_FORM_ADJOINT,       /* Aᴴ */
    BSV_FORM_LOWER,         /* the lower triangle of A, with zeros above it */
    BSV_FORM_UPPER,         /* the upper triangle of A, with zeros below it */
    BSV_FORM_HERMITIAN,     /* the Hermitian matrix that the triangle `uplo` defines */
    BSV_FORM_HERMITIAN_PART /* (A + Aᴴ) / 2 */
} bsv_form;

/* Matrices as they are stored, and how to read them. */
typedef struct {
    bsv_matrices matrices;
    bsv_form form;
    bsv_uplo uplo;          /* with BSV_UPLO_BOTH, a Hermitian form is screened for asymmetry */
    int tolerance_exponent; /* the binary exponent of bsv_hermitian_tolerance */
    bool compares_mirrors;  /* asks for `is_hermitian` in the properties */
} bsv_stored;

/* How a matrix is scaled: by one factor; by a factor for each row and then each column; or as D A D
 * with a diagonal near 1, which suits a positive definite matrix. */
typedef enum { BSV_SCALE_WHOLE, BSV_SCALE_ROWS_AND_COLUMNS, BSV_SCALE_DIAGONAL } bsv_scaling;

/* A *gate* is NULL, or the statuses of an operation that has a kernel do a part of its work. That
 * kernel may then skip the items that are not BSV_PENDING there, and leave any values in their
 * results. */
typedef const uint8_t *bsv_gate;

/* Packed matrices R A C, where the diagonal matrices R and C hold the scales. */
typedef struct {
    bsv_scaling scaling;
    bsv_matrices matrices;             /* the factorizations overwrite these */
    void *copy;                        /* a second copy for the check, or NULL */
    void *row_scale, *column_scale;    /* real; NULL with BSV_SCALE_WHOLE */
    bsv_matrix_properties *properties; /* one for each matrix */
    bool is_measured;                  /* asks for the norms, unless scaled as a whole */
    int *info;                         /* as in LAPACK: not 0 if a routine has failed */
    bsv_gate gate;
} bsv_packed;

/* Packs `stored` into `packed`, sets the properties, and clears `info`. A matrix that fails its
 * screening is packed as zeros.
 *
 * `earlier` is NULL, or holds matrices that were packed before for the same items. A failure of the
 * earlier matrix becomes a failure of the new one. If `earlier` is the B of a generalized problem,
 * its row scales D are applied to the new matrix as D A D. If `earlier` is scaled as a whole, the
 * new matrix was computed from it, and the new `least_scale` is the product of both scales. */
cudaError_t bsv_launch_pack(const bsv_stored *stored, const bsv_packed *packed,
                            const bsv_packed *earlier, cudaStream_t stream);

/* Writes the address of the matrix of each of `count` items to `addresses`, for NVIDIA's batched
 * routines. */
cudaError_t bsv_launch_list_addresses(const bsv_matrices *matrices, int64_t count, void **addresses,
                                      cudaStream_t stream);

/* Turns LAPACK's pivots for `count` matrices of n rows into `places`, where places[i] is the
 * position to which row i has moved. Each pivot is an integer of `pivot_bytes`, which is 4 or 8. */
cudaError_t bsv_launch_place_rows(int n, int64_t count, const void *pivots, int pivot_bytes,
                                  int32_t *places, cudaStream_t stream);

/* Writes left × right to `products`. Each factor has the form BSV_FORM_GENERAL or BSV_FORM_ADJOINT.
 */
cudaError_t bsv_launch_multiply(const bsv_stored *left, const bsv_stored *right,
                                const bsv_matrices *products, cudaStream_t stream);

/* The arrays that receive each item's status, residual and rcond, and the limits for an `ok`. */
typedef struct {
    double tolerance; /* an item with a larger residual is left to the retry */
    uint8_t *status;
    float *residual;    /* NULL if there is no check */
    double least_rcond; /* an item with a smaller rcond is left to the retry */
    void *rcond;        /* real; NULL if rcond is not among the results */
    /* Below this rcond an item is ill-conditioned beyond the rounding of a first try. It is 0 if
     * only the retry may fail an item for its condition. */
    double failing_rcond;
} bsv_outcomes;

#ifdef __cplusplus
}
#endif
