// The kernels that solve sparse systems by LU. With diagonal scales R and C that equilibrate the
// rows and columns, they factor R A C, estimate its condition, and repeat from x = 0
//
//     x ← x + C (R A C)⁻¹ R (b − A x)
//
// until the componentwise error is small or stops halving. Source: Arioli, Demmel and Duff,
// "Solving sparse linear systems with sparse backward error", SIAM J. Matrix Anal. Appl. 10, 1989.
//
// With SPARSE the factors are those of the method `lu`, and otherwise those of `dense`.
#include "core/refinement.h"
#include "linalg/gpu/condition.cuh"
#include "linalg/gpu/sparse_factors.cuh"

namespace bsv {

template <class T>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_factor(const __grid_constant__ bsv_sparse_batch batch) {
    const Team team(batch.lanes, batch.matrices);
    const Strided<T> f = team.part<T>(batch.factors, batch.slots, team.index);
    follow<true>(team, batch.steps[BSV_FACTOR], f, f);
}

// Estimates the rcond of R A C from the largest column of its inverse that a search finds. Unstable
// pivots could hide a singularity, so that column is multiplied by the matrix again. The item is
// left to the retry if the product is far from the column of I, or rcond is low.
template <class T, bool SPARSE>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_estimate(const __grid_constant__ bsv_sparse_batch batch) {
    using Real = RealOf<T>;
    const Team team(batch.lanes, batch.matrices);
    const Matrix<T> matrix(batch, team, team.index, team.source());
    const auto factors = factors_of<T, SPARSE>(batch, team, team.index);
    const Strided<T> y = team.part<T>(batch.vectors, batch.rows, team.index);
    const int n = batch.rows;

    const InverseColumn column =
        largest_inverse_column(team, factors, n, batch.properties[team.source()].norm1, y);
    double misfit = 0;
    team.share(n, [&](int i) {
        const Real scale = matrix.row_scale[i];
        T sum = make<T>(i == column.index ? -1 : 0);
        matrix.along_row(i, [&](int j, T value, int) {
            sum = mul_add(value * scale * matrix.column_scale[j], y[factors.column_place(j)], sum);
        });
        misfit += magnitude(sum);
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

// Solves and refines. Each lane of the Team serves one right-hand side. The thread block goes on
// while any lane still refines, and the lanes that have finished leave their x unchanged.
template <class T, bool SPARSE>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_solve(const __grid_constant__ bsv_sparse_batch batch) {
    const Team team(batch.lanes, batch.items * batch.rhs_count);
    const int64_t item = team.source() / batch.rhs_count, owner = batch.matrices == 1 ? 0 : item;
    const Matrix<T> matrix(batch, team, owner, owner);
    const auto factors = factors_of<T, SPARSE>(batch, team, owner);
    const bsv_matrix_properties &properties = batch.properties[owner];
    const RightHandSide<T> rhs(batch, item, team.source() % batch.rhs_count);
    const Strided<T> y = team.part<T>(batch.vectors, batch.rows, team.index);

    const auto given = rhs.size(team, matrix, properties.least_scale);
    team.share(batch.rows,
               [&](int i) { y[factors.row_place(i)] = rhs.b[i] * matrix.row_scale[i]; });
    Errors errors = {INFINITY, INFINITY};
    bool active = team.in_batch();
#pragma unroll 1
    for (int step = 0; step <= BSV_MAX_REFINEMENTS && __syncthreads_or(active); step++) {
        factors.solve(y);
        team.share(active ? batch.rows : 0, [&](int j) {
            rhs.x[j] = mul_add(y[factors.column_place(j)], matrix.column_scale[j],
                               step > 0 ? rhs.x[j] : make<T>(0));
        });
        __syncthreads();
        const double before = errors.componentwise;
        errors = backward_error(team, matrix, properties, rhs, given,
                                [&](int i, T misfit) { y[factors.row_place(i)] = misfit; });
        active = active && properties.status == BSV_OK && errors.componentwise < before / 2 &&
                 errors.componentwise > BSV_REFINED_EPSILONS * Limits<RealOf<T>>::epsilon;
    }
    if (team.worker == 0 && team.in_batch())
        batch.errors[team.index] = errors.outcome(given.finite, batch.componentwise_limit);
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_sparse_factor(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        return launch_teams(sparse_factor<decltype(zero)>, batch->lanes, batch->threads,
                            batch->matrices, stream, *batch);
    });
}

cudaError_t bsv_launch_sparse_estimate(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        using T = decltype(zero);
        return launch_teams(batch->slot ? sparse_estimate<T, true> : sparse_estimate<T, false>,
                            batch->lanes, batch->threads, batch->matrices, stream, *batch);
    });
}

cudaError_t bsv_launch_sparse_solve(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        using T = decltype(zero);
        return launch_teams(batch->slot ? sparse_solve<T, true> : sparse_solve<T, false>,
                            batch->lanes, batch->threads, batch->items * batch->rhs_count, stream,
                            *batch);
    });
}
