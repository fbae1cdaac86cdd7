// What every sparse LU method does with its factors. With diagonal scales R and C that equilibrate
// the rows and columns, it has factored R A C. It estimates the condition of that, and repeats from
// x = 0
//
//     x ← x + C (R A C)⁻¹ R (b − A x)
//
// until the componentwise error is small or stops halving. Source: Arioli, Demmel and Duff,
// "Solving sparse linear systems with sparse backward error", SIAM J. Matrix Anal. Appl. 10, 1989.
//
// A Factors has the interface of SparseFactors, and a constructor from (batch, team, matrix).
#pragma once

#include "core/refinement.h"
#include "linalg/gpu/condition.cuh"
#include "linalg/gpu/sparse_system.cuh"

namespace bsv {

// Estimates the rcond of R A C from the largest `column` of its inverse that a search has found and
// left in y. Unstable pivots could hide a singularity, so that column is multiplied by the matrix
// again. The item is left to the retry if the product is far from the column of I, or rcond is low.
template <class T, class Factors>
BSV_INLINE void judge_condition(const bsv_sparse_batch &batch, const Team &team,
                                const Factors &factors, InverseColumn column, Strided<T> y) {
    const Matrix<T> matrix(batch, team, team.index, team.source());
    double misfit = 0;
    matrix.each_line(team, batch.rows, [&](int i, bool leads) {
        const RealOf<T> scale = matrix.row_scale[i];
        T sum = make<T>(i == column.index && leads ? -1 : 0);
        matrix.along_row(i, [&](int j, T value, int) {
            sum = mul_add(value * scale * matrix.column_scale[j], y[factors.column_place(j)], sum);
        });
        sum = matrix.combined(sum, Sum());
        misfit += leads ? magnitude(sum) : 0;
    });
    misfit = team.reduce(misfit, Sum());
    if (team.worker != 0 || !team.in_batch())
        return;
    bsv_matrix_properties &properties = batch.properties[team.index];
    properties.rcond = 1 / (properties.norm1 * column.norm1);
    if (properties.status == BSV_OK &&
        !(properties.rcond >= batch.least_rcond && misfit < BSV_SINGULAR_MISFIT))
        properties.status = BSV_INACCURATE;
}

// The refinement of one right-hand side, which is a lane of the Team. Between its steps, y is to be
// solved with the factors.
template <class T, class Factors>
struct Refinement {
    const bsv_sparse_batch &batch;
    const Team &team;
    int64_t owner; // the index of its matrix
    Matrix<T> matrix;
    Factors factors;
    const bsv_matrix_properties &properties;
    RightHandSide<T> rhs;
    Strided<T> y;
    typename RightHandSide<T>::Size given;
    Errors errors = {INFINITY, INFINITY};
    bool is_active;

    // It is a barrier, as are the steps.
    BSV_INLINE Refinement(const bsv_sparse_batch &batch, const Team &team)
        : batch(batch), team(team),
          owner(batch.matrices == 1 ? 0 : team.source() / batch.rhs_count),
          matrix(batch, team, owner, owner), factors(batch, team, owner),
          properties(batch.properties[owner]),
          rhs(batch, team.source() / batch.rhs_count, team.source() % batch.rhs_count),
          y(vector_of<T>(batch, team, batch.vectors)),
          given(rhs.size(team, matrix, properties.least_scale)), is_active(team.in_batch()) {}

    BSV_INLINE void start() const {
        team.share(batch.rows,
                   [&](int i) { y[factors.row_place(i)] = rhs.b[i] * matrix.row_scale[i]; });
    }

    // Adds y to x unless this lane has finished, and replaces y by the misfit.
    BSV_INLINE void advance(bool is_first) {
        team.share(is_active ? batch.rows : 0, [&](int j) {
            rhs.x[j] = mul_add(y[factors.column_place(j)], matrix.column_scale[j],
                               is_first ? make<T>(0) : rhs.x[j]);
        });
        __syncthreads();
        const double before = errors.componentwise;
        errors = backward_error(team, matrix, properties, rhs, given,
                                [&](int i, T misfit) { y[factors.row_place(i)] = misfit; });
        is_active = is_active && errors.componentwise < before / 2 &&
                    errors.componentwise > BSV_REFINED_EPSILONS * Limits<RealOf<T>>::epsilon;
    }

    BSV_INLINE void report() const {
        if (team.worker == 0 && team.in_batch())
            batch.errors[team.index] = errors.outcome(given.finite, batch.componentwise_limit);
    }
};

// The first `estimating` pairs of thread blocks estimate and solve side by side, so that both read
// their factors from one cache. Any further thread blocks solve. A solving thread block goes on
// while any of its lanes still refines.
template <class T, class Factors>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_solve(const __grid_constant__ bsv_sparse_batch batch, int64_t estimating, bool solves) {
    const bool is_paired = solves && blockIdx.x < 2 * estimating;
    const int64_t block = is_paired ? blockIdx.x / 2 : blockIdx.x - (solves ? estimating : 0);
    if (!solves || (is_paired && blockIdx.x % 2 == 0)) {
        const Team team(batch.lanes, batch.matrices, block);
        const Factors factors(batch, team, team.index);
        const Strided<T> y = vector_of<T>(batch, team, batch.estimate_vectors);
        const double norm = batch.properties[team.source()].norm1;
        const InverseColumn column = largest_inverse_column(team, factors, batch.rows, norm, y);
        return judge_condition(batch, team, factors, column, y);
    }
    const Team team(batch.lanes, batch.items * batch.rhs_count, block);
    Refinement<T, Factors> refinement(batch, team);
    refinement.start();
#pragma unroll 1
    for (int step = 0; step <= BSV_MAX_REFINEMENTS && __syncthreads_or(refinement.is_active);
         step++) {
        refinement.factors.solve(refinement.y);
        refinement.advance(step == 0);
    }
    refinement.report();
}

} // namespace bsv
