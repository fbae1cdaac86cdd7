/* A batch of small square matrices as stored on the GPU. */
#pragma once

#include "cuda/device/packed.h"

typedef struct {
    bsv_type type;
    int n;
    bool column_major;
    bsv_uplo uplo;
    int tolerance_exponent; /* of bsv_hermitian_tolerance */
    int64_t count;
    const void *data;
    bool is_shared; /* one matrix serves all items; only in a generalized problem */
} bsv_hermitian_batch;
