/* Finds the rank of a sparse fit by the rules of docs/operations.md, and factors it for its solves.
 * The columns of W are scaled if it has full rank, which changes neither x nor the rounding. The x
 * of least norm depends on the units, so a deficient W is factored as it is. */
#pragma once

#include "ops/lstsq/sparse/triangle.h"

typedef struct {
    bsv_status status;
    int32_t rank;
    double cutoff; /* the damping of the triangle, or 0 if W has full rank */
} bsv_sparse_rank;

/* Factors `triangle->matrix`, whose largest entry is near 1. A first try leaves all but a clearly
 * full rank to the retry. `vectors` is scratch for a row and a column of W. */
bsv_sparse_rank TYPED(bsv_find_sparse_rank)(const bsv_problem *problem,
                                            const bsv_sparse_triangle *triangle, bool is_retry,
                                            scalar *vectors);
