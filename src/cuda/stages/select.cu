// Kernels that find and copy the few items that need the retry, so that the statuses and numbers of
// all other items can stay on the GPU.
#include "cuda/device/retry.cuh"
#include "cuda/stages/select.h"

namespace bsv {

constexpr int THREADS = 256, STATUSES_A_BLOCK = 16 * THREADS;

struct NoRetry {
    BSV_HOST_AND_DEVICE NoRetry(const bsv_crew_batch &, Scratch &) {}
    static BSV_INLINE Verdict solve(int64_t) { return {}; }
};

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

cudaError_t bsv_launch_no_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                cudaStream_t stream) {
    return launch_retry<NoRetry>(*batch, needs, THREADS, stream);
}

cudaError_t bsv_launch_list_retries(const uint8_t *status, int64_t count, unsigned long long *found,
                                    int64_t *items, cudaStream_t stream) {
    return launch(list_retries, blocks_for(count, STATUSES_A_BLOCK), THREADS, stream, status, count,
                  found, items);
}

// Every array but that of the statuses is copied in words of four bytes.
cudaError_t bsv_launch_move_items(const bsv_item_move *move, cudaStream_t stream) {
    const int word = move->item_bytes % 4 == 0 ? 4 : 1;
    return launch(word == 4 ? move_items<uint32_t> : move_items<uint8_t>,
                  blocks_for(move->count * move->item_bytes / word, THREADS), THREADS, stream,
                  *move);
}
