/* A function of a general matrix from its Schur form, f(A) = R f(T) Lᴴ, with an estimate of its
 * error (Higham, Functions of Matrices, 2008, chapters 3 and 4). */
#pragma once

#include "linalg/wide/schur_error.h"

/* Replaces T by f(T), and `error` by its effect on f(T), if the item has checks. It may use the
 * spare matrices. The outcome's `residual` is what `residual_of` is to allow for. */
typedef bsv_function_outcome bsv_triangular_function(const bsv_schur *schur,
                                                     const bsv_function_item *item);

/* Returns the residual of the item's X, less a misfit of the norm `allowance`. It has the scratch.
 */
typedef double bsv_function_check(const bsv_function_item *item, double allowance);

/* Sets the item's X. If the residual is too large, it starts again without the scaling, which can
 * magnify errors. */
bsv_function_outcome bsv_schur_function(const bsv_function_item *item,
                                        bsv_triangular_function *function,
                                        bsv_function_check *residual_of);
