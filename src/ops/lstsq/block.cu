// Dense least squares of minimum norm on the GPU. Let W be A, or Aᴴ if A is wide. Householder
// reflectors Pₖ reduce W to the triangle R = Pₙ₋₁ ⋯ P₀ W, so that W = Q R. Then
//
//     x = R⁻¹ Qᴴ b    if A has full rank and is not wide,
//     x = Q R⁻ᴴ b     if A has full rank and is wide,
//     x = V S⁻¹ Uᴴ b  otherwise, with the SVD A = U S Vᴴ cut to its rank.
//
// Source: Golub and Van Loan, Matrix Computations, 4th edition, 2013, chapter 5.
//
// In Frobenius norms σ₁ ≤ ‖R‖ and 1/σₙ ≤ ‖R⁻¹‖, so a small ‖R‖ ‖R⁻¹‖ proves that the rank is full.
#include "linalg/gpu/decomposition.cuh"
#include "linalg/gpu/dense_factors.cuh"
#include "linalg/gpu/householder.cuh"
#include "ops/lstsq/kernels.h"

namespace bsv {

// Reduces w to R, whose diagonal is left in the `beta` of the reflections. From its diagonal down,
// column k keeps the vector x from which reflections[k] gives the reflector's u.
template <class T>
BSV_INLINE void triangularize(const Working<T> &w, int columns, Reflection<T> *reflections) {
    for (int k = 0; k < columns; k++) {
        const T *x = w[k];
        RealOf<T> norm2 = 0;
        for (int i = k + int(threadIdx.x % WARP); i < w.rows; i += WARP)
            norm2 = dot_add(x[i], x[i], norm2);
        const Reflection<T> p = reflect(x[k], group_reduce<WARP>(norm2, Sum()));
        if (threadIdx.x == 0)
            reflections[k] = p;
        for_each_line(k + 1, columns, [&](Line line) {
            T *column = w[line.index];
            const T top = line.leads() ? column[k] : make<T>(0);
            T tail = make<T>(0);
            line.share(k + 1, w.rows, [&](int i) { tail = mul_add(conj(x[i]), column[i], tail); });
            const T along = -p.g * group_reduce<LINE_LANES>(
                                       mul_add(conj(p.head), top, tail * p.normalizer), Sum());
            if (line.leads())
                column[k] = mul_add(p.head, along, top);
            const T along_x = along * p.normalizer;
            line.share(k + 1, w.rows,
                       [&](int i) { column[i] = mul_add(x[i], along_x, column[i]); });
        });
        __syncthreads();
    }
}

// Returns ‖R⁻¹‖² for the n × n triangle `r`, whose diagonal must hold the reciprocals of R's.
// Column j of the inverse is built below the diagonal of column n − 1 − j, where there are just
// enough entries.
template <class T>
BSV_INLINE double inverse_norm2(const Working<T> &r, int n) {
    double sum = 0;
    for_each_line(0, n, [&](Line line) {
        const int j = line.index;
        T *x = r[n - 1 - j] + n - j;
        line.share(0, j, [&](int i) { x[i] = make<T>(0); });
        for (int k = group_reduce<WARP>(j, Max()); k >= 0; k--) {
            __syncwarp();
            if (!line.live || k > j)
                continue;
            const T *column = r[k];
            const T known = (k == j ? make<T>(1) : x[k]) * real(column[k]);
            sum += line.leads() ? abs2(known) : 0;
            line.share(0, k, [&](int i) { x[i] = mul_add(-column[i], known, x[i]); });
        }
    });
    return block_reduce(sum, Sum());
}

// A thread block factors one matrix, and decides whether R proves that its rank is full.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    block_qr(const __grid_constant__ bsv_staged_lstsq batch, Room room) {
    const int64_t item = blockIdx.x;
    const int rows = batch.qr.rows, columns = batch.qr.columns;
    const Stored<T> a = matrix_of<T>(batch.a.matrices, item), qr = matrix_of<T>(batch.qr, item);
    const Working<T> w(matrix_of<T>(batch.qr, item, batch.qr_scratch).first, rows, room);
    auto *reflections = static_cast<Reflection<T> *>(batch.reflections) + item * columns;
    for_each_loaded(
        rows, columns, [&](int i, int j) { return a(i, j); },
        [&](int i, int j, T entry) { w[j][i] = entry; });
    __syncthreads();
    const double norm = block_norm(rows, columns, [&](int i, int j) { return w[j][i]; });
    triangularize(w, columns, reflections);
    for_each_entry(rows, columns, [&](int i, int j) {
        qr(i, j) = i == j ? make<T>(reflections[j].beta) : w[j][i];
        if (i == j)
            w[j][j] = make<T>(1 / reflections[j].beta);
    });
    __syncthreads();
    // The margin covers the rounding in R and its inverse.
    const double least_share = 2 * max(batch.rcond, double(rows) * Limits<RealOf<T>>::epsilon);
    // The diagonal alone often shows that the proof must fail.
    double condition =
        norm * reduce_indices(columns, Worst(), [&](int j) { return magnitude(w[j][j]); });
    if (condition * least_share < 1)
        condition = norm * sqrt(inverse_norm2(w, columns));
    if (threadIdx.x != 0)
        return;
    batch.has_full_rank[item] = condition * least_share < 1;
    batch.a.properties[item].rcond = sqrt(double(columns)) / condition; // as ‖R‖ may be √n σ₁
}

// Replaces y by Pₖ y, or with `adjoint` by Pₖᴴ y. It ends with a barrier for the thread block.
template <class T>
BSV_INLINE void reflect_vector(Stored<T> qr, int rows, int k, Reflection<T> p, bool adjoint, T *y) {
    const auto u = [&](int i) { return i == 0 ? p.head : qr(k + i, k) * p.normalizer; };
    const T along = (adjoint ? -conj(p.g) : -p.g) *
                    reduce_indices(rows - k, Sum(), [&](int i) { return conj(u(i)) * y[k + i]; });
    for_each_index(rows - k, [&](int i) { y[k + i] = mul_add(u(i), along, y[k + i]); });
    __syncthreads();
}

// Turns b, at the start of y, into x, with the QR factors of the matrix with index `owner`.
template <class T>
BSV_INLINE void solve_by_qr(const bsv_staged_lstsq &batch, int64_t owner, bool is_wide, T *y) {
    const int rows = batch.qr.rows, columns = batch.qr.columns;
    const Stored<T> qr = matrix_of<T>(batch.qr, owner);
    const auto *reflections =
        static_cast<const Reflection<T> *>(batch.reflections) + owner * columns;
    for (int k = 0; !is_wide && k < columns; k++)
        reflect_vector(qr, rows, k, reflections[k], false, y);
    solve_triangle(Team(1, 1), columns, Strided<T>{y, 1}, is_wide, true,
                   [&](int i, int j) { return is_wide ? conj(qr(j, i)) : qr(i, j); });
    for (int k = columns - 1; is_wide && k >= 0; k--)
        reflect_vector(qr, rows, k, reflections[k], true, y);
}

// Returns `rcond` times the largest singular value.
template <class T>
BSV_INLINE RealOf<T> cutoff_of(const Decomposition<T> &svd, double rcond) {
    return RealOf<T>(rcond) *
           reduce_indices(svd.count, Max(), [&](int k) { return svd.values[k]; });
}

// Turns b, at the start of y, into x = V S⁻¹ Uᴴ b. `weights` is workspace for one number for each
// singular value.
template <class T>
BSV_INLINE void solve_by_svd(const Decomposition<T> &svd, int m, int n, double rcond, T *y,
                             T *weights) {
    const RealOf<T> cutoff = cutoff_of(svd, rcond);
    for_each_line(0, svd.count, [&](Line line) {
        const int k = line.index;
        const T along =
            line.reduce(0, m, Sum(), [&](int i) { return conj(svd.left(i, k)) * y[i]; });
        if (line.leads())
            weights[k] = svd.values[k] > cutoff ? along * (1 / svd.values[k]) : make<T>(0);
    });
    __syncthreads();
    for_each_index(n, [&](int j) {
        T sum = make<T>(0);
        for (int k = 0; k < svd.count; k++)
            sum = mul_add(svd.right(j, k), weights[k], sum);
        y[j] = sum;
    });
    __syncthreads();
}

struct Rank {
    int rank;
    double condition; // the largest singular value over the least that is kept
};

// Returns the rank and condition of the matrix with index `owner`. It is a barrier for the thread
// block, unless the QR factors have proved that the rank is full.
template <class T>
BSV_INLINE Rank rank_of(const bsv_staged_lstsq &batch, int64_t owner) {
    const Decomposition<T> svd(batch.svd, false, owner);
    if (batch.has_full_rank && batch.has_full_rank[owner])
        return {svd.count, 1 / batch.a.properties[owner].rcond};
    const RealOf<T> largest = cutoff_of(svd, 1), cutoff = RealOf<T>(batch.rcond) * largest;
    return {reduce_indices(svd.count, Sum(), [&](int k) { return int(svd.values[k] > cutoff); }),
            reduce_indices(svd.count, Max(), [&](int k) {
                return svd.values[k] > cutoff ? double(largest) / svd.values[k] : 1;
            })};
}

// Returns ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)) for A and b times `scale`. It returns infinity
// instead if b − A x is so large that single precision may have lost 1% of x at this `condition`. A
// `condition` of 0 skips that test. `work` has room for m + n elements.
template <class T>
BSV_INLINE double normal_residual(const bsv_staged_lstsq &batch, int64_t item, int rhs,
                                  RealOf<T> scale, double condition, T *work) {
    const int m = batch.stored.rows, n = batch.stored.columns;
    const Stored<T> stored = matrix_of<T>(batch.stored, item);
    const Stored<T> b = matrix_of<T>(batch.b, item), x = matrix_of<T>(batch.x, item);
    const auto a = [&](int i, int j) { return stored(i, j) * scale; };
    T *misfit = work, *gradient = work + m;
    for_each_line(0, m, [&](Line row) {
        const T sum = row.reduce(0, n, Sum(), [&](int j) { return a(row.index, j) * x(j, rhs); });
        if (row.leads())
            misfit[row.index] = b(row.index, rhs) * scale - sum;
    });
    const double norm = block_norm(m, n, a);
    for_each_line(0, n, [&](Line column) {
        const T sum =
            column.reduce(0, m, Sum(), [&](int i) { return conj(a(i, column.index)) * misfit[i]; });
        if (column.leads())
            gradient[column.index] = sum;
    });
    const Team team(1, 1);
    const double size = team.norm2(n, [&](int j) { return magnitude(x(j, rhs)); });
    const double given = team.norm2(m, [&](int i) { return magnitude(b(i, rhs)); });
    const double scaled = team.norm2(m, [&](int i) { return magnitude(b(i, rhs) * scale); });
    const double error = team.norm2(n, [&](int j) { return magnitude(gradient[j]); });
    if (condition > 0) {
        const double left = team.norm2(m, [&](int i) { return magnitude(misfit[i]); });
        const double largest = norm / sqrt(double(min(m, n)));
        if (bsv_single_fit_needs_retry(condition, bsv_misfit_share(left, largest, size)))
            return INFINITY;
    }
    return worse(relative(error, norm * (norm * size + scaled)),
                 underflow_error<RealOf<T>>(given, scaled));
}

// A thread block solves for one right-hand side, and writes its entry of batch.errors.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    least_squares(const __grid_constant__ bsv_staged_lstsq batch) {
    using Real = RealOf<T>;
    const int64_t item = blockIdx.x / batch.x.columns, owner = owner_of(batch.a.matrices, item);
    const int m = batch.stored.rows, n = batch.stored.columns,
              rhs = int(blockIdx.x % batch.x.columns);
    const Stored<T> b = matrix_of<T>(batch.b, item), x = matrix_of<T>(batch.x, item);
    T *y = static_cast<T *>(batch.vectors) + blockIdx.x * (int64_t(m) + n);
    const int bits = reduce_indices(m, Max(), [&](int i) { return magnitude_bits(b(i, rhs)); });
    double error = Scale<Real>(bits).finite ? 0 : -1;
    if (error == 0 && batch.a.properties[owner].status == BSV_OK) {
        const auto scale = Real(batch.a.properties[owner].least_scale);
        for_each_index(max(m, n), [&](int i) { y[i] = i < m ? b(i, rhs) * scale : make<T>(0); });
        __syncthreads();
        if (batch.has_full_rank && batch.has_full_rank[owner])
            solve_by_qr(batch, owner, m < n, y);
        else
            solve_by_svd(Decomposition<T>(batch.svd, m < n, owner), m, n, batch.rcond, y,
                         y + max(m, n));
        const Scale<Real> of_x(
            reduce_indices(n, Max(), [&](int j) { return magnitude_bits(x(j, rhs) = y[j]); }));
        const Rank kept = IS_DOUBLE<Real> ? Rank{} : rank_of<T>(batch, owner);
        const bool needs_misfit =
            kept.rank < m && bsv_single_fit_needs_retry(kept.condition, BSV_MOST_MISFIT_SHARE);
        if (!of_x.finite || bsv_single_fit_needs_retry(kept.condition, 0))
            error = INFINITY;
        else if (batch.outcomes.residual || needs_misfit)
            error = normal_residual(batch, item, rhs, scale, needs_misfit ? kept.condition : 0, y);
    }
    if (threadIdx.x == 0)
        batch.errors[blockIdx.x] = float(error);
}

// Whether equilibration may lift a dropped singular value above the cut-off: see
// core/retry_limits.h. `sizes` is workspace for the diagonals of R⁻¹ and C⁻¹, m + n numbers. It is
// a barrier.
template <class T>
BSV_INLINE bool may_have_dropped_too_much(const bsv_staged_lstsq &batch, int64_t owner,
                                          RealOf<T> *sizes) {
    using Real = RealOf<T>;
    const int m = batch.stored.rows, n = batch.stored.columns;
    const Stored<const T> a = matrix_of<const T>(batch.stored, owner);
    const Decomposition<T> svd(batch.svd, m < n, owner);
    const auto size = [&](int i, int j) {
        return rough_size(a(i, j) * Real(batch.a.properties[owner].least_scale));
    };
    for_each_line(0, m, [&](Line row) {
        const Real largest = row.reduce(0, n, Max(), [&](int j) { return size(row.index, j); });
        if (row.leads())
            sizes[row.index] = largest;
    });
    __syncthreads();
    for_each_line(0, n, [&](Line column) {
        const Real largest = column.reduce(
            0, m, Max(), [&](int i) { return relative(size(i, column.index), sizes[i]); });
        if (column.leads())
            sizes[m + column.index] = largest;
    });
    const Real largest = cutoff_of(svd, 1), cutoff = Real(batch.rcond) * largest;
    Real of_largest = 0, of_dropped = 0;
    for_each_line(0, svd.count, [&](Line line) {
        const int k = line.index;
        const bool is_dropped = svd.values[k] <= cutoff;
        const auto weighted = [&](T entry, Real size) {
            return size == 0 ? 0 : abs2(entry) * abs2(is_dropped ? 1 / size : size);
        };
        const Real left =
            line.reduce(0, m, Sum(), [&](int i) { return weighted(svd.left(i, k), sizes[i]); });
        const Real right = line.reduce(
            0, n, Sum(), [&](int j) { return weighted(svd.right(j, k), sizes[m + j]); });
        if (is_dropped)
            of_dropped = max(of_dropped, svd.values[k] * sqrt(left * right));
        else if (svd.values[k] == largest)
            of_largest = max(of_largest, sqrt(left * right));
    });
    of_largest = block_reduce(of_largest, Max());
    return block_reduce(of_dropped, Max()) * of_largest > BSV_DROPPED_VALUE_MARGIN * cutoff;
}

// Whether the item needs the retry, because its rank or its condition may come only from the units
// of its rows or columns.
template <class T>
BSV_INLINE bool has_unclear_rank(const bsv_staged_lstsq &batch, int64_t item, Rank kept) {
    using Real = RealOf<T>;
    const int64_t owner = owner_of(batch.a.matrices, item);
    const bool is_deficient = kept.rank < batch.a.matrices.columns;
    // Our SVD takes negligible singular values as zero, although a cut-off below them should keep
    // them.
    if (is_deficient && kept.rank > 0 &&
        cutoff_of(Decomposition<T>(batch.svd, false, owner), batch.rcond) <
            Limits<Real>::negligible)
        return true;
    const bool drops_by_default = is_deficient && batch.scales_for_rank;
    if ((kept.condition > bsv_harmless_fit_condition(IS_DOUBLE<Real>) || drops_by_default) &&
        has_light_line<T>(batch.stored, owner, batch.a.properties[owner], BSV_UNEVEN_BITS))
        return true;
    const int64_t lines = int64_t(batch.stored.rows) + batch.stored.columns;
    return drops_by_default && kept.rank > 0 &&
           may_have_dropped_too_much<T>(batch, owner,
                                        static_cast<Real *>(batch.vectors) + item * lines);
}

// A thread block combines the errors of one item's right-hand sides into its status, and writes its
// rank and residual.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    conclude_least_squares(const __grid_constant__ bsv_staged_lstsq batch) {
    const int64_t item = blockIdx.x, owner = owner_of(batch.a.matrices, item);
    const int rhs_count = batch.x.columns;
    const float *errors = batch.errors + item * rhs_count;
    const double error =
        reduce_indices(rhs_count, Worst(), [&](int k) { return double(errors[k]); });
    int status = batch.a.properties[owner].status;
    if (reduce_indices(rhs_count, Min(), [&](int k) { return errors[k]; }) < 0)
        status = BSV_NONFINITE;
    if (status == BSV_OK && batch.a.info[owner] != 0)
        status = BSV_NO_CONVERGENCE;
    if (status == BSV_OK && !(float(error) <= batch.outcomes.tolerance))
        status = BSV_INACCURATE;
    const Rank kept = status == BSV_OK ? rank_of<T>(batch, owner) : Rank{-1, 1};
    if (status == BSV_OK && has_unclear_rank<T>(batch, item, kept))
        status = BSV_INACCURATE;
    if (status != BSV_OK)
        fill_with_nan<T>(batch.x, item);
    if (threadIdx.x != 0)
        return;
    batch.rank[item] = status == BSV_OK ? kept.rank : -1;
    batch.outcomes.status[item] = status;
    if (batch.outcomes.residual)
        record_residual(batch.outcomes, item, error);
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_block_qr(const bsv_staged_lstsq *batch, cudaStream_t stream) {
    const bsv_matrices &qr = batch->qr;
    return with_type(qr.type, [&](auto zero) {
        using T = decltype(zero);
        static_assert(sizeof(Reflection<T>) <= BSV_REFLECTION_ELEMENTS * sizeof(T));
        SharedMemory shared;
        const Room room = shared.take<T>(pitch_for_lines(qr.rows), qr.columns);
        return shared.launch(block_qr<T>, qr.count,
                             threads_for_lines(qr.columns / (qr.columns <= 64 ? 4 : 2)), stream,
                             *batch, room);
    });
}

cudaError_t bsv_launch_least_squares(const bsv_staged_lstsq *batch, cudaStream_t stream) {
    const cudaError_t status = with_type(batch->x.type, [&](auto zero) {
        return launch(least_squares<decltype(zero)>, batch->x.count * batch->x.columns,
                      threads_for_vector(batch->a.matrices.rows), stream, *batch);
    });
    return status != cudaSuccess
               ? status
               : launch_blocks(batch->x, stream, BSV_BY_TYPE(conclude_least_squares), *batch);
}
