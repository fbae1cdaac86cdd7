// From cuSOLVER's decomposition of a scaled item to its results. A block serves one item.
#include "eigh.h"
#include "launch.cuh"
#include "phase.cuh"

namespace bsv {

template <class Real>
BSV_INLINE int unscale_values(const bsv_eigh_batch &batch, const Real *spectrum, Real scale,
                              Real *values) {
    int fault = BSV_OK;
    for (int j = int(threadIdx.x); j < batch.k; j += int(blockDim.x)) {
        values[j] = spectrum[batch.first + j] / scale;
        if (!isfinite(spectrum[batch.first + j]))
            fault = BSV_NO_CONVERGENCE;
        else if (!isfinite(values[j]))
            fault = max(fault, int(BSV_NONFINITE));
    }
    return fault;
}

// A warp serves one vector at a time.
template <class T>
BSV_INLINE int turn_vectors(const bsv_eigh_batch &batch, const T *basis, T *vectors) {
    const int64_t n = batch.a.n, k = batch.k;
    int fault = BSV_OK;
    for (int64_t j = threadIdx.x / WARP; j < k; j += blockDim.x / WARP) {
        const T *vector = basis + (batch.first + j) * n;
        const Phase<T> phase = find_phase(batch.phase, vector, batch.a.n);
        for (int64_t i = threadIdx.x % WARP; i < n; i += WARP) {
            const T entry = i == phase.pivot ? make<T>(phase.magnitude) : vector[i] * phase.turn;
            vectors[batch.a.column_major ? j * n + i : i * k + j] = entry;
            if (!isfinite(abs2(entry)))
                fault = BSV_NO_CONVERGENCE;
        }
    }
    return fault;
}

template <class T>
BSV_INLINE void fill_with_nan(T *array, int64_t count) {
    for (int64_t i = threadIdx.x; i < count; i += blockDim.x)
        array[i] = not_a_number<T>();
}

template <class T>
__global__ void __launch_bounds__(1024)
    eigh_finish(bsv_eigh_batch batch, const T *basis, const RealOf<T> *scales, const int *info) {
    using Real = RealOf<T>;
    const int64_t n = batch.a.n, k = batch.k, item = blockIdx.x;
    Real *values = static_cast<Real *>(batch.values) + item * k;
    T *vectors = batch.vectors ? static_cast<T *>(batch.vectors) + item * n * k : nullptr;

    int status = batch.status[item];
    if (status == BSV_OK && info[item] != 0)
        status = BSV_NO_CONVERGENCE;
    if (status == BSV_OK) {
        const Real *spectrum = static_cast<const Real *>(batch.spectrum) + item * n;
        status = unscale_values(batch, spectrum, scales[item], values);
        if (vectors)
            status = max(status, turn_vectors(batch, basis + item * n * n, vectors));
    }
    status = block_reduce(status, Max());
    if (status == BSV_OK)
        return;
    fill_with_nan(values, k);
    if (vectors)
        fill_with_nan(vectors, n * k);
    if (threadIdx.x == 0)
        batch.status[item] = status;
}

} // namespace bsv

cudaError_t bsv_launch_eigh_finish(const bsv_eigh_batch *batch, const void *basis,
                                   const void *scales, const int *info, cudaStream_t stream) {
    using namespace bsv;
    return with_type(batch->a.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(eigh_finish<T>, batch->a.count, threads_for(int64_t(batch->a.n) * batch->k),
                      stream, *batch, static_cast<const T *>(basis),
                      static_cast<const RealOf<T> *>(scales), info);
    });
}
