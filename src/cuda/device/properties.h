/* What screening, scaling and factoring learn about one matrix. Shared with the kernels. */
#pragma once

#include <stdbool.h>

/* With R and C the scales of rows and columns, what is factored is R A C. */
typedef struct {
    double least_scale;             /* of the rows: it serves as the scale of A as a whole */
    double plain_norm, scaled_norm; /* ‖A‖∞ times that, and ‖R A‖∞ */
    double norm1;                   /* ‖R A C‖₁ */
    double rcond;
    bool is_uneven;    /* see core/retry_limits.h */
    bool is_hermitian; /* exactly; only where that is asked for */
    int status;        /* BSV_INACCURATE leaves the verdict to the retry */
} bsv_matrix_properties;
