/* The pseudoinverse of WᴴW without the singular values σ of W up to a cut-off λ, however many they
 * are. With the triangle for the damping +λ, the operator
 *
 *     M = λ² (WᴴW + λ² I)⁻¹
 *
 * has the eigenvalues μ = λ² / (σ² + λ²), so a value is dropped if μ ≥ ½. Nearly all μ are close to
 * 0 or 1. So Lanczos gives any function of M times a vector in a few steps, and one more for each σ
 * near the cut-off (Higham, Functions of Matrices, 2008, chapter 13). */
#pragma once

#include "ops/lstsq/sparse/triangle.h"

typedef struct {
    int64_t n;
    int most_steps;
    scalar *basis;
} bsv_truncation;

/* Lays out the workspace for vectors of n numbers in `arena`. */
bsv_truncation TYPED(bsv_truncation_lay_out)(int64_t n, bsv_arena *arena);

/* v ← (WᴴW)⁺ v, with a `triangle` for the damping `cutoff`. Returns false if too many singular
 * values lie near the cut-off. */
bool TYPED(bsv_divide_truncated)(const bsv_truncation *self, const bsv_sparse_triangle *triangle,
                                 double cutoff, scalar *v);
