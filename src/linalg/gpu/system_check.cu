// The checks of the fused kernels of solve and inv, from A, B and X as they are stored. For each
// right-hand side, with and without the scaling of the rows, the residual is
//
//     ‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞)
//
// (Rigal and Gaches, J. ACM 14, 1967). It is infinite for an uneven matrix with a large
// componentwise error. On entry, an item's residual says whether it is uneven.
#include "cuda/device/layouts.cuh"
#include "linalg/gpu/hermitian.cuh"
#include "linalg/gpu/small_system.cuh"

namespace bsv {

// Whether equation i, whose scale is `scale`, holds to its own rounding error.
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

constexpr int SOLVE_CHECK_THREADS = 4 * WARP;

// A group of LANES lanes checks one system, and a lane holds a row.
template <class T, int LANES>
__global__ void solve_check(const __grid_constant__ bsv_solve_batch batch) {
    using Real = RealOf<T>;
    const int64_t own = (int64_t(blockIdx.x) * SOLVE_CHECK_THREADS + threadIdx.x) / LANES;
    const int64_t item = min(own, batch.a.count - 1);
    const bool leads = own == item && threadIdx.x % LANES == 0;
    const bool is_solved = own == item && batch.outcomes.status[item] == BSV_OK;
    if (!__any_sync(ALL_LANES, is_solved)) {
        if (leads)
            batch.outcomes.residual[item] = NAN;
        return;
    }
    const System<T> system(batch, item);
    const int n = batch.a.n, i = min(int(threadIdx.x % LANES), n - 1);
    const auto largest = [](double value) { return group_reduce<LANES>(value, Worst()); };
    const bool is_uneven = is_solved && batch.outcomes.residual[item] != 0;
    int bits = 0;
    for (int j = 0; j < n; j++)
        bits = max(bits, magnitude_bits(system.a(i, j)));
    const Real scale = Scale<Real>(bits).factor;
    const double back =
        Scale<Real>(group_reduce<LANES>(bits, Max())).factor * reciprocal_of_scale(scale);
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
    if (leads)
        record_residual(batch.outcomes, item, residual);
}

template <class L>
struct InverseCheckStorage {
    typename L::Tile tile; // R A
    typename L::Real row_scale[L::size];
};
template <class L>
using InverseCheckPlace = Place<L, InverseCheckStorage<L>>;

// The norms of one matrix. `least_scale` is the scale of its largest row.
template <class Real>
struct RowNorms {
    Real least_scale, scaled, plain; // ‖R A‖∞, and least_scale·‖A‖∞
};

// Leaves R A in the tile, and returns its norms.
template <class L>
BSV_INLINE RowNorms<typename L::Real>
load_scaled(const InverseCheckPlace<L> &place, const TileMap &map, const bsv_solve_batch &batch) {
    using T = typename L::T;
    using Real = typename L::Real;
    InverseCheckStorage<L> &own = place.storage();
    typename L::Rows a;
    load_rows(place, map, batch, a);
    Real sums[L::rows];
    int largest_bits = 0;
#pragma unroll
    for (int r = 0; r < L::rows; r++) {
        int bits = 0;
#pragma unroll
        for (int j = 0; j < L::size; j++)
            bits = max(bits, magnitude_bits(a[r][j]));
        largest_bits = max(largest_bits, bits);
        const Real scale = own.row_scale[L::row(r)] = Scale<Real>(bits).factor;
        sums[r] = 0;
#pragma unroll
        for (int j = 0; j < L::size; j++) {
            const T entry = own.tile[L::row(r)][j] = a[r][j] * scale;
            sums[r] += modulus(entry);
        }
    }
    RowNorms<Real> norms = {Scale<Real>(group_reduce<L::lanes>(largest_bits, Max())).factor, 0, 0};
#pragma unroll
    for (int r = 0; r < L::rows; r++) {
        norms.scaled = max(norms.scaled, sums[r]);
        norms.plain = max(norms.plain, sums[r] * (norms.least_scale *
                                                  inverse_of_scale(own.row_scale[L::row(r)])));
    }
    group_sync<L::lanes>();
    return {norms.least_scale, group_reduce<L::lanes>(norms.scaled, Max()),
            group_reduce<L::lanes>(norms.plain, Max())};
}

// Returns the residual of column j of the inverse. That column and b are scaled so that its largest
// entry is near 1, and so their squares are in range.
template <class L>
BSV_INLINE typename L::Real column_residual(const InverseCheckStorage<L> &own, int n, int j,
                                            Stored<typename L::T> stored,
                                            RowNorms<typename L::Real> norms, bool is_uneven) {
    using T = typename L::T;
    using Real = typename L::Real;
    T x[L::size];
    int bits = 0;
#pragma unroll
    for (int i = 0; i < L::size; i++) {
        x[i] = i < n ? stored(i, j) : make<T>(0);
        bits = max(bits, magnitude_bits(x[i]));
    }
    const Real unit = Scale<Real>(bits).factor, given = own.row_scale[j] * unit;
    Real size2 = 0, scaled2 = 0, plain2 = 0;
#pragma unroll
    for (int i = 0; i < L::size; i++) {
        x[i] = x[i] * unit;
        size2 = max(size2, abs2(x[i]));
    }
    bool is_sound = true;
#pragma unroll 2
    for (int i = 0; i < n; i++) {
        T misfit = make<T>(i == j ? given : 0);
#pragma unroll
        for (int k = 0; k < L::size; k++)
            misfit = mul_add(-own.tile[i][k], x[k], misfit);
        scaled2 = worse(scaled2, abs2(misfit));
        plain2 =
            max(plain2, abs2(misfit * (norms.least_scale * inverse_of_scale(own.row_scale[i]))));
        if (!is_uneven)
            continue;
        Real bound = (i == j ? given : 0) + Limits<Real>::least_normal;
#pragma unroll
        for (int k = 0; k < L::size; k++)
            bound += rough_size(own.tile[i][k] * x[k]);
        is_sound &= rough_size(misfit) <=
                    Real(bsv_componentwise_epsilons(n)) * Limits<Real>::epsilon * bound;
    }
    const Real size = sqrt(size2);
    const Real residual =
        worse(sqrt(scaled2) / (norms.scaled * size + given),
              relative(sqrt(plain2), norms.plain * size + norms.least_scale * unit));
    return is_sound ? worse(residual, Real(underflow_error<Real>(1, own.row_scale[j]))) : INFINITY;
}

// A group of lanes checks one inverse, and a lane takes whole columns of it.
template <class L>
__global__ void __launch_bounds__(InverseCheckPlace<L>::threads)
    inverse_check(const __grid_constant__ bsv_solve_batch batch, TileMap input) {
    const InverseCheckPlace<L> place(batch.a.count);
    if (place.warp_items == 0)
        return;
    const int64_t item = min(place.item(), batch.a.count - 1);
    typename L::Real residual = 0;
    const bool is_solved = place.in_batch() && batch.outcomes.status[item] == BSV_OK;
    if (__any_sync(ALL_LANES, is_solved)) {
        const System<typename L::T> system(batch, item);
        const bool is_uneven = is_solved && batch.outcomes.residual[item] != 0;
        const RowNorms<typename L::Real> norms = load_scaled(place, input, batch);
#pragma unroll 1
        for (int j = L::lane(); j < batch.a.n; j += L::lanes)
            residual = worse(residual, column_residual(place.storage(), batch.a.n, j, system.x,
                                                       norms, is_uneven));
        residual = group_reduce<L::lanes>(residual, Worst());
    }
    if (place.in_batch() && L::lane() == 0)
        record_residual(batch.outcomes, item, residual);
}

} // namespace bsv

cudaError_t bsv_launch_solve_check(const bsv_solve_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    const bsv_hermitian_batch &a = batch->a;
    return with_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        if (batch->b)
            return with_layout<T, Tier<4, 4, 4, 4, 4>, Tier<8, 8, 8, 8, 8>,
                               Tier<16, 16, 16, 16, 16>, Tier<32, 32, 32, 32, 32>>(
                a.n, [&](auto layout) {
                    constexpr int LANES = decltype(layout)::lanes,
                                  ITEMS = SOLVE_CHECK_THREADS / LANES;
                    return launch(solve_check<T, LANES>, (a.count + ITEMS - 1) / ITEMS,
                                  SOLVE_CHECK_THREADS, stream, *batch);
                });
        return with_row_layout<T>(a.n, [&](auto layout) {
            using Where = InverseCheckPlace<decltype(layout)>;
            return launch(inverse_check<decltype(layout)>, Where::blocks(a.count), Where::threads,
                          stream, *batch, hermitian_map(a));
        });
    });
}
