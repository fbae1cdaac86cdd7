// The kernel that every retry on the GPU shares (see retry_batch.h). Its thread blocks divide the
// statuses among themselves, so it needs no list of items, and the host need not know their number.
//
// A Retry is a class with a constructor from (batch, scratch), which lays out its arrays, and a
// function solve(item), which the whole thread block calls and which returns one Verdict to all.
#pragma once

#include "cuda/device/retry_batch.h"
#include "cuda/device/share.cuh"
#include "cuda/device/source.cuh"

#define BSV_HOST_AND_DEVICE __host__ __device__ __forceinline__

namespace bsv {

// The double-precision type for T.
template <class T>
using Wide = std::conditional_t<Scalar<T>::is_complex, Complex<double>, double>;

// Converts x to the precision of To.
template <class To, class From>
BSV_INLINE To convert(From x) {
    return make<To>(RealOf<To>(real(x)), RealOf<To>(imag(x)));
}

// Stores x in the type of `place`, and returns it as it was stored.
template <class T, class W>
BSV_INLINE W store_rounded(T &place, W x) {
    const T rounded = convert<T>(x);
    place = rounded;
    return convert<W>(rounded);
}

// Returns the larger of |re| and |im|, or NaN if either is.
template <class T>
BSV_INLINE double largest_part(T x) {
    return worse(fabs(real(x)), fabs(imag(x)));
}

// Returns the power of two that takes a normal `size` into [1, 2).
BSV_INLINE double unit_scale(double size) {
    return Scale<double>(magnitude_bits(size)).factor;
}

// The memory of one thread block. Each array goes to shared memory if it still fits there, and
// otherwise to the thread block's slot in global memory. On the host it only counts the bytes.
struct Scratch {
    char *shared, *slot;
    int64_t shared_room, shared_used = 0, slot_used = 0;

    template <class V>
    BSV_HOST_AND_DEVICE V *take(int64_t count) {
        const int64_t bytes = (count * int64_t(sizeof(V)) + 15) / 16 * 16;
        const bool fits = shared_used + bytes <= shared_room;
        char *start = nullptr;
        if (shared)
            start = fits ? shared + shared_used : slot + slot_used;
        shared_used += fits ? bytes : 0;
        slot_used += fits ? 0 : bytes;
        return reinterpret_cast<V *>(start);
    }
};

// What became of a retried item. By default it is left to the CPU.
struct Verdict {
    int status = BSV_INACCURATE;
    double residual = 0;
};

BSV_INLINE bool keeps_results(const bsv_retry_batch &batch, int status) {
    return status == BSV_OK ||
           (status == BSV_ILL_CONDITIONED && batch.options.keep_ill_conditioned);
}

// Whether entries (i, j) and (j, i) are certain to pass the test of a Hermitian matrix, whose
// tolerance has the exponent `tolerance_exponent`. The retry on the CPU has the whole test, which
// also allows for noise.
template <class T>
BSV_INLINE bool are_clearly_mirrored(Stored<const T> a, int i, int j, int tolerance_exponent) {
    const double half_tolerance =
        Scale<double>::from_exponent(Limits<double>::bias + tolerance_exponent - 1);
    const double gap = largest_part(a(i, j) - conj(a(j, i)));
    return gap <= half_tolerance * largest_part(a(i, j)) ||
           gap <= half_tolerance * sqrt(double(fabs(real(a(i, i))))) *
                      sqrt(double(fabs(real(a(j, j)))));
}

// Whether the item is certain to pass as Hermitian, if it must. It is a barrier.
template <class T>
BSV_INLINE bool is_clearly_hermitian(const bsv_stored &stored, int64_t item) {
    if (stored.form != BSV_FORM_HERMITIAN || stored.uplo != BSV_UPLO_BOTH)
        return true;
    const Stored<const T> a = matrix_of<const T>(stored.matrices, item);
    bool is_unclear = false;
    for_each_pair(stored.matrices.rows, [&](int i, int j) {
        is_unclear |= !are_clearly_mirrored(a, i, j, stored.tolerance_exponent);
    });
    return !__syncthreads_or(is_unclear);
}

// Fills the results of a failed item with NaN, but leaves the rcond of an ill-conditioned one. With
// all its bits set, a number is NaN in either precision, and −1 as an integer.
BSV_INLINE void blank_results(const bsv_retry_batch &batch, int64_t item, int status) {
    for (int i = 0; i < batch.result_count; i++) {
        const int64_t words = batch.result_bytes[i] / 4;
        if (status == BSV_ILL_CONDITIONED && batch.results[i] == batch.outcomes.rcond)
            continue;
        for (int64_t at = threadIdx.x; at < words; at += blockDim.x)
            static_cast<uint32_t *>(batch.results[i])[item * words + at] = UINT32_MAX;
    }
}

// Records the verdict on an item, and returns its status. It is a barrier.
BSV_INLINE int conclude(const bsv_retry_batch &batch, int64_t item, Verdict verdict) {
    const bool is_solved = keeps_results(batch, verdict.status);
    if (verdict.status == BSV_OK && !(float(verdict.residual) <= batch.outcomes.tolerance))
        verdict.status = BSV_INACCURATE;
    __syncthreads();
    if (!keeps_results(batch, verdict.status))
        blank_results(batch, item, verdict.status);
    if (threadIdx.x == 0) {
        batch.outcomes.status[item] = verdict.status;
        if (batch.outcomes.residual && (is_solved || !is_for_retry(verdict.status)))
            batch.outcomes.residual[item] = is_solved ? float(verdict.residual) : NAN;
    }
    return verdict.status;
}

template <class Retry>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    retry_items(const __grid_constant__ bsv_retry_batch batch) {
    const Share share(batch.outcomes.status, batch.count);
    const unsigned seen = share.survey();
    bool has_failures = seen & ~Share::FOR_RETRY, is_left = false;
    if (__syncthreads_or(int(seen & Share::FOR_RETRY))) {
        Scratch scratch = {shared_at<char>(0), batch.scratch + blockIdx.x * batch.slot_bytes,
                           batch.shared_room};
        Retry retry(batch, scratch);
        for (int64_t first = 0; first < share.length; first += WARP) {
            for (unsigned found = share.find_retries(first); found; found &= found - 1) {
                const int64_t item = share.item(first + __ffs(int(found)) - 1);
                __syncthreads();
                const int status = conclude(batch, item, retry.solve(item));
                has_failures |= status != BSV_OK;
                is_left |= is_for_retry(status);
            }
        }
    }
    if (__syncthreads_or(has_failures) && threadIdx.x == 0 && batch.has_failures) {
        *batch.has_failures = true;
        if (is_left)
            *batch.needs_retry = true;
    }
}

// Does what a bsv_retry_launcher does, for a Retry whose thread blocks have that many `threads`.
template <class Retry>
cudaError_t launch_retry(const bsv_retry_batch &batch, bsv_retry_needs *needs, int threads,
                         cudaStream_t stream) {
    constexpr int SHARED_WITHOUT_ASKING = 48 * 1024 - BSV_STATIC_SHARED_BYTES;
    Scratch scratch = {nullptr, nullptr, batch.shared_room};
    [[maybe_unused]] const Retry measured(batch, scratch);
    if (needs) {
        *needs = {threads, int(scratch.shared_used), scratch.slot_used};
        return cudaSuccess;
    }
    const cudaError_t status =
        scratch.shared_used <= SHARED_WITHOUT_ASKING
            ? cudaSuccess
            : cudaFuncSetAttribute(retry_items<Retry>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   batch.shared_room);
    return status != cudaSuccess
               ? status
               : launch_sharing(retry_items<Retry>, std::min<int64_t>(batch.count, batch.blocks),
                                threads, scratch.shared_used, stream, batch);
}

// As launch_retry, for a Retry<T> of the batch's type, with threads for that many `lines`.
template <template <class> class Retry>
cudaError_t launch_typed_retry(const bsv_retry_batch &batch, bsv_retry_needs *needs, int lines,
                               cudaStream_t stream) {
    return with_type(batch.a.matrices.type, [&](auto zero) {
        return launch_retry<Retry<decltype(zero)>>(batch, needs, threads_for_lines(lines), stream);
    });
}

} // namespace bsv
