/* Computes the weights and the items of a sweep in double precision, on the host. */
#pragma once

#include <complex.h>

#include "core/problem.h"

/* Returns weight number `index` of one item. `stored` holds the item's point, or its coefficients,
 * which have the given `type`. */
double complex bsv_sweep_weight(const bsv_sweep *sweep, bsv_type type, const void *stored,
                                int64_t index);

/* Returns the derivative of that weight by the coordinate `axis` of the item's `point`, or for
 * BSV_NO_DERIVATIVE the weight itself. */
double complex bsv_sweep_weight_derivative(const bsv_sweep *sweep, const double *point,
                                           int64_t index, int axis);

/* Returns the complex number that `weight` stands for. */
double complex bsv_lattice_weight_value(bsv_lattice_weight weight);

/* Writes one item of an operand to `values`, as double complex numbers. `stored` is what a batch
 * holds for that item. If the operand is a sweep, the item is built from it. */
void bsv_widen_item(const bsv_problem *problem, int operand, const void *stored,
                    double complex *values);
