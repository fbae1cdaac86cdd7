// The kernels that prepare the right-hand sides for cuSOLVER's sparse QR, and that store and check
// its solutions. sparse_qr.c explains the probes. A thread block serves one item.
#include "cuda/device/grading.cuh"
#include "linalg/gpu/sparse_system.cuh"

namespace bsv {

// `which` is a column of b, or is negative for a probe. The factor √3 gives a probe's entries unit
// variance.
template <class T>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    qr_load(const __grid_constant__ bsv_sparse_batch batch, int64_t which) {
    const Team team(1, batch.items);
    const Matrix<T> matrix(batch, team, team.index, team.index);
    const RightHandSide<T> rhs(batch, team.index, max(which, int64_t(0)));
    const Strided<T> y = team.part<T>(batch.vectors, batch.rows, team.index);
    const uint64_t key =
        bsv_random_bits(bsv_estimate_key(batch.properties[team.index].norm1), which);
    team.share(batch.rows, [&](int i) {
        y[batch.row_place[i]] = which >= 0
                                    ? rhs.b[i] * matrix.row_scale[i]
                                    : make<T>(RealOf<T>(sqrt(3.0) * bsv_random_uniform(key, i)));
    });
}

// Returns ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)), in Frobenius norms. It returns Inf instead if x
// may have lost digits that this residual does not show. `misfit` is workspace for b − A x.
template <class T>
BSV_INLINE double least_squares_error(const Team &team, const Matrix<T> &matrix,
                                      const RightHandSide<T> &rhs,
                                      const bsv_matrix_properties &properties, Strided<T> misfit) {
    const bsv_sparse_batch &batch = matrix.batch;
    const auto scale = RealOf<T>(properties.least_scale);
    team.share(batch.rows, [&](int i) { misfit[i] = Misfit<T>(matrix, rhs, i).value; });
    const double norm = team.norm2(batch.row_start[batch.rows],
                                   [&](int at) { return magnitude(matrix.values[at] * scale); });
    const double given = team.norm2(batch.rows, [&](int i) { return magnitude(rhs.b[i]) * scale; });
    const double size = team.norm2(batch.columns, [&](int j) { return magnitude(rhs.x[j]); });
    const double gradient = team.norm2(batch.columns, [&](int j) {
        T sum = make<T>(0);
        matrix.along_column(
            j, [&](int i, T value) { sum = mul_add(conj(value) * scale, misfit[i], sum); });
        return magnitude(sum);
    });
    // The probes have measured the Frobenius norm of the inverse.
    const double condition = 1 / (properties.rcond * sqrt(double(batch.columns)));
    const double left = team.norm2(batch.rows, [&](int i) { return magnitude(misfit[i]); });
    constexpr bool is_double = IS_DOUBLE<RealOf<T>>;
    if ((properties.is_uneven && condition > bsv_harmless_fit_condition(is_double)) ||
        (!is_double &&
         bsv_single_fit_needs_retry(condition, bsv_misfit_share(left, properties.norm1, size))))
        return INFINITY;
    return relative(gradient, norm * (norm * size + given));
}

template <class T>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    qr_collect(const __grid_constant__ bsv_sparse_batch batch, int64_t which, const T *solutions,
               double least_rcond) {
    const Team team(1, batch.items);
    const T *y = solutions + team.index * batch.columns;
    bsv_matrix_properties &properties = batch.properties[team.index];
    if (which < 0) {
        const double growth = team.norm2(batch.columns, [&](int j) { return magnitude(y[j]); });
        if (team.worker != 0)
            return;
        const double rcond = 1 / (max(properties.norm1, properties.scaled_norm) * growth);
        properties.rcond = min(properties.rcond, rcond);
        if (properties.status == BSV_OK && !(rcond > least_rcond && isfinite(rcond)))
            properties.status = BSV_INACCURATE;
        return;
    }
    const Matrix<T> matrix(batch, team, team.index, team.index);
    const RightHandSide<T> rhs(batch, team.index, which);
    team.share(batch.columns,
               [&](int j) { rhs.x[j] = y[batch.column_place[j]] * matrix.column_scale[j]; });
    const auto given = rhs.size(team, matrix, properties.least_scale);
    Errors errors = {given.underflow, 0};
    if (batch.least_squares)
        errors.normwise =
            worse(errors.normwise,
                  least_squares_error(team, matrix, rhs, properties,
                                      team.part<T>(batch.vectors, batch.rows, team.index)));
    else
        errors = backward_error(team, matrix, properties, rhs, given, [](int, T) {});
    // Without refinement, the componentwise error cannot be expected to be a few eps. A larger one
    // is harmless only if the unknowns have similar units, so an uneven matrix keeps the strict
    // limit.
    const double limit =
        properties.is_uneven ? batch.componentwise_limit : sqrt(double(Limits<RealOf<T>>::epsilon));
    if (team.worker == 0)
        batch.errors[team.index * batch.rhs_count + which] = errors.outcome(given.finite, limit);
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_qr_load(const bsv_sparse_batch *batch, int64_t rhs, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        return launch(qr_load<decltype(zero)>, batch->items, batch->threads, stream, *batch, rhs);
    });
}

cudaError_t bsv_launch_qr_collect(const bsv_sparse_batch *batch, int64_t rhs, const void *solutions,
                                  double least_rcond, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        using T = decltype(zero);
        return launch(qr_collect<T>, batch->items, batch->threads, stream, *batch, rhs,
                      static_cast<const T *>(solutions), least_rcond);
    });
}
