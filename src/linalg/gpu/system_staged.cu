// The kernels of `solve` and `inv` that follow the factorization of a packed matrix. With the
// scales R and C, they solve
//
//     (R A C) Y = R B,    X = C Y,
//
// and check X by its normwise backward error (Rigal and Gaches, J. ACM 14, 1967), which for each
// right-hand side is
//
//     ‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞).
//
// A thread block serves one item, except in substitute_rhs.
#include "core/retry_limits.h"
#include "cuda/device/block.cuh"
#include "linalg/gpu/dense_factors.cuh"
#include "linalg/gpu/singular.cuh"
#include "linalg/gpu/system_kernels.h"

namespace bsv {

// The arrays of one item.
template <class T>
struct StagedSystem {
    using Real = RealOf<T>;
    const bsv_staged_solve &batch;
    int64_t owner; // the index of the item's A, which is 0 if all items share it
    int n;
    const Real *row_scale, *column_scale;
    const int32_t *places;
    Stored<T> stored_b, x, y;

    BSV_INLINE StagedSystem(const bsv_staged_solve &batch, int64_t item)
        : batch(batch), owner(owner_of(batch.a.matrices, item)), n(batch.x.rows),
          row_scale(static_cast<const Real *>(batch.a.row_scale) + owner * n),
          column_scale(static_cast<const Real *>(batch.a.column_scale) + owner * n),
          places(batch.places ? batch.places + owner * n : nullptr),
          stored_b(matrix_of<T>(batch.b, item)), x(matrix_of<T>(batch.x, item)),
          y(matrix_of<T>(batch.y, item)) {}

    BSV_INLINE T b(int i, int rhs) const {
        return batch.b.data ? stored_b(i, rhs) : make<T>(i == rhs ? 1 : 0);
    }
    BSV_INLINE DenseFactors<T> factors(const Team &team) const {
        return {team, n, matrix_of<T>(batch.a.matrices, owner).first, places, batch.assume};
    }
};

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    load_rhs(const __grid_constant__ bsv_staged_solve batch) {
    const StagedSystem<T> system(batch, blockIdx.x);
    const auto load = [&](int i, int rhs) {
        return pair_of(system.places ? system.places[i] : i,
                       system.b(i, rhs) * system.row_scale[i]);
    };
    for_each_loaded(system.n, batch.x.columns, load, [&](int, int rhs, Pair<int, T> loaded) {
        system.y(loaded.first, rhs) = loaded.second;
    });
}

// Here a thread block serves one right-hand side.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    substitute_rhs(const __grid_constant__ bsv_staged_solve batch) {
    const Team team(1, batch.x.count * batch.x.columns);
    const StagedSystem<T> system(batch, team.index / batch.x.columns);
    system.factors(team).solve({&system.y(0, int(team.index % batch.x.columns)), 1});
}

// Returns the status of an item that cannot be solved by its factors: its final status if they
// prove it, and otherwise BSV_INACCURATE. It is a barrier.
template <class T>
BSV_INLINE int diagnose(const StagedSystem<T> &system) {
    const bsv_staged_solve &batch = system.batch;
    const bsv_matrix_properties &properties = batch.a.properties[system.owner];
    const int n = system.n;
    if (batch.assume == BSV_ASSUME_SPD) {
        if (batch.outcomes.failing_rcond > 0 && batch.a.info[system.owner] != 0)
            return BSV_NOT_POSITIVE_DEFINITE;
        return status_of_trusted(batch.outcomes, false, properties.rcond);
    }
    if (batch.assume != BSV_ASSUME_GENERAL || !batch.a.copy || properties.is_uneven)
        return BSV_INACCURATE;
    const Stored<T> a = matrix_of<T>(batch.a.matrices, system.owner, batch.a.copy);
    const Stored<T> lu = matrix_of<T>(batch.a.matrices, system.owner);
    // The steps after a zero pivot mean nothing.
    const int steps =
        n - reduce_indices(n, Max(), [&](int k) { return rough_size(lu(k, k)) == 0 ? n - k : 0; });
    const double largest = reduce_entries(
        steps, n, Worst(), [&](int i, int j) { return j >= i ? double(rough_size(lu(i, j))) : 0; });
    const double sum =
        reduce_entries(n, n, Sum(), [&](int i, int j) { return double(modulus(a(i, j))); });
    if (has_grown(n, largest) || has_heavy_column(n, properties.norm1, sum))
        return BSV_INACCURATE;
    return status_of_trusted(batch.outcomes, steps < n, properties.rcond);
}

// Stores log det A from the factor F of R A R = F Fᴴ.
template <class T>
BSV_INLINE void store_logdet(const StagedSystem<T> &system, int64_t item, bool is_solved) {
    const Stored<T> factor = matrix_of<T>(system.batch.a.matrices, system.owner);
    const double logdet = reduce_indices(system.n, Sum(), [&](int i) {
        return 2 * log(double(real(factor(i, i))) / system.row_scale[i]);
    });
    if (threadIdx.x == 0)
        static_cast<RealOf<T> *>(system.batch.logdet)[item] = RealOf<T>(is_solved ? logdet : NAN);
}

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    store_solutions(const __grid_constant__ bsv_staged_solve batch) {
    using Real = RealOf<T>;
    const int64_t item = blockIdx.x;
    const StagedSystem<T> system(batch, item);
    const bsv_matrix_properties &properties = batch.a.properties[system.owner];
    int b_bits = 0, x_bits = 0;
    const auto unscaled = [&](int i, int rhs) { return system.y(i, rhs) * system.column_scale[i]; };
    const auto load = [&](int i, int rhs) {
        b_bits = max(b_bits, magnitude_bits(system.b(i, rhs)));
        return unscaled(i, rhs);
    };
    const auto store = [&](int i, int rhs, T x) {
        system.x(i, rhs) = x;
        // Y is recomputed from the stored X, so that the check sees any underflow.
        if (batch.outcomes.residual)
            system.y(i, rhs) = x * Real(reciprocal_of_scale(system.column_scale[i]));
        x_bits = max(x_bits, magnitude_bits(x));
    };
    // The inverse of a Hermitian matrix is made exactly Hermitian by averaging. The mean of X and
    // Xᴴ is still the inverse of a matrix near A, whereas one mirrored triangle of X is not.
    const auto store_mean = [&](int i, int j) {
        const T mean = unscaled(i, j) * Real(0.5) + conj(unscaled(j, i)) * Real(0.5);
        store(j, i, conj(mean));
        store(i, j, mean);
    };
    if (properties.is_hermitian)
        for_each_pair(system.n, store_mean);
    else
        for_each_loaded(system.n, batch.x.columns, load, store);
    const Scale<Real> of_x(block_reduce(x_bits, Max()));
    int status =
        Scale<Real>(block_reduce(b_bits, Max())).finite ? properties.status : BSV_NONFINITE;
    if (status == BSV_OK && (!of_x.finite || batch.a.info[system.owner] != 0 ||
                             properties.rcond < batch.outcomes.failing_rcond))
        status = diagnose(system);
    if (status != BSV_OK)
        fill_with_nan<T>(batch.x, item);
    if (batch.logdet)
        store_logdet(system, item, status == BSV_OK);
    if (threadIdx.x != 0)
        return;
    batch.outcomes.status[item] = status;
    if (batch.outcomes.residual)
        record_condition(batch.outcomes, item, Real(properties.rcond));
}

// Whether the componentwise error |b − A x|ᵢ / (|A| |x| + |b|)ᵢ is within its limit in this
// thread's share of the equations. `product` is (R A C) Y.
template <class T>
BSV_INLINE bool has_small_componentwise_errors(const StagedSystem<T> &system, Stored<T> product) {
    using Real = RealOf<T>;
    const bsv_packed &packed = system.batch.a;
    const Stored<T> a = matrix_of<T>(packed.matrices, system.owner, packed.copy);
    const Real share = Real(bsv_componentwise_epsilons(system.n)) * Limits<Real>::epsilon;
    bool is_so = true;
    for_each_entry(system.n, system.batch.x.columns, [&](int i, int rhs) {
        const T given = system.b(i, rhs) * system.row_scale[i];
        Real bound = rough_size(given) + Limits<Real>::least_normal;
#pragma unroll 8
        for (int j = 0; j < system.n; j++)
            bound += rough_size(a(i, j) * system.y(j, rhs));
        is_so &= rough_size(given - product(i, rhs)) <= share * bound;
    });
    return is_so;
}

// The residual is the largest backward error of any right-hand side, with and without the scaling
// of the rows. It is Inf for an uneven matrix with a large componentwise error.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    check_solutions(const __grid_constant__ bsv_staged_solve batch) {
    const StagedSystem<T> system(batch, blockIdx.x);
    const bsv_matrix_properties &properties = batch.a.properties[system.owner];
    const Stored<T> product = matrix_of<T>(batch.products, blockIdx.x);
    double residual =
        properties.is_uneven && !has_small_componentwise_errors(system, product) ? INFINITY : 0;
    for_each_line(0, batch.x.columns, [&](Line line) {
        enum { SIZE, GIVEN, SCALED_GIVEN, PLAIN_GIVEN, SCALED_MISFIT, PLAIN_MISFIT, MEASURES };
        double largest[MEASURES] = {};
        line.share(0, system.n, [&](int i) {
            const T given = system.b(i, line.index), scaled = given * system.row_scale[i];
            const double back = properties.least_scale * reciprocal_of_scale(system.row_scale[i]);
            const double size = magnitude(scaled),
                         misfit = magnitude(scaled - product(i, line.index));
            const double own[MEASURES] = {magnitude(system.x(i, line.index)),
                                          magnitude(given),
                                          size,
                                          size * back,
                                          misfit,
                                          misfit * back};
#pragma unroll
            for (int k = 0; k < MEASURES; k++)
                largest[k] = worse(largest[k], own[k]);
        });
#pragma unroll
        for (double &each : largest)
            each = group_reduce<LINE_LANES>(each, Worst());
        const double scaled = relative(
            largest[SCALED_MISFIT], properties.scaled_norm * largest[SIZE] + largest[SCALED_GIVEN]);
        const double plain = relative(largest[PLAIN_MISFIT],
                                      properties.plain_norm * largest[SIZE] + largest[PLAIN_GIVEN]);
        const double lost = underflow_error<RealOf<T>>(largest[GIVEN], largest[SCALED_GIVEN]);
        residual = worse(worse(residual, lost), worse(scaled, plain));
    });
    residual = block_reduce(residual, Worst());
    if (threadIdx.x == 0)
        record_residual(batch.outcomes, blockIdx.x, residual);
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_load_rhs(const bsv_staged_solve *batch, cudaStream_t stream) {
    return launch_blocks(batch->x, stream, BSV_BY_TYPE(load_rhs), *batch);
}

cudaError_t bsv_launch_substitute(const bsv_staged_solve *batch, cudaStream_t stream) {
    return with_type(batch->x.type, [&](auto zero) {
        return launch(substitute_rhs<decltype(zero)>, batch->x.count * batch->x.columns,
                      threads_for_vector(batch->x.rows), stream, *batch);
    });
}

cudaError_t bsv_launch_store_solutions(const bsv_staged_solve *batch, cudaStream_t stream) {
    return launch_blocks(batch->x, stream, BSV_BY_TYPE(store_solutions), *batch);
}

cudaError_t bsv_launch_check_solutions(const bsv_staged_solve *batch, cudaStream_t stream) {
    return launch_blocks(batch->x, stream, BSV_BY_TYPE(check_solutions), *batch);
}
