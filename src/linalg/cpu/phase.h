/* The phase rule of docs/operations.md, which makes the vectors of all methods agree:
 *
 *     v ← v · conj(vₚ) / |vₚ|
 *
 * The option `phase` selects the component p, which becomes real and positive. */
#pragma once

#include "cpu/typed/entries.h"

/* Applies the rule in place to the `length` components of `vector`. Returns the factor of modulus 1
 * by which they were multiplied. */
scalar TYPED(bsv_apply_phase)(const bsv_problem *problem, int64_t length, scalar *vector);
