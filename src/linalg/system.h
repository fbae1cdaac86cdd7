/* What the descriptors of the operations on A x = b share. The inverse is the x of b = I. */
#pragma once

#include "core/operation.h"
#include "core/refinement.h"

/* The index of the result x. */
enum { BSV_SYSTEM_X };

/* For a problem whose A is defined: reads b with A's batch axes first, and adds the result x. */
bsv_code bsv_define_system(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                           bsv_error *error);

/* Completes a problem that inverts a square A, once its main results are defined. */
bsv_code bsv_define_square_system(bsv_problem *problem, bsv_error *error);

/* The hooks of bsv_method, for methods that factor each item's own matrix, and for sparse QR. */
const char *bsv_why_not_shared(const bsv_problem *problem);
const char *bsv_why_not_sparse_qr(const bsv_problem *problem);
const char *bsv_why_not_gpu_sparse_qr(const bsv_problem *problem);
int64_t bsv_sparse_qr_bytes(const bsv_problem *problem, int64_t matrices);
bsv_code bsv_analyze_for_qr(bsv_analysis *analysis, const bsv_analysis_input *input,
                            bsv_error *error);
