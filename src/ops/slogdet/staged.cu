// The kernel of slogdet that follows the factorization of a packed matrix. op.c has the formulas.
// The product of the diagonal is taken as a sum of logarithms and a sum of angles, so that the
// threads can share it. A thread block serves one item.
#include "base/random.h"
#include "cuda/device/block.cuh"
#include "linalg/gpu/angle.cuh"
#include "linalg/gpu/dense_factors.cuh"
#include "ops/slogdet/kernels.h"

namespace bsv {

// Returns 1 if pivoting has permuted the rows oddly, and else 0. A permutation is odd if it has put
// an odd number of pairs out of order.
BSV_INLINE int parity_of(int n, const int32_t *places) {
    const auto parity_before = [&](int i) {
        int inversions = 0;
        for (int j = 0; j < i; j++)
            inversions += places[j] > places[i];
        return inversions % 2;
    };
    return reduce_indices(n, Sum(), parity_before) % 2;
}

// Returns the backward error with which the factors solve `matrix` y = probe.
template <class T>
BSV_INLINE double probe_residual(const DenseFactors<T> &factors, Stored<T> matrix, T *y) {
    const int n = factors.n;
    const auto probe = [](int i) { return make<T>(RealOf<T>(bsv_random_uniform(0, i))); };
    for_each_index(n, [&](int i) { y[factors.row_place(i)] = probe(i); });
    factors.solve({y, 1});
    double error = 0, norm = 0;
    for_each_index(n, [&](int i) {
        T misfit = probe(i);
        double row_sum = 0;
        for (int j = 0; j < n; j++) {
            misfit = mul_add(-matrix(i, j), y[j], misfit);
            row_sum += modulus(matrix(i, j));
        }
        error = worse(error, magnitude(misfit));
        norm = worse(norm, row_sum);
    });
    const double size = reduce_indices(n, Worst(), [&](int i) { return magnitude(y[i]); });
    const double given = reduce_indices(n, Worst(), [&](int i) { return magnitude(probe(i)); });
    error = block_reduce(error, Worst());
    return relative(error, block_reduce(norm, Worst()) * size + given);
}

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    store_determinants(const __grid_constant__ bsv_staged_solve batch, void *signs,
                       void *logarithms) {
    using Real = RealOf<T>;
    const Team team(1, batch.y.count);
    const int64_t item = team.index, owner = owner_of(batch.a.matrices, item);
    const int n = batch.a.matrices.rows;
    const Stored<T> factored = matrix_of<T>(batch.a.matrices, owner);
    const Real *row_scale = static_cast<const Real *>(batch.a.row_scale) + owner * n;
    const Real *column_scale = static_cast<const Real *>(batch.a.column_scale) + owner * n;
    const int32_t *places = batch.places ? batch.places + owner * n : nullptr;
    const bsv_matrix_properties &properties = batch.a.properties[owner];

    const bool is_spd = batch.assume == BSV_ASSUME_SPD; // then det (R A C) = (det L)²
    const double of_factors =
        reduce_indices(n, Sum(), [&](int i) { return log(magnitude(factored(i, i))); });
    const double of_scales = reduce_indices(
        n, Sum(), [&](int i) { return double(logb(row_scale[i]) + logb(column_scale[i])); });
    const double logarithm = (is_spd ? 2 * of_factors : of_factors) - of_scales * M_LN2;
    double angle =
        is_spd ? 0 : reduce_indices(n, Sum(), [&](int i) { return half_turns(factored(i, i)); });
    if (places)
        angle += parity_of(n, places);
    double residual = 0;
    if (batch.outcomes.residual)
        residual = probe_residual<T>({team, n, factored.first, places, batch.assume},
                                     matrix_of<T>(batch.a.matrices, owner, batch.a.copy),
                                     matrix_of<T>(batch.y, item).first);
    if (threadIdx.x != 0)
        return;

    // A zero pivot may come from this type's rounding, so only the retry calls a determinant zero.
    int status = properties.status;
    if (status == BSV_OK && !(isfinite(logarithm) && batch.a.info[owner] == 0))
        status = BSV_INACCURATE;
    static_cast<T *>(signs)[item] =
        status == BSV_OK ? make<T>(Real(cospi(angle)), Real(sinpi(angle))) : not_a_number<T>();
    static_cast<Real *>(logarithms)[item] =
        status == BSV_OK ? Real(logarithm) : not_a_number<Real>();
    batch.outcomes.status[item] = status;
    if (batch.outcomes.residual) {
        record_condition(batch.outcomes, item, Real(properties.rcond));
        record_residual(batch.outcomes, item, residual);
    }
}

} // namespace bsv

cudaError_t bsv_launch_store_determinants(const bsv_staged_solve *batch, void *signs,
                                          void *logarithms, cudaStream_t stream) {
    using namespace bsv;
    return with_type(batch->y.type, [&](auto zero) {
        return launch(store_determinants<decltype(zero)>, batch->y.count,
                      threads_for_vector(batch->y.rows), stream, *batch, signs, logarithms);
    });
}
