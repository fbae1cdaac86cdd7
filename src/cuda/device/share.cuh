// How the thread blocks of a kernel divide a batch's statuses among themselves, to find the few
// items that need the retry.
#pragma once

#include "cuda/device/launch.cuh"

namespace bsv {

BSV_INLINE bool is_for_retry(int status) {
    return status == BSV_NO_CONVERGENCE || status == BSV_INACCURATE;
}

// The items of one thread block. In a large batch it takes 32 neighbours at a time, whose statuses
// are one sector of memory. In a small one it takes them singly, which spreads the work.
struct Share {
    const uint8_t *statuses;
    int64_t count;  // of the batch
    int shift;      // 2^shift neighbours go together
    int64_t length; // the most items of any thread block

    BSV_INLINE Share(const uint8_t *statuses, int64_t count)
        : statuses(statuses), count(count), shift(count >= int64_t(gridDim.x) * 4 * WARP ? 5 : 0),
          length((((count - 1) >> shift) / gridDim.x + 1) << shift) {}

    // Returns the thread block's item number k, which may be beyond the batch.
    BSV_INLINE int64_t item(int64_t k) const {
        return (((k >> shift) * gridDim.x + blockIdx.x) << shift) + (k & ((1 << shift) - 1));
    }

    // Returns the status of that item, or BSV_OK beyond the batch. It has no branch, so that
    // several loads can be under way at once.
    BSV_INLINE int status(int64_t k) const {
        return statuses[min(item(k), count - 1)] * int(item(k) < count);
    }

    // Returns a set with the bit 1 << s for each status s among this thread's part of the items.
    BSV_INLINE unsigned survey() const {
        constexpr int AHEAD = 16;
        unsigned seen = 0;
        for (int64_t k = threadIdx.x; k < length; k += int64_t(AHEAD) * blockDim.x)
#pragma unroll
            for (int64_t ahead = 0; ahead < AHEAD; ahead++)
                seen |= 1U << status(k + ahead * blockDim.x) % WARP;
        return seen;
    }
    static constexpr unsigned FOR_RETRY = 1 << BSV_NO_CONVERGENCE | 1 << BSV_INACCURATE;

    // Returns a bit for each of the 32 items from number `first` on that needs the retry. The whole
    // warp must call it.
    BSV_INLINE unsigned find_retries(int64_t first) const {
        return __ballot_sync(ALL_LANES, is_for_retry(status(first + threadIdx.x % WARP)));
    }
};

} // namespace bsv
