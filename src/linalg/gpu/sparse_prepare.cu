// The first and the last step of every sparse method. The first screens A and scales it to R A C,
// with powers of two that take the largest entry of each row, and then of each column, near 1. For
// a positive definite A they take the diagonal there, and R = C. The last sets each item's status.
#include "base/size.h"
#include "cuda/device/grading.cuh"
#include "linalg/gpu/mirrored_entry.cuh"
#include "linalg/gpu/sparse_system.cuh"

namespace bsv {

// Sets R, and the properties `least_scale` and `status`. It sets `is_uneven` from this worker's
// rows only, and scale_columns combines those answers.
template <class T>
BSV_INLINE void scale_rows(const Team &team, const Matrix<T> &matrix,
                           bsv_matrix_properties &properties) {
    using Real = RealOf<T>;
    const bsv_sparse_batch &batch = matrix.batch;
    int largest_bits = 0, least_bits = INT32_MAX;
    matrix.each_line(team, batch.rows, [&](int i, bool leads) {
        int bits = 0;
        matrix.along_row(i, [&](int, T value, int) { bits = max(bits, magnitude_bits(value)); });
        bits = matrix.combined(bits, Max());
        if (leads)
            matrix.row_scale[i] = Scale<Real>(bits).factor;
        largest_bits = max(largest_bits, bits);
        least_bits = bits > 0 ? min(least_bits, bits) : least_bits;
    });
    const Scale<Real> whole(int(team.reduce(largest_bits, Max())));
    properties.least_scale = whole.factor;
    properties.is_uneven =
        top_exponent(whole.factor) - (least_bits >> EXPONENT_SHIFT<Real>) >= BSV_UNEVEN_BITS;
    properties.status = whole.finite ? BSV_OK : BSV_NONFINITE;
    if (batch.least_squares) {
        team.share(batch.rows, [&](int i) { matrix.row_scale[i] = whole.factor; });
        __syncthreads();
    }
}

// Sets C and the property `norm1`, and completes `is_uneven`.
template <class T>
BSV_INLINE void scale_columns(const Team &team, const Matrix<T> &matrix,
                              bsv_matrix_properties &properties) {
    double norm1 = 0;
    matrix.each_line(team, matrix.batch.columns, [&](int j, bool leads) {
        int bits = 0;
        double sum = 0;
        matrix.along_column(j, [&](int i, T value) {
            bits = max(bits, magnitude_bits(value * matrix.row_scale[i]));
            sum += magnitude(value * matrix.row_scale[i]);
        });
        bits = matrix.combined(bits, Max());
        sum = matrix.combined(sum, Sum());
        const RealOf<T> scale = matrix.batch.least_squares ? 1 : Scale<RealOf<T>>(bits).factor;
        if (leads)
            matrix.column_scale[j] = scale;
        norm1 = max(norm1, sum * scale);
        properties.is_uneven |= bits <= magnitude_bits(RealOf<T>(1) / (1 << BSV_UNEVEN_BITS));
    });
    properties.is_uneven = team.reduce(properties.is_uneven, Max()) > 0;
    properties.norm1 = team.reduce(norm1, Max());
}

// Does the work of the two functions above for a positive definite matrix, and makes the Hermitian
// copy that `matrix` then reads. `column_scale` holds the diagonal until the scales are known.
template <class T>
BSV_INLINE void scale_by_diagonal(const Team &team, const Matrix<T> &matrix,
                                  bsv_matrix_properties &properties) {
    const bsv_sparse_batch &batch = matrix.batch;
    const T *given = static_cast<const T *>(batch.given_a) + team.index * batch.a_stride;
    T *copy = static_cast<T *>(batch.hermitian) + team.index * batch.a_stride;
    const Strided<RealOf<T>> diagonal = matrix.column_scale;
    int largest_bits = 0;
    matrix.each_line(team, batch.rows, [&](int i, bool) {
        matrix.along_pattern_row(i, [&](int j, int at) {
            largest_bits = max(largest_bits, magnitude_bits(given[at]));
            if (i == j) {
                diagonal[i] = real(given[at]);
                matrix.row_scale[i] = root_scale(real(given[at]));
            }
        });
    });
    const Scale<RealOf<T>> whole(int(team.reduce(largest_bits, Max())));
    bool is_doubtful = false;
    double norm1 = 0;
    matrix.each_line(team, batch.rows, [&](int i, bool) {
        double sum = 0;
        matrix.along_pattern_row(i, [&](int j, int at) {
            const MirroredEntry<T> entry = {i, j, given[at], conj(given[batch.position[at]])};
            is_doubtful |=
                !entry.is_clearly_hermitian(diagonal[i], diagonal[j], batch.hermitian_tolerance);
            copy[at] = entry.of_lower_triangle();
            sum += magnitude(entry.of_lower_triangle() * matrix.row_scale[i] * matrix.row_scale[j]);
        });
        norm1 = max(norm1, matrix.combined(sum, Sum()));
    });
    properties.least_scale = whole.factor;
    properties.norm1 = team.reduce(norm1, Max());
    is_doubtful = team.reduce(is_doubtful, Max()) > 0;
    properties.status = !whole.finite ? BSV_NONFINITE : (is_doubtful ? BSV_INACCURATE : BSV_OK);
    team.share(batch.rows, [&](int i) { matrix.column_scale[i] = matrix.row_scale[i]; });
    __syncthreads();
}

// Writes R A C to the zeroed `factors`, and sets the two ∞-norms in the properties. A matrix that
// is not finite stays zero, which is safe for NVIDIA's routines.
template <class T>
BSV_INLINE void fill_slots(const Team &team, const Matrix<T> &matrix, Strided<T> factors,
                           bsv_matrix_properties &properties) {
    const bsv_sparse_batch &batch = matrix.batch;
    double scaled_norm = 0, plain_norm = 0;
    matrix.each_line(team, properties.status == BSV_OK ? batch.rows : 0, [&](int i, bool) {
        const RealOf<T> scale = matrix.row_scale[i];
        double sum = 0;
        matrix.along_row(i, [&](int j, T value, int at) {
            factors[batch.slot ? batch.slot[at] : j * batch.rows + i] =
                value * scale * matrix.column_scale[j];
            sum += magnitude(value * scale);
        });
        sum = matrix.combined(sum, Sum());
        scaled_norm = max(scaled_norm, sum);
        plain_norm = max(plain_norm, sum * (properties.least_scale * reciprocal_of_scale(scale)));
    });
    properties.scaled_norm = team.reduce(scaled_norm, Max());
    properties.plain_norm = team.reduce(plain_norm, Max());
}

template <class T, bool IS_DEFINITE>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_prepare(const __grid_constant__ bsv_sparse_batch batch) {
    const Team team(batch.lanes, batch.matrices);
    const Matrix<T> matrix(batch, team, team.index, team.source());
    const Strided<T> factors = team.part<T>(batch.factors, batch.slots, team.index);
    bsv_matrix_properties properties = {};
    properties.rcond = 1;
    if constexpr (IS_DEFINITE) {
        scale_by_diagonal(team, matrix, properties);
    } else {
        scale_rows(team, matrix, properties);
        scale_columns(team, matrix, properties);
    }
    fill_slots(team, matrix, factors, properties);
    if (team.worker == 0 && team.in_batch())
        batch.properties[team.index] = properties;
}

// A warp serves one item. Only a non-finite item's x is filled with NaN, because the retry
// overwrites the x of any other item that fails.
template <class T>
__global__ void sparse_conclude(bsv_sparse_batch batch) {
    using Real = RealOf<T>;
    const int64_t item = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) / WARP;
    const int lane = int(threadIdx.x % WARP);
    if (item >= batch.items)
        return;
    const bsv_matrix_properties &properties = batch.properties[batch.matrices == 1 ? 0 : item];
    double residual = 0;
    bool nonfinite = properties.status == BSV_NONFINITE;
    for (int64_t rhs = lane; rhs < batch.rhs_count; rhs += WARP) {
        const double error = batch.errors[item * batch.rhs_count + rhs];
        residual = worse(residual, error);
        nonfinite |= error < 0;
    }
    residual = group_reduce<WARP>(residual, Worst());
    nonfinite = __any_sync(ALL_LANES, nonfinite);
    const int64_t elements = batch.columns * batch.rhs_count;
    for (int64_t i = lane; nonfinite && i < elements; i += WARP)
        static_cast<T *>(batch.x)[item * elements + i] = not_a_number<T>();
    if (lane != 0)
        return;
    const bool accurate = properties.status == BSV_OK && residual <= batch.tolerance;
    batch.status[item] = nonfinite ? BSV_NONFINITE : (accurate ? BSV_OK : BSV_INACCURATE);
    if (batch.residual)
        batch.residual[item] = nonfinite ? NAN : float(residual);
    if (batch.rcond)
        static_cast<Real *>(batch.rcond)[item] =
            nonfinite ? not_a_number<Real>() : Real(properties.rcond);
    if (batch.logdet)
        static_cast<Real *>(batch.logdet)[item] =
            nonfinite ? not_a_number<Real>()
                      : Real(batch.log_determinants[batch.matrices == 1 ? 0 : item]);
    if (batch.rank)
        batch.rank[item] = nonfinite ? -1 : batch.columns;
}

} // namespace bsv

using namespace bsv;

// With a thread for each row, few matrices are read at a time, and they stay in the cache.
cudaError_t bsv_launch_sparse_prepare(const bsv_sparse_batch *batch, cudaStream_t stream) {
    const int64_t lanes = batch->lanes, padded = bsv_ceil_div(batch->matrices, lanes) * lanes;
    int threads = batch->threads;
    while (threads < MOST_TEAM_THREADS && threads < batch->rows * lanes)
        threads *= 2;
    return with_type(batch->type, [&](auto zero) {
        const cudaError_t status =
            cudaMemsetAsync(batch->factors, 0, padded * batch->slots * sizeof zero, stream);
        if (status != cudaSuccess)
            return status;
        using T = decltype(zero);
        return launch_teams(batch->hermitian ? sparse_prepare<T, true> : sparse_prepare<T, false>,
                            batch->lanes, threads, batch->matrices, stream, *batch);
    });
}

cudaError_t bsv_launch_sparse_conclude(const bsv_sparse_batch *batch, cudaStream_t stream) {
    constexpr int WARPS = 8;
    return with_type(batch->type, [&](auto zero) {
        return launch_teams(sparse_conclude<decltype(zero)>, WARPS, WARPS * WARP, batch->items,
                            stream, *batch);
    });
}
