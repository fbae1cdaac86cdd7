/* What the descriptors of the matrix functions share. */
#pragma once

#include "core/operation.h"
#include "linalg/eigh.h"

/* One thread block forms V f(Λ) Vᴴ, so above this size a few cores would be faster. */
enum { BSV_MOST_COMPOSED_ROWS = 1024 };

/* Defines a problem whose one result `name` is a square matrix like A. */
bsv_code bsv_define_function(bsv_problem *problem, const bsv_shape *stored, const char *name,
                             bsv_shape *batch, bsv_error *error);

/* The `why_not` of the method `syevd`. */
const char *bsv_why_not_eigenpairs_alone(const bsv_problem *problem);

/* The GPU methods of sqrtm, logm and powm, for the list in a descriptor. */
#define BSV_GPU_METHODS_OF_FUNCTION                                                                \
    {"block", "our own kernels, for n up to 512", BSV_DEVICE_GPU, .max_size = BSV_CREW_MAX_SIZE,   \
     .shared_memory = bsv_block_eigh_shared_memory},                                               \
    {                                                                                              \
        "syevd", "cuSOLVER's eigensolver, for Hermitian matrices", BSV_DEVICE_GPU,                 \
            .max_size = BSV_MOST_COMPOSED_ROWS, .why_not = bsv_why_not_eigenpairs_alone            \
    }
