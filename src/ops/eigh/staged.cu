// The last stages of eigh on the GPU. These kernels turn the decomposition of a packed matrix into
// the stored results, and compute their residuals. A thread block serves one item.
#include "cuda/device/block.cuh"
#include "cuda/device/grading.cuh"
#include "linalg/gpu/phase.cuh"
#include "ops/eigh/check.cuh"

namespace bsv {

// Whether the spectrum is sorted; cuSOLVER's divide and conquer may leave nearly equal eigenvalues
// out of order. It is a barrier for the thread block.
template <class Real>
BSV_INLINE bool ascends(int n, const Real *spectrum) {
    return !reduce_indices(n - 1, Max(), [&](int j) { return int(spectrum[j] > spectrum[j + 1]); });
}

// Divides the subset of the spectrum by `scale`, writes it to `values`, and returns the status of
// this thread's share. The spectrum is then recomputed from the stored values, so that the check
// sees any underflow.
template <class Real>
BSV_INLINE int unscale_values(const bsv_eigh_batch &batch, Real *spectrum, double scale,
                              Real *values) {
    int fault = BSV_OK;
    for_each_index(batch.k, [&](int j) {
        Real &scaled = spectrum[batch.first + j];
        values[j] = Real(scaled / scale);
        if (!isfinite(scaled))
            fault = BSV_NO_CONVERGENCE;
        else if (!isfinite(values[j]))
            fault = max(fault, int(BSV_NONFINITE));
        scaled = Real(values[j] * scale);
    });
    return fault;
}

// Writes the eigenvectors from the column `first` of `basis` on to `vectors`, with their rows
// multiplied by `balance` unless that is NULL, and with the phase rule applied. A warp serves one
// vector at a time. Returns the status of this thread's share.
template <class T>
BSV_INLINE int turn_vectors(const bsv_eigh_batch &batch, Stored<T> basis, int first,
                            const RealOf<T> *balance, Stored<T> vectors) {
    int bits = 0;
    for (int j = int(threadIdx.x / WARP); j < batch.k; j += int(blockDim.x / WARP)) {
        const auto vector = [&](int i) { return basis(i, first + j) * (balance ? balance[i] : 1); };
        const Phase<T> phase = find_phase<T>(batch.phase, batch.a.n, vector);
        for (int i = int(threadIdx.x % WARP); i < batch.a.n; i += WARP)
            bits = max(bits, magnitude_bits(vectors(i, j) = phase.turned(i, vector(i))));
    }
    return Scale<RealOf<T>>(bits).finite ? BSV_OK : BSV_NO_CONVERGENCE;
}

template <class T>
BSV_INLINE Stored<T> stored_vectors(const bsv_eigh_batch &batch) {
    return item_of<T>(batch.vectors, blockIdx.x, batch.a.n, batch.k, batch.a.column_major);
}

// Returns the diagonal scale D of the item's B, or NULL if there is no B.
template <class Real>
BSV_INLINE const Real *balance_of(const bsv_packed &b) {
    const Real *all = static_cast<const Real *>(b.row_scale);
    return all ? all + owner_of(b.matrices, blockIdx.x) * b.matrices.rows : nullptr;
}

// Whether the item has a small eigenvalue, and is graded or has an ill-conditioned B: see
// core/retry_limits.h. The spectrum must ascend. It is a barrier for the thread block.
template <class T>
BSV_INLINE bool may_have_lost_a_value(const bsv_staged_eigh &staged, const RealOf<T> *spectrum) {
    using Real = RealOf<T>;
    const bsv_eigh_batch &batch = staged.items;
    const int64_t item = blockIdx.x;
    const int n = batch.a.n;
    const Real small = Real(bsv_small_value(IS_DOUBLE<Real>)) * max(-spectrum[0], spectrum[n - 1]);
    bool has_small = false;
    for_each_index(batch.k, [&](int j) { has_small |= fabs(spectrum[batch.first + j]) < small; });
    if (!__syncthreads_or(has_small))
        return false;
    const bool has_b = batch.b.data != nullptr;
    if (has_b && staged.b.properties[owner_of(staged.b.matrices, item)].rcond <
                     bsv_harmless_b_rcond(IS_DOUBLE<Real>, n))
        return true;
    const int top =
        top_exponent(Real((has_b ? staged.a : staged.standard).properties[item].least_scale));
    return reduce_indices(n, Max(), [&](int i) {
        return int(is_graded_row<T>(batch.a, item, i, balance_of<Real>(staged.b), top));
    });
}

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    store_eigenpairs(const __grid_constant__ bsv_staged_eigh staged) {
    using Real = RealOf<T>;
    const bsv_eigh_batch &batch = staged.items;
    const int64_t item = blockIdx.x;
    if (is_skipped(batch.gate, item))
        return;
    Real *values = static_cast<Real *>(batch.values) + item * batch.k;
    const Stored<T> vectors = stored_vectors<T>(batch);
    const bsv_matrix_properties &properties = staged.standard.properties[item];
    int status = properties.status == BSV_OK && staged.standard.info[item] ? BSV_NO_CONVERGENCE
                                                                           : properties.status;
    Real *spectrum = static_cast<Real *>(batch.spectrum) + item * batch.a.n;
    if (status == BSV_OK && !ascends(batch.a.n, spectrum))
        status = BSV_NO_CONVERGENCE;
    if (status == BSV_OK && batch.b.data &&
        !(staged.b.properties[owner_of(staged.b.matrices, item)].rcond >=
          batch.outcomes.least_rcond))
        status = BSV_INACCURATE;
    if (status == BSV_OK && may_have_lost_a_value<T>(staged, spectrum))
        status = BSV_INACCURATE;
    if (status == BSV_OK) {
        status = unscale_values(batch, spectrum, properties.least_scale, values);
        if (staged.basis.data)
            status =
                max(status, turn_vectors(batch, matrix_of<T>(staged.basis, item),
                                         staged.basis_first, balance_of<Real>(staged.b), vectors));
    }
    status = block_reduce(status, Max());
    if (threadIdx.x == 0)
        batch.outcomes.status[item] = status;
    if (status == BSV_OK)
        return;
    for_each_index(batch.k, [&](int j) { values[j] = not_a_number<Real>(); });
    for_each_entry(batch.vectors ? batch.a.n : 0, batch.k,
                   [&](int i, int j) { vectors(i, j) = not_a_number<T>(); });
}

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    reload_vectors(const __grid_constant__ bsv_staged_eigh staged) {
    using Real = RealOf<T>;
    const Stored<T> stored = stored_vectors<T>(staged.items);
    const Stored<T> v = matrix_of<T>(staged.vectors, blockIdx.x);
    const Real *balance = balance_of<Real>(staged.b);
    for_each_entry(staged.vectors.rows, staged.vectors.columns, [&](int i, int j) {
        v(i, j) = stored(i, j) * Real(reciprocal_of_scale(balance[i]));
    });
}

// The residual of a standard problem, or of a generalized one for values only.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    check_eigenpairs(const __grid_constant__ bsv_staged_eigh staged) {
    using Real = RealOf<T>;
    const bsv_eigh_batch &batch = staged.items;
    const int64_t item = blockIdx.x;
    if (is_skipped(batch.gate, item))
        return;
    const int n = batch.a.n;
    const Stored<T> a = matrix_of<T>(staged.standard.matrices, item, staged.standard.copy);
    const Real *spectrum = static_cast<const Real *>(batch.spectrum) + item * n;
    Sums total = {staged.standard.properties[item].squared_norm};
    if (batch.vectors) {
        const bsv_tile_errors &tiles = staged.tile_errors;
        const double *squares = tiles.squares + item * tiles.count;
        total.first = reduce_indices(tiles.of_product, Sum(), [&](int t) { return squares[t]; });
        total.second = reduce_indices(tiles.count - tiles.of_product, Sum(),
                                      [&](int t) { return squares[tiles.of_product + t]; });
    } else {
        total.first =
            reduce_indices(n, Sum(), [&](int j) { return double(spectrum[j]) - real(a(j, j)); });
        total.second = reduce_indices(n, Sum(), [&](int j) { return abs2(double(spectrum[j])); });
    }
    if (threadIdx.x == 0)
        judge(batch, item, total);
}

// The residual of a generalized problem with eigenvectors. docs/operations.md gives the formula.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    check_pencil(const __grid_constant__ bsv_staged_eigh staged) {
    using Real = RealOf<T>;
    const bsv_eigh_batch &batch = staged.items;
    const int64_t item = blockIdx.x;
    const int n = batch.a.n, k = batch.k;
    const Stored<T> v = matrix_of<T>(staged.vectors, item);
    const Stored<T> av = matrix_of<T>(staged.a_products, item),
                    bv = matrix_of<T>(staged.b_products, item);
    const Real *values = static_cast<const Real *>(batch.values) + item * k;
    const double scale = staged.a.properties[item].least_scale;
    const auto value = [&](int j) { return Real(values[j] * scale); };
    const double a = block_norm(n, n, matrix_of<T>(staged.a.matrices, item, staged.a.copy));
    const double b = block_norm(n, n, matrix_of<T>(staged.b.matrices, item, staged.b.copy));
    const double size = block_norm(n, k, v);
    const double weighted = sqrt(reduce_entries(
        n, k, Sum(), [&](int i, int j) { return abs2(v(i, j)) * abs2(double(value(j))); }));
    const double error =
        block_norm(n, k, [&](int i, int j) { return mul_add(bv(i, j), -value(j), av(i, j)); });
    const double skew = distance_from_identity(k, matrix_of<T>(staged.gram, item));
    if (threadIdx.x == 0)
        record_residual(batch.outcomes, item,
                        worse(relative(error, a * size + b * weighted),
                              skew * sqrt(double(k) * n) / (b * size * size)));
}

// Launches a thread block for each item, with a thread for about two of its n values.
template <class Pick>
cudaError_t launch_for_values(const bsv_staged_eigh &staged, cudaStream_t stream, Pick pick) {
    const bsv_hermitian_batch &a = staged.items.a;
    return with_type(a.type, [&](auto zero) {
        return launch(pick(zero), a.count, threads_for_vector(a.n), stream, staged);
    });
}

} // namespace bsv

cudaError_t bsv_launch_store_eigenpairs(const bsv_staged_eigh *batch, cudaStream_t stream) {
    const auto pick = BSV_BY_TYPE(store_eigenpairs);
    return batch->basis.data ? bsv::launch_blocks(batch->basis, stream, pick, *batch)
                             : bsv::launch_for_values(*batch, stream, pick);
}

cudaError_t bsv_launch_reload_vectors(const bsv_staged_eigh *batch, cudaStream_t stream) {
    return bsv::launch_blocks(batch->vectors, stream, BSV_BY_TYPE(reload_vectors), *batch);
}

cudaError_t bsv_launch_check_eigenpairs(const bsv_staged_eigh *batch, cudaStream_t stream) {
    if (batch->items.b.data && batch->items.vectors)
        return bsv::launch_blocks(batch->a.matrices, stream, BSV_BY_TYPE(check_pencil), *batch);
    return bsv::launch_for_values(*batch, stream, BSV_BY_TYPE(check_eigenpairs));
}
