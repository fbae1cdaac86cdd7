// The method `fused` of slogdet, for n ≤ 32, by the factors of linalg/gpu/small_lu.cuh. op.c has
// the formulas.
#include "base/random.h"
#include "linalg/gpu/small_lu.cuh"
#include "ops/slogdet/kernels.h"

namespace bsv {

// The number mantissa·2^exponent.
template <class T>
struct Determinant {
    Wide<T> mantissa = make<Wide<T>>(1);
    int exponent = 0;

    BSV_INLINE void multiply(Wide<T> factor, int more) {
        mantissa = mantissa * factor;
        const Scale<double> scale(magnitude_bits(mantissa));
        mantissa = mantissa * scale.factor;
        exponent += more + exponent_of(scale.inverse) - Limits<double>::bias;
    }
};

// Returns 1 / det A, as the tile has the reciprocals of the pivots. A pivot that is so small that
// its reciprocal may lack digits makes it NaN. The whole warp must call it.
template <class L>
BSV_INLINE Determinant<typename L::T> inverse_determinant(int n, const SolveStorage<L> &lu) {
    using T = typename L::T;
    using Real = typename L::Real;
    Determinant<T> product;
    for (int k = L::lane(); k < n; k += L::lanes) {
        int inversions = 0;
        for (int j = 0; j < k; j++)
            inversions += lu.pivot_row[j] > lu.pivot_row[k];
        const T factor = lu.tile[k][k];
        const bool is_sound = rough_size(factor) * Limits<Real>::negligible < 1;
        product.multiply(convert<Wide<T>>(factor) * (is_sound ? 1 - 2.0 * (inversions % 2) : NAN),
                         exponent_of(lu.row_scale[k]) - Limits<Real>::bias);
    }
#pragma unroll
    for (int distance = L::lanes / 2; distance > 0; distance /= 2)
        product.multiply(exchange(product.mantissa, distance),
                         exchange(product.exponent, distance));
    return product;
}

// Returns ‖(R A C)⁻¹‖₁. The whole warp must call it.
template <class L>
BSV_INLINE double inverse_norm(int n, const SolveStorage<L> &lu) {
    using T = typename L::T;
    typename L::Real norm = 0;
#pragma unroll 1
    for (int j = L::lane(); j < n; j += L::lanes) {
        T x[L::size];
        substitute(
            n, lu, [&](int i) { return make<T>(i == j ? 1 : 0); }, x);
        typename L::Real sum = 0;
#pragma unroll
        for (int i = 0; i < L::size; i++)
            sum += i < n ? modulus(x[i] * inverse_of_scale(lu.column_scale[i])) : 0;
        norm = worse(norm, sum);
    }
    return group_reduce<L::lanes>(norm, Worst());
}

// Returns the backward error with which the factors solve for the probe. Every lane finds x = C y,
// and checks its own rows. The whole warp must call it.
template <class L>
BSV_INLINE double probe_residual(const System<typename L::T> &system, const SolveStorage<L> &lu) {
    using T = typename L::T;
    using Real = typename L::Real;
    const int n = system.batch.a.n;
    const auto probe = [](int i) { return make<T>(Real(bsv_random_uniform(0, i))); };
    T x[L::size];
    substitute(n, lu, probe, x);
    Real size = 0, given = 0, error = 0, norm = 0;
#pragma unroll
    for (int j = 0; j < L::size; j++)
        size = worse(size, j < n ? modulus(x[j] * inverse_of_scale(lu.column_scale[j])) : 0);
#pragma unroll 1
    for (int i = L::lane(); i < n; i += L::lanes) {
        T misfit = probe(i);
        Real row_sum = 0;
        given = max(given, rough_size(misfit));
#pragma unroll
        for (int j = 0; j < L::size; j++)
            if (j < n) {
                const T entry = system.a(i, j) * lu.row_scale[i];
                misfit = mul_add(-entry, x[j], misfit);
                row_sum += modulus(entry * lu.column_scale[j]);
            }
        error = worse(error, Real(magnitude(misfit)));
        norm = worse(norm, row_sum);
    }
    const auto largest = [](Real own) { return group_reduce<L::lanes>(own, Worst()); };
    return relative(largest(error), largest(norm) * size + largest(given));
}

template <class L>
__global__ void __launch_bounds__(SolvePlace<L>::threads)
    small_determinants(const __grid_constant__ bsv_solve_batch batch, TileMap input,
                       void *logarithms) {
    using T = typename L::T;
    using Real = typename L::Real;
    const SolvePlace<L> place(batch.a.count);
    if (place.warp_items == 0)
        return;
    SolveStorage<L> &lu = place.storage();
    const int n = batch.a.n;
    const int64_t item = min(place.item(), batch.a.count - 1);
    const bool checks = batch.outcomes.residual != nullptr;
    typename L::Rows a;
    const Loaded loaded = load_scaled_rows(place, input, batch, a);
    const bool positive = factor_lu<L>(n, batch.assume == BSV_ASSUME_GENERAL, a, lu);
    const Determinant<T> product = inverse_determinant(n, lu);
    double rcond = 1, residual = 0;
    if (checks) {
        const System<T> system(batch, item);
        const double norm = scale_columns(system, lu);
        rcond = 1 / (norm * inverse_norm(n, lu));
        residual = probe_residual(system, lu);
    }
    const int spread = spread_of(batch, lu, loaded.row_spread);
    if (!place.in_batch() || L::lane() != 0)
        return;

    // A zero pivot may come from this type's rounding, so only the retry calls a determinant zero.
    const double size = magnitude(product.mantissa);
    const double logarithm = 0 - fma(double(product.exponent), M_LN2, log(size));
    const bool is_sound = isfinite(logarithm) && (positive || batch.assume != BSV_ASSUME_SPD) &&
                          (checks || spread < BSV_UNCHECKED_UNEVEN_BITS);
    const int status = loaded.status == BSV_OK && !is_sound ? BSV_INACCURATE : loaded.status;
    const bool has_real_sign = imag(product.mantissa) == 0 || batch.assume == BSV_ASSUME_SPD;
    const T sign = has_real_sign ? make<T>(Real(copysign(1.0, real(product.mantissa))))
                                 : convert<T>(conj(product.mantissa) * (1 / size));
    static_cast<T *>(batch.x)[item] = status == BSV_OK ? sign : not_a_number<T>();
    static_cast<Real *>(logarithms)[item] =
        status == BSV_OK ? Real(logarithm) : not_a_number<Real>();
    batch.outcomes.status[item] = status;
    if (checks) {
        record_condition(batch.outcomes, item, Real(rcond));
        record_residual(batch.outcomes, item, residual);
    }
}

} // namespace bsv

cudaError_t bsv_launch_small_determinants(const bsv_solve_batch *batch, void *logarithms,
                                          cudaStream_t stream) {
    using namespace bsv;
    const bsv_hermitian_batch &a = batch->a;
    return with_type(a.type, [&](auto zero) {
        return with_row_layout<decltype(zero)>(a.n, [&](auto layout) {
            using L = decltype(layout);
            return launch(small_determinants<L>, SolvePlace<L>::blocks(a.count),
                          SolvePlace<L>::threads, stream, *batch, hermitian_map(a), logarithms);
        });
    });
}
