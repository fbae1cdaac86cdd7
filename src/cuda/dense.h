#pragma once

#include "cuda/kernels/hermitian.h"
#include "ops/problem.h"

/* The first operand of a batch on the GPU, as the kernels take it. */
bsv_hermitian_batch bsv_square_items(const bsv_problem *problem, const bsv_batch *batch);
