// A X = B and the inverse for n ≤ 32, by LU with partial pivoting: P R A = L U, where R holds the
// powers of two that scale the rows (Golub and Van Loan, Matrix Computations, chapter 3).
//
// A lane holds rows of R A while it is factored into the tile,
// and then takes whole columns of B. Triangular and positive definite items need no pivoting, and
// are otherwise no special case.
#include "cuda/device/layouts.cuh"
#include "cuda/device/stored.cuh"
#include "linalg/gpu/hermitian.cuh"
#include "linalg/gpu/system_kernels.h"

namespace bsv {

template <class L>
struct SolveStorage {
    typename L::Tile tile; // L below the diagonal, U above, and the pivots' reciprocals on it
    typename L::Real row_scale[L::size], column_scale[L::size];
    unsigned char pivot_row[L::size];
};
template <class L>
using SolvePlace = Place<L, SolveStorage<L>>;

BSV_INLINE bool is_hermitian(const bsv_solve_batch &batch) {
    return batch.assume == BSV_ASSUME_SPD || batch.a.uplo != BSV_UPLO_BOTH;
}

BSV_INLINE bool is_read(bsv_assumption assume, int i, int j) {
    return assume == BSV_ASSUME_LOWER ? i >= j : (assume != BSV_ASSUME_UPPER || i <= j);
}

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
    using T = typename L::T;
    using Real = typename L::Real;
    bsv_status status = BSV_OK;
    bool is_mirrored = is_hermitian(batch);
    if (is_hermitian(batch)) {
        status = load_hermitian<false>(place, map, batch.a, a).status;
    } else {
        load_tiles(place, map, batch.a.data);
        if (!batch.b && batch.assume == BSV_ASSUME_GENERAL)
            is_mirrored = is_exactly_hermitian<L>(batch.a.n, place.storage().tile);
#pragma unroll
        for (int r = 0; r < L::rows; r++)
#pragma unroll
            for (int j = 0; j < L::size; j++)
                a[r][j] = is_read(batch.assume, L::row(r), j) ? place.storage().tile[L::row(r)][j]
                                                              : make<T>(0);
    }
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

// One item's operands as they are stored.
template <class T>
struct System {
    const bsv_solve_batch &batch;
    Stored<const T> stored_a, stored_b;
    Stored<T> x;

    BSV_INLINE System(const bsv_solve_batch &batch, int64_t item)
        : batch(batch), stored_a(item_of<const T>(batch.a.data, item, batch.a.n, batch.a.n,
                                                  batch.a.column_major)),
          stored_b(static_cast<const T *>(batch.b) + item * batch.b_stride, batch.a.n,
                   batch.rhs_count, batch.a.column_major),
          x(item_of<T>(batch.x, item, batch.a.n, batch.rhs_count, batch.a.column_major)) {}

    BSV_INLINE T a(int i, int j) const {
        if (is_hermitian(batch))
            return hermitian_entry(stored_a, batch.a.uplo, i, j);
        return is_read(batch.assume, i, j) ? stored_a(i, j) : make<T>(0);
    }
    BSV_INLINE T b(int i, int rhs) const {
        return batch.b ? stored_b(i, rhs) : make<T>(i == rhs ? 1 : 0);
    }
};

// Sets the scale C of each column, and returns ‖R A C‖₁.
template <class L>
BSV_INLINE double scale_columns(const System<typename L::T> &system, SolveStorage<L> &lu) {
    const int n = system.batch.a.n;
    double norm = 0;
    for (int j = L::lane(); j < n; j += L::lanes) {
        int bits = 0;
        double sum = 0;
        for (int i = 0; i < n; i++) {
            bits = max(bits, magnitude_bits(system.a(i, j) * lu.row_scale[i]));
            sum += magnitude(system.a(i, j) * lu.row_scale[i]);
        }
        lu.column_scale[j] = system.batch.assume == BSV_ASSUME_SPD
                                 ? lu.row_scale[j]
                                 : Scale<typename L::Real>(bits).factor;
        norm = max(norm, sum * lu.column_scale[j]);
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
    double inverse_norm = 0;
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
        double sum = 0;
#pragma unroll
        for (int i = 0; i < L::size; i++) {
            x_bits = max(x_bits, magnitude_bits(x[i]));
            if (i < n && checks && (probe >= 0 || !batch.b))
                sum += magnitude(x[i]) * reciprocal_of_scale(lu.column_scale[i]);
            if (i < n && probe < 0 && place.in_batch())
                system.x(i, int(rhs)) = x[i];
        }
        inverse_norm =
            max(inverse_norm, batch.b ? sum : sum * reciprocal_of_scale(lu.row_scale[rhs]));
    }
    const double rcond = checks ? 1 / (norm * group_reduce<L::lanes>(inverse_norm, Max())) : 1;
    const bool b_finite = Scale<Real>(group_reduce<L::lanes>(b_bits, Max())).finite;
    const bool x_finite = Scale<Real>(group_reduce<L::lanes>(x_bits, Max())).finite;
    int status = b_finite ? loaded.status : BSV_NONFINITE;
    const bool is_sound = x_finite && (positive || batch.assume != BSV_ASSUME_SPD) &&
                          (checks || spread < BSV_UNCHECKED_UNEVEN_BITS);
    if (status == BSV_OK && !is_sound)
        status = BSV_INACCURATE;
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

// For row i, whose scale is `scale`.
template <class T>
BSV_INLINE bool has_small_componentwise_error(const System<T> &system, int i, int rhs,
                                              RealOf<T> scale, T misfit) {
    using Real = RealOf<T>;
    const int n = system.batch.a.n;
    Real bound = rough_size(system.b(i, rhs) * scale) + Limits<Real>::least_normal;
    for (int j = 0; j < n; j++)
        bound += rough_size(system.a(i, j) * scale * system.x(j, rhs));
    return rough_size(misfit) <=
           Real(bsv_componentwise_epsilons(n)) * Limits<Real>::epsilon * bound;
}

// A lane holds a row. docs/operations.md gives the formula.
template <class T>
__global__ void solve_check(const __grid_constant__ bsv_solve_batch batch) {
    using Real = RealOf<T>;
    const int64_t item = checked_item();
    if (item >= batch.a.count)
        return;
    const System<T> system(batch, item);
    const int n = batch.a.n, i = min(int(threadIdx.x % WARP), n - 1);
    const auto largest = [](double value) { return group_reduce<WARP>(value, Worst()); };
    const bool is_uneven = batch.outcomes.residual[item] != 0;
    int bits = 0;
    for (int j = 0; j < n; j++)
        bits = max(bits, magnitude_bits(system.a(i, j)));
    const Real scale = Scale<Real>(bits).factor;
    const double back =
        Scale<Real>(group_reduce<WARP>(bits, Max())).factor * reciprocal_of_scale(scale);
    double row_sum = 0, residual = 0;
    for (int j = 0; j < n; j++)
        row_sum += magnitude(system.a(i, j) * scale);
    const double scaled_norm = largest(row_sum), plain_norm = largest(row_sum * back);
    for (int rhs = 0; rhs < batch.rhs_count; rhs++) {
        T misfit = system.b(i, rhs) * scale;
        const double given = magnitude(misfit), size = largest(magnitude(system.x(i, rhs)));
        for (int j = 0; j < n; j++)
            misfit = mul_add(system.a(i, j) * -scale, system.x(j, rhs), misfit);
        if (is_uneven && !has_small_componentwise_error(system, i, rhs, scale, misfit))
            residual = INFINITY;
        const double scaled_given = largest(given);
        residual = worse(residual, relative(magnitude(misfit), scaled_norm * size + scaled_given));
        residual = worse(residual, relative(magnitude(misfit) * back,
                                            plain_norm * size + largest(given * back)));
        residual =
            worse(residual, underflow_error<Real>(magnitude(system.b(i, rhs)), scaled_given));
    }
    residual = largest(residual);
    if (threadIdx.x % WARP == 0)
        record_residual(batch.outcomes, item, residual);
}

} // namespace bsv

cudaError_t bsv_launch_solve(const bsv_solve_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    const bsv_hermitian_batch &a = batch->a;
    return with_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        const cudaError_t status = with_row_layout<T>(a.n, [&](auto layout) {
            using L = decltype(layout);
            return launch(solve<L>, SolvePlace<L>::blocks(a.count), SolvePlace<L>::threads, stream,
                          *batch, hermitian_map(a));
        });
        return status != cudaSuccess ? status
                                     : launch_check(solve_check<T>, *batch, a.count, stream);
    });
}
