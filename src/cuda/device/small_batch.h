/* A batch of small square matrices as they are stored on the GPU, which is the input of the fused
 * kernels. */
#pragma once

#include "cuda/device/packed.h"

/* `count` matrices of n × n. In spite of the name, `solve` also uses it for general matrices. */
typedef struct {
    bsv_type type;
    int n;
    bool column_major;
    bsv_uplo uplo;          /* the triangle that is read */
    int tolerance_exponent; /* the binary exponent of bsv_hermitian_tolerance */
    int64_t count;
    const void *data;
    bool is_shared; /* one matrix serves all items; only in a generalized problem */
} bsv_hermitian_batch;
