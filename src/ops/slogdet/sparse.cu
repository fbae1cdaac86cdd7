// The determinants of the methods `lu` and `frontal`. op.c has the formulas. The batch shares its
// pivots, which may not suit an item, so the probe is solved even without checks, and is not
// refined.
#include "base/random.h"
#include "linalg/gpu/frontal_factors.cuh"
#include "linalg/gpu/sparse_determinant.cuh"
#include "linalg/gpu/sparse_factors.cuh"
#include "ops/slogdet/kernels.h"

namespace bsv {

// Returns the backward error with which the factors solve (R A C) y = probe.
template <class T, class Factors>
BSV_INLINE double probe_residual(const Team &team, const Matrix<T> &matrix,
                                 const Factors &factors) {
    const int n = matrix.batch.rows;
    const Strided<T> y = vector_of<T>(matrix.batch, team, matrix.batch.vectors);
    const auto probe = [](int i) { return make<T>(RealOf<T>(bsv_random_uniform(0, i))); };
    team.share(n, [&](int i) { y[factors.row_place(i)] = probe(i); });
    factors.solve(y);
    double error = 0, norm = 0, size = 0, given = 0;
    matrix.each_line(team, n, [&](int i, bool) {
        T misfit = matrix.lane() == 0 ? probe(i) : make<T>(0);
        double row_sum = 0;
        matrix.along_row(i, [&](int j, T value, int) {
            const T entry = value * matrix.row_scale[i] * matrix.column_scale[j];
            misfit = mul_add(-entry, y[factors.column_place(j)], misfit);
            row_sum += magnitude(entry);
        });
        error = worse(error, magnitude(matrix.combined(misfit, Sum())));
        norm = worse(norm, matrix.combined(row_sum, Sum()));
        size = worse(size, magnitude(y[i]));
        given = worse(given, magnitude(probe(i)));
    });
    error = team.reduce(error, Worst());
    norm = team.reduce(norm, Worst());
    size = team.reduce(size, Worst());
    return relative(error, norm * size + team.reduce(given, Worst()));
}

template <class T, class Factors>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_determinants(const __grid_constant__ bsv_sparse_batch batch, bool is_odd,
                        void *logarithms) {
    using Real = RealOf<T>;
    const Team team(batch.lanes, batch.matrices);
    const Matrix<T> matrix(batch, team, team.index, team.source());
    const Factors factors(batch, team, team.index);
    const Determinant found = determinant_of(team, matrix, factors);
    const double logarithm = found.logarithm, angle = is_odd + found.half_turns;
    const double residual = probe_residual(team, matrix, factors);
    if (team.worker != 0 || !team.in_batch())
        return;

    const int64_t item = team.index;
    const bsv_matrix_properties &properties = batch.properties[item];
    int status = properties.status;
    if (status == BSV_OK && !(isfinite(logarithm) && residual <= batch.componentwise_limit))
        status = BSV_INACCURATE;
    const bool is_ok = status == BSV_OK;
    static_cast<T *>(batch.x)[item] =
        is_ok ? make<T>(Real(cospi(angle)), Real(sinpi(angle))) : not_a_number<T>();
    static_cast<Real *>(logarithms)[item] = is_ok ? Real(logarithm) : not_a_number<Real>();
    batch.status[item] = status;
    if (batch.residual)
        batch.residual[item] = is_ok ? float(residual) : NAN;
    if (batch.rcond)
        static_cast<Real *>(batch.rcond)[item] =
            is_ok ? Real(properties.rcond) : not_a_number<Real>();
}

} // namespace bsv

cudaError_t bsv_launch_sparse_determinants(const bsv_sparse_batch *batch, bool is_odd,
                                           void *logarithms, cudaStream_t stream) {
    using namespace bsv;
    return with_type(batch->type, [&](auto zero) {
        using T = decltype(zero);
        const auto kernel = batch->frontal.halves > 0 ? sparse_determinants<T, FrontalFactors<T>>
                                                      : sparse_determinants<T, SparseFactors<T>>;
        return launch_teams(kernel, batch->lanes, batch->threads, batch->matrices, stream, *batch,
                            is_odd, logarithms);
    });
}
