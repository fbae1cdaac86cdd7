// Sparse systems by LU: factor, estimate the condition, solve and refine.
#include "base/random.h"
#include "ops/refinement.h"
#include "sparse_factors.cuh"

namespace bsv {

template <class T>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_factor(const __grid_constant__ bsv_sparse_batch batch) {
    const Team team(batch.lanes, batch.matrices);
    const Strided<T> f = team.part<T>(batch.factors, batch.slots, team.index);
    follow<true>(team, batch.steps[BSV_FACTOR], f, f);
}

// One round of Hager's method, from a start that no structure makes orthogonal to a null vector.
// Its last solve is checked against A, as unstable pivots could hide a singularity.
template <class T, class Factors>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_estimate(const __grid_constant__ bsv_sparse_batch batch) {
    using Real = RealOf<T>;
    const Team team(batch.lanes, batch.matrices);
    const Matrix<T> matrix(batch, team, team.index, team.source());
    const Factors factors(batch, team, team.index);
    const Strided<T> y = team.part<T>(batch.vectors, batch.rows, team.index);
    const int n = batch.rows;

    team.share(n, [&](int i) {
        y[factors.row_place(i)] = make<T>(Real(1 + bsv_random_uniform(0, i) / 2));
    });
    factors.solve(y);
    team.share(n, [&](int i) { // conjugated, which turns the transpose into the adjoint
        const double size = magnitude(y[i]);
        y[i] = size == 0 ? make<T>(1) : conj(y[i]) * Real(1 / size);
    });
    factors.solve_transposed(y);

    double own_size = -1, own_row = 0;
    team.share(n, [&](int i) {
        const double size = magnitude(y[factors.row_place(i)]);
        own_row = size > own_size ? i : own_row;
        own_size = max(own_size, size);
    });
    const double largest = team.reduce(own_size, Max());
    const int picked = int(team.reduce(own_size == largest ? own_row : n, Min()));
    team.share(n, [&](int i) { y[factors.row_place(i)] = make<T>(i == picked ? 1 : 0); });
    factors.solve(y);

    const double inverse_norm = team.norm1(n, [&](int i) { return magnitude(y[i]); });
    double misfit = 0;
    team.share(n, [&](int i) {
        const Real scale = matrix.row_scale[i];
        T sum = make<T>(i == picked ? -1 : 0);
        matrix.along_row(i, [&](int j, T value, int) {
            sum = mul_add(value * scale * matrix.column_scale[j], y[factors.column_place(j)], sum);
        });
        misfit += magnitude(sum);
    });
    misfit = team.reduce(misfit, Sum());
    if (team.worker != 0 || !team.in_batch())
        return;
    bsv_matrix_facts &facts = batch.facts[team.index];
    facts.rcond = 1 / (facts.norm1 * inverse_norm);
    if (facts.status == BSV_OK &&
        !(facts.rcond >= Limits<Real>::epsilon && misfit < BSV_SINGULAR_MISFIT))
        facts.status = BSV_INACCURATE;
}

// Here a lane is one right side. The block goes on while any lane refines, and the others stand
// still.
template <class T, class Factors>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_solve(const __grid_constant__ bsv_sparse_batch batch) {
    const Team team(batch.lanes, batch.items * batch.sides);
    const int64_t item = team.source() / batch.sides, owner = batch.matrices == 1 ? 0 : item;
    const Matrix<T> matrix(batch, team, owner, owner);
    const Factors factors(batch, team, owner);
    const bsv_matrix_facts &facts = batch.facts[owner];
    const Side<T> side(batch, item, team.source() % batch.sides);
    const Strided<T> y = team.part<T>(batch.vectors, batch.rows, team.index);

    const auto given = side.size(team, matrix, facts.least_scale);
    team.share(batch.rows,
               [&](int i) { y[factors.row_place(i)] = side.b[i] * matrix.row_scale[i]; });
    Errors errors = {INFINITY, INFINITY};
    bool active = team.in_batch();
#pragma unroll 1
    for (int step = 0; step <= BSV_MAX_REFINEMENTS && __syncthreads_or(active); step++) {
        factors.solve(y);
        team.share(active ? batch.rows : 0, [&](int j) {
            side.x[j] = mul_add(y[factors.column_place(j)], matrix.column_scale[j],
                                step > 0 ? side.x[j] : make<T>(0));
        });
        __syncthreads();
        const double before = errors.componentwise;
        errors = backward_error(team, matrix, facts, side, given,
                                [&](int i, T misfit) { y[factors.row_place(i)] = misfit; });
        active = active && facts.status == BSV_OK && errors.componentwise < before / 2 &&
                 errors.componentwise > BSV_REFINED_EPSILONS * Limits<RealOf<T>>::epsilon;
    }
    if (team.worker == 0 && team.in_batch())
        batch.errors[team.index] = errors.verdict(given.finite, batch.tolerance);
}

template <class T>
__global__ void list_matrices(bsv_sparse_batch batch, void **addresses) {
    const int64_t matrix = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (matrix < batch.matrices)
        addresses[matrix] = static_cast<T *>(batch.factors) + matrix * batch.slots;
}

// cuBLAS swapped row k with row pivots[k] − 1 for k = 0, 1, ... Undoing the swaps, last first, on
// the list 0, 1, ... leaves each row's final place.
__global__ void place_rows(bsv_sparse_batch batch, const int32_t *pivots) {
    const int64_t matrix = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (matrix >= batch.matrices)
        return;
    const int n = batch.rows;
    int32_t *places = batch.row_place + matrix * n;
    for (int i = 0; i < n; i++)
        places[i] = i;
    for (int k = n - 1; k >= 0; k--) {
        const int other = min(max(pivots[matrix * n + k] - 1, 0), n - 1), held = places[k];
        places[k] = places[other];
        places[other] = held;
    }
}

constexpr int PLAIN_THREADS = 64;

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
        return launch_teams(batch->slot ? sparse_estimate<T, SparseFactors<T>>
                                        : sparse_estimate<T, DenseFactors<T>>,
                            batch->lanes, batch->threads, batch->matrices, stream, *batch);
    });
}

cudaError_t bsv_launch_sparse_solve(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        using T = decltype(zero);
        return launch_teams(
            batch->slot ? sparse_solve<T, SparseFactors<T>> : sparse_solve<T, DenseFactors<T>>,
            batch->lanes, batch->threads, batch->items * batch->sides, stream, *batch);
    });
}

cudaError_t bsv_launch_list_matrices(const bsv_sparse_batch *batch, void **addresses,
                                     cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        return launch_teams(list_matrices<decltype(zero)>, PLAIN_THREADS, PLAIN_THREADS,
                            batch->matrices, stream, *batch, addresses);
    });
}

cudaError_t bsv_launch_place_rows(const bsv_sparse_batch *batch, const int32_t *pivots,
                                  cudaStream_t stream) {
    return launch_teams(place_rows, PLAIN_THREADS, PLAIN_THREADS, batch->matrices, stream, *batch,
                        pivots);
}
