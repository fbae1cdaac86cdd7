/* Products in double precision, for algorithms that take many of them for one item. */
#pragma once

#include "linalg/cpu/dense.h"

/* Does what `multiply` does, and is faster for small matrices. */
#define wide_multiply TYPED(bsv_wide_multiply)
void wide_multiply(CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b, int64_t m, int64_t n, int64_t k,
                   const scalar *a, const scalar *b, real keep, scalar *c);

/* Returns ‖VᴴV − I‖ / √k for the m×k `vectors`. `gram` is scratch for k×k numbers. */
double TYPED(bsv_distance_from_orthonormal)(int64_t m, int64_t k, const scalar *vectors,
                                            scalar *gram);
