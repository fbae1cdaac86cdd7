/* Reductions by Householder's reflections H = I − τ v vᴴ (Golub and Van Loan, Matrix Computations,
 * 4th ed., 2013, sections 5.2 and 7.4). */
#pragma once

#include "linalg/small/padded.h"

/* Turns the `length` numbers of `x` into β and the rest of v, whose first number is 1, so that
 * Hᴴ x = β e₁ with a real β. Returns τ. */
scalar FOR_THIS_SET(bsv_make_reflection)(int64_t length, scalar *x);

/* Replaces the square A by the Hessenberg matrix Qᴴ A Q, whose subdiagonal is real. If it
 * `is_hermitian`, only the diagonal and the subdiagonal are right. `q` holds zeros, and becomes Q
 * unless it has no columns. `work` has room for a matrix like A and two columns. */
void FOR_THIS_SET(bsv_reduce_to_hessenberg)(padded a, bool is_hermitian, padded q, scalar *work);
