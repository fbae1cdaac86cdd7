/* A batch of small square matrices as stored on the GPU. */
#pragma once

#include "packed.h"

typedef struct {
    bsv_type type;
    int n;
    bool column_major;
    bsv_uplo uplo;
    double tolerance; /* of asymmetry, as a share of the largest entry */
    int64_t count;
    const void *data;
    bool is_shared; /* one matrix serves all items; only in a generalized problem */
} bsv_hermitian_batch;
