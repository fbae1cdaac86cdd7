/* The phase rule, which makes the vectors of every method agree. */
#pragma once

#include "cpu/typed/entries.h"

/* Turns `vector` so that the component that the problem's rule picks is real and positive. Returns
 * the factor. */
scalar TYPED(bsv_apply_phase)(const bsv_problem *problem, int64_t length, scalar *vector);
