// Kernels that find and copy the few items that need the retry, so that the statuses and numbers of
// all other items can stay on the GPU.
#include "cuda/device/launch.cuh"
#include "cuda/stages/select.h"

namespace bsv {

constexpr int THREADS = 256, STATUSES_A_BLOCK = 16 * THREADS;

BSV_INLINE bool is_for_retry(uint8_t status) {
    return status == BSV_NO_CONVERGENCE || status == BSV_INACCURATE;
}

__global__ void summarize(const uint8_t *status, int64_t count, bool *has_failures,
                          bool *needs_retry) {
    const int64_t first = int64_t(blockIdx.x) * STATUSES_A_BLOCK + threadIdx.x;
    bool found_failure = false, found_retry = false;
#pragma unroll
    for (int i = 0; i < STATUSES_A_BLOCK; i += THREADS) {
        const uint8_t own = status[min(first + i, count - 1)];
        found_failure |= own != BSV_OK;
        found_retry |= is_for_retry(own);
    }
    if (__syncthreads_or(found_failure) && threadIdx.x == 0)
        *has_failures = true;
    if (__syncthreads_or(found_retry) && threadIdx.x == 0)
        *needs_retry = true;
}

__global__ void list_retries(const uint8_t *status, int64_t count, unsigned long long *found,
                             int64_t *items) {
    const int64_t first = int64_t(blockIdx.x) * STATUSES_A_BLOCK + threadIdx.x;
    for (int64_t item = first; item < min(first + STATUSES_A_BLOCK, count); item += THREADS) {
        if (!is_for_retry(status[item]))
            continue;
        const unsigned long long place = atomicAdd(found, 1);
        if (items)
            items[place] = item;
    }
}

// A warp reads 32 statuses, and blanks those items together. With all its bits set, a number is NaN
// in either precision, and −1 as an integer.
__global__ void blank_retries(const uint8_t *status, int64_t count,
                              const __grid_constant__ bsv_result_arrays results) {
    const int lane = int(threadIdx.x % WARP);
    const int64_t own = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    for (unsigned found = __ballot_sync(ALL_LANES, own < count && is_for_retry(status[own])); found;
         found &= found - 1) {
        const int64_t item = own - lane + __ffs(int(found)) - 1;
        for (int i = 0; i < results.count; i++) {
            const int64_t words = results.item_bytes[i] / 4;
            for (int64_t at = lane; at < words; at += WARP)
                static_cast<uint32_t *>(results.arrays[i])[item * words + at] = UINT32_MAX;
        }
    }
}

// Each thread copies one Word.
template <class Word>
__global__ void move_items(bsv_item_move move) {
    const int64_t words = move.item_bytes / int64_t(sizeof(Word));
    const int64_t at = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (at >= move.count * words)
        return;
    Word &packed = static_cast<Word *>(move.packed)[at];
    Word &whole = static_cast<Word *>(move.whole)[move.items[at / words] * words + at % words];
    if (move.to_whole)
        whole = packed;
    else
        packed = whole;
}

inline int64_t blocks_for(int64_t count, int each) {
    return (count + each - 1) / each;
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_summarize(const uint8_t *status, int64_t count, bool *has_failures,
                                 bool *needs_retry, cudaStream_t stream) {
    return launch(summarize, blocks_for(count, STATUSES_A_BLOCK), THREADS, stream, status, count,
                  has_failures, needs_retry);
}

cudaError_t bsv_launch_list_retries(const uint8_t *status, int64_t count, unsigned long long *found,
                                    int64_t *items, cudaStream_t stream) {
    return launch(list_retries, blocks_for(count, STATUSES_A_BLOCK), THREADS, stream, status, count,
                  found, items);
}

cudaError_t bsv_launch_blank_retries(const uint8_t *status, int64_t count,
                                     const bsv_result_arrays *results, cudaStream_t stream) {
    return launch(blank_retries, blocks_for(count, THREADS), THREADS, stream, status, count,
                  *results);
}

// Every array but that of the statuses is copied in words of four bytes.
cudaError_t bsv_launch_move_items(const bsv_item_move *move, cudaStream_t stream) {
    const int word = move->item_bytes % 4 == 0 ? 4 : 1;
    return launch(word == 4 ? move_items<uint32_t> : move_items<uint8_t>,
                  blocks_for(move->count * move->item_bytes / word, THREADS), THREADS, stream,
                  *move);
}
