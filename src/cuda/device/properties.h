/* What screening, scaling and factoring found out about one matrix. This is plain C, which the host
 * and the kernels share. */
#pragma once

#include <stdbool.h>

/* The matrix that is factored is R A C, where the diagonal matrices R and C hold the scales of the
 * rows and columns. */
typedef struct {
    double least_scale; /* the scale of A as a whole, which is that of its largest row */
    double plain_norm, scaled_norm; /* least_scale·‖A‖∞, and ‖R A‖∞ */
    double norm1;                   /* ‖R A C‖₁ */
    double rcond;                   /* of R A C; 1 until it is estimated */
    bool is_uneven;                 /* the rows or columns differ in size: see BSV_UNEVEN_BITS */
    bool is_hermitian;              /* exactly; set only if `compares_mirrors` asks for it */
    int status;                     /* a bsv_status; BSV_INACCURATE leaves the item to the retry */
    double squared_norm; /* Frobenius's, if the matrix is scaled as a whole and has no B */
} bsv_matrix_properties;
