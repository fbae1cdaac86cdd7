/* The principal square root U of an upper triangular T (Björck and Hammarling, Linear Algebra Appl.
 * 52, 1983), a column at a time:
 *
 *     uᵢᵢ = √tᵢᵢ,    uᵢⱼ = (tᵢⱼ − Σ uᵢₖ uₖⱼ) / (uᵢᵢ + uⱼⱼ),   over i < k < j.
 *
 * An error E in T becomes the solution F of U F + F U = E. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

/* Replaces the n×n `t` by U, and `error` by F unless it is NULL. Any eigenvalues 0 must come last,
 * with only zeros in their block. An eigenvalue that `is_on_cut` gets its root from above the
 * negative axis. That array may be NULL. */
void bsv_triangular_root(int64_t n, const bool *is_on_cut, double complex *t,
                         double complex *error);
