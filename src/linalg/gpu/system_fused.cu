// A X = B and the inverse for n ≤ 32, by the factors of small_lu.cuh. A lane takes whole columns of
// B.
#include "linalg/gpu/singular.cuh"
#include "linalg/gpu/small_lu.cuh"

namespace bsv {

// The mean of X and Xᴴ is still the inverse of a matrix near A. One triangle of X is not.
template <class L>
BSV_INLINE void average_with_adjoint(int n, Stored<typename L::T> x) {
    constexpr typename L::Real half = 0.5;
    for (int j = L::lane(); j < n; j += L::lanes)
#pragma unroll 4
        for (int i = j; i < n; i++) {
            const typename L::T mean = x(i, j) * half + conj(x(j, i)) * half;
            x(j, i) = conj(mean);
            x(i, j) = mean;
        }
}

// Whether row i or column i of A is all zeros.
template <class T>
BSV_INLINE bool has_zero_line(const System<T> &system, int i) {
    const int n = system.batch.a.n;
    int in_row = 0, in_column = 0;
    while (in_row < n && rough_size(system.a(i, in_row)) == 0)
        in_row++;
    while (in_row < n && in_column < n && rough_size(system.a(in_column, i)) == 0)
        in_column++;
    return in_row == n || in_column == n;
}

// Returns the status of an item that cannot be solved by its factors: its final status if they
// prove it, and otherwise BSV_INACCURATE. The whole warp must call it.
template <class L>
BSV_INLINE int diagnose(const System<typename L::T> &system, const SolveStorage<L> &lu,
                        bool is_known_even, double rcond) {
    const bsv_solve_batch &batch = system.batch;
    const int n = batch.a.n;
    const bool is_spd = batch.assume == BSV_ASSUME_SPD;
    int is_empty = 0, steps = n; // the steps after a bad pivot mean nothing
#pragma unroll 1
    for (int k = L::lane(); k < n; k += L::lanes) {
        is_empty |= has_zero_line(system, k);
        if (!isfinite(rough_size(lu.tile[k][k])) || (is_spd && !(real(lu.tile[k][k]) > 0)))
            steps = min(steps, k);
    }
    is_empty = group_reduce<L::lanes>(is_empty, Max());
    steps = group_reduce<L::lanes>(steps, Min());
    typename L::Real largest = 0;
#pragma unroll 1
    for (int k = L::lane(); k < steps; k += L::lanes)
        for (int j = k + 1; j < n; j++)
            largest = worse(largest, rough_size(lu.tile[k][j]));
    largest = group_reduce<L::lanes>(largest, Worst());
    if (is_empty)
        return is_spd ? BSV_NOT_POSITIVE_DEFINITE : BSV_SINGULAR;
    if (is_spd && steps < n) {
        const bool is_negative =
            batch.outcomes.failing_rcond > 0 && real(lu.tile[steps][steps]) < 0;
        return is_negative ? BSV_NOT_POSITIVE_DEFINITE : BSV_INACCURATE;
    }
    if (is_spd || (batch.assume == BSV_ASSUME_GENERAL && is_known_even && !has_grown(n, largest)))
        return status_of_trusted(batch.outcomes, steps < n, rcond);
    return BSV_INACCURATE;
}

// The columns of B come first. With checks those of the identity follow, unless that is B, and
// their solutions give the condition exactly.
template <class L>
__global__ void __launch_bounds__(SolvePlace<L>::threads)
    solve(const __grid_constant__ bsv_solve_batch batch, TileMap input) {
    using T = typename L::T;
    using Real = typename L::Real;
    const SolvePlace<L> place(batch.a.count);
    if (place.warp_items == 0)
        return;
    SolveStorage<L> &lu = place.storage();
    const int n = batch.a.n;
    typename L::Rows a;
    const Loaded loaded = load_scaled_rows(place, input, batch, a);
    const bool checks = batch.outcomes.residual != nullptr;
    const bool positive = factor_lu<L>(n, batch.assume == BSV_ASSUME_GENERAL, a, lu);
    const System<T> system(batch, min(place.item(), batch.a.count - 1));
    const double norm = checks ? scale_columns(system, lu) : 0;
    const int spread = spread_of(batch, lu, loaded.row_spread);

    int b_bits = 0, x_bits = 0;
    Real inverse_norm = 0;
#pragma unroll 1
    for (int64_t rhs = L::lane(); rhs < int64_t(batch.rhs_count) + (checks && batch.b ? n : 0);
         rhs += L::lanes) {
        const int probe = int(rhs - batch.rhs_count);
        T x[L::size];
        substitute(
            n, lu,
            [&](int i) {
                const T given = probe < 0 ? system.b(i, int(rhs)) : make<T>(i == probe ? 1 : 0);
                b_bits = max(b_bits, magnitude_bits(given));
                return probe < 0 ? given * lu.row_scale[i] : given;
            },
            x);
        // Column `rhs` of A⁻¹ is one of (R A)⁻¹ times a row's scale.
        const Real back = batch.b ? 1 : inverse_of_scale(lu.row_scale[rhs]);
        Real sum = 0;
#pragma unroll
        for (int i = 0; i < L::size; i++) {
            x_bits = max(x_bits, magnitude_bits(x[i]));
            if (i < n && checks && (probe >= 0 || !batch.b))
                sum += modulus(x[i] * back * inverse_of_scale(lu.column_scale[i]));
            if (i < n && probe < 0 && place.in_batch())
                system.x(i, int(rhs)) = x[i];
        }
        inverse_norm = worse(inverse_norm, sum);
    }
    const double rcond = checks ? 1 / (norm * group_reduce<L::lanes>(inverse_norm, Worst())) : 1;
    const bool b_finite = Scale<Real>(group_reduce<L::lanes>(b_bits, Max())).finite;
    const bool x_finite = Scale<Real>(group_reduce<L::lanes>(x_bits, Max())).finite;
    int status = b_finite ? loaded.status : BSV_NONFINITE;
    const bool is_sound = x_finite && (positive || batch.assume != BSV_ASSUME_SPD) &&
                          (checks || spread < BSV_UNCHECKED_UNEVEN_BITS);
    const bool fails = status == BSV_OK && (!is_sound || rcond < batch.outcomes.failing_rcond);
    if (__any_sync(ALL_LANES, fails)) {
        const int diagnosis = diagnose(system, lu, checks && spread < BSV_UNEVEN_BITS, rcond);
        status = fails ? diagnosis : status;
    }
    __syncwarp();
    if (!place.in_batch())
        return;
    if (status == BSV_OK && loaded.is_hermitian)
        average_with_adjoint<L>(n, system.x);
    for (int64_t rhs = L::lane(); status != BSV_OK && rhs < batch.rhs_count; rhs += L::lanes)
        for (int i = 0; i < n; i++)
            system.x(i, int(rhs)) = not_a_number<T>();
    if (L::lane() != 0)
        return;
    batch.outcomes.status[place.item()] = status;
    if (checks) {
        record_condition(batch.outcomes, place.item(), Real(rcond));
        // Until the check has read it, the residual says whether the item is uneven.
        batch.outcomes.residual[place.item()] = spread >= BSV_UNEVEN_BITS ? 1 : 0;
    }
}

} // namespace bsv

cudaError_t bsv_launch_solve(const bsv_solve_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    const bsv_hermitian_batch &a = batch->a;
    return with_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        return with_row_layout<T>(a.n, [&](auto layout) {
            using L = decltype(layout);
            return launch(solve<L>, SolvePlace<L>::blocks(a.count), SolvePlace<L>::threads, stream,
                          *batch, hermitian_map(a));
        });
    });
}
