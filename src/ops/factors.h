/* The operations whose results are factors of A. */
#pragma once

#include "ops/operation.h"

/* Indices of the results. With values_only, svd has only the first. There is no rcond with
 * no_check or without_rcond. */
enum { BSV_CHOLESKY_L, BSV_CHOLESKY_LOGDET, BSV_CHOLESKY_RCOND };
enum { BSV_SVD_S, BSV_SVD_U, BSV_SVD_VH };

extern const bsv_operation bsv_cholesky_operation, bsv_svd_operation;
