/* A sweep's weights, on the host. */
#pragma once

#include <complex.h>

#include "core/problem.h"

/* Weight `index` of the item whose coefficients or point are `stored`. */
double complex bsv_sweep_weight(const bsv_sweep *sweep, bsv_type type, const void *stored,
                                int64_t index);

/* An item of any operand, from what a batch holds for it. */
void bsv_widen_item(const bsv_problem *problem, int operand, const void *stored,
                    double complex *values);
