/* The principal square root U of an upper triangular T (Björck and Hammarling, Linear Algebra Appl.
 * 52, 1983), a column at a time:
 *
 *     uᵢᵢ = √tᵢᵢ,    uᵢⱼ = (tᵢⱼ − Σ uᵢₖ uₖⱼ) / (uᵢᵢ + uⱼⱼ),   over i < k < j.
 *
 * An error E in T becomes the solution F of U F + F U = E. */
#pragma once

#include <complex.h>
#include <stdint.h>

/* Replaces the n×n `t` by U, and `error` by F unless it is NULL. Any eigenvalues 0 must come last,
 * with only zeros in their block. */
void bsv_triangular_root(int64_t n, double complex *t, double complex *error);
