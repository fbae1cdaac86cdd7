// The kernel that every retry on the GPU shares (see crew_batch.h). Its thread blocks divide the
// statuses among themselves, so it needs no list of items, and the host need not know their number.
//
// A Retry is a class with a constructor from (batch, scratch), which lays out its arrays, and a
// function solve(item), which the whole thread block calls and which returns one Verdict to all.
#pragma once

#include "cuda/device/crew_launch.cuh"
#include "cuda/device/source.cuh"

namespace bsv {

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

template <class Retry>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    retry_items(const __grid_constant__ bsv_crew_batch batch) {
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
                const Verdict verdict = retry.solve(item);
                __syncthreads();
                const int status = conclude<BlockCrew>(batch, item, verdict, true);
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

// Does what a bsv_crew_launcher does, for a Retry whose thread blocks have that many `threads`.
template <class Retry>
cudaError_t launch_retry(const bsv_crew_batch &batch, bsv_crew_needs *needs, int threads,
                         cudaStream_t stream) {
    Scratch scratch = {nullptr, nullptr, batch.shared_room};
    [[maybe_unused]] const Retry measured(batch, scratch);
    if (needs) {
        *needs = {threads, int(scratch.shared_used), scratch.slot_used};
        return cudaSuccess;
    }
    return launch_crews(retry_items<Retry>, batch, std::min<int64_t>(batch.count, batch.blocks),
                        threads, scratch.shared_used, stream);
}

// As launch_retry, for a Retry<T> of the batch's type, with threads for that many `lines`.
template <template <class> class Retry>
cudaError_t launch_typed_retry(const bsv_crew_batch &batch, bsv_crew_needs *needs, int lines,
                               cudaStream_t stream) {
    return with_type(batch.a.matrices.type, [&](auto zero) {
        return launch_retry<Retry<decltype(zero)>>(batch, needs, threads_for_lines(lines), stream);
    });
}

} // namespace bsv
