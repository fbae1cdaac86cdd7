// The determinants of the method `lu`, from the factors of linalg/gpu/sparse_lu.cu. op.c has the
// formulas. The batch shares its pivots, which may not suit an item, so the probe is solved even
// without checks, and is not refined.
#include "base/random.h"
#include "linalg/gpu/sparse_factors.cuh"
#include "ops/slogdet/angle.cuh"
#include "ops/slogdet/kernels.h"

namespace bsv {

// Returns Σ term(i) over [0, n), for terms of about 1 or less. They are added as pairs of whole
// numbers, so that the sum is the same with any number of workers.
template <class Term>
BSV_INLINE double exact_sum(const Team &team, int n, Term term) {
    constexpr double UNITS = 0x1p26;
    double high = 0, low = 0;
    team.share(n, [&](int i) {
        const double units = term(i) * UNITS;
        high += rint(units);
        low += rint((units - rint(units)) * UNITS);
    });
    high = team.reduce(high, Sum());
    return (high + team.reduce(low, Sum()) / UNITS) / UNITS;
}

// Returns the backward error with which the factors solve (R A C) y = probe.
template <class T>
BSV_INLINE double probe_residual(const Team &team, const Matrix<T> &matrix,
                                 const SparseFactors<T> &factors) {
    const int n = matrix.batch.rows;
    const Strided<T> y = team.part<T>(matrix.batch.vectors, n, team.index);
    const auto probe = [](int i) { return make<T>(RealOf<T>(bsv_random_uniform(0, i))); };
    team.share(n, [&](int i) { y[factors.row_place(i)] = probe(i); });
    factors.solve(y);
    double error = 0, norm = 0, size = 0, given = 0;
    team.share(n, [&](int i) {
        T misfit = probe(i);
        double row_sum = 0;
        matrix.along_row(i, [&](int j, T value, int) {
            const T entry = value * matrix.row_scale[i] * matrix.column_scale[j];
            misfit = mul_add(-entry, y[factors.column_place(j)], misfit);
            row_sum += magnitude(entry);
        });
        error = worse(error, magnitude(misfit));
        norm = worse(norm, row_sum);
        size = worse(size, magnitude(y[i]));
        given = worse(given, magnitude(probe(i)));
    });
    error = team.reduce(error, Worst());
    norm = team.reduce(norm, Worst());
    size = team.reduce(size, Worst());
    return relative(error, norm * size + team.reduce(given, Worst()));
}

template <class T>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_determinants(const __grid_constant__ bsv_sparse_batch batch, bool is_odd,
                        void *logarithms) {
    using Real = RealOf<T>;
    const Team team(batch.lanes, batch.matrices);
    const Matrix<T> matrix(batch, team, team.index, team.source());
    const SparseFactors<T> factors(batch, team, team.index);
    const int n = batch.rows;
    const auto per_pivot = [&](int k) { return factors.f[int(batch.slots) - n + k]; };

    // A pivot whose reciprocal may lack digits leaves the item to the retry.
    double exponent = 0;
    team.share(n, [&](int k) {
        const double size = magnitude(per_pivot(k));
        exponent += size * Limits<Real>::negligible < 1 ? logb(size) : NAN;
        exponent += logb(matrix.row_scale[k]) + logb(matrix.column_scale[k]);
    });
    exponent = team.reduce(exponent, Sum());
    const double of_mantissas = exact_sum(team, n, [&](int k) {
        const double size = magnitude(per_pivot(k));
        return log(size * unit_scale(size));
    });
    const double logarithm = 0 - fma(exponent, M_LN2, of_mantissas);
    const double angle =
        is_odd - exact_sum(team, n, [&](int k) { return half_turns(per_pivot(k)); });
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
        return launch_teams(sparse_determinants<decltype(zero)>, batch->lanes, batch->threads,
                            batch->matrices, stream, *batch, is_odd, logarithms);
    });
}
