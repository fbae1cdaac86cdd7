/* What the descriptors of the operations on A x = b share. The inverse of A is the x for b = I. */
#pragma once

#include "core/operation.h"
#include "core/refinement.h"

/* The indices of the results. Only the option with_logdet gives the second. */
enum { BSV_SYSTEM_X, BSV_SYSTEM_LOGDET };

/* Defines the operand b of a problem whose A is defined, adds the result x, and writes the shape of
 * the batch to `*batch`. `stored` holds the shapes of A and b. The number of b's axes, beyond the
 * batch axes of A, tells whether an item of b is a vector or a matrix. */
bsv_code bsv_define_system(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                           bsv_error *error);

/* Completes a problem that inverts a square A, once its main results are defined. It checks the
 * options, and sets the flops, the limit on rcond and the default tolerance of a sparse A. */
bsv_code bsv_define_square_system(bsv_problem *problem, bsv_error *error);

/* Completes a problem that finds the rank of A, once its main results are defined. It adds the
 * result rank, and sets the flops, the cut-off and the default tolerance. The residual may see
 * `dropped_norm` times the cut-off. */
void bsv_define_rank(bsv_problem *problem, double dropped_norm);

/* The `why_not` of a method that factors each item's own matrix, and so cannot take a shared A. */
const char *bsv_why_not_shared(const bsv_problem *problem);

/* The `why_not` of a method that also reads all of A, and assumes nothing about it. */
const char *bsv_why_not_plain_lu(const bsv_problem *problem);

/* The `why_not` of sparse QR on the GPU, which needs at least as many rows as columns, and a build
 * with cuSOLVER's csrqrsvBatched. */
const char *bsv_why_not_gpu_sparse_qr(const bsv_problem *problem);

/* The `gpu_bytes` of sparse QR: it returns the bytes of the factors of that many `matrices`. */
int64_t bsv_sparse_qr_bytes(const bsv_problem *problem, int64_t matrices);

/* The `analyze` of sparse QR: it calls bsv_analyze_qr, and does not use `input`. */
bsv_code bsv_analyze_for_qr(bsv_analysis *analysis, const bsv_analysis_input *input,
                            bsv_error *error);

/* The `analyze` of supernodal factors: it orders the pattern, and refuses one that is too large. */
bsv_code bsv_analyze_for_supernodes(bsv_analysis *analysis, const bsv_analysis_input *input,
                                    bsv_error *error);
