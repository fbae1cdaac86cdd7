/* A X = B on the GPU, and the inverse as B = I. */
#pragma once

#include "cuda/implementation.h"

/* For dense items: one kernel up to n = 32, or the stages pack, factor, substitute, store and
 * check. */
extern const bsv_gpu_implementation bsv_gpu_solve_fused, bsv_gpu_solve_staged;

/* For sparse items, square or tall, by cuSOLVER's QR. It exists only if BSV_WITH_CSRQR is set. */
extern const bsv_gpu_implementation bsv_gpu_sparse_qr;
