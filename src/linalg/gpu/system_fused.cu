// A X = B and the inverse for n ≤ 32, by LU with partial pivoting: P R A = L U, where R holds the
// powers of two that scale the rows (Golub and Van Loan, Matrix Computations, chapter 3).
//
// A lane holds rows of R A while it is factored into the tile,
// and then takes whole columns of B. Triangular and positive definite items need no pivoting, and
// are otherwise no special case.
#include "cuda/device/layouts.cuh"
#include "linalg/gpu/hermitian.cuh"
#include "linalg/gpu/singular.cuh"
#include "linalg/gpu/small_system.cuh"

namespace bsv {

template <class L>
struct SolveStorage {
    typename L::Tile tile; // L below the diagonal, U above, and the pivots' reciprocals on it
    typename L::Real row_scale[L::size], column_scale[L::size];
    unsigned char pivot_row[L::size];
};
template <class L>
using SolvePlace = Place<L, SolveStorage<L>>;

// The warp calls it. One pair of entries settles it for most matrices.
template <class L>
BSV_INLINE bool is_exactly_hermitian(int n, const typename L::Tile &tile) {
    const auto differs = [&](int i, int j) { return leading_bits(tile[i][j] - conj(tile[j][i])); };
    if (__all_sync(ALL_LANES, differs(1, 0) != 0))
        return false;
    int gap_bits = 0;
    for (int i = L::lane(); i < n; i += L::lanes)
        for (int j = 0; j <= i; j++)
            gap_bits |= differs(i, j);
    return group_reduce<L::lanes>(gap_bits, Max()) == 0;
}

struct Loaded {
    bsv_status status;
    bool is_hermitian; // exactly, and it is to be inverted
    int row_spread;    // the exponent of the largest row, less that of this lane's least
};

template <class L>
BSV_INLINE Loaded load_scaled_rows(const SolvePlace<L> &place, const TileMap &map,
                                   const bsv_solve_batch &batch, typename L::Rows &a) {
    using Real = typename L::Real;
    const bsv_status status = load_rows(place, map, batch, a);
    bool is_mirrored = is_hermitian(batch);
    if (!is_mirrored && !batch.b && batch.assume == BSV_ASSUME_GENERAL)
        is_mirrored = is_exactly_hermitian<L>(batch.a.n, place.storage().tile);
    int largest_bits = 0, least_bits = INT32_MAX;
#pragma unroll
    for (int r = 0; r < L::rows; r++) {
        int bits = 0;
#pragma unroll
        for (int j = 0; j < L::size; j++)
            bits = max(bits, magnitude_bits(a[r][j]));
        const Real diagonal = real(place.storage().tile[L::row(r)][L::row(r)]);
        largest_bits = max(largest_bits, bits);
        least_bits = L::row(r) < batch.a.n ? min(least_bits, bits) : least_bits;
        const Real scale =
            batch.assume == BSV_ASSUME_SPD ? root_scale(diagonal) : Scale<Real>(bits).factor;
        place.storage().row_scale[L::row(r)] = scale;
#pragma unroll
        for (int j = 0; j < L::size; j++)
            a[r][j] = a[r][j] * scale;
    }
    largest_bits = group_reduce<L::lanes>(largest_bits, Max());
    group_sync<L::lanes>();
    return {Scale<Real>(largest_bits).finite ? status : BSV_NONFINITE, is_mirrored && !batch.b,
            (largest_bits - least_bits) >> EXPONENT_SHIFT<Real>};
}

// Rows never move: the one that wins step k is copied to row k of the tile. Returns whether every
// pivot was positive.
template <class L>
BSV_INLINE bool factor_lu(int n, bool pivoting, typename L::Rows &a, SolveStorage<L> &lu) {
    using T = typename L::T;
    int position[L::rows];
    bool positive = true;
#pragma unroll
    for (int r = 0; r < L::rows; r++)
        position[r] = L::size;
#pragma unroll
    for (int k = 0; k < L::size; k++) {
        if (k >= n)
            break;
        int key = -1;
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            if (position[r] == L::size && L::row(r) < n)
                key = max(key, pivot_key<WARP>(a[r][k], L::row(r)));
        const int winner = pivoting ? row_of_key<WARP>(group_reduce<L::lanes>(key, Max())) : k;
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            if (L::row(r) == winner) {
                position[r] = k;
                positive &= real(a[r][k]) > 0;
                lu.pivot_row[k] = winner;
                lu.tile[k][k] = reciprocal(a[r][k]);
#pragma unroll
                for (int j = k + 1; j < L::size; j++)
                    lu.tile[k][j] = a[r][j];
            }
        group_sync<L::lanes>();
        // A row that has won keeps its entries before the diagonal.
#pragma unroll
        for (int r = 0; r < L::rows; r++)
            a[r][k] = a[r][k] * lu.tile[k][k];
#pragma unroll
        for (int j = k + 1; j < L::size; j++) {
            const T above = -lu.tile[k][j];
#pragma unroll
            for (int r = 0; r < L::rows; r++)
                a[r][j] = mul_add(a[r][k], above, a[r][j]);
        }
    }
#pragma unroll
    for (int r = 0; r < L::rows; r++)
#pragma unroll
        for (int j = 0; j < L::size - 1; j++)
            if (j < position[r] && position[r] < L::size)
                lu.tile[position[r]][j] = a[r][j];
    group_sync<L::lanes>();
    return group_reduce<L::lanes>(int(positive), Min());
}

// x = (R A)⁻¹ c, for entries c(i).
template <class L, class Entry>
BSV_INLINE void substitute(int n, const SolveStorage<L> &lu, Entry c, typename L::T (&x)[L::size]) {
    using T = typename L::T;
#pragma unroll
    for (int i = 0; i < L::size; i++)
        x[i] = i < n ? c(lu.pivot_row[i]) : make<T>(0);
#pragma unroll
    for (int i = 1; i < L::size; i++)
        if (i < n) {
#pragma unroll
            for (int j = 0; j < i; j++)
                x[i] = mul_add(-lu.tile[i][j], x[j], x[i]);
        }
#pragma unroll
    for (int i = L::size - 1; i >= 0; i--)
        if (i < n) {
#pragma unroll
            for (int j = L::size - 1; j > i; j--)
                x[i] = mul_add(-lu.tile[i][j], x[j], x[i]);
            x[i] = x[i] * lu.tile[i][i];
        }
}

// Sets the scale C of each column, and returns ‖R A C‖₁.
template <class L>
BSV_INLINE double scale_columns(const System<typename L::T> &system, SolveStorage<L> &lu) {
    const int n = system.batch.a.n;
    double norm = 0;
    for (int j = L::lane(); j < n; j += L::lanes) {
        typename L::T column[L::size];
        int bits = 0;
#pragma unroll
        for (int i = 0; i < L::size; i++) {
            column[i] = i < n ? system.a(i, j) * lu.row_scale[i] : make<typename L::T>(0);
            bits = max(bits, magnitude_bits(column[i]));
        }
        const typename L::Real scale = lu.column_scale[j] =
            system.batch.assume == BSV_ASSUME_SPD ? lu.row_scale[j]
                                                  : Scale<typename L::Real>(bits).factor;
        typename L::Real sum = 0;
#pragma unroll
        for (int i = 0; i < L::size; i++)
            sum += modulus(column[i] * scale);
        norm = max(norm, double(sum));
    }
    group_sync<L::lanes>();
    return group_reduce<L::lanes>(norm, Max());
}

// The most by which the rows or columns differ, as far as that is known. It is 0 without pivoting,
// which is all that it could mislead.
template <class L>
BSV_INLINE int spread_of(const bsv_solve_batch &batch, const SolveStorage<L> &lu, int row_spread) {
    int spread = row_spread;
    for (int j = L::lane(); batch.outcomes.residual && j < batch.a.n; j += L::lanes)
        spread = max(spread, exponent_of(lu.column_scale[j]) - Limits<typename L::Real>::bias);
    spread = group_reduce<L::lanes>(spread, Max());
    return batch.assume == BSV_ASSUME_GENERAL ? spread : 0;
}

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
