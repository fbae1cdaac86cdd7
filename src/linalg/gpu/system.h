/* The GPU methods for A X = B that several operations share. The inverse is the case B = I. */
#pragma once

#include "cuda/implementation.h"

/* The methods for dense items. The fused one solves in one kernel, up to n = 32. The staged one has
 * separate steps that pack, factor, substitute, store and check. */
extern const bsv_gpu_implementation bsv_gpu_solve_fused, bsv_gpu_solve_staged;

/* For sparse items, square or tall, by cuSOLVER's QR. It exists only if BSV_WITH_CSRQR is set. */
extern const bsv_gpu_implementation bsv_gpu_sparse_qr;
