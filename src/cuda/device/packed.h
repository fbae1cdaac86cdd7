/* Dense matrices of any size are first packed: screened, scaled and laid out by columns. Our block
 * kernels and NVIDIA's routines then work on the same arrays. All pointers are on the GPU. */
#pragma once

#include <cuda_runtime_api.h>

#include "batchsolve.h"
#include "core/bounds.h"
#include "core/options.h"
#include "cuda/device/properties.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An array of `count` matrices. A count of 1 serves every item. */
typedef struct {
    bsv_type type;
    int rows, columns;
    bool row_major;
    int64_t count;
    void *data;
} bsv_matrices;

/* The matrix that the stored entries stand for. */
typedef enum {
    BSV_FORM_GENERAL,
    BSV_FORM_ADJOINT,
    BSV_FORM_LOWER,
    BSV_FORM_UPPER,
    BSV_FORM_HERMITIAN, /* by `uplo` */
    BSV_FORM_HERMITIAN_PART
} bsv_form;

typedef struct {
    bsv_matrices matrices;
    bsv_form form;
    bsv_uplo uplo;
    int tolerance_exponent; /* of bsv_hermitian_tolerance */
    bool compares_mirrors;  /* the properties are to say whether it is exactly Hermitian */
} bsv_stored;

typedef enum { BSV_SCALE_WHOLE, BSV_SCALE_ROWS_AND_COLUMNS, BSV_SCALE_DIAGONAL } bsv_scaling;

typedef struct {
    bsv_scaling scaling;
    bsv_matrices matrices;             /* routines work on these in place */
    void *copy;                        /* for the check; may be NULL */
    void *row_scale, *column_scale;    /* NULL when scaled as a whole */
    bsv_matrix_properties *properties; /* their norms are set only if it `is_measured` */
    bool is_measured;
    int *info; /* as in LAPACK */
} bsv_packed;

/* A matrix that fails its screening is packed as zero. `earlier` may be NULL; it is a step towards
 * the same result, and passes on its status, and its scale or its row scales. */
cudaError_t bsv_launch_pack(const bsv_stored *stored, const bsv_packed *packed,
                            const bsv_packed *earlier, cudaStream_t stream);

cudaError_t bsv_launch_list_addresses(const bsv_matrices *matrices, int64_t count, void **addresses,
                                      cudaStream_t stream);

/* From LAPACK's pivots, each of `pivot_bytes`, to the place that each row has been moved to. */
cudaError_t bsv_launch_place_rows(int n, int64_t count, const void *pivots, int pivot_bytes,
                                  int32_t *places, cudaStream_t stream);

/* Each factor is plain or adjoint. For small matrices, where cuBLAS is not worth loading. */
cudaError_t bsv_launch_multiply(const bsv_stored *left, const bsv_stored *right,
                                const bsv_matrices *products, cudaStream_t stream);

typedef struct {
    double tolerance;
    uint8_t *status;
    float *residual;    /* NULL for no check */
    double least_rcond; /* below which an item is left to the retry */
    void *rcond;        /* NULL if that is no result */
} bsv_verdicts;

#ifdef __cplusplus
}
#endif
