// Hermitian items of any size, made ready for NVIDIA's routines. A block serves one item.
#include "hermitian.h"
#include "launch.cuh"

namespace bsv {

template <class T>
__global__ void __launch_bounds__(1024)
    expand_hermitian(bsv_hermitian_batch batch, T *scaled, RealOf<T> *scales, uint8_t *status) {
    using Real = RealOf<T>;
    const int64_t n = batch.n, item = blockIdx.x;
    const T *stored = static_cast<const T *>(batch.data) + item * n * n;
    scaled += item * n * n;
    const int lane = int(threadIdx.x % WARP), warps = int(blockDim.x / WARP);
    const bool both = batch.uplo == BSV_UPLO_BOTH;
    // Whether the triangle that counts is the one with minor ≥ major, in storage terms.
    const bool trailing = batch.column_major != (batch.uplo == BSV_UPLO_UPPER);
    const auto counts = [&](int64_t major, int64_t minor) {
        return trailing ? minor >= major : minor <= major;
    };

    int largest_bits = 0;
    for (int64_t major = threadIdx.x / WARP; major < n; major += warps)
        for (int64_t minor = lane; minor < n; minor += WARP)
            if (both || counts(major, minor))
                largest_bits = max(largest_bits, magnitude_bits(stored[major * n + minor]));
    const Scale<Real> scale(block_reduce(largest_bits, Max()));

    Real largest2 = 0, asymmetry2 = 0;
    for (int64_t major = threadIdx.x / WARP; major < n; major += warps)
        for (int64_t minor = lane; minor < n; minor += WARP) {
            const T own = stored[major * n + minor] * scale.factor;
            const T mirror = conj(stored[minor * n + major]) * scale.factor;
            largest2 = max(largest2, abs2(own));
            asymmetry2 = max(asymmetry2, abs2(own - mirror));
            T entry = counts(major, minor) ? own : mirror;
            if (major == minor)
                entry = make<T>(real(entry));
            if (!batch.column_major) // read by columns, a row-major matrix is its conjugate
                entry = conj(entry);
            scaled[major * n + minor] = scale.finite ? entry : make<T>(0);
        }
    largest2 = block_reduce(largest2, Max());
    asymmetry2 = block_reduce(asymmetry2, Max());

    if (threadIdx.x != 0)
        return;
    scales[item] = scale.factor;
    const bool asymmetric = both && asymmetry2 > batch.tolerance * batch.tolerance * largest2;
    if (status)
        status[item] = !scale.finite ? BSV_NONFINITE : (asymmetric ? BSV_NOT_HERMITIAN : BSV_OK);
}

} // namespace bsv

cudaError_t bsv_launch_expand_hermitian(const bsv_hermitian_batch *batch, void *scaled,
                                        void *scales, uint8_t *status, cudaStream_t stream) {
    using namespace bsv;
    return with_type(batch->type, [&](auto zero) {
        using T = decltype(zero);
        return launch(expand_hermitian<T>, batch->count, threads_for(int64_t(batch->n) * batch->n),
                      stream, *batch, static_cast<T *>(scaled), static_cast<RealOf<T> *>(scales),
                      status);
    });
}
